"""The default regression model. One estimate gives both the fitted values and the predictions."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from sobolab.checks import Array
from sobolab.estimators.geometry import (
    GraphBuilder,
    Scaling,
    compute_robust_std,
    subsample_indices,
    validate_unscaled_stds,
)
from sobolab.estimators.graph.selection import Denoiser
from sobolab.estimators.outliers import find_table_outliers
from sobolab.estimators.predictor import ProbabilisticPredictor, evaluate_in_batches
from sobolab.estimators.sample import Sample
from sobolab.estimators.tuning import TuningResult, tune_estimate
from sobolab.estimators.variance_model import Prediction, VarianceModel, compute_aic_inflation
from sobolab.io.features import FeatureSet
from sobolab.native.blas import limit_blas_threads
from sobolab.smoothing.fit import find_unlabelled_components, validate_rhos

EXTENSIONS = ("linear", "average", "voronoi")


@dataclass(frozen=True)
class FitSettings:
    """The parameters of `LaplacianRegressor`. A `rho` or `order` of None is tuned."""

    graph_builder: GraphBuilder = GraphBuilder()  # noqa: RUF009 (it is frozen)
    rho: float | None = None
    order: int | None = None
    extension: str = "linear"
    scale: bool = True
    seed: int = 0

    def __post_init__(self) -> None:
        if self.rho is not None and validate_rhos(self.rho).ndim:
            raise ValueError(f"rho must be a scalar, or None to tune it, not {self.rho!r}")
        if self.order not in (None, 1, 2):
            raise ValueError(f"order must be 1, 2 or None, not {self.order!r}")
        if self.extension not in EXTENSIONS:
            raise ValueError(f"extension must be one of {EXTENSIONS}, not {self.extension!r}")

    @property
    def is_laplacian_only(self) -> bool:
        """Whether the settings select `LaplacianFit`, the paper's estimator."""
        parameters = self.rho, self.order, self.graph_builder.radius
        return self.extension == "voronoi" or any(value is not None for value in parameters)


@limit_blas_threads()
def tune_model(
    sample: Sample, features: FeatureSet, settings: FitSettings
) -> tuple[Scaling, TuningResult, Array]:
    """Scale the points and tune the default estimate. All rows of `sample` must be labelled.

    Also return whether each row is an outlier, which the estimate ignores. With
    `settings.scale=False`, all coordinates share one scale and one length scale.
    """
    scale_indices = features.scale_indices
    if not settings.scale:
        validate_unscaled_stds(compute_robust_std(sample.points))
        scale_indices = np.zeros_like(scale_indices)
    X, y, weights = sample.points[sample.site_indices], sample.y, sample.weights
    scaling = Scaling.from_points(sample.points, scale_indices).orient(X, y)
    scaled = Sample.from_rows(scaling(X), y, weights, sample.groups)
    scale_indices = pd.factorize(scale_indices[scaling.columns])[0]
    is_linear = settings.extension == "linear"

    def tune(rows: Sample) -> TuningResult:
        return tune_estimate(rows, scale_indices, settings.graph_builder, is_linear, settings.seed)

    is_outlier = find_table_outliers(scaled.points[scaled.site_indices], scaled.y, scaled.weights)
    tuning = tune(scaled.select_rows(~is_outlier))
    if is_outlier.any() and _could_be_peak(tuning, scaled.y[is_outlier]):
        tuning, is_outlier[:] = tune(scaled), False
    return scaling, tuning, is_outlier[np.argsort(scaled.original_indices)]


def _could_be_peak(tuning: TuningResult, responses: Array) -> bool:
    """Return whether the other rows have no noise, and `responses` are of a comparable size."""
    y, points = tuning.folds.y, np.concatenate(tuning.folds.queries)
    errors = y - tuning.estimate.sum_terms(tuning.held_out_terms)
    signal_std = np.std(y - tuning.estimate.process.kernel.trend(points))
    is_noise_free = np.median(abs(errors)) < max(0.01 * signal_std, 1e-6 * np.std(y))
    return bool(is_noise_free and abs(responses - np.median(y)).max() < 20 * np.ptp(y))


class DefaultFit:
    """The fitted default model. Attributes that prediction does not need are computed lazily.

    `values` and `standard_errors` are in the caller's row order.
    """

    order = 1

    @limit_blas_threads()
    def __init__(self, sample: Sample, features: FeatureSet, settings: FitSettings) -> None:
        self.sample, self.settings = sample, settings
        scaling, tuning, is_outlier = tune_model(sample.labelled, features, settings)
        self.is_outlier = np.zeros(len(sample.y), bool)  # in the caller's row order
        self.is_outlier[sample.labelled.original_indices] = is_outlier
        # The inflation is an allowance for the intervals only, and noise cannot exceed all of y.
        y, weights = sample.labelled.y[~is_outlier], sample.labelled.weights[~is_outlier]
        total_squares = weights @ (y - np.average(y - y[0], weights=weights) - y[0]) ** 2
        variance_model = VarianceModel.from_tuning(tuning)
        self.noise_level = min(
            variance_model.compute_noise_level(tuning.estimate.process.kernel)
            / compute_aic_inflation(tuning),
            float(np.sqrt(total_squares / (len(y) - 1))),
        )
        self.estimate, self.graph, self.curves = tuning.estimate, tuning.graph, [tuning.curve]
        self.rho, self.validation_error = tuning.curve.selected_rho, tuning.validation_error
        site_points = self.estimate.local_linear.sites.points
        self.predictor = ProbabilisticPredictor(
            features, scaling, self.estimate, site_points, variance_model
        )
        self._points = scaling(sample.points)

    @property
    def probabilistic_predictor(self) -> ProbabilisticPredictor:
        return self.predictor

    def predict_with_uncertainty(self, codes: Array, weights: Array | None = None) -> Prediction:
        return self.predictor.predict_with_uncertainty(codes, weights)

    @cached_property
    def values(self) -> Array:
        """The fitted values alone: several times faster than `values_and_standard_errors`."""
        return self._broadcast_to_rows(evaluate_in_batches(self.estimate, self._points))

    @property
    def standard_errors(self) -> Array:
        return self.values_and_standard_errors[1]

    @cached_property
    def values_and_standard_errors(self) -> tuple[Array, Array]:
        mean, standard_error, _ = self.predictor.predict_at_points(self._points)
        return self._broadcast_to_rows(mean), self._broadcast_to_rows(standard_error)

    @cached_property
    @limit_blas_threads()
    def degrees_of_freedom(self) -> float:
        """The weighted sum of the terms' traces. The graph's counts only above the process's."""
        estimate, sites = self.estimate, self.estimate.residual_interpolator.sites
        process_trace = estimate.process.degrees_of_freedom
        denoiser = Denoiser(self.graph, sites.values, sites.weights, 1.0)
        graph_trace = denoiser.estimate_trace(self.rho, 1)
        local_linear_trace = estimate.local_linear.degrees_of_freedom
        return (
            process_trace
            + estimate.graph_weight * max(graph_trace - process_trace, 0)
            + estimate.local_linear_weight * (local_linear_trace - process_trace)
        )

    @cached_property
    @limit_blas_threads()
    def variance_fractions(self) -> dict[str, float]:
        """Each term's variance over the sites as a fraction of the sum, by its summary.json key."""
        points = self.predictor.site_points
        terms = self.estimate.compute_terms(points[subsample_indices(len(points))])
        by_key = {"process": terms.process, "graph": terms.graph, "planes": terms.local_linear}
        variances = {key: float(np.var(term - term[0])) for key, term in by_key.items()}
        total = sum(variances.values()) or 1.0
        return {key: variance / total for key, variance in variances.items()}

    @cached_property
    def is_undetermined(self) -> Array:
        """Whether each site is both outside the data and in an unlabelled graph component."""
        weights = self.sample.sites.weights
        if weights.all():
            return np.zeros(len(weights), bool)
        is_outside = self.estimate.support.compute_relative_distance(self._points) > 1
        if not is_outside.any():
            return is_outside
        graph = self.settings.graph_builder(self._points)
        return is_outside & find_unlabelled_components(graph, weights)

    def _broadcast_to_rows(self, site_values: Array) -> Array:
        return self.sample.broadcast_to_rows(np.where(self.is_undetermined, np.nan, site_values))
