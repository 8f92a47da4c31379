"""Radius and k-nearest-neighbour (kNN) graphs of points."""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from sobolab.checks import (
    Array,
    validate_count,
    validate_points,
    validate_real_array,
)
from sobolab.graphs.graph import Graph
from sobolab.graphs.kdtree import build_tree
from sobolab.graphs.kernels import get_kernel
from sobolab.graphs.knn import TIE_RTOL, WEIGHTED_ENTRY_BYTES, find_knn_edges
from sobolab.graphs.laplacian import UNIT_WEIGHTS, Laplacian
from sobolab.graphs.search import PairSearch, compute_edge_distances
from sobolab.native.jit import jit_inline, jit_parallel, prange
from sobolab.native.progress import show_progress

_INDEX_BYTES = 4


@show_progress("finding neighbours")
def radius_graph(X: ArrayLike, radius: float, kernel: str = "boxcar") -> Graph:
    """Connect the points within `radius` of each other, with weight K(distance / radius).

    Parameters
    ----------
    X
        Points, of shape (n, d), or (n,) for d = 1.
    radius
        The maximum edge length, inclusive. It must be positive and finite.
    kernel
        K, with K(0) = 1: "boxcar", "gaussian", "exponential" or "quadratic".

    Returns
    -------
    Graph
        One node for each row of `X`.

    Examples
    --------
    >>> radius_graph([0.0, 1.0, 3.0], radius=2).degrees
    array([1., 2., 1.])
    """
    points, profile = validate_points(X), get_kernel(kernel).profile
    if np.ndim(radius) or not 0 < validate_real_array(radius, "radius") < np.inf:
        raise ValueError(f"radius must be a positive, finite number, not {radius!r}")
    tree = build_tree(points)
    squared_radius = _compute_squared_radius(min(float(radius) * 2.0**tree.exponent, 2.0**500))
    is_weighted = kernel != "boxcar"
    search = PairSearch(tree, np.array(squared_radius))
    indptr, indices = search.find_pairs(
        # Up to d = 2, searching twice is faster than buffering.
        search.estimate_row_capacity() if points.shape[1] > 2 else 0,
        WEIGHTED_ENTRY_BYTES if is_weighted else _INDEX_BYTES,
        "use a smaller radius, merge repeated points, or use knn_graph",
    )
    weights = (
        _apply_kernel(compute_edge_distances(tree, indptr, indices), squared_radius, profile)
        if is_weighted
        else UNIT_WEIGHTS
    )
    return Graph(Laplacian(indptr, indices, weights), tree.order)


@show_progress("finding neighbours")
def knn_graph(X: ArrayLike, k: int) -> Graph:
    """Build the graph W = (A + A') / 2, where row i of A indicates the k neighbours of point i.

    Points tied with the k-th nearest divide the remaining weight equally, so the graph does not
    depend on the row order.

    Parameters
    ----------
    X
        Points, of shape (n, d), or (n,) for d = 1.
    k
        The number of neighbours, from 1 to n - 1.

    Returns
    -------
    Graph
        One node for each row of `X`.

    Examples
    --------
    >>> knn_graph([0.0, 1.0, 3.0], k=1).degrees
    array([1. , 1.5, 0.5])
    """
    points = validate_points(X)
    if (n := len(points)) < 2:
        raise ValueError(f"a kNN graph needs at least two points, but X has {n}")
    k = validate_count(k, f"k, with {n} points,", max_value=n - 1)
    order, indptr, indices, weights, kth_distances = find_knn_edges(points, k)
    _assign_knn_weights(indptr.view(np.uint64), indices, kth_distances, k, np.empty(n), weights)
    return Graph(Laplacian(indptr, indices, weights), order)


def _compute_squared_radius(radius: float) -> float:
    """Return the largest float whose rounded square root is at most `radius`."""
    squared_radius = radius * radius
    while math.sqrt(next_float := math.nextafter(squared_radius, math.inf)) <= radius:
        squared_radius = next_float
    return squared_radius


def _apply_kernel(
    distances: Array, squared_radius: float, profile: Callable[[Array], Array]
) -> Array:
    """Overwrite squared `distances` with kernel weights, in chunks that fit the CPU cache."""
    for start in range(0, len(distances), 2**14):
        chunk = distances[start : start + 2**14]
        chunk[:] = profile(chunk / max(squared_radius, 5e-324))
    return distances


@jit_inline
def _compute_directed_weight(distance: float, kth_distance: float, tie_weight: float) -> float:
    """Return an entry of A: 1 below the k-th distance, `tie_weight` at it, and 0 above it."""
    weight = tie_weight if distance <= kth_distance * (1 + TIE_RTOL) else 0.0
    return 1.0 if distance < kth_distance * (1 - TIE_RTOL) else weight


@jit_parallel
def _assign_knn_weights(
    indptr: Array,
    indices: Array,
    kth_distances: Array,
    k: int,
    tie_weights: Array,
    distances: Array,
) -> None:
    """Overwrite each edge's squared length in `distances` with its weight."""
    # Choose the weight of tied neighbours so that each row of A sums to k.
    for i in prange(kth_distances.size):
        closer_count = within_count = 0.0
        for edge in range(indptr[i], indptr[i + 1]):
            closer_count += _compute_directed_weight(distances[edge], kth_distances[i], 0.0)
            within_count += _compute_directed_weight(distances[edge], kth_distances[i], 1.0)
        tie_weights[i] = (k - closer_count) / (within_count - closer_count)
    for i in prange(kth_distances.size):
        for edge in range(indptr[i], indptr[i + 1]):
            j, distance = indices[edge], distances[edge]
            distances[edge] = (
                _compute_directed_weight(distance, kth_distances[i], tie_weights[i])
                + _compute_directed_weight(distance, kth_distances[j], tie_weights[j])
            ) / 2
