"""Standard errors and prediction intervals of the default estimate, under heteroscedastic noise.

The Gaussian process's posterior variance includes smoothing bias and grows away from the data, but
assumes a constant noise variance and ignores the estimate's other terms. A second process, fitted
to the out-of-fold errors, gives a local factor that rescales it. Interval widths are conformal
quantiles of the rescaled errors.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from sobolab.checks import Array
from sobolab.estimators.estimate import CombinedEstimate, EstimateTerms
from sobolab.estimators.process.kernel import CovarianceKernel
from sobolab.estimators.process.observations import Observations
from sobolab.estimators.process.posterior import GaussianProcess
from sobolab.estimators.sample import Sample
from sobolab.estimators.tuning import TuningResult

_BIAS_FRACTION = 0.25  # of the posterior variance; this part does not scale with the local noise
_EXTRA_PARAMETER_COUNT = 6  # tuned parameters other than the length scales
_FOLD_COUNT = 5
_MAX_CLUSTERS = 300  # sufficient for the noise level, which varies slowly
_MIN_RELATIVE_SQRT_ERROR = 0.2  # of the mean sqrt(error): 1/25 of the typical standard deviation


class Prediction(NamedTuple):
    mean: Array
    standard_error: Array  # of `mean`
    noise_std: Array  # the standard deviation of a new response about the true mean


@dataclass(frozen=True)
class VarianceModel:
    """A position-dependent factor for the process's posterior variance and noise variance."""

    # Fitted to sqrt(|standardised out-of-fold error|), which is approximately normal.
    sqrt_error_process: GaussianProcess
    scale: float  # factor = scale * sqrt_error_process(x)^4
    mean_factor: float
    median_weight: float  # of the test rows
    conformal_scores: Array  # |out-of-fold error| / predicted standard deviation, ascending
    min_variance: float = 0.0  # a floor on the posterior variance
    min_standard_error: float = 0.0

    @classmethod
    def from_tuning(cls, tuning: TuningResult) -> VarianceModel:
        folds, estimate, terms = tuning.folds, tuning.estimate, tuning.held_out_terms
        points, weights = np.concatenate(folds.queries), folds.weights
        errors = compute_aic_inflation(tuning) * abs(folds.y - estimate.sum_terms(terms))
        noise_variances = _compute_noise_variance(estimate.process.kernel, weights)
        variances = tuning.held_out_variances
        standardised_errors = errors / np.sqrt(variances + noise_variances)

        # If one large group supplied all the test rows, no group can be held out: ignore groups.
        groups = folds.groups if folds.groups is not None and np.ptp(folds.groups) else None
        sample = Sample.from_rows(
            points, np.sqrt(standardised_errors), np.ones(len(points)), groups
        )
        process = GaussianProcess.fit(
            Observations.from_sample(sample), tuning.scale_indices, sample.pure_error, _MAX_CLUSTERS
        )
        relative_variances = _cross_validate_relative_variance(process, sample)
        mean_factor = float(np.mean(standardised_errors**2))
        scale = mean_factor / (relative_variances.mean() or 1.0)

        factors = scale * relative_variances
        # If no signal is detected, the posterior ignores that a weak one could be present. Its
        # variance is then raised to that of fitting the tuned parameters.
        total_weight = estimate.local_linear.sites.weights.sum()
        min_variance = (
            _count_parameters(tuning) * estimate.process.kernel.noise_variance / total_weight
        )
        variances = np.maximum(variances, min_variance)
        standard_errors = _compute_standard_errors(estimate, factors, mean_factor, terms, variances)
        scores = errors / np.sqrt(standard_errors**2 + factors * noise_variances + 1e-300)
        # If replicates of a discrete response all agree, a change of one step may just be rare.
        site_count, levels = len(estimate.local_linear.sites.weights), np.unique(folds.y)
        step = np.diff(levels).min() if len(levels) > 1 else 0.0
        min_standard_error = step * math.sqrt(site_count) * np.median(weights) / total_weight
        return cls(
            process,
            scale,
            mean_factor,
            float(np.median(weights)),
            np.sort(scores),
            min_variance,
            min_standard_error,
        )

    def predict_uncertainty(
        self,
        queries: Array,
        estimate: CombinedEstimate,
        terms: EstimateTerms,
        posterior_variances: Array,
        weights: Array | float | None = None,
    ) -> tuple[Array, Array]:
        """Return the standard errors, and the noise levels of new responses with `weights`."""
        factors = self.scale * _predict_relative_variance(self.sqrt_error_process, queries)
        weights = self.median_weight if weights is None else weights
        noise_variances = _compute_noise_variance(estimate.process.kernel, weights)
        standard_errors = _compute_standard_errors(
            estimate,
            factors,
            self.mean_factor,
            terms,
            np.maximum(posterior_variances, self.min_variance),
        )
        return np.maximum(standard_errors, self.min_standard_error), np.sqrt(
            factors * noise_variances
        )

    def compute_noise_level(self, kernel: CovarianceKernel) -> float:
        """Return the standard deviation of a response of weight 1, averaged over the data."""
        noise_variance = _compute_noise_variance(kernel, self.median_weight)
        return math.sqrt(self.mean_factor * self.median_weight * noise_variance)


def compute_conformal_interval(
    prediction: Prediction, scores: Array, level: float, bounds: Array
) -> tuple[Array, Array]:
    """Return the limits of an interval that covers a new response with probability `level`.

    Its half-width in standard deviations is the conformal quantile of the ascending `scores`. If
    they are too few, it is the larger of their maximum and Student's t quantile.
    """
    if not 0 < level < 1:
        raise ValueError(f"level must lie between 0 and 1, such as 0.95, not {level!r}")
    if (rank := math.ceil(level * (len(scores) + 1))) <= len(scores):
        critical_value = scores[rank - 1]
    else:
        critical_value = max(scores[-1], stdtrit(len(scores) - 1, (1 + level) / 2))
    half_width = critical_value * np.hypot(prediction.standard_error, prediction.noise_std)
    low, high = np.clip([prediction.mean - half_width, prediction.mean + half_width], *bounds)
    return low, high


def compute_aic_inflation(tuning: TuningResult) -> float:
    """Return sqrt(1 + 2 p / n), Akaike's correction for tuning p parameters on the test rows."""
    sites, groups = tuning.estimate.local_linear.sites, tuning.folds.groups
    n = max(len(tuning.folds.y), len(sites.weights)) if groups is None else len(np.unique(groups))
    return math.sqrt(1 + 2 * _count_parameters(tuning) / n)


def _count_parameters(tuning: TuningResult) -> int:
    return int(tuning.scale_indices.max()) + 1 + _EXTRA_PARAMETER_COUNT


def _cross_validate_relative_variance(process: GaussianProcess, sample: Sample) -> Array:
    """Predict each row's relative variance out of fold, as for a new row, in the original order."""
    relative_variances = np.empty(len(sample.y))
    for training, test_indices in sample.iter_folds(_FOLD_COUNT, len(sample.y), seed=0):
        fold_process = process.refit(Observations.from_sample(training), _MAX_CLUSTERS)
        predictions = _predict_relative_variance(fold_process, sample.get_row_points(test_indices))
        relative_variances[sample.original_indices[test_indices]] = predictions
    return relative_variances


def _predict_relative_variance(sqrt_error_process: GaussianProcess, queries: Array) -> Array:
    """Return the variance factor at `queries`, up to a constant."""
    observed = sqrt_error_process.observations.values
    low = max(observed.min(), _MIN_RELATIVE_SQRT_ERROR * observed.mean())
    return np.clip(sqrt_error_process(queries), low, max(low, observed.max())) ** 4


def _compute_standard_errors(
    estimate: CombinedEstimate,
    factors: Array,
    mean_factor: float,
    terms: EstimateTerms,
    posterior_variances: Array,
) -> Array:
    """Combine the rescaled posterior variance with allowances for the other two terms.

    With w = `local_linear_weight`, the terms added to the process's mean count as error with weight
    1 - w. The local linear fit adds, with weight w^2, the variance that a process would have: the
    noise variance times the mean leverage.
    """
    blend, w = estimate.local_linear, estimate.local_linear_weight
    noise_variance = _compute_noise_variance(
        estimate.process.kernel, np.median(blend.sites.weights)
    )
    blend_variance = w**2 * noise_variance * blend.degrees_of_freedom / len(blend.sites.weights)
    shrunk_factors = _BIAS_FRACTION * mean_factor + (1 - _BIAS_FRACTION) * factors
    return np.sqrt(
        shrunk_factors * (posterior_variances + blend_variance)
        + (1 - w) * (terms.graph + terms.local_linear) ** 2
    )


def _compute_noise_variance(kernel: CovarianceKernel, weights: Array | float) -> Array | float:
    return kernel.noise_variance / weights + kernel.group_variance
