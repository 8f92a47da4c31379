"""Maximum a posteriori estimation of the kernel's length scales and variances.

The objective is -2 log(marginal likelihood times weak priors), as a function of the logarithms of
the parameters. The likelihood treats spatial blocks of observations as independent, which makes an
evaluation linear in their number and is exact for one block. L-BFGS-B stops at a relative decrease
of `_RELATIVE_TOLERANCE`, or after `_MAX_EVALUATIONS` evaluations.

Rasmussen and Williams, "Gaussian Processes for Machine Learning", 2006, section 5.4.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np
from scipy.linalg import cho_solve
from scipy.optimize import minimize
from scipy.sparse import coo_array
from scipy.special import expit

from sobolab.checks import Array
from sobolab.estimators.process.kernel import (
    ROUGH_NU,
    SMOOTH_NU,
    CovarianceKernel,
    tabulate_correlation,
    tabulate_correlation_derivative,
)
from sobolab.estimators.process.observations import Observations
from sobolab.estimators.process.trend import LinearTrend
from sobolab.estimators.sample import PureError
from sobolab.graphs.kdtree import build_tree
from sobolab.interpolation.matern.radial import evaluate_table
from sobolab.native.cholesky import factor_dense, invert_from_factor
from sobolab.native.jit import jit_serial_fastmath
from sobolab.native.threads import map_in_threads

_BLOCK_SIZE = 400
_MAX_EVALUATIONS, _RELATIVE_TOLERANCE = 60, 2e-5
# The parameters are the log length scales, then the log variances: smooth, rough, linear, noise and
# group. These are the prior centres of the latter, relative to the variance of the values.
_PRIOR_LOG_VARIANCES = np.log([1, 0.05, 0.03, 0.1, 0.05])
_VARIANCE_COUNT = len(_PRIOR_LOG_VARIANCES)
_MATERN_INDICES, _NOISE_INDEX = [-5, -4], -2
# With widely spaced sites, a Matern term is confounded with the noise. To replace the noise, each
# must lower the deviance by this much.
_MATERN_PENALTY = 8.0
_LOG_VARIANCE_STD = 4.0  # of the normal prior on each log variance
# A log length scale has a normal prior below its centre, since a very short one mimics noise.
# Above, it has a Student's t prior, so that an irrelevant feature can drop out.
_SHORT_LENGTH_STD, _LONG_LENGTH_SCALE, _LONG_LENGTH_DOF = 1.0, 1.5, 2
# The likelihood is multimodal, so the optimiser starts from the best combination of these.
_INITIAL_LENGTH_FACTORS, _INITIAL_NOISE_FRACTIONS = (1, 1 / 4, 1 / 16), (0.01, 0.2, 0.9)
_MAX_LOG_DEVIATION = 20.0  # of each parameter from its prior centre
_SINGULAR_OBJECTIVE = 1e12  # the objective's value where a covariance matrix is singular
# The optimum is rounded to multiples of 1 / _LOG_RESOLUTION, to be stable under rounding error.
_LOG_RESOLUTION = 32


def fit_kernel(
    observations: Observations, scale_indices: Array, pure_error: PureError, trend: LinearTrend
) -> CovarianceKernel:
    """Return the fitted kernel. Coordinates with equal `scale_indices` share a length scale."""
    observations = replace(observations, values=observations.values - trend(observations.points))
    value_variance = np.var(observations.values - observations.values[0])
    variance = float(value_variance + _estimate_pure_error_variance(pure_error, observations))
    if not variance:
        return CovarianceKernel(
            length_scales=np.ones(len(scale_indices)),
            smooth_variance=0,
            rough_variance=0,
            linear_variance=0,
            noise_variance=1,
            group_variance=0,
            constant_variance=1,
            trend=trend,
        )
    objective = _PosteriorObjective(observations, scale_indices, pure_error, trend, variance)
    result = minimize(
        objective,
        min(objective.iter_initial_guesses(), key=objective.evaluate),
        jac=True,
        method="L-BFGS-B",
        bounds=np.add.outer(objective.prior_centre, [-_MAX_LOG_DEVIATION, _MAX_LOG_DEVIATION]),
        options={"maxfun": _MAX_EVALUATIONS, "ftol": _RELATIVE_TOLERANCE},
    )
    log_parameters = np.round(_LOG_RESOLUTION * result.x) / _LOG_RESOLUTION
    return objective.build_kernel(log_parameters, variance, objective.median_weight)


def _estimate_pure_error_variance(pure_error: PureError, observations: Observations) -> float:
    """Return the noise variance of an observation of median weight, from repeated measurements."""
    mean_square = pure_error.sum_of_squares / max(pure_error.degrees_of_freedom, 1)
    return mean_square / float(np.median(observations.weights))


class _PosteriorObjective:
    """-2 log(posterior), on values standardised by `variance` and weights of median 1."""

    def __init__(
        self,
        observations: Observations,
        scale_indices: Array,
        pure_error: PureError,
        trend: LinearTrend,
        variance: float,
    ) -> None:
        self.scale_indices = scale_indices
        self.trend, self.variance = trend, variance
        self.median_weight = float(np.median(observations.weights))
        sum_of_squares = pure_error.sum_of_squares / variance / self.median_weight
        self.pure_error = replace(pure_error, sum_of_squares=sum_of_squares)
        # At this length scale, the smooth term correlates two typical points strongly.
        scale_count = scale_indices.max() + 1
        log_lengths = np.full(scale_count, math.log(scale_count) / 2 - 0.4)
        self.prior_centre = np.r_[log_lengths, _PRIOR_LOG_VARIANCES]
        standardised = replace(
            observations,
            weights=observations.weights / self.median_weight,
            values=(observations.values - np.mean(observations.values)) / math.sqrt(variance),
        )
        n, order = len(observations), build_tree(observations.points).order
        blocks = map(standardised.take, np.array_split(order, math.ceil(n / _BLOCK_SIZE)))
        self.blocks = [(block, block.compute_group_covariance()) for block in blocks]
        # Dividing by this sets the size of the first step of L-BFGS.
        self.objective_scale = 2 * math.sqrt(n + pure_error.degrees_of_freedom)

    def build_kernel(
        self, log_parameters: Array, variance: float = 1.0, weight: float = 1.0
    ) -> CovarianceKernel:
        """Return the kernel for data with this `variance` and this median `weight`."""
        smooth, rough, linear, noise, group = variance * np.exp(log_parameters[-_VARIANCE_COUNT:])
        group *= self.blocks[0][0].group_fractions is not None
        lengths = np.exp(log_parameters[self.scale_indices])
        trend = replace(
            self.trend, loadings=self.trend.loadings * (variance / self.variance) ** 0.5
        )
        return CovarianceKernel(
            lengths, smooth, rough, linear, noise * weight, group, variance, trend
        )

    def iter_initial_guesses(self) -> Iterator[Array]:
        for factor, noise_fraction in product(_INITIAL_LENGTH_FACTORS, _INITIAL_NOISE_FRACTIONS):
            log_parameters = self.prior_centre.copy()
            log_parameters[:-_VARIANCE_COUNT] += math.log(factor)
            log_parameters[-_VARIANCE_COUNT:_NOISE_INDEX] += math.log(1 - noise_fraction)
            log_parameters[_NOISE_INDEX] = math.log(noise_fraction)
            yield log_parameters

    def evaluate(self, log_parameters: Array) -> float:
        """Return the unscaled objective, without its gradient."""
        deviances = self._map_blocks(lambda *args: _compute_deviance(*args)[0], log_parameters)
        penalty, _ = self._compute_prior_and_pure_error_terms(log_parameters)
        return sum(deviances or [_SINGULAR_OBJECTIVE]) + penalty

    def __call__(self, log_parameters: Array) -> tuple[float, Array]:
        """Return the objective and its gradient, both divided by `objective_scale`."""
        if not (results := self._map_blocks(_compute_deviance_and_gradient, log_parameters)):
            return _SINGULAR_OBJECTIVE, np.zeros_like(log_parameters)
        deviance, length_gradient, variance_gradient = map(sum, zip(*results, strict=True))
        penalty, gradient = self._compute_prior_and_pure_error_terms(log_parameters)
        gradient += np.r_[np.bincount(self.scale_indices, length_gradient), variance_gradient]
        return (deviance + penalty) / self.objective_scale, gradient / self.objective_scale

    def _map_blocks(self, function: Callable[..., Any], log_parameters: Array) -> list[Any]:
        """Apply `function` to each block. Return [] if a matrix is numerically singular."""
        kernel = self.build_kernel(log_parameters)
        try:
            return list(map_in_threads(lambda block: function(kernel, *block), self.blocks))
        except np.linalg.LinAlgError:
            return []

    def _compute_prior_and_pure_error_terms(self, log_parameters: Array) -> tuple[float, Array]:
        """Return the part of the objective that does not depend on the blocks, and its gradient."""
        deviations = log_parameters - self.prior_centre
        length_deviations, variance_deviations = np.split(deviations, [-_VARIANCE_COUNT])
        z_short = np.minimum(length_deviations, 0) / _SHORT_LENGTH_STD
        z_variances = variance_deviations / _LOG_VARIANCE_STD
        excess, dof = np.maximum(length_deviations, 0), _LONG_LENGTH_DOF
        t_denominator = dof * _LONG_LENGTH_SCALE**2
        value = z_short @ z_short + (dof + 1) * np.log1p(excess**2 / t_denominator).sum()
        slopes = z_short / _SHORT_LENGTH_STD + (dof + 1) * excess / (t_denominator + excess**2)
        gradient = 2 * np.r_[slopes, z_variances / _LOG_VARIANCE_STD]

        log_noise = log_parameters[_NOISE_INDEX]
        matern_fractions = expit(log_parameters[_MATERN_INDICES] - log_noise)
        value += _MATERN_PENALTY * matern_fractions.sum()
        matern_gradient = _MATERN_PENALTY * matern_fractions * (1 - matern_fractions)
        gradient[_MATERN_INDICES] += matern_gradient
        gradient[_NOISE_INDEX] -= matern_gradient.sum()

        chi_squared = self.pure_error.sum_of_squares / math.exp(log_noise)
        repeat_count = self.pure_error.degrees_of_freedom
        gradient[_NOISE_INDEX] += repeat_count - chi_squared
        return value + z_variances @ z_variances + chi_squared + repeat_count * log_noise, gradient


def _compute_deviance(
    kernel: CovarianceKernel, block: Observations, group_covariance: coo_array
) -> tuple[float, Array, Array]:
    """Return y' K^-1 y + log det K, the Cholesky factor of K, and alpha = K^-1 y."""
    factor_dense(factor := kernel.compute_observation_covariance(block, group_covariance))
    alpha = cho_solve((factor, True), block.values, check_finite=False)
    return block.values @ alpha + 2 * np.log(factor.diagonal()).sum(), factor, alpha


def _compute_deviance_and_gradient(
    kernel: CovarianceKernel, block: Observations, group_covariance: coo_array
) -> tuple[float, Array, Array]:
    """Return the deviance, and its gradients in the log length scales and in the log variances.

    The derivative in a direction dK is sum(W * dK), where W = K^-1 - alpha alpha'.
    """
    deviance, factor, alpha = _compute_deviance(kernel, block, group_covariance)
    X = block.points / kernel.length_scales
    inverse_X = cho_solve((factor, True), X, check_finite=False)
    invert_from_factor(inverse := factor)  # in place; only the lower triangle is set

    d_linear = kernel.linear_variance * (np.einsum("ij,ij->j", X, inverse_X) - (alpha @ X) ** 2)
    d_noise = kernel.noise_variance * (inverse.diagonal() - alpha**2) @ (1 / block.weights)
    rows, columns = np.maximum(*group_covariance.coords), np.minimum(*group_covariance.coords)
    W_entries = inverse[rows, columns] - alpha[rows] * alpha[columns]
    d_group = kernel.group_variance * (W_entries @ group_covariance.data)
    smooth, rough = kernel.smooth_variance, kernel.rough_variance
    smooth_sum, rough_sum, d_lengths = _compute_matern_gradient(
        inverse.T,
        alpha,
        np.ascontiguousarray(X.T),
        tabulate_correlation(SMOOTH_NU),
        tabulate_correlation(ROUGH_NU),
        smooth * tabulate_correlation_derivative(SMOOTH_NU)
        + rough * tabulate_correlation_derivative(ROUGH_NU),
    )
    d_variances = smooth * smooth_sum, rough * rough_sum, d_linear.sum(), d_noise, d_group
    return deviance, d_lengths - 2 * d_linear, np.array(d_variances)


@jit_serial_fastmath
def _compute_matern_gradient(
    inverse: Array,
    alpha: Array,
    coordinates: Array,
    smooth_table: Array,
    rough_table: Array,
    derivative_table: Array,
) -> tuple[float, float, Array]:
    """Return sum(W * C) for both Matern correlation matrices C, and the log length scale gradient.

    `coordinates` has the shape (d, n). Only the upper triangle of `inverse` is read.
    """
    d, n = coordinates.shape
    smooth_sum, rough_sum, length_gradient = 0.0, 0.0, np.zeros(d)
    squared_distances, pair_weights = np.empty(n), np.empty(n)
    for i in range(n):
        w_diagonal, pair_count = inverse[i, i] - alpha[i] * alpha[i], n - i - 1
        smooth_sum, rough_sum = smooth_sum + w_diagonal, rough_sum + w_diagonal
        inverse_tail, alpha_tail = inverse[i, i + 1 :], alpha[i + 1 :]
        squared_distances[:pair_count] = 1e-60  # points can coincide at a very long length scale
        for axis in range(d):
            x, x_tail = coordinates[axis, i], coordinates[axis, i + 1 :]
            for j in range(pair_count):
                squared_distances[j] += (x - x_tail[j]) * (x - x_tail[j])
        bits = squared_distances.view(np.int64)
        for j in range(pair_count):
            w = 2 * (inverse_tail[j] - alpha[i] * alpha_tail[j])  # W is symmetric
            smooth_sum += w * evaluate_table(smooth_table, bits[j])
            rough_sum += w * evaluate_table(rough_table, bits[j])
            pair_weights[j] = w * evaluate_table(derivative_table, bits[j]) / squared_distances[j]
        for axis in range(d):
            x, x_tail, total = coordinates[axis, i], coordinates[axis, i + 1 :], 0.0
            for j in range(pair_count):
                total += pair_weights[j] * (x - x_tail[j]) * (x - x_tail[j])
            length_gradient[axis] += total
    return smooth_sum, rough_sum, length_gradient
