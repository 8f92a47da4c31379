"""The smoother's profile: quadratic forms and traces of its matrix S, on a grid of rho.

Given the design, these determine the risk and the distribution of the test statistic for each
signal of a cosine family, so no noise is simulated. The traces are estimated with random probes.
"""

from typing import Any

import numpy as np

from sobolab.artifacts.measurement import Measurement, fit_evidence, replayed_by
from sobolab.checks import Array
from sobolab.designs.sampling import get_intrinsic_coordinates
from sobolab.designs.signals import build_cosine_indices, compute_frequencies, evaluate_cosine
from sobolab.graphs.graph import Graph
from sobolab.linalg.forms.quadratic import QuadraticForms
from sobolab.linalg.forms.traces import probe_traces
from sobolab.smoothing.fit import smooth
from sobolab.theory.continuum import compute_laplacian_scale
from sobolab.theory.rates import compute_minimax_slope

FAMILY_SIZE = 20
PROBE_COUNT = 64
POWERS = (1, 2, 4, 6)
_SCALE_FACTORS = 2.0 ** np.arange(-7, 2.1, 0.5)


def compute_smoothing_scales(d: int, n: int, M: float, order: int = 1) -> Array:
    """Return a grid of t for the continuum smoother (1 - t Laplacian)^-1, around the minimax t."""
    return _SCALE_FACTORS * (M**2 * n) ** (compute_minimax_slope(d, order) / order)


def _replay_worst_case_signal(
    row: dict[str, Any],
    data: dict[str, Array],
    domain: str,
    M: float,
    highest: float,
    order: int = 1,
) -> dict[str, Array]:
    """Rebuild the cosine of frequency `row["omega"]`, scaled to the Sobolev ball's boundary.

    If `row` has no frequency, use the lowest.
    """
    u = get_intrinsic_coordinates(data)
    family = build_cosine_indices(u.shape[1], highest, FAMILY_SIZE, periodic=domain == "torus")
    index = family[np.argmin(abs(compute_frequencies(family) - row.get("omega", 0)))]
    signal = row.get("M", M) / compute_frequencies(index) ** order * evaluate_cosine(u, index)
    return {"signal": signal, "y": signal + data["noise"]}


@replayed_by(_replay_worst_case_signal)
def measure_profile(
    data: dict[str, Array],
    graph: Graph,
    domain: str,
    radius: float,
    M: float,
    highest: float,
    rng: np.random.Generator,
    order: int = 1,
    kernel: str = "boxcar",
) -> Measurement:
    """Measure one row for each rho, including 0, and each cosine of frequency `omega`.

    `highest` is the largest frequency index in the cosine family.
    """
    u = get_intrinsic_coordinates(data)
    n, d = u.shape
    laplacian_scale = compute_laplacian_scale(domain, d, n, radius, kernel)
    rhos = (compute_smoothing_scales(d, n, M, order) / laplacian_scale) ** order
    family = build_cosine_indices(d, highest, FAMILY_SIZE, periodic=domain == "torus")
    signals = np.column_stack([evaluate_cosine(u, index) for index in family])

    rows = compute_profile_columns(graph, signals, np.append(0, rhos), rng, order)
    rows["omega"] = np.tile(compute_frequencies(family), 1 + len(rhos))
    y, rho = signals[:, 0] + data["noise"], rhos[len(rhos) // 2]
    return Measurement(rows, fit_evidence(y, rho, smooth(graph, y, rho, order=order), order))


def compute_profile_columns(
    graph: Graph, signals: Array, rhos: Array, rng: np.random.Generator, order: int = 1
) -> dict[str, Array]:
    """Compute the profile of Laplacian smoothing on `graph`. See `build_profile_columns`."""
    vector_count = PROBE_COUNT + signals.shape[1]
    with QuadraticForms(graph.inner, rhos, POWERS, 1e-6, vector_count, order) as evaluate_forms:
        forms = evaluate_forms(signals[graph.order])
        traces = probe_traces(evaluate_forms, PROBE_COUNT, rng) + graph.n_components
    return build_profile_columns(signals, rhos, forms, traces)


def build_profile_columns(
    signals: Array, rhos: Array, forms: Array, traces: Array
) -> dict[str, Array]:
    """Return the squared bias, tr S^p and f' S^p f, divided by n, for each rho and signal f.

    `forms` has shape (rho, power, signal) and `traces` has shape (rho, power), where the powers are
    `POWERS`. In the result, the signal varies fastest.
    """
    n, signal_count = signals.shape
    bias = np.mean(signals**2, axis=0) - (2 * forms[:, 0] - forms[:, 1]) / n
    columns = {"rho": np.repeat(rhos, signal_count), "bias": np.maximum(bias, 0).ravel()}
    for index, power in list(enumerate(POWERS))[1:]:
        columns[f"trace{power}"] = np.repeat(traces[:, index], signal_count) / n
        columns[f"form{power}"] = forms[:, index].ravel() / n
    return columns
