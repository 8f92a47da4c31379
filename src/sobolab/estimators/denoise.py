"""Laplacian smoothing on a given graph, with automatic selection of rho and the order.

`graph.selection` selects them by SURE. Standard errors are posterior standard deviations under the
penalty as a Gaussian prior, estimated by Rao-Blackwellised Monte Carlo (Siden, Lindgren, Bolin and
Villani, "Efficient covariance approximations for large sparse precision matrices", 2018).
"""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from sobolab.checks import (
    Array,
    require_finite,
    require_scale_in_range,
    validate_vector,
    validate_weights,
)
from sobolab.estimators.graph.components import ComponentShrinkage, shrink_component_means
from sobolab.estimators.graph.selection import (
    Denoiser,
    TuningCurve,
    compute_rho_scale,
    select_best_curve,
)
from sobolab.estimators.noise import bound_network_noise
from sobolab.estimators.outliers import find_network_outliers
from sobolab.graphs.graph import Graph, validate_graph
from sobolab.linalg.solve.system import LaplacianSystem, split_component_means_by_row
from sobolab.native.blas import limit_blas_threads
from sobolab.native.progress import show_progress

_BATCH_SIZE = 16  # Monte Carlo draws per block solve
_BATCH_COUNT = 8
_LARGE_GRAPH_NODES, _LARGE_GRAPH_BATCH_COUNT = 50_000, 2
_TOLERANCE = 1e-3
_MIN_CALIBRATION_NODES = 20
_MIN_NOISE_OVERESTIMATE = 1.3  # by which the estimate must exceed the bound, to be replaced by it
_MAX_NOISE_FRACTION = 0.8  # of the variance of y; with more, the graph explains too little to judge
_RESIDUAL_FRACTION = 0.7  # so that two standard errors reach past the response


@dataclass(frozen=True)
class Denoised:
    """The result of `denoise`. Arrays have an entry per node, NaN in an unlabelled component."""

    values: Array = field(repr=False)
    rho: float
    order: int
    noise_level: float  # the standard deviation of a response of weight 1
    curves: list[TuningCurve] = field(repr=False)
    outliers: Array = field(repr=False)  # whether each response is excluded from the smoothing
    _denoiser: Denoiser = field(repr=False)
    _shrinkage: ComponentShrinkage = field(repr=False)
    _allowances: Array = field(repr=False)  # standard errors for roughness that could be signal

    @cached_property
    @limit_blas_threads()
    @show_progress("estimating standard errors")
    def standard_errors(self) -> Array:
        """Standard errors of `values`, including smoothing bias. Computed on first access."""
        denoiser, variances = self._denoiser, np.zeros(len(self.values))
        if self.rho:
            variances = self.noise_level**2 * _estimate_inverse_diagonal(
                denoiser.graph, denoiser.solver_weights, self.rho, self.order
            )
            # The Monte Carlo error of a component's mean must not cancel the whole variance.
            changes = self._shrinkage.variance_changes
            variances = np.maximum(variances + changes, variances / 20 * (changes < 0))
        return np.where(np.isnan(self.values), np.nan, np.sqrt(variances + self._allowances**2))

    @cached_property
    @limit_blas_threads()
    def degrees_of_freedom(self) -> float:
        """An estimate of the trace of the smoother matrix. Computed on first access."""
        return self._denoiser.estimate_trace(self.rho, self.order) + self._shrinkage.trace_change


@limit_blas_threads()
@show_progress("tuning rho")
def denoise(
    graph: Graph, y: ArrayLike, weights: ArrayLike | None = None, noise_level: float | None = None
) -> Denoised:
    """Apply `smooth`, with rho and the order selected by Stein's unbiased risk estimate (SURE).

    By default, the noise level is estimated from the differences between nodes. If the graph
    explains little of `y`, the rest could be noise or signal, and the standard errors cover both.

    Parameters
    ----------
    graph : Graph
        The graph, with n nodes.
    y : array_like of shape (n,)
        The response at each node. It may be NaN where the weight is 0.
    weights : array_like of shape (n,), optional
        The precision of each response; 1 by default. A node of weight 0 is filled in from the
        other nodes. In a component whose weights are all 0, the values are NaN.
    noise_level : float, optional
        The standard deviation of a response of weight 1, if replicates or an instrument give it.
        Then no response is treated as an outlier.

    Returns
    -------
    Denoised
        An object with `values`, `standard_errors`, `rho`, `order`, `noise_level`,
        `outliers` and `degrees_of_freedom`.

    Examples
    --------
    >>> from sobolab import radius_graph
    >>> nodes = np.arange(500)
    >>> y = np.sin(nodes / 50) + np.random.default_rng(0).normal(0, 0.5, 500)
    >>> fit = denoise(radius_graph(nodes, 1), y)
    >>> round(fit.noise_level, 1), bool(np.std(fit.values - np.sin(nodes / 50)) < 0.1)
    (0.5, True)
    """
    n = validate_graph(graph).n
    weights = np.ones(n) if weights is None else validate_weights(weights, n, "weights")
    y = np.where(weights > 0, validate_vector(y, n, "y", ensure_finite=False), 0.0)
    require_finite(y, "y")
    if noise_level is not None and not 0 <= noise_level < np.inf:
        raise ValueError(f"noise_level must be finite and not negative, but is {noise_level!r}")
    if np.bincount(graph.components, weights > 0).max() < 2:
        raise ValueError(
            "cannot estimate the noise level: no component of graph has two nodes with weights > 0"
        )
    require_scale_in_range(weights.max(), "the largest weight", 50)
    require_scale_in_range(float(abs(y).max()) or 1.0, "the largest response", 100)

    is_outlier, used_weights = np.zeros(n, bool), weights
    is_estimated, is_rough = noise_level is None, False
    if noise_level is None:
        is_outlier = find_network_outliers(graph, y, weights)
        used_weights = np.where(is_outlier, 0, weights)
        noise_level = Denoiser(graph, y, used_weights, 0.0).estimate_noise_level()
        bound = bound_network_noise(graph, y, used_weights)
        if is_rough := _MIN_NOISE_OVERESTIMATE * bound < noise_level:
            noise_level = bound
    denoiser = Denoiser(graph, y, used_weights, noise_level)
    curves = denoiser.compute_curves()
    best = select_best_curve(curves)
    rho, order = best.selected_rho, best.order
    shrinkage = shrink_component_means(graph.components, y, used_weights, noise_level)
    values = denoiser.fit(rho, order) + shrinkage.shifts
    if not weights.all() and rho < compute_rho_scale(graph, used_weights, order):
        values = _calibrate_unlabelled(graph, values, used_weights > 0)

    residuals = np.where(
        weights > 0, y - values, noise_level / np.median(weights[weights > 0]) ** 0.5
    )
    total_variance = (
        np.cov(y, aweights=used_weights, ddof=0)
        * used_weights.sum()
        / np.count_nonzero(used_weights)
    )
    is_ambiguous = is_estimated and noise_level**2 > _MAX_NOISE_FRACTION * total_variance
    allowances = np.where(is_ambiguous | is_outlier, _RESIDUAL_FRACTION * abs(residuals), 0)
    # Where the signal is known to be rough, an extreme value is as likely to be part of it.
    values = np.where(is_outlier & (is_rough | np.isnan(values)), y, values)
    return Denoised(
        values,
        rho,
        order,
        noise_level,
        curves,
        is_outlier,
        denoiser,
        shrinkage,
        np.nan_to_num(allowances),
    )


def _calibrate_unlabelled(graph: Graph, values: Array, is_labelled: Array) -> Array:
    """Shrink the unlabelled nodes to the mean, as far as neighbours fail to predict labelled ones.

    At a small rho, SURE does not show whether the graph predicts at all: neighbours may differ more
    than random nodes do. The labelled values are then near the data, so they can test it.
    """
    adjacency = graph.adjacency()
    totals = adjacency @ is_labelled
    if len(nodes := np.flatnonzero(is_labelled & (totals > 0))) < _MIN_CALIBRATION_NODES:
        return values
    predictions = (adjacency @ np.where(is_labelled, values, 0))[nodes] / totals[nodes]
    covariance = np.cov(predictions, values[nodes])
    if covariance[0, 1] >= covariance[0, 0] / 2:  # the neighbours predict better than the mean
        return values
    slope = max(covariance[0, 1], 0) / covariance[0, 0]
    return np.where(
        is_labelled, values, values[nodes].mean() + slope * (values - predictions.mean())
    )


def _estimate_inverse_diagonal(graph: Graph, weights: Array, rho: float, order: int) -> Array:
    """Estimate diag(Q^-1) for the posterior precision Q = diag(weights) + rho L^order.

    If b has covariance Q, then x = Q^-1 b has covariance Q^-1. Given all the other entries, x_i has
    the variance 1 / Q_ii and the mean x_i - b_i / Q_ii, so only that mean's variance is simulated.
    """
    L, weights, rng = graph.inner, weights[graph.order], np.random.default_rng(0)
    # B B' = L^order
    B = L.build_matrix() if order == 2 else _build_incidence_matrix(L.build_adjacency())
    diagonal = weights + rho * B.power(2).sum(axis=1)
    batch_count = _LARGE_GRAPH_BATCH_COUNT if graph.n > _LARGE_GRAPH_NODES else _BATCH_COUNT
    draw_count, sum_of_squares = batch_count * _BATCH_SIZE, np.zeros(graph.n)
    with LaplacianSystem(L, weights, rho, order, draw_count, _TOLERANCE) as system:
        for _ in range(batch_count):
            b = np.sqrt(weights) * rng.normal(size=(_BATCH_SIZE, graph.n))
            b += [np.sqrt(rho) * (B @ rng.normal(size=B.shape[1])) for _ in range(_BATCH_SIZE)]
            means, rhs = split_component_means_by_row(L, weights, b)
            sum_of_squares += np.square(means + system.solve_rows(rhs) - b / diagonal).sum(axis=0)
    return (1 / diagonal + sum_of_squares / draw_count)[graph.position]


def _build_incidence_matrix(adjacency: sparse.csr_array) -> sparse.csr_array:
    """Return the (node, edge) matrix with +sqrt(w) and -sqrt(w) at the endpoints of each edge."""
    edges = sparse.triu(adjacency).tocoo()
    sqrt_weights, columns = np.sqrt(edges.data, dtype=float), np.tile(np.arange(edges.nnz), 2)
    entries = np.r_[sqrt_weights, -sqrt_weights], (np.r_[edges.row, edges.col], columns)
    return sparse.csr_array(entries, shape=(adjacency.shape[0], edges.nnz))
