"""The variance of Laplacian smoothing on a torus, and the boundary bias of the order-2 penalty."""

import numpy as np

from sobolab.artifacts.measurement import Measurement, fit_evidence
from sobolab.checks import Array
from sobolab.designs.sampling import get_intrinsic_coordinates
from sobolab.designs.signals import (
    build_cosine_indices,
    compute_frequencies,
    evaluate_cosine,
    evaluate_first_axis_cosine,
)
from sobolab.graphs.graph import Graph
from sobolab.linalg.forms.quadratic import QuadraticForms
from sobolab.linalg.forms.traces import probe_traces
from sobolab.smoothing.fit import smooth
from sobolab.theory.continuum import compute_laplacian_scale

_PROBE_COUNT = 16
_WAVE_COUNT, _MAX_WAVE_INDEX = 8, 10
_FORM_ACCURACY = 1e-9  # relative to n; the smallest variance is about 1e-6


def measure_variance(
    data: dict[str, Array], graph: Graph, M: float, max_u: int, rng: np.random.Generator
) -> Measurement:
    """Measure tr S^2 / n and the worst wave's squared bias, at u = rho * degree = 1, 2, 4, ...

    `scale` is the t at which (1 - t Laplacian)^-1 has the graph's response to the slowest wave.
    """
    coordinates = get_intrinsic_coordinates(data)
    (n, d), u = coordinates.shape, 2.0 ** np.arange(max_u.bit_length())
    rhos = u / graph.degrees.mean()
    indices = build_cosine_indices(d, _MAX_WAVE_INDEX, _WAVE_COUNT, periodic=True)
    waves = np.column_stack([evaluate_cosine(coordinates, index) for index in indices])
    waves = (waves - waves.mean(axis=0)) / waves.std(axis=0)
    vector_count = _PROBE_COUNT + len(indices)
    with QuadraticForms(graph.inner, rhos, (1, 2), _FORM_ACCURACY, vector_count) as evaluate_forms:
        forms = evaluate_forms(waves[graph.order]) / n
        traces = probe_traces(evaluate_forms, _PROBE_COUNT, rng)[:, 1] + graph.n_components
    frequencies = compute_frequencies(indices)
    rows = {
        "u": u,
        "rho": rhos,
        "trace2": traces / n,
        "bias": np.max((M / frequencies) ** 2 * (1 - 2 * forms[:, 0] + forms[:, 1]), axis=1),
        "scale": (1 / forms[:, 0, 0] - 1) / frequencies[0] ** 2,
    }
    y = waves[:, 0] + data["noise"]
    return Measurement(rows, fit_evidence(y, rhos[0], smooth(graph, y, rhos[0])))


def measure_boundary_bias(data: dict[str, Array], graph: Graph, radius: float) -> Measurement:
    """Measure the squared bias of the order-2 smoother for a ramp and for the worst cosine.

    At the bandwidth h, the smoother approximates (1 + h^4 Laplacian^2)^-1. The worst cosine in the
    unit ball of H^2 then has the frequency 1 / h.
    """
    X, n = data["X"], graph.n
    bandwidths = (3 * n) ** -0.25 * 2 ** np.arange(-0.5, 2, 0.5)
    rhos = (bandwidths**2 / compute_laplacian_scale("cube", 1, n, radius)) ** 2
    ramp, biases = np.sqrt(3) * X[:, 0], []
    for bandwidth, rho in zip(bandwidths, rhos, strict=True):
        index = max(1, round(2 / (np.pi * bandwidth)))
        cosine = evaluate_first_axis_cosine(X, index) / (np.pi * index / 2) ** 2
        signals = np.column_stack([ramp, cosine])
        biases.append(np.mean((smooth(graph, signals, rho, order=2) - signals) ** 2, axis=0))
    ramp_biases, cosine_biases = np.transpose(biases)
    y = ramp + data["noise"]
    return Measurement(
        {"h": bandwidths, "rho": rhos, "ramp": ramp_biases, "cosine": cosine_biases},
        fit_evidence(y, rhos[0], smooth(graph, y, rhos[0], order=2), order=2),
    )
