"""Detection of gross outliers in the response, before any model is fitted.

A row is an outlier if its residual from the median of its neighbours is separated from the other
residuals by a gap, and its neighbours do not deviate with it. The gap keeps the tail of a skewed
response, whose mean would be biased without it. The neighbours keep a narrow peak, and a region
of high noise.
"""

from collections.abc import Callable
from functools import cache

import numpy as np
import pandas as pd

from sobolab.checks import Array
from sobolab.estimators.process.trend import LinearTrend
from sobolab.graphs.graph import Graph
from sobolab.graphs.neighbour_index import NeighbourIndex

_MIN_ROWS = 20
_NEIGHBOUR_COUNT, _PEAK_NEIGHBOUR_COUNT = 7, 4
# The scale is the 90th percentile of the absolute residuals: 1.64 standard deviations, if normal.
_SCALE_QUANTILE, _MIN_RELATIVE_RESIDUAL, _MIN_GAP_RATIO = 0.9, 4.0, 2.0
_MIN_RELATIVE_MEDIAN = 0.1  # with a smaller median residual, most rows have no noise to compare


def find_table_outliers(points: Array, y: Array, weights: Array) -> Array:
    """Return whether each row is an outlier. `points` are the rows' scaled features."""
    is_outlier = np.zeros(len(y), bool)
    if len(y) < _MIN_ROWS:
        return is_outlier
    # Rows of one site are sorted by response. Shuffle them, or ties would be broken with a bias.
    order = np.random.default_rng(0).permutation(len(y))
    neighbours = order[NeighbourIndex(points[order]).find_nearest(points, _NEIGHBOUR_COUNT + 1)[1]]
    is_self = neighbours == np.arange(len(y))[:, None]
    is_self[:, -1] |= ~is_self.any(axis=1)
    neighbours = neighbours[~is_self].reshape(len(y), -1)
    nearest = neighbours[:, :_PEAK_NEIGHBOUR_COUNT]

    # Outliers distort the trend, so a second pass without them can find smaller ones.
    for _ in range(2):
        trend = LinearTrend.fit(points[~is_outlier], y[~is_outlier], weights[~is_outlier])
        values = y - trend(points)
        medians = np.median(values[neighbours], axis=1)
        if not (is_outlier := _find_outliers(values, medians, weights, nearest.__getitem__)).any():
            break
    return is_outlier


def find_network_outliers(graph: Graph, y: Array, weights: Array) -> Array:
    """Return whether each node is an outlier. The median is that of all the labelled nodes."""
    nodes, is_outlier = np.flatnonzero(weights), np.zeros(graph.n, bool)
    if len(nodes) >= _MIN_ROWS:
        get_adjacency = cache(lambda: graph.adjacency()[nodes][:, nodes])

        def get_neighbours(row: int) -> Array:
            return get_adjacency()[[row]].indices

        medians = np.full(len(nodes), np.median(y[nodes]))
        is_outlier[nodes] = _find_outliers(y[nodes], medians, weights[nodes], get_neighbours)
    return is_outlier


def find_replicate_outliers(site_indices: Array, y: Array, weights: Array) -> Array:
    """Return whether each row is an outlier from its site's median, among sites of three rows."""
    is_outlier = np.bincount(site_indices)[site_indices] >= 3
    if len(rows := np.flatnonzero(is_outlier)) < _MIN_ROWS:
        return np.zeros(len(y), bool)
    medians = pd.Series(y[rows]).groupby(site_indices[rows]).transform("median").to_numpy()
    is_outlier[rows] = _find_outliers(y[rows], medians, weights[rows])
    return is_outlier


def _find_outliers(
    values: Array,
    medians: Array,
    weights: Array,
    get_neighbours: Callable[[int], Array] | None = None,
) -> Array:
    # A large weight does not make the median of the neighbours more precise.
    sizes = abs(values - medians) * np.sqrt(np.minimum(weights / np.median(weights), 1))
    median, scale = np.quantile(sizes, [0.5, _SCALE_QUANTILE], method="lower")
    tail = np.sort(sizes[sizes >= scale])
    is_gap = (tail[1:] > _MIN_GAP_RATIO * tail[:-1]) & (tail[1:] > _MIN_RELATIVE_RESIDUAL * scale)
    if not is_gap.any() or median <= _MIN_RELATIVE_MEDIAN * scale:
        return np.zeros(len(values), bool)
    is_outlier = sizes >= tail[1:][is_gap][0]
    if get_neighbours is None:
        return is_outlier
    for row in np.flatnonzero(is_outlier).tolist():
        sign = np.sign(values[row] - medians[row])
        neighbours = get_neighbours(row)
        is_elevated = sign * (values[neighbours] - medians[row]) > 2 * scale
        is_noisy = sizes[neighbours] > sizes[row] / _MIN_RELATIVE_RESIDUAL
        is_outlier[row] = np.sum(is_elevated | is_noisy) < len(neighbours) / 3
    return is_outlier
