"""The paper's estimator: Laplacian smoothing alone, interpolated to new points.

Green, Balakrishnan and Tibshirani, "Minimax optimal regression over Sobolev spaces via Laplacian
regularization on neighborhood graphs", 2021.
"""

from dataclasses import replace
from functools import cached_property

import numpy as np

from sobolab.checks import Array
from sobolab.estimators.geometry import Scaling
from sobolab.estimators.graph.selection import Denoiser, TuningCurve, select_best_curve
from sobolab.estimators.local.extension import LocalInterpolator, VoronoiInterpolator
from sobolab.estimators.model import DefaultFit, FitSettings
from sobolab.estimators.noise import estimate_noise_variance
from sobolab.estimators.predictor import Predictor, ProbabilisticPredictor
from sobolab.estimators.sample import Sample, Sites
from sobolab.estimators.variance_model import Prediction
from sobolab.io.features import FeatureSet
from sobolab.native.blas import limit_blas_threads
from sobolab.smoothing.fit import find_unlabelled_components


class LaplacianFit:
    """A fit with the interface of `DefaultFit`. Its graph includes the unlabelled sites."""

    @limit_blas_threads()
    def __init__(self, sample: Sample, features: FeatureSet, settings: FitSettings) -> None:
        self._unscaled_sample, self._features, self.settings = sample, features, settings
        scaling = Scaling.from_points(sample.points, features.scale_indices, settings.scale)
        self.sample = replace(sample, points=scaling(sample.points))
        self.graph, sites = settings.graph_builder(self.sample.points), self.sample.sites
        self.is_undetermined = find_unlabelled_components(self.graph, sites.weights)

        self.is_outlier = np.zeros(len(sample.y), bool)
        self.curves: list[TuningCurve] = []
        if settings.rho is None:
            self.curves = self._denoiser.compute_curves(settings.order)
            best = select_best_curve(self.curves)
            self.rho, self.order = best.selected_rho, best.order
        else:
            self.rho, self.order = float(settings.rho), settings.order or 1
        fitted = Denoiser(self.graph, sites.values, sites.weights, 0.0).fit(self.rho, self.order)
        self.values = self.sample.broadcast_to_rows(fitted)

        has_value = ~self.is_undetermined
        nodes = Sites(sites.points[has_value], np.ones(has_value.sum()), fitted[has_value])
        interpolator = (
            VoronoiInterpolator(nodes)
            if settings.extension == "voronoi"
            else LocalInterpolator(nodes, is_linear=settings.extension == "linear")
        )
        self.predictor = Predictor(features, scaling, interpolator, self.sample.labelled.points)

    @property
    def probabilistic_predictor(self) -> ProbabilisticPredictor:
        return self._default_fit.predictor

    def predict_with_uncertainty(self, codes: Array, weights: Array | None = None) -> Prediction:
        """Predict with the default fit's uncertainty, plus the difference from that fit as bias."""
        default = self._default_fit.predict_with_uncertainty(codes, weights)
        mean = self.predictor(codes)
        standard_error = np.hypot(default.standard_error, mean - default.mean)
        return Prediction(mean, standard_error, default.noise_std)

    @property
    def noise_level(self) -> float:
        return self._denoiser.noise_level

    @property
    def degrees_of_freedom(self) -> float:
        return self._trace_and_standard_errors[0]

    @property
    def standard_errors(self) -> Array:
        return self.sample.broadcast_to_rows(self._trace_and_standard_errors[1])

    @cached_property
    def _default_fit(self) -> DefaultFit:
        settings = FitSettings(scale=self.settings.scale, seed=self.settings.seed)
        return DefaultFit(self._unscaled_sample, self._features, settings)

    @cached_property
    @limit_blas_threads()
    def _denoiser(self) -> Denoiser:
        labelled, sites = self.sample.labelled, self.sample.sites
        variance = estimate_noise_variance(labelled)
        if not labelled.has_many_duplicates:
            # Unfitted signal inflates both estimates, so take the smaller.
            variance = min(variance, self._default_fit.validation_error)
        return Denoiser(self.graph, sites.values, sites.weights, float(np.sqrt(variance)))

    @cached_property
    @limit_blas_threads()
    def _trace_and_standard_errors(self) -> tuple[float, Array]:
        return self._denoiser.estimate_uncertainty(self.rho, self.order)
