"""Fitting of the default estimate, with rho and the term weights selected by cross-validation.

The terms are fitted in stages: the Gaussian process, then Laplacian smoothing of its residuals,
then the local linear blend. Each later term is weighted by how well it cancels the out-of-fold
residuals of the earlier ones.
"""

from dataclasses import dataclass, replace

import numpy as np

from sobolab.checks import Array
from sobolab.estimators.estimate import CombinedEstimate, EstimateTerms, compute_metric_scales
from sobolab.estimators.geometry import GraphBuilder
from sobolab.estimators.graph.selection import TuningCurve, compute_rho_scale
from sobolab.estimators.local.blending import tune_blend
from sobolab.estimators.local.extension import LocalInterpolator
from sobolab.estimators.process.observations import Observations
from sobolab.estimators.process.posterior import GaussianProcess
from sobolab.estimators.sample import Folds, Sample, Sites
from sobolab.graphs.graph import Graph
from sobolab.smoothing.fit import smooth

_FOLD_COUNT = 10
_MIN_SCORED_ROWS, _MAX_SCORED_ROWS = 1000, 5000  # in a large table, one fold supplies them all
_RELATIVE_RHOS = 4.0 ** np.arange(4)  # in units of `compute_rho_scale`
_WEIGHT_GRID = np.geomspace(1e-9, 1, 1000)
_WEIGHT_PRIOR = _WEIGHT_GRID / (_WEIGHT_GRID + 1e-3)  # log-uniform down to a weight of 1e-3


@dataclass(frozen=True)
class TuningResult:
    estimate: CombinedEstimate
    scale_indices: Array
    graph: Graph
    curve: TuningCurve  # out-of-fold error of the process plus the weighted graph term, by rho
    folds: Folds
    held_out_terms: EstimateTerms  # out-of-fold, at the test rows of `folds`
    held_out_variances: Array  # the process's posterior variances, likewise

    @property
    def validation_error(self) -> float:
        """The mean of weight times squared error on the test rows, which tuning also used."""
        residuals = self.folds.y - self.estimate.sum_terms(self.held_out_terms)
        return float(np.mean((residuals * self.folds.sqrt_weights) ** 2))


def tune_estimate(
    sample: Sample, scale_indices: Array, build_graph: GraphBuilder, is_linear: bool, seed: int
) -> TuningResult:
    """Fit and tune the three terms. All rows of `sample` must be labelled.

    The covariance kernel is fitted once, to all rows, and reused in every fold.
    """
    scored_count = int(np.clip(len(sample.y) // _FOLD_COUNT, _MIN_SCORED_ROWS, _MAX_SCORED_ROWS))
    folds = Folds.from_sample(sample, _FOLD_COUNT, scored_count, seed)
    observations = Observations.from_sample(sample)
    process = GaussianProcess.fit(observations, scale_indices, sample.pure_error)
    metric_scales = compute_metric_scales(process)
    residual_sites = _compute_residuals(process, sample.sites)
    graph = build_graph(residual_sites.points)
    rhos = _RELATIVE_RHOS * compute_rho_scale(graph, residual_sites.weights, 1)

    def predict_fold(training: Sample, queries: Array) -> tuple[Array, Array, Array]:
        """Return the process's mean and variance, and the smoothed residuals for each rho."""
        fold_process = process.refit(Observations.from_sample(training))
        sites = _compute_residuals(fold_process, training.sites)
        rho_path = smooth(build_graph(sites.points), sites.values, rhos, sites.weights)
        interpolator = LocalInterpolator(sites, is_linear)
        indices, coefficients = interpolator.compute_stencil(queries * metric_scales)
        corrections = np.einsum("rqp,qp->qr", rho_path[:, indices], coefficients)
        return fold_process(queries), fold_process.predict_variance(queries), corrections

    fold_results = map(predict_fold, folds.training_samples, folds.queries, strict=True)
    means, variances, corrections = map(np.concatenate, zip(*fold_results, strict=True))
    residuals = folds.y - means
    graph_weights = [_estimate_term_weight(term, residuals, folds) for term in corrections.T]
    corrected_residuals = residuals[:, None] - graph_weights * corrections
    risks = np.average(corrected_residuals**2, axis=0, weights=folds.sqrt_weights**2)
    best_index = int(np.argmax(risks <= risks.min() * (1 + 1e-9)))  # ties go to the smallest rho
    correction = graph_weights[best_index] * corrections[:, best_index]

    blend, blend_predictions = tune_blend(sample, folds, metric_scales, is_linear)
    blend_term = blend_predictions - means - correction
    blend_weight = _estimate_term_weight(blend_term, residuals - correction, folds)
    graph_weight = (1 - blend_weight) * graph_weights[best_index]

    smoothed = smooth(graph, residual_sites.values, rhos[best_index], residual_sites.weights)
    interpolator = LocalInterpolator(replace(residual_sites, values=smoothed), is_linear)
    estimate = CombinedEstimate(
        process, interpolator, blend, graph_weight, blend_weight, sample.bounds
    )
    curve = TuningCurve(1, rhos, risks, best_index)
    held_out_terms = EstimateTerms(
        means, (1 - blend_weight) * correction, blend_weight * (blend_predictions - means)
    )
    return TuningResult(estimate, scale_indices, graph, curve, folds, held_out_terms, variances)


def _compute_residuals(process: GaussianProcess, sites: Sites) -> Sites:
    """Return the residuals of `process` as sites, with the points mapped to its metric."""
    values = sites.values - process.predict_at_sites(sites.points)
    return Sites(sites.points * compute_metric_scales(process), sites.weights, values)


def _estimate_term_weight(term: Array, residuals: Array, folds: Folds) -> float:
    """Return the posterior mean of w in [0, 1] in the regression residuals = w * term + noise.

    The prior shrinks w towards 0. The likelihood uses a sandwich variance, clustered by group.
    """
    term, residuals = term * folds.sqrt_weights, residuals * folds.sqrt_weights
    magnitude = max(abs(term).max(), abs(residuals).max()) or 1.0
    term, residuals = term / magnitude, residuals / magnitude
    least_squares_weight = np.clip(term @ residuals / (term @ term + 1e-300), 0, 1)
    scores = term * (residuals - least_squares_weight * term)
    scores = scores if folds.groups is None else np.bincount(folds.groups, scores)
    variance = scores @ scores + 1e-300
    squared_scores = (term @ residuals - _WEIGHT_GRID * (term @ term)) ** 2
    likelihood = np.exp((squared_scores.min() - squared_scores) / variance / 2)
    return float(np.average(_WEIGHT_GRID, weights=likelihood * _WEIGHT_PRIOR))
