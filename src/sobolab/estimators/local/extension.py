"""Estimators that extend values at the sites to new points."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress

import numpy as np

from sobolab.checks import Array
from sobolab.estimators.geometry import subsample_indices
from sobolab.estimators.local.neighbours import Neighbours
from sobolab.estimators.local.piecewise_linear import PiecewiseLinear
from sobolab.estimators.sample import Sites
from sobolab.graphs.neighbour_index import NeighbourIndex
from sobolab.smoothing.voronoi import extend_by_nearest_site

NEIGHBOUR_COUNTS = (2, 4, 8, 16, 32, 64)
RIDGES = np.array([0.02, 0.2, np.inf])
MAX_NEIGHBOURS = max(NEIGHBOUR_COUNTS)
_MAX_STENCIL_SIZE, _INTERPOLATION_RIDGE, _DISTANCE_EPSILON = 24, 0.02, 1e-30


@dataclass(frozen=True)
class VoronoiInterpolator:
    """The paper's extension: the value at the nearest site."""

    sites: Sites

    def __call__(self, queries: Array) -> Array:
        return extend_by_nearest_site(self._neighbour_index, self.sites.values, queries)

    @cached_property
    def _neighbour_index(self) -> NeighbourIndex:
        return NeighbourIndex(self.sites.points)


@dataclass(frozen=True)
class LocalInterpolator:
    """Moving least squares, linear or constant, clipped to the range of the sites' values.

    The weights are inverse squared distances. They diverge at the sites, so the fit interpolates.
    """

    sites: Sites
    is_linear: bool

    def __call__(self, queries: Array) -> Array:
        indices, coefficients = self.compute_stencil(queries)
        values = self.sites.values
        nearest_values = values[indices[:, 0]]  # centring keeps a constant exactly constant
        offsets = (coefficients * (values[indices] - nearest_values[:, None])).sum(axis=1)
        return np.clip(nearest_values + offsets, values.min(), values.max())

    def compute_stencil(self, queries: Array) -> tuple[Array, Array]:
        """Return the indices of each query's nearest sites, and their coefficients in its value."""
        k = min(2 * queries.shape[1] + 6, _MAX_STENCIL_SIZE)
        neighbours = Neighbours.find(self._neighbour_index, self.sites.weights, queries, k)
        squared_bandwidths = neighbours.compute_squared_bandwidth(k)
        squared_ratios = neighbours.squared_distances / squared_bandwidths[:, None]
        weights = (neighbours.weights > 0) / (squared_ratios + _DISTANCE_EPSILON)
        neighbours = replace(neighbours, weights=weights)
        ridge = np.array([_INTERPOLATION_RIDGE if self.is_linear else np.inf])
        coefficients = next(neighbours.iter_coefficients([k], ridge))[:, 0]
        return neighbours.indices[:, : coefficients.shape[1]], coefficients

    @cached_property
    def _neighbour_index(self) -> NeighbourIndex:
        return NeighbourIndex(self.sites.points)


@dataclass(frozen=True)
class LocalLinearBlend:
    """A weighted mean of local linear fits and two baselines: the mean and an additive trend.

    Each local fit is one baseline plus a fit to its residuals. The fits also differ in their warp
    (the coordinates in which distance is measured), neighbour count and ridge.
    """

    sites: Sites
    trend: PiecewiseLinear
    warps: list[PiecewiseLinear]
    local_weights: Array  # (warp, neighbour count, ridge, baseline)
    global_weights: Array  # (baseline,)
    bounds: Array  # (lower, upper): every fit is clipped to them

    def __call__(self, queries: Array) -> Array:
        baselines = evaluate_baselines(self.sites, self.trend, queries)
        total = (np.clip(baselines, *self.bounds) * self.global_weights).sum(axis=1)
        for neighbours, local_fits in self._iter_local_fits(queries):
            residuals = self._baseline_residuals.take(neighbours.indices, axis=0)
            for coefficients, weights in local_fits:
                predictions = evaluate_local_fits(coefficients, residuals, baselines, self.bounds)
                total += (predictions * weights).sum(axis=(1, 2))
        return np.clip(total, *self.bounds)

    @cached_property
    def degrees_of_freedom(self) -> float:
        """The sum of the sites' leverages, estimated from a subsample."""
        points = self.sites.points
        mean_leverage = sum(
            coefficients[:, :, 0].mean(axis=0) @ weights.sum(axis=1)
            for _, local_fits in self._iter_local_fits(points[subsample_indices(len(points))])
            for coefficients, weights in local_fits
        )
        return len(points) * mean_leverage + self.global_weights.sum()

    def _iter_local_fits(
        self, queries: Array
    ) -> Iterator[tuple[Neighbours, Iterable[tuple[Array, Array]]]]:
        """Yield, for each warp, the neighbours and a pair for each neighbour count in use.

        A pair is the coefficients (query, ridge, neighbour) and blend weights (ridge, baseline).
        """
        by_warp = zip(self.warps, self._neighbour_indexes, self.local_weights, strict=True)
        for warp, index, weights in by_warp:
            neighbours = Neighbours.find(index, self.sites.weights, warp(queries), MAX_NEIGHBOURS)
            count_mask, ridge_mask = weights.any(axis=(1, 2)), weights.any(axis=(0, 2))
            neighbour_counts = compress(NEIGHBOUR_COUNTS, count_mask)
            coefficients = neighbours.iter_coefficients(neighbour_counts, RIDGES[ridge_mask])
            yield neighbours, zip(coefficients, weights[count_mask][:, ridge_mask], strict=True)

    @cached_property
    def _neighbour_indexes(self) -> list[NeighbourIndex]:
        """A search structure over the sites for each warp."""
        return [NeighbourIndex(warp(self.sites.points)) for warp in self.warps]

    @cached_property
    def _baseline_residuals(self) -> Array:
        sites = self.sites
        return sites.values[:, None] - evaluate_baselines(sites, self.trend, sites.points)


def evaluate_baselines(sites: Sites, trend: PiecewiseLinear, points: Array) -> Array:
    """Return the mean of the sites and the additive trend at `points`, as two columns."""
    return np.column_stack([np.full(len(points), sites.mean), trend(points).sum(axis=1)])


def evaluate_local_fits(
    coefficients: Array, residuals: Array, baselines: Array, bounds: Array
) -> Array:
    """Return predictions (query, ridge, baseline) from `residuals` (query, neighbour, baseline)."""
    corrections = coefficients @ residuals[:, : coefficients.shape[2]]
    return np.clip(baselines[:, None] + corrections, *bounds)
