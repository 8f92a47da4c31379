"""Traces of powers of the smoother S = (I + rho L)^-1.

On a small graph they are exact, from the eigenvalues. Otherwise they are estimated with random
probes (Hutchinson, 1989), until the standard error meets the tolerance. A small trace needs many
probes, so tr S is then computed from two determinants if the graph is cheap to factor.
"""

import math
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import numpy as np

from sobolab.checks import Array
from sobolab.graphs.laplacian import Laplacian
from sobolab.linalg.costs import (
    estimate_factor_cost,
    estimate_iteration_cost,
    estimate_structured_factor_cost,
)
from sobolab.linalg.eigen.spectrum import compute_full_spectrum
from sobolab.linalg.factor.dispatch import factor_system
from sobolab.linalg.forms.quadratic import QuadraticForms, plan_evaluation
from sobolab.linalg.forms.quadrature import LanczosForms
from sobolab.native.threads import map_in_threads

_MAX_EXACT_NODES = 500
_SMALL_PROBE_COUNT, _INITIAL_PROBE_COUNT = 4, 32
_MAX_LANCZOS_STIFFNESS = 150  # rho * maximum degree up to which Lanczos needs few iterations
_PROBE_MARGIN = 0.1  # fraction of extra probes, which avoids a final batch of one or two
_MIN_SPARSE_ESTIMATE_ITERATIONS = 200  # probing cost below which no sparse factor is considered
_MAX_DIFFERENCE_STEP = 0.02
_PIVOT_ROUNDING_ERROR = 1e-15  # relative to rho * maximum degree


def estimate_traces(L: Laplacian, rhos: Array, power: int, rtol: float) -> Array:
    """Estimate tr S^power at each rho, with a relative standard error below `rtol`.

    With m probes, the variance is 2 / m times the sum of the squared off-diagonal entries. The sum
    of all squared entries is tr S^(2 * power), which the same probes estimate.
    """
    rhos = rhos.clip(max=1e100)
    if L.n <= _MAX_EXACT_NODES:
        return np.sum((1 + rhos[:, None] * compute_full_spectrum(L)) ** -power, axis=1)

    traces, sums = np.empty(len(rhos)), np.zeros((len(rhos), 2))
    pending, rng = np.arange(len(rhos)), np.random.default_rng(0)
    # A probe's error averages out over the nodes, so one probe may suffice on a large graph.
    total_count, probe_count = 0, 1 if L.n * rtol**2 > 0.5 else _INITIAL_PROBE_COUNT
    while True:
        options = _compute_form_options(L, rhos[pending], power, rtol, probe_count)
        if power == 1 and _should_use_determinants(L, rhos[pending], rtol, options):
            traces[pending] = [
                _compute_trace_from_determinants(L, rho, _compute_difference_step(rtol))
                for rho in rhos[pending]
            ]
            return traces
        with _make_evaluator(L, rhos[pending], power, rtol, options) as forms:
            sums[pending] += probe_count * probe_traces(forms, probe_count, rng)
        total_count += probe_count
        partial_traces, double_power_traces = sums[pending].T / total_count
        traces[pending] = partial_traces + L.n_components
        # The squared diagonal entries sum to at least trace^2 / n. Noise may flip the sign.
        off_diagonal = abs(double_power_traces - partial_traces**2 / L.n)
        required_counts = 2 * off_diagonal / (rtol * traces[pending]) ** 2
        # A single probe can nearly miss an eigenvector, which matters only for a small trace.
        required_counts = np.maximum(
            required_counts, _SMALL_PROBE_COUNT * (traces[pending] * rtol < 1)
        )
        pending = pending[required_counts > total_count]
        if not pending.size or probe_count >= L.n:  # one probe per node is exact
            return traces
        max_required_count = math.ceil(required_counts.max())
        probe_count = max_required_count + int(_PROBE_MARGIN * max_required_count) - total_count
        if probe_count >= L.n:
            sums[pending], total_count = 0, 0


def _compute_form_options(
    L: Laplacian, rhos: Array, power: int, rtol: float, probe_count: int
) -> dict[str, Any]:
    """Return `QuadraticForms` options whose numerical error is at most `rtol` / 4."""
    # trace / n is at least n_components / n, and at least (1 + rho * mean eigenvalue)^-power.
    min_mean_trace = max(L.n_components / L.n, (1 + rhos.max() * L.degree.mean()) ** -power)
    accuracy = rtol * min_mean_trace / 4
    tolerance = math.sqrt(accuracy) if power == 1 else rtol * math.sqrt(min_mean_trace) / 8
    return {"accuracy": accuracy, "vector_count": min(probe_count, L.n), "tolerance": tolerance}


def _make_evaluator(
    L: Laplacian, rhos: Array, power: int, rtol: float, options: dict[str, Any]
) -> AbstractContextManager[QuadraticForms | LanczosForms]:
    """Return an evaluator for `power` and 2 * `power`.

    The second only sets the number of probes, so it can be less accurate.
    """
    powers = [power, 2 * power]
    if (
        options["vector_count"] <= _SMALL_PROBE_COUNT
        and rhos.max() * L.degree.max() < _MAX_LANCZOS_STIFFNESS
    ):
        return nullcontext(LanczosForms(L, rhos, powers, np.array([rtol / 4, 0.25])))
    return QuadraticForms(L, rhos, powers, **options)


def _should_use_determinants(
    L: Laplacian, rhos: Array, rtol: float, options: dict[str, Any]
) -> bool:
    # Rounding must not dominate the finite difference. A forest's factor has no cancellation.
    if (
        not L.is_forest
        and _PIVOT_ROUNDING_ERROR * rhos.max() * L.degree.max()
        > rtol * _compute_difference_step(rtol)
    ):
        return False
    probing_cost = plan_evaluation(L, rhos, 2, **options).estimated_cost / len(rhos)
    estimate_cost = (
        estimate_factor_cost
        if probing_cost > _MIN_SPARSE_ESTIMATE_ITERATIONS * estimate_iteration_cost(L)
        else estimate_structured_factor_cost
    )
    return 2 * estimate_cost(L) < probing_cost


def _compute_difference_step(rtol: float) -> float:
    return min(_MAX_DIFFERENCE_STEP, math.sqrt(rtol) / 2)


def _compute_trace_from_determinants(L: Laplacian, rho: float, step: float) -> float:
    """Compute tr S as the derivative of log det(s I + rho L) with respect to log s, at s = 1.

    The central difference is exact for the eigenvalue 0, and underestimates any other eigenvalue's
    term by less than step^2 / 3.
    """

    def compute_log_pivots(s: float) -> Array:
        return np.log(factor_system(L, np.full(L.n, s), rho, regularisation=0).get_pivots())

    low, high = map_in_threads(compute_log_pivots, [1 - step, 1 + step])
    return (high - low).sum() / math.log((1 + step) / (1 - step))


def probe_traces(
    forms: QuadraticForms | LanczosForms, probe_count: int, rng: np.random.Generator | int = 0
) -> Array:
    """Estimate tr S^p minus the number of components, with shape (rho, power).

    Node i belongs to probe i mod `probe_count`, with a random sign. Only pairs of nodes within one
    probe add error, and nearby nodes belong to different probes.
    """
    L, probe_count = forms.L, min(probe_count, forms.L.n)
    signs = np.random.default_rng(rng).integers(0, 2, L.n, dtype=np.int8) * 2 - 1
    component_sizes, sums, null_space_part = np.bincount(L.components), np.zeros(1), 0.0
    for start in range(0, probe_count, forms.lane_count):
        block = np.zeros((L.n, min(forms.lane_count, probe_count - start)), np.int8)
        for lane in range(block.shape[1]):
            members = slice(start + lane, None, probe_count)
            block[members, lane] = signs[members]
            overlaps = np.bincount(L.components[members], signs[members], len(component_sizes))
            null_space_part += (overlaps**2 / component_sizes).sum()
        sums = sums + forms(block).sum(axis=2)
    return sums - null_space_part
