"""Monte Carlo rejection counts of the built-in tests on one graph."""

import numpy as np

from sobolab.artifacts.measurement import Measurement
from sobolab.checks import Array
from sobolab.designs.noise import draw_noise
from sobolab.graphs.graph import Graph
from sobolab.smoothing.signal import RESAMPLING_METHODS, SignalTest
from sobolab.studies.power.alternatives import COSINE_INDEX, build_alternatives
from sobolab.studies.shared.level import SIGNIFICANCE_LEVEL
from sobolab.studies.shared.worst_case.measure import compute_profile_columns
from sobolab.theory.continuum import compute_laplacian_scale

# At this scale the smoother multiplies the cosine by 2/3.
_SMOOTHING_SCALE = 0.5 / (COSINE_INDEX * np.pi / 2) ** 2
# Multiplies a power curve's trial count for the calibrations that do not resample.
_ANALYTIC_TRIAL_FACTOR = 10


def measure_rejections(
    data: dict[str, Array],
    graph: Graph,
    radius: float,
    calibration: str,
    resamples: int,
    noise: str,
    mean: float,
    trials: int,
    rng: np.random.Generator,
    kernel: str = "boxcar",
) -> Measurement:
    samples = mean + draw_noise(noise, data["X"], trials, rng)
    rho = compute_test_rho(data, radius, kernel)
    with _build_test(graph, rho, calibration, resamples, trials) as test:
        rows = {"rejected": test.compute_rejections(samples, SIGNIFICANCE_LEVEL, rng).sum()}
        if calibration == "chebyshev":
            # The control: a level just under 1 removes the factor 1 / alpha from the threshold.
            rows["rejected_control"] = test.compute_rejections(samples, 1 - 1e-9, rng).sum()
    return Measurement(rows)


def measure_power_curve(
    data: dict[str, Array],
    graph: Graph,
    radius: float,
    calibration: str,
    resamples: int,
    trials: int,
    rng: np.random.Generator,
    kernel: str = "boxcar",
) -> Measurement:
    signal, amplitudes = build_alternatives(data["X"])
    rho, rejected = compute_test_rho(data, radius, kernel), []
    with _build_test(graph, rho, calibration, resamples, trials) as test:
        trials *= 1 if test.method in RESAMPLING_METHODS else _ANALYTIC_TRIAL_FACTOR
        for amplitude in amplitudes:
            samples = amplitude * signal + rng.standard_normal((trials, graph.n))
            rejected.append(test.compute_rejections(samples, SIGNIFICANCE_LEVEL, rng).sum())
    cumulants = compute_profile_columns(graph, signal[:, None], np.array([rho]), rng)
    return Measurement(
        {"amplitude": amplitudes, "rejected": rejected, "trials": trials} | cumulants
    )


def compute_test_rho(data: dict[str, Array], radius: float, kernel: str) -> float:
    """Return the rho that corresponds to `_SMOOTHING_SCALE`, which the simulated tests use."""
    n, d = data["X"].shape
    return _SMOOTHING_SCALE / compute_laplacian_scale("cube", d, n, radius, kernel)


def _build_test(
    graph: Graph, rho: float, calibration: str, resamples: int, trials: int
) -> SignalTest:
    if calibration == "adaptive":
        return SignalTest(graph, None, "signflip", resamples, trial_count=trials)
    return SignalTest(graph, rho, calibration, resamples, sigma=1.0, trial_count=trials)
