"""The covariance function: a smooth and a rough Matern term, a linear term and a constant."""

import math
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
from scipy.linalg.blas import dsyrk
from scipy.sparse import coo_array

from sobolab.checks import Array
from sobolab.estimators.process.observations import Observations
from sobolab.estimators.process.trend import LinearTrend
from sobolab.interpolation.matern.radial import (
    build_bessel_table,
    build_radial_lower_triangle,
    build_radial_matrix,
)

# A mixture of two orders adapts to unknown smoothness. The correlation range is proportional to
# sqrt(2 nu), so the smooth term's is three times the rough term's.
SMOOTH_NU, ROUGH_NU = 4.5, 0.5
_JITTER = 1e-10  # relative to each variance; keeps the matrix numerically positive definite


@cache
def tabulate_correlation(nu: float) -> Array:
    """Return the lookup table of the Matern correlation c(r), indexed by r^2."""
    return 2 ** (1 - nu) / math.gamma(nu) * build_bessel_table(nu, nu)


@cache
def tabulate_correlation_derivative(nu: float) -> Array:
    """Return the lookup table of -r c'(r), indexed by r^2."""
    return 2 ** (1 - nu) / math.gamma(nu) * build_bessel_table(abs(nu - 1), nu + 1)


@dataclass(frozen=True)
class CovarianceKernel:
    """A length scale for each coordinate, and the variance of each term."""

    length_scales: Array
    smooth_variance: float
    rough_variance: float
    linear_variance: float
    noise_variance: float  # of a response of weight 1
    group_variance: float  # of the random effect that the rows of one group share
    constant_variance: float
    trend: LinearTrend

    @cached_property
    def matern_table(self) -> Array:
        smooth_table, rough_table = tabulate_correlation(SMOOTH_NU), tabulate_correlation(ROUGH_NU)
        return self.smooth_variance * smooth_table + self.rough_variance * rough_table

    def compute_covariance(self, queries: Array, points: Array) -> Array:
        """Return the noise-free covariance, of shape (query, point)."""
        lengths = self.length_scales
        covariance = build_radial_matrix(self.matern_table, queries / lengths, points / lengths)
        covariance += self._build_linear_basis(queries) @ self._build_linear_basis(points).T
        return covariance

    def compute_prior_variance(self, queries: Array) -> Array:
        basis = self._build_linear_basis(queries)
        return self.smooth_variance + self.rough_variance + np.square(basis).sum(axis=1)

    def compute_observation_covariance(
        self, observations: Observations, group_covariance: coo_array
    ) -> Array:
        """Return the lower triangle of the covariance of the noisy values, in Fortran order."""
        points = observations.points / self.length_scales
        basis = self._build_linear_basis(observations.points)
        matrix = build_radial_lower_triangle(self.matern_table, points)
        matrix = dsyrk(1.0, basis, 1.0, matrix, lower=1, overwrite_c=1)
        is_lower = group_covariance.row >= group_covariance.col
        entries = group_covariance.row[is_lower], group_covariance.col[is_lower]
        matrix[entries] += self.group_variance * group_covariance.data[is_lower]
        np.fill_diagonal(matrix, matrix.diagonal() + self.compute_nugget(observations))
        return matrix

    def compute_nugget(self, observations: Observations) -> Array:
        """Return the independent part of each observation's variance: noise plus jitter."""
        correlated_variance = self.compute_prior_variance(observations.points) + self.group_variance
        return self.noise_variance / observations.weights + _JITTER * correlated_variance

    def _build_linear_basis(self, points: Array) -> Array:
        """Return B such that B B' is the covariance of the linear, constant and trend terms."""
        constant = np.full(len(points), math.sqrt(self.constant_variance))
        linear = math.sqrt(self.linear_variance) * (points / self.length_scales)
        return np.column_stack([linear, constant, self.trend.build_basis(points)])
