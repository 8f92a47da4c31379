"""The fit of a wide table. Every row is a node of the graph, whether or not it has a response.

The graph adapts to a manifold, but cannot learn a function of many independent features, where a
linear model can. So the estimate is w * smoothing + (1 - w) * ridge, with w by cross-validation.
"""

from dataclasses import replace
from functools import cached_property

import numpy as np

from sobolab.checks import Array
from sobolab.estimators.geometry import subsample_indices
from sobolab.estimators.graph.nodes import NodeSet
from sobolab.estimators.graph.replicates import aggregate_by_node, denoise_sample, get_site_nodes
from sobolab.estimators.graph.selection import Denoiser, select_best_curve
from sobolab.estimators.model import FitSettings
from sobolab.estimators.sample import Sample
from sobolab.estimators.variance_model import Prediction
from sobolab.estimators.wide.predictor import WidePredictor, WideUncertainty
from sobolab.estimators.wide.ridge import fit_ridge, tune_ridge
from sobolab.graphs.graph import Graph
from sobolab.native.blas import limit_blas_threads

_FOLD_COUNT, _MAX_SCORED_ROWS = 10, 1000
_MAX_RIDGE_ROWS = 40_000  # further rows would barely lower its error
_MAX_DISTINCT_FRACTION = 0.9  # with more distinct rows, near-duplicates are ignored
_TUNED_PARAMETER_COUNT = 3  # rho, the ridge penalty and the blend


class WideFit:
    """A fit with the interface of `DefaultFit`. `sample` is from `build_node_sample`."""

    @limit_blas_threads()
    def __init__(self, nodes: NodeSet, graph: Graph, sample: Sample, settings: FitSettings) -> None:
        self.nodes, self.graph, self.sample, self.settings = nodes, graph, sample, settings
        if np.bincount(graph.components[get_site_nodes(sample.labelled)]).max() < 2:
            raise ValueError(
                "a fit on over 64 features needs responses at two distinct rows that the graph "
                "connects: label more rows, or increase n_neighbors"
            )
        self._denoised, is_outlier = denoise_sample(graph, sample.labelled)
        site_nodes, row_sites = get_site_nodes(sample.labelled), sample.labelled.site_indices
        is_outlier |= nodes.find_remote(site_nodes)[row_sites]
        is_outlier &= not settings.is_laplacian_only
        outlier_rows = sample.labelled.original_indices[is_outlier]
        self.is_outlier = np.isin(np.sort(sample.original_indices), outlier_rows)
        self.used_sample = sample.labelled.select_rows(~is_outlier)
        if sample.groups is None:  # near-duplicates may share their noise
            groups = nodes.group_near_duplicates(graph, site_nodes)
            if _FOLD_COUNT <= len(np.unique(groups)) < _MAX_DISTINCT_FRACTION * len(groups):
                self.used_sample = replace(self.used_sample, groups=groups[row_sites][~is_outlier])
        self.rho, self.order = self._denoised.rho, self._denoised.order
        self.curves, smoothed = self._denoised.curves, self._denoised.values
        if settings.is_laplacian_only:
            self.curves = [] if settings.rho is not None else self.curves
            if settings.rho is None and settings.order:
                self.curves = self._build_denoiser(self.used_sample).compute_curves(settings.order)
            best = select_best_curve(self.curves) if self.curves else None
            self.rho = best.selected_rho if best else float(settings.rho or 0)
            self.order = best.order if best else settings.order or 1
        if settings.is_laplacian_only or is_outlier.any():
            smoothed = self._build_denoiser(self.used_sample).fit(self.rho, self.order)

        assert nodes.scaling is not None
        self.ridge = tune_ridge(*self._get_ridge_data(self.used_sample), nodes.scaling.scales)
        self._rows, smoothing_errors, ridge_errors = self._cross_validate()
        w = self.graph_weight = (
            1.0
            if settings.is_laplacian_only
            else _choose_graph_weight(smoothing_errors, ridge_errors)
        )
        self._errors = w * smoothing_errors + (1 - w) * ridge_errors
        self.is_undetermined = np.isnan(smoothed) & (w > 0)
        smoothed = nodes.fill_unreachable(smoothed, np.isnan(smoothed))
        self.predictor = WidePredictor(
            replace(nodes, neighbour_count=1) if settings.extension == "voronoi" else nodes,
            w * smoothed + (1 - w) * self.ridge.intercept,
            (1 - w) * self.ridge.slopes,
            np.array([-np.inf, np.inf]) if settings.is_laplacian_only else sample.bounds,
            self.is_undetermined,
        )
        ridge_noise_level = float(np.sqrt(self.ridge.noise_variance))
        self.noise_level = self._denoised.noise_level if w >= 0.5 else ridge_noise_level

    @cached_property
    def node_values(self) -> Array:
        predictor = self.predictor
        values = predictor.node_values + self.nodes.points @ predictor.slopes
        return np.clip(values, *predictor.bounds)

    @property
    def variance_fractions(self) -> dict[str, float]:
        """The weight of each term, by its summary.json key."""
        w = self.graph_weight
        return {"process": 0.0, "graph": w, "planes": 0.0, "ridge": 1 - w}

    @property
    def values(self) -> Array:
        return self._broadcast_to_rows(self.node_values)

    @property
    def standard_errors(self) -> Array:
        return self._broadcast_to_rows(self._uncertainty.standard_errors)

    @property
    def degrees_of_freedom(self) -> float:
        graph_trace = self._build_denoiser(self.used_sample).estimate_trace(self.rho, self.order)
        w = self.graph_weight
        return w * graph_trace + (1 - w) * self.ridge.degrees_of_freedom

    @cached_property
    def probabilistic_predictor(self) -> WidePredictor:
        return replace(self.predictor, uncertainty=self._uncertainty)

    def predict_with_uncertainty(self, codes: Array, weights: Array | None = None) -> Prediction:
        return self.probabilistic_predictor.predict_with_uncertainty(codes, weights)

    @cached_property
    def _uncertainty(self) -> WideUncertainty:
        """Blend the posterior standard deviations, and add any held-out error that they miss."""
        used, ridge, w = self.used_sample, self.ridge, self.graph_weight
        weights, median_weight = used.weights[self._rows], float(np.median(used.weights))
        prior_std = float(np.sqrt(np.cov(used.y, aweights=used.weights, ddof=0)))
        ridge_variance = max(ridge.validation_error - ridge.noise_variance, 0) / median_weight
        stds = np.full(self.graph.n, (1 - w) * np.sqrt(ridge_variance))
        if w:
            stds += w * np.nan_to_num(self._denoised.standard_errors, nan=prior_std)
        row_nodes = get_site_nodes(used)[used.site_indices[self._rows]]
        noise_variances = self.noise_level**2 / weights
        # The errors are inflated by Akaike's correction for tuning on the same rows.
        squared_errors = self._errors**2 / weights * (1 + 2 * _TUNED_PARAMETER_COUNT / len(weights))
        excesses = squared_errors - noise_variances - stds[row_nodes] ** 2
        precisions = np.minimum(weights, median_weight) ** 2
        stds = np.sqrt(stds**2 + max(np.average(excesses, weights=precisions), 0))
        scores = np.sqrt(squared_errors / (stds[row_nodes] ** 2 + noise_variances + 1e-300))
        return WideUncertainty(stds, prior_std, self.noise_level, median_weight, np.sort(scores))

    def _cross_validate(self) -> tuple[Array, Array, Array]:
        """Return the scored rows, and the two methods' errors times the roots of their weights."""
        used, ridge, folds = self.used_sample, self.ridge, []
        for training, rows in used.iter_folds(_FOLD_COUNT, _MAX_SCORED_ROWS, self.settings.seed):
            nodes = get_site_nodes(used)[used.site_indices[rows]]
            smoothed = self._build_denoiser(training).fit(self.rho, self.order)[nodes]
            fold_ridge = fit_ridge(*self._get_ridge_data(training), ridge.metric, ridge.penalty)
            linear = fold_ridge(self.nodes.points[nodes])
            folds.append([rows, np.nan_to_num(smoothed, nan=training.sites.mean), linear])
        rows, smoothed, linear = map(np.concatenate, zip(*folds, strict=True))
        sqrt_weights, y = np.sqrt(used.weights[rows]), used.y[rows]
        return rows, sqrt_weights * (smoothed - y), sqrt_weights * (linear - y)

    def _build_denoiser(self, sample: Sample) -> Denoiser:
        node_data = aggregate_by_node(sample, self.graph.n)
        return Denoiser(self.graph, *node_data, self._denoised.noise_level)

    def _get_ridge_data(self, sample: Sample) -> tuple[Array, Array, Array]:
        sites, rows = sample.sites, subsample_indices(len(sample.points), _MAX_RIDGE_ROWS)
        points = self.nodes.points[get_site_nodes(sample)[rows]]
        return points, sites.values[rows], sites.weights[rows]

    def _broadcast_to_rows(self, node_values: Array) -> Array:
        return self.sample.broadcast_to_rows(np.where(self.is_undetermined, np.nan, node_values))


def _choose_graph_weight(smoothing_errors: Array, ridge_errors: Array) -> float:
    """Return the least-squares weight, moved one standard error towards the nearer of 0 and 1."""
    differences = ridge_errors - smoothing_errors
    if not (squared_norm := differences @ differences):
        return 1.0
    weight = ridge_errors @ differences / squared_norm
    residuals = ridge_errors - weight * differences
    standard_error = np.linalg.norm(residuals * differences) / squared_norm
    return float(np.clip(weight + np.copysign(standard_error, weight - 0.5), 0, 1))
