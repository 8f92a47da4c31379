"""Feature scaling, graph construction, distance from the data, and intrinsic dimension."""

from dataclasses import dataclass

import numpy as np

from sobolab.checks import Array, require_scale_in_range, validate_count
from sobolab.estimators.limits import MAX_FEATURES
from sobolab.graphs.build import knn_graph, radius_graph
from sobolab.graphs.graph import Graph
from sobolab.graphs.neighbour_index import NeighbourIndex

_MAX_COORDINATE = 1e100  # keeps the squared distance to any query finite
_MAX_SUBSAMPLE_SIZE = 5000
_COMPARABLE_RANGE_RATIO, _SUFFICIENT_FEATURE_COUNT = 2, 32


@dataclass(frozen=True)
class Scaling:
    """A transform that drops constant columns, and centres and scales the others."""

    columns: Array  # indices of the retained columns
    centre: Array
    scales: Array

    @classmethod
    def from_points(cls, X: Array, scale_indices: Array, standardise: bool = True) -> Scaling:
        """Fit to `X`. Columns with equal `scale_indices` share a scale, which preserves angles.

        With `standardise=False`, only drop the constant columns.
        """
        stds = compute_robust_std(X)
        if not standardise:
            validate_unscaled_stds(stds)
        columns = np.flatnonzero(stds) if stds.any() else np.zeros(1, int)
        scales = np.zeros(scale_indices.max() + 1)
        np.hypot.at(scales, scale_indices, stds)
        scales = replace_zero_scales(scales[scale_indices] * standardise)
        return cls(columns, np.median(X, axis=0)[columns] * standardise, scales[columns])

    def orient(self, X: Array, y: Array) -> Scaling:
        """Fix each coordinate's sign and position by the data, so that the caller's do not matter.

        The keys are moments that no affine change of a column or of `y` affects, except in sign.
        """
        Z, y = self(X), y - np.median(y)
        Z, y = np.tanh(Z), y / (abs(y).max() or 1.0)
        signed_keys = (1 + abs(y) / (abs(y).mean() or 1.0)) @ Z
        order = np.argsort(abs(signed_keys) + abs(y @ Z), stable=True)
        scales = np.where(signed_keys < 0, -self.scales, self.scales)
        return Scaling(self.columns[order], self.centre[order], scales[order])

    def __call__(self, X: Array) -> Array:
        scaled = X.take(self.columns, axis=1).astype(float, copy=False)
        scaled -= self.centre
        scaled /= self.scales
        return np.clip(scaled, -_MAX_COORDINATE, _MAX_COORDINATE, out=scaled)


def have_common_unit(ranges: Array) -> bool:
    """Return whether enough features have nearly the largest range that no few of them dominate."""
    comparable_count = np.count_nonzero(ranges >= ranges.max() / _COMPARABLE_RANGE_RATIO)
    return bool(comparable_count >= min(0.8 * np.count_nonzero(ranges), _SUFFICIENT_FEATURE_COUNT))


def validate_unscaled_stds(stds: Array) -> None:
    """Raise ValueError if features with these standard deviations could overflow or underflow."""
    require_scale_in_range(stds.max() or 1.0, "with scale=False, the largest feature's spread", 50)


@dataclass(frozen=True)
class GraphBuilder:
    """A callable that builds a radius graph if `radius` is set, and otherwise a kNN graph."""

    n_neighbors: int = 10
    radius: float | None = None
    kernel: str = "boxcar"

    def __call__(self, points: Array) -> Graph:
        if self.radius is not None:
            return radius_graph(points, self.radius, self.kernel)
        if self.kernel != "boxcar":
            raise ValueError(f"kernel={self.kernel!r} needs a radius, but radius=None")
        k = min(validate_count(self.n_neighbors, "n_neighbors"), len(points) - 1)
        return knn_graph(points, k) if k else radius_graph(points, 1.0)


def subsample_indices(count: int, max_size: int = _MAX_SUBSAMPLE_SIZE) -> slice:
    """Return a slice of at most `max_size` evenly spaced indices out of `count`."""
    return slice(None, None, count // max_size + 1)


class DataSupport:
    """The region within a radius of the indexed points. Their own spacing sets the radius."""

    def __init__(self, neighbour_index: NeighbourIndex) -> None:
        self.neighbour_index = neighbour_index
        fifth_neighbour_distances = _sample_neighbour_distances(self.neighbour_index, 6)[:, -1]
        self.radius = max(2 * np.quantile(fifth_neighbour_distances, 0.99, method="lower"), 1e-150)

    def compute_relative_distance(self, queries: Array) -> Array:
        """Return the distance to the nearest point over the radius. Above 1 is outside the data."""
        return np.sqrt(self.neighbour_index.find_nearest(queries, 1)[0][:, 0]) / self.radius


def estimate_intrinsic_dimension(index: NeighbourIndex) -> float | None:
    """Return the maximum-likelihood dimension (Levina and Bickel, 2004) from 10 nearest neighbours.

    Return None if there are fewer than 11 points, or if points coincide.
    """
    distances = _sample_neighbour_distances(index, 11)[:, 1:]
    if index.n < 11 or not distances.all():
        return None
    mean_log_ratio = np.log(distances[:, -1:] / distances[:, :-1]).mean()
    return float(min(1 / max(mean_log_ratio, 1e-9), index.d))


def _sample_neighbour_distances(index: NeighbourIndex, k: int) -> Array:
    """Return the distances from a subsample of the points to their k nearest, self included."""
    rows = subsample_indices(index.n, _MAX_SUBSAMPLE_SIZE if index.d <= MAX_FEATURES else 500)
    return np.sqrt(index.find_nearest(index.points[rows], k)[0])


def replace_zero_scales(scales: Array) -> Array:
    """Replace zeros by ones, so that `scales` can be a divisor."""
    return np.where(scales > 0, scales, 1.0)


def compute_robust_std(X: Array) -> Array:
    """Return each column's standard deviation after clipping outliers; 0 for a constant column."""
    if X.shape[1] > MAX_FEATURES:  # in batches, to limit the temporary arrays
        return np.concatenate([compute_robust_std(part) for part in np.array_split(X, 2, axis=1)])
    X = X - X[0]
    low, high = np.quantile(X, [0.05, 0.95], axis=0, method="nearest")
    margin = np.where(high > low, 2 * (high - low), np.inf)
    X = np.clip(X, low - margin, high + margin)
    magnitudes = abs(X).max(axis=0)  # divided out, so that no square overflows or underflows
    return magnitudes * (X / np.where(magnitudes > 0, magnitudes, 1)).std(axis=0)
