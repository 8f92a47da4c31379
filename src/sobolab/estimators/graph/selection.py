"""Selection of rho and the order of Laplacian smoothing by Stein's unbiased risk estimate (SURE).

For the smoother S = (W + rho L^order)^-1 W, with W = diag(weights) and unit noise variance,

    SURE = RSS + 2 tr S,    RSS = (y - S y)' W (y - S y).

The trace is estimated with random sign probes. The system is solved on an increasing geometric grid
of rho, until the score (see `Denoiser._compute_scores`) is clearly past its minimum or tr S is
near the number of components. A cubic spline interpolates between the grid points.

Stein, "Estimation of the mean of a multivariate normal distribution", 1981.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.integrate import cumulative_trapezoid
from scipy.interpolate import CubicSpline

from sobolab.checks import Array
from sobolab.graphs.graph import Graph
from sobolab.linalg.products import apply_laplacian
from sobolab.linalg.solve.system import LaplacianSystem, split_component_means_by_row
from sobolab.smoothing.fit import find_unlabelled_components, smooth

_RHO_RATIO = 4.0  # between consecutive rho of the grid
_INITIAL_RELATIVE_RHO = _RHO_RATIO**-3  # in units of `compute_rho_scale`; lower for precise data
_TOLERANCE = 1e-3  # sufficient for a risk or a standard error; the fit itself is solved to 1e-8
_LIKELIHOOD_WEIGHTS = {1: 0.0, 2: 0.3}  # the deviance's coefficient in the score, by order
_MAX_SECOND_ORDER_NODES = 20_000
_HUB_DEGREE_RATIO, _HUB_COST_RATIO = 20, 5  # to the median degree; to a solve without hubs
_FILTER_PASSES = 3
_MAX_PROBES, _MAX_PROBE_ENTRIES = 128, 2_000_000


@dataclass(frozen=True)
class TuningCurve:
    """The estimated mean squared error against new responses, as a function of rho."""

    order: int
    rho: Array
    risk: Array
    selected_index: int

    @property
    def selected_rho(self) -> float:
        return float(self.rho[self.selected_index])


def select_best_curve(curves: Sequence[TuningCurve]) -> TuningCurve:
    return min(curves, key=lambda curve: curve.risk[curve.selected_index])


class Denoiser:
    """The smoother S for one graph, response vector, weight vector and noise level.

    Private methods and attributes use the graph's internal node order, `graph.order`.
    """

    def __init__(self, graph: Graph, values: Array, weights: Array, noise_level: float) -> None:
        self.graph, self.values, self.weights = graph, values, weights
        self.noise_level = noise_level
        self.is_undetermined = find_unlabelled_components(graph, weights)
        # Unit weights make an unlabelled component nonsingular. Its solution is discarded.
        self.solver_weights = np.where(self.is_undetermined, 1.0, weights)
        self._is_labelled = weights[graph.order] > 0
        self._component_count = len(np.unique(graph.components[~self.is_undetermined]))

    def fit(self, rho: float, order: int) -> Array:
        fitted = smooth(self.graph, self.values, rho, self.solver_weights, order)
        return np.where(self.is_undetermined, np.nan, fitted)

    def estimate_noise_level(self) -> float:
        """Return the norm of the high-pass filtered values, over that of filtered unit noise.

        The filter is (I - S)^3 at a small rho. Its gain is far larger at high-degree nodes, so the
        norm down-weights them.
        """
        L, weights = self.graph.inner, self.solver_weights[self.graph.order]
        probes = self._draw_probes(15 if self.graph.n < 50_000 else 3)
        vectors = np.vstack([self._centre_values(), probes])
        rho = compute_rho_scale(self.graph, self.weights, 1)
        with LaplacianSystem(L, weights, rho, 1, _FILTER_PASSES * len(vectors)) as system:
            for _ in range(_FILTER_PASSES):
                means, rhs = split_component_means_by_row(L, weights, weights * vectors)
                vectors = vectors - means - system.solve_rows(rhs)
        gains = (rho * L.degree / (weights + rho * L.degree)) ** (2 * _FILTER_PASSES)
        median_gain = np.median(gains[self._is_labelled & (gains > 0)])
        squared_norms = vectors**2 @ (weights * self._is_labelled / (gains + median_gain))
        return float(np.sqrt(squared_norms[0] / squared_norms[1:].sum()))

    def compute_curves(self, order: int | None = None) -> list[TuningCurve]:
        """Return the curve of `order`, or of both orders.

        Order 2 is skipped where it is costly: on a large graph, and on a medium one with hubs.
        """
        if order:
            return [self.compute_curve(order)]
        edge_counts = np.diff(self.graph.inner.indptr)
        has_hubs = edge_counts.max() > _HUB_DEGREE_RATIO * max(np.median(edge_counts), 1)
        max_nodes = _MAX_SECOND_ORDER_NODES // (_HUB_COST_RATIO if has_hubs else 1)
        orders = [1, 2] if self.graph.n <= max_nodes else [1]
        return list(map(self.compute_curve, orders))

    def compute_curve(self, order: int) -> TuningCurve:
        """Return SURE by rho, and select the mean of log rho under weights exp(-score / 4)."""
        if self.noise_level == 0 or self._is_labelled.sum() == self._component_count:
            return TuningCurve(order, np.zeros(1), np.zeros(1), 0)
        coarse_rhos, *statistics = self._compute_rho_path(order)
        rhos = np.geomspace(coarse_rhos[0], coarse_rhos[-1], 8 * len(coarse_rhos) - 7)
        spline = CubicSpline(np.log(coarse_rhos), np.log(statistics), axis=1)
        sure, score = self._compute_scores(order, rhos, *np.exp(spline(np.log(rhos))))
        index = round(np.average(np.arange(len(rhos)), weights=np.exp((score.min() - score) / 4)))
        return TuningCurve(order, rhos, sure * self.noise_level**2 / self.weights.sum(), index)

    def estimate_uncertainty(self, rho: float, order: int) -> tuple[float, Array]:
        """Return tr S, and the standard deviation of each fitted value due to noise alone.

        Both are exact up to 128 sites, and estimated from random probes beyond.
        """
        probe_count = int(np.clip(_MAX_PROBE_ENTRIES // self.graph.n, 4, _MAX_PROBES))
        rho_scale = compute_rho_scale(self.graph, self.weights, order)
        trace, smoothed_probes = self._apply_to_probes(rho, order, probe_count)
        variances = np.square(smoothed_probes).sum(axis=0)[self.graph.position]
        if probe_count < 64:
            # Per-site estimates are too noisy, so average them over more than the bandwidth of S.
            relative_rho = 16 * (1 + rho / rho_scale) ** (1 / order)
            pooling_rho = relative_rho / (self.graph.inner.degree.mean() or 1.0)
            variances = abs(smooth(self.graph, variances, pooling_rho))
        return trace, np.where(self.is_undetermined, np.nan, self.noise_level * np.sqrt(variances))

    def estimate_trace(self, rho: float, order: int) -> float:
        return self._apply_to_probes(rho, order, 16 if self.graph.n < 50_000 else 1)[0]

    def _apply_to_probes(self, rho: float, order: int, probe_count: int) -> tuple[float, Array]:
        """Return the probes' estimate of tr S, and S times each probe."""
        L, weights = self.graph.inner, self.solver_weights[self.graph.order]
        rho = max(rho, 1e-12 * compute_rho_scale(self.graph, self.weights, order))
        with LaplacianSystem(L, weights, rho, order, probe_count, _TOLERANCE / 10) as system:
            probes = self._draw_probes(probe_count)
            means, rhs = split_component_means_by_row(L, weights, weights * probes)
            solutions = system.solve_rows(rhs)
        return self._component_count + float(np.vdot(rhs, solutions)), means + solutions

    def _centre_values(self) -> Array:
        """Subtract one labelled value, so that a constant gives exactly 0. Zero the unlabelled."""
        centred = self.values - self.values[self.weights.argmax()]
        return centred[self.graph.order] * self._is_labelled

    def _draw_probes(self, probe_count: int) -> Array:
        """Return probes with disjoint supports and random entries of +-1 / sqrt(weight).

        Labelled nodes are assigned round-robin, so neighbours tend to be in different probes.
        """
        nodes = np.flatnonzero(self._is_labelled)
        signs = np.random.default_rng(0).choice([-1.0, 1.0], len(nodes))
        sqrt_weights = np.sqrt(self.solver_weights[self.graph.order[nodes]])
        probes = np.zeros((min(probe_count, len(nodes)), self.graph.n))
        probes[np.arange(len(nodes)) % probe_count, nodes] = signs / sqrt_weights
        return probes

    def _compute_scores(
        self, order: int, rhos: Array, rss: Array, objective: Array, excess_trace: Array
    ) -> tuple[Array, Array]:
        """Return SURE, and the score SURE + sqrt(tr S) + c * deviance, over the noise variance.

        SURE is noisy where tr S is small, and its spurious minima undersmooth. The deviance,
        -2 log(marginal likelihood), is less noisy, but at order 1 it suits only rough signals.
        """
        trace = excess_trace + self._component_count
        sure = rss + 2 * trace
        # The derivative of the log-determinant with respect to log rho is -excess_trace.
        deviance = objective - cumulative_trapezoid(excess_trace, np.log(rhos), initial=0)
        return sure, sure + np.sqrt(trace) + _LIKELIHOOD_WEIGHTS[order] * deviance

    def _compute_rho_path(self, order: int) -> Array:
        """Return four rows: increasing rho, RSS, RSS + penalty, and tr S - component count.

        The responses are divided by the noise level.
        """
        L, weights = self.graph.inner, self.solver_weights[self.graph.order]
        y, n = self._centre_values() / self.noise_level, self._is_labelled.sum()
        vectors = np.vstack([y, self._draw_probes(4 if n < 50_000 else 1)])
        means, rhs = split_component_means_by_row(L, weights, weights * vectors)
        y, solutions, steps = y - means[0], np.zeros_like(rhs), []
        # Make the tolerance relative to the noise, not to y.
        tolerance = _TOLERANCE / np.clip(np.sqrt(weights @ y**2 / n), 1, 1e6)
        # Start where |y - S y| is a small fraction of the noise, however precise the data are.
        apply_laplacian(L, order, y, Ly := np.empty(L.n))
        roughness = np.sqrt(np.mean(Ly[self._is_labelled] ** 2 / weights[self._is_labelled]))
        rho_scale = compute_rho_scale(self.graph, self.weights, order)
        rho = 1 / max(1 / (_INITIAL_RELATIVE_RHO * rho_scale), 5 * roughness)
        while True:
            with LaplacianSystem(L, weights, rho, order, len(rhs), tolerance) as system:
                solutions = system.solve_rows(rhs, solutions)
            residual, excess_trace = y - solutions[0], abs(np.vdot(rhs[1:], solutions[1:]))
            steps.append((rho, weights @ residual**2, abs(weights @ (y * residual)), excess_trace))
            path = np.array(steps).T + 1e-300
            score = self._compute_scores(order, *path)[1]
            # RSS increases with rho, so the score can still fall by little more than excess_trace.
            is_past_minimum = score[-1] - excess_trace > score.min() + 8
            if len(steps) > 2 and (is_past_minimum or excess_trace < 0.1 + n / 2e4):
                return path
            rho *= _RHO_RATIO


def compute_rho_scale(graph: Graph, weights: Array, order: int) -> float:
    """Return the rho at which the penalty and the data term are comparable at a typical site."""
    return float(np.median(weights[weights > 0]) / (graph.inner.degree.mean() or 1.0) ** order)
