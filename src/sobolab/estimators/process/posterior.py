"""The posterior mean and variance of a Gaussian process, by dense Cholesky factorisation.

The posterior is exact up to `MAX_CLUSTERS` sites. Beyond that, it is conditioned on cluster means.
See Rasmussen and Williams, "Gaussian Processes for Machine Learning", 2006, algorithm 2.1.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.linalg import cho_solve
from scipy.sparse import csr_array

from sobolab.checks import Array
from sobolab.estimators.process.hyperparameters import fit_kernel
from sobolab.estimators.process.kernel import CovarianceKernel
from sobolab.estimators.process.observations import Observations, subsample_spatially
from sobolab.estimators.process.trend import LinearTrend
from sobolab.estimators.sample import PureError
from sobolab.interpolation.matern.radial import map_tiles
from sobolab.native.cholesky import factor_dense, solve_triangular

MAX_CLUSTERS = 2500
# The limit on site count * cluster count^2, the cost of the posterior variance at every site.
_MAX_VARIANCE_COST = 4e11
_PILOT_SITE_COUNT = 800  # a pilot fit to this many sites gives the metric for clustering


@dataclass(frozen=True)
class GaussianProcess:
    """A process conditioned on `observations`. Calling it returns the posterior mean."""

    kernel: CovarianceKernel
    observations: Observations

    @classmethod
    def fit(
        cls,
        sites: Observations,
        scale_indices: Array,
        pure_error: PureError,
        max_clusters: int = MAX_CLUSTERS,
    ) -> GaussianProcess:
        """Fit the kernel to `sites`, and condition on them."""
        trend = LinearTrend.fit(sites.points, sites.values, sites.weights)
        if len(sites) <= (limit := _compute_cluster_limit(sites, max_clusters)):
            return cls(fit_kernel(sites, scale_indices, pure_error, trend), sites)
        pilot_sites = sites.take(subsample_spatially(sites.points, min(limit, _PILOT_SITE_COUNT)))
        pilot_kernel = fit_kernel(pilot_sites, scale_indices, pure_error, trend)
        clusters, averaging = sites.cluster(limit, pilot_kernel.length_scales)
        process = cls(fit_kernel(clusters, scale_indices, pure_error, trend), clusters)
        return process._correct_clustering_bias(sites, averaging)

    def refit(self, sites: Observations, max_clusters: int = MAX_CLUSTERS) -> GaussianProcess:
        """Return a process with the same kernel, conditioned on `sites` instead."""
        if len(sites) <= (limit := _compute_cluster_limit(sites, max_clusters)):
            return GaussianProcess(self.kernel, sites)
        clusters, averaging = sites.cluster(limit, self.kernel.length_scales)
        return GaussianProcess(self.kernel, clusters)._correct_clustering_bias(sites, averaging)

    def __call__(self, queries: Array) -> Array:
        alpha = self._dual_coefficients
        prior_mean = self._prior_constant + self.kernel.trend(queries)
        return prior_mean + self._map_tiles(queries, lambda _, covariance: covariance @ alpha)

    def predict_at_sites(self, points: Array) -> Array:
        """Return the mean at the training sites, in O(n) if they are unclustered."""
        observations, alpha = self.observations, self._dual_coefficients
        if points is not observations.points:
            return self(points)
        residuals = self.kernel.compute_nugget(observations) * alpha
        if (fractions := observations.group_fractions) is not None:
            residuals += self.kernel.group_variance * (fractions @ (alpha @ fractions))
        return observations.values - residuals

    def predict_variance(self, queries: Array) -> Array:
        factor = self._cholesky_factor

        def compute_tile_variance(tile: Array, covariance: Array) -> Array:
            prior = self.kernel.compute_prior_variance(tile)
            solve_triangular(factor, covariance.T)
            return np.maximum(prior - np.einsum("ij,ij->i", covariance, covariance), 1e-14 * prior)

        return self._map_tiles(queries, compute_tile_variance)

    @property
    def degrees_of_freedom(self) -> float:
        """tr(K^-1 K_signal). Without groups, that is the sum of posterior variance / nugget."""
        points = self.observations.points
        if self.observations.group_fractions is None:
            nugget = self.kernel.compute_nugget(self.observations)
            return float(np.sum(self.predict_variance(points) / nugget))
        signal_covariance = self.kernel.compute_covariance(points, points)
        hat = cho_solve((self._cholesky_factor, True), signal_covariance, check_finite=False)
        return float(np.trace(hat))

    def _correct_clustering_bias(
        self, sites: Observations, averaging: csr_array
    ) -> GaussianProcess:
        """Subtract from each cluster's value the bias that averaging causes in this fit.

        That bias is the fit's mean over the cluster, minus the fit at the cluster's centroid.
        """
        clusters = self.observations
        bias = averaging @ self(sites.points) - self(clusters.points)
        return GaussianProcess(self.kernel, replace(clusters, values=clusters.values - bias))

    def _map_tiles(self, queries: Array, function: Callable[[Array, Array], Array]) -> Array:
        """Concatenate function(tile, covariance with the observations) over tiles of `queries`."""

        def evaluate_tile(rows: slice) -> Array:
            tile = queries[rows]
            return function(tile, self.kernel.compute_covariance(tile, self.observations.points))

        return np.concatenate(list(map_tiles(evaluate_tile, len(queries))))

    @cached_property
    def _detrended_values(self) -> Array:
        return self.observations.values - self.kernel.trend(self.observations.points)

    @cached_property
    def _prior_constant(self) -> float:
        """The mean of the detrended values, computed so that it is exact if they are constant."""
        values = self._detrended_values
        return values[0] + np.mean(values - values[0])

    @cached_property
    def _cholesky_factor(self) -> Array:
        group_covariance = self.observations.compute_group_covariance()
        matrix = self.kernel.compute_observation_covariance(self.observations, group_covariance)
        factor_dense(matrix)
        return matrix

    @cached_property
    def _dual_coefficients(self) -> Array:
        centred_values = self._detrended_values - self._prior_constant
        return cho_solve((self._cholesky_factor, True), centred_values, check_finite=False)


def _compute_cluster_limit(sites: Observations, max_clusters: int) -> int:
    return min(max_clusters, math.isqrt(int(_MAX_VARIANCE_COST / len(sites))))
