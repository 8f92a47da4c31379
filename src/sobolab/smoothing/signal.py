"""The Laplacian smoothing test of Green, Balakrishnan and Tibshirani (2021), equation (3).

The statistic is the mean square of the smoothed residuals y - null. It is calibrated by resampling
(sign flips or permutations), or by its distribution under Gaussian noise. Over a grid of rho, the
smallest p-value is corrected for multiplicity by the same resamples, or by Bonferroni's bound.
"""

from bisect import bisect_left
from dataclasses import dataclass, field
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sobolab.checks import (
    Array,
    encode_labels,
    require_finite,
    validate_count,
    validate_real_array,
    validate_vector,
    validate_weights,
)
from sobolab.graphs.graph import Graph, validate_graph
from sobolab.linalg.forms.quadratic import QuadraticForms
from sobolab.native.progress import show_progress
from sobolab.smoothing.fit import smooth, validate_rhos
from sobolab.smoothing.resampling import ResamplingTest

RESAMPLING_METHODS = ("signflip", "permutation")
METHODS = (*RESAMPLING_METHODS, "gaussian", "chebyshev")
MAX_RESAMPLES = 10**7
MIN_GROUPS = 6  # g groups have 2^(g - 1) distinct sign flips, so fewer cannot give p <= 0.05
_LARGE_GRAPH_NODES = 10_000


@dataclass(frozen=True)
class SignalTestResult:
    statistic: float  # the mean square of the smoothed residuals y - null
    pvalue: float
    rho: float  # the grid value with the strongest evidence, at which `statistic` is computed
    method: str
    null_distribution: Array = field(repr=False)  # resampled statistics at `rho`, if any


@show_progress("testing for a signal")
def signal_test(
    graph: Graph,
    y: ArrayLike,
    rho: ArrayLike | None = None,
    null: ArrayLike | str = 0.0,
    method: str = "signflip",
    n_resamples: int = 999,
    rng: Any = None,
    sigma: float | None = None,
    groups: ArrayLike | None = None,
    weights: ArrayLike | None = None,
) -> SignalTestResult:
    """Test whether the mean of y is `null`.

    The statistic is |S (y - null)|^2 / n, for the smoother S = (I + rho L)^-1. It is equation (3)
    of Green, Balakrishnan and Tibshirani (2021).

    Parameters
    ----------
    graph
        From `radius_graph`, `knn_graph` or `Graph.from_adjacency`.
    y
        A response for each node.
    rho
        The smoothing parameter. With a sequence, or None for a default grid, the test takes the
        smallest p-value and corrects it for multiple testing.
    null
        The mean under the null hypothesis: a number, a vector, or "constant" for an unknown number.
    method
        The calibration, by its assumption on the noise:

        - "signflip": independent and symmetric, of any variances.
        - "permutation": exchangeable. It has no power against a constant shift.
        - "gaussian": normal with standard deviation `sigma`. It uses the exact distribution.
        - "chebyshev": as for "gaussian", with the paper's conservative threshold.
    n_resamples
        The number of resamples, for "signflip" and "permutation".
    rng
        A seed or a generator, for the resamples.
    sigma
        The standard deviation of the noise, required by "gaussian" and "chebyshev".
    groups
        A label for each row. Noise within a group may have any dependence. "signflip" then flips
        whole groups, which must be mutually independent, and at least six in number.
    weights
        The precision of each response, for "signflip" and "permutation". Each residual is scaled by
        the square root of its weight. A node of weight 0 has no response, but the smoother still
        passes through it, so responses need not be adjacent.

    Returns
    -------
    SignalTestResult
        With `statistic`, `pvalue`, `rho` and `null_distribution`.

    Examples
    --------
    >>> from sobolab import knn_graph
    >>> x = np.linspace(0, 1, 200)
    >>> signal_test(knn_graph(x, 6), np.sin(6 * x), null="constant", rng=0).pvalue
    0.001
    """
    n = validate_graph(graph).n
    sqrt_weights = None if weights is None else _validate_test_weights(weights, n, method)
    factors = np.ones(n) if sqrt_weights is None else sqrt_weights
    residuals = np.where(factors > 0, validate_vector(y, n, "y", ensure_finite=False), 0.0)
    require_finite(residuals, "y")
    if centred := isinstance(null, str):
        if null != "constant":
            raise ValueError(f'null must be a number, a vector or "constant", not {null!r}')
        residuals -= np.median(residuals[factors > 0])  # exact for a constant y, unlike the mean
        residuals -= np.average(residuals, weights=factors**2)
    else:
        values = validate_real_array(null, "null")
        residuals -= validate_vector(values if values.ndim else np.full(n, values), n, "null")
    residuals *= factors
    with SignalTest(graph, rho, method, n_resamples, sigma, centred, groups, sqrt_weights) as test:
        pvalue, best_rho, resampled = test(residuals, np.random.default_rng(rng))
    statistic = float(np.mean(smooth(graph, residuals, best_rho) ** 2))
    return SignalTestResult(statistic, pvalue, best_rho, method, resampled)


def build_default_rhos(graph: Graph) -> Array:
    """Return the grid on which rho times the mean degree is 1/4, 1, 4, ... 1024, and at most n."""
    scaled_rhos = 4.0 ** np.arange(-1, 6)
    return scaled_rhos[scaled_rhos <= graph.n] / (graph.inner.degree.mean() or 1.0)


def _validate_test_weights(weights: ArrayLike, n: int, method: str) -> Array:
    """Return the square roots of `weights`, scaled so that the positive weights average 1."""
    if method not in RESAMPLING_METHODS:
        raise ValueError(f'weights need the method "signflip" or "permutation", not {method!r}')
    weights = validate_weights(weights, n, "weights")
    if (count := np.count_nonzero(weights)) < 2:
        raise ValueError(f"a test needs at least two positive weights, but weights has {count}")
    weights = weights / weights.max()
    return np.sqrt(weights * count / weights.sum())


def _encode_groups(groups: ArrayLike, graph: Graph, method: str, is_labelled: Array) -> Array:
    """Return each node's group index, in the internal node order."""
    if method != "signflip":
        raise ValueError(f'method {method!r} assumes independent rows: groups need "signflip"')
    labels = encode_labels(groups, graph.n, "groups")
    if (group_count := len(np.unique(labels[is_labelled]))) < MIN_GROUPS:
        raise ValueError(
            f"groups has {group_count} distinct labels, but the test needs at least {MIN_GROUPS} "
            "to reach a p-value of 0.05"
        )
    return labels.take(graph.order)


class SignalTest:
    """A test prepared for one graph, and applied to any number of residual vectors y - null."""

    def __init__(
        self,
        graph: Graph,
        rho: ArrayLike | None,
        method: str,
        n_resamples: int,
        sigma: float | None = None,
        centred: bool = False,
        groups: ArrayLike | None = None,
        sqrt_weights: Array | None = None,
        trial_count: int = 1,  # the expected number of residual vectors, for the cost estimates
    ) -> None:
        if method not in METHODS:
            raise ValueError(f"method must be one of {', '.join(METHODS)}, not {method!r}")
        if graph.n < 2:
            raise ValueError(f"a test needs at least two points, but graph has {graph.n}")
        if method not in RESAMPLING_METHODS and not (
            isinstance(sigma, Real) and 0 < float(sigma) < np.inf
        ):
            raise ValueError(
                f"method {method!r} needs sigma, the standard deviation of the noise, "
                f"to be positive and finite, not {sigma!r}"
            )
        self.graph, self.method, self.sigma = graph, method, sigma or 1.0
        sqrt_weights = np.ones(graph.n) if sqrt_weights is None else sqrt_weights
        group_indices = (
            None if groups is None else _encode_groups(groups, graph, method, sqrt_weights > 0)
        )
        self.rhos = build_default_rhos(graph) if rho is None else validate_rhos(rho).ravel()
        resample_count = validate_count(n_resamples, "n_resamples", max_value=MAX_RESAMPLES)
        scaled_rhos = self.rhos.clip(max=1e100) * graph.inner.degree.max()
        # float32 ranks resamples accurately unless the smoother is nearly I or nearly a mean.
        # On a large graph it may lose more digits at a hub, since float64 takes four times as long.
        stiffness_limit = 2e5 if graph.n >= _LARGE_GRAPH_NODES else 1e4
        use_float32 = (
            method in RESAMPLING_METHODS
            and scaled_rhos.min() > 0.1
            and scaled_rhos.max() < stiffness_limit
            and self.rhos.max() * graph.inner.degree.mean() < 1e4
        )
        vector_count = trial_count * (resample_count if method in RESAMPLING_METHODS else 1)
        self._forms = QuadraticForms(
            graph.inner, self.rhos, [2], 1e-6 if use_float32 else 1e-11, vector_count
        )
        if method in RESAMPLING_METHODS:
            constant = sqrt_weights[graph.order] / np.linalg.norm(sqrt_weights)
            self._resampling_test = ResamplingTest(
                self._forms, method, resample_count, centred, constant, group_indices
            )
        else:
            from sobolab.smoothing.chisquare import compute_null_distributions

            self._null_distributions = compute_null_distributions(graph.inner, self.rhos, centred)

    def __enter__(self) -> SignalTest:
        return self

    def __exit__(self, *exc_info: object) -> None:
        self._forms.__exit__(*exc_info)

    def __call__(self, residuals: Array, rng: np.random.Generator) -> tuple[float, float, Array]:
        """Return the p-value, the rho with the strongest evidence, and its resampled statistics."""
        if self.method in RESAMPLING_METHODS:
            pvalue, index, resampled = self._resampling_test(residuals.take(self.graph.order), rng)
            return pvalue, float(self.rhos[index]), resampled
        observed = self._compute_standardised_statistics(residuals[None])[:, 0]
        pvalues = np.array(
            [
                self._compute_parametric_pvalue(rho_index, statistic)
                for rho_index, statistic in enumerate(observed)
            ]
        )
        return float(pvalues.min()), float(self.rhos[pvalues.argmin()]), np.empty(0)

    def compute_rejections(
        self, residual_rows: Array, level: float, rng: np.random.Generator
    ) -> Array:
        """Return whether the p-value of each row of `residual_rows` is at most `level`."""
        if self.method in RESAMPLING_METHODS:
            test, inner_rows = self._resampling_test, residual_rows.take(self.graph.order, axis=1)
            return np.array([test.is_rejected(row, level, rng) for row in inner_rows])
        rejected = np.zeros(len(residual_rows), bool)
        for rho_index, observed in enumerate(self._compute_standardised_statistics(residual_rows)):
            # The p-value decreases with the statistic, so bisection finds the first rejection.
            rows = np.argsort(observed)
            first_rejected = bisect_left(
                observed[rows],
                True,
                key=lambda statistic: (
                    self._compute_parametric_pvalue(rho_index, statistic) <= level
                ),
            )
            rejected[rows[first_rejected:]] = True
        return rejected

    def _compute_standardised_statistics(self, residual_rows: Array) -> Array:
        """Return |S row|^2 / sigma^2, with shape (rho, row)."""
        return self._forms(residual_rows.T[self.graph.order] / self.sigma)[:, 0]

    def _compute_parametric_pvalue(self, rho_index: int, statistic: float) -> float:
        """Return the p-value at one rho, with Bonferroni's correction for the number of rho."""
        distribution = self._null_distributions[rho_index]
        tail = (
            distribution.compute_tail_probability(statistic)
            if self.method == "gaussian"
            else distribution.compute_chebyshev_bound(statistic)
        )
        return min(len(self._null_distributions) * tail, 1.0)
