"""The in-sample mean squared error along the authors' grid of rho."""

from collections.abc import Callable

import numpy as np

from sobolab.artifacts.measurement import Measurement, fit_evidence, replayed_by
from sobolab.checks import Array, validate_vector
from sobolab.graphs.graph import Graph
from sobolab.graphs.kernels import KERNELS
from sobolab.smoothing.fit import smooth
from sobolab.studies.figure1.published import PANELS

Signal = Callable[[Array], Array] | None  # None selects the published signal

_RHO_RANGE_FACTOR = 25  # the grid runs from centre / 25 to 25 * centre
_GRADIENT_POINT_COUNT, _GRADIENT_STEP = 4096, 0.02
_MIN_ENERGY = 1e-6  # relative to the noise variance; keeps rho finite for a constant signal


def _build_responses(data: dict[str, Array], signal: Signal, sigma: float) -> dict[str, Array]:
    truth = _evaluate_signal(signal, data["X"])
    return {"signal": truth, "y": truth + sigma * data["noise"]}


@replayed_by(_build_responses)
def measure_path_errors(
    data: dict[str, Array],
    graph: Graph,
    degree: float,
    kernel: str,
    signal: Signal,
    sigma: float,
    rho_count: int,
) -> Measurement:
    n, d = data["X"].shape
    energy = max(_estimate_energy(signal, d) / sigma**2, _MIN_ENERGY)
    centre = n ** (2 / d) * degree ** (-(d + 2) / d) * (n * energy) ** (-2 / (2 + d))
    centre *= KERNELS["boxcar"].compute_second_moment(d) / KERNELS[kernel].compute_second_moment(d)
    rhos = np.geomspace(centre / _RHO_RANGE_FACTOR, centre * _RHO_RANGE_FACTOR, rho_count)

    responses = _build_responses(data, signal, sigma)
    fits = smooth(graph, responses["y"], rhos)
    errors = np.mean((fits - responses["signal"]) ** 2, axis=1)
    best_index = errors.argmin()
    evidence = fit_evidence(responses["y"], rhos[best_index], fits[best_index])
    return Measurement({"rho": rhos, "mse": errors}, evidence)


def _evaluate_signal(signal: Signal, X: Array) -> Array:
    if signal is not None:
        return validate_vector(signal(X.copy()), len(X), "the return value of figure1.signal")
    panel = PANELS[X.shape[1]]
    return panel.amplitude * np.cos(panel.frequency * np.pi * X).prod(axis=1)


def _estimate_energy(signal: Signal, d: int) -> float:
    """Return the mean of |grad f|^2 over the cube, which sets the scale of rho.

    It is exact for the published signal, and a Monte Carlo finite-difference estimate otherwise.
    """
    if signal is None:
        return d * (PANELS[d].amplitude * PANELS[d].frequency * np.pi) ** 2 / 2**d
    # The seed is fixed because replicates are averaged at each rho, so they must share one grid.
    points = np.random.default_rng(0).uniform(-1, 1 - _GRADIENT_STEP, (_GRADIENT_POINT_COUNT, d))
    differences = [
        _evaluate_signal(signal, points + _GRADIENT_STEP * direction)
        - _evaluate_signal(signal, points)
        for direction in np.eye(d)
    ]
    return float(np.mean(np.square(differences))) * d / _GRADIENT_STEP**2
