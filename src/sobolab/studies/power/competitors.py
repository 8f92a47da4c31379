"""User-supplied tests, run on the same designs, signals and noise as the built-in tests."""

from collections.abc import Callable
from numbers import Real

import numpy as np

from sobolab.artifacts.measurement import Measurement
from sobolab.checks import Array
from sobolab.designs.noise import draw_noise
from sobolab.studies.power.alternatives import build_alternatives
from sobolab.studies.shared.level import SIGNIFICANCE_LEVEL

PValueFunction = Callable[[Array, Array, np.random.Generator], float]


def measure_rejections(
    data: dict[str, Array],
    calibration: PValueFunction,
    noise: str,
    mean: float,
    trials: int,
    rng: np.random.Generator,
) -> Measurement:
    samples = mean + draw_noise(noise, data["X"], trials, rng)
    return Measurement({"rejected": _count_rejections(calibration, data["X"], samples, rng)})


def measure_power_curve(
    data: dict[str, Array], calibration: PValueFunction, trials: int, rng: np.random.Generator
) -> Measurement:
    X = data["X"]
    signal, amplitudes = build_alternatives(X)
    rejected = [
        _count_rejections(
            calibration, X, amplitude * signal + rng.standard_normal((trials, len(X))), rng
        )
        for amplitude in amplitudes
    ]
    return Measurement({"amplitude": amplitudes, "rejected": rejected})


def _count_rejections(
    test: PValueFunction, X: Array, samples: Array, rng: np.random.Generator
) -> int:
    pvalues = [test(X.copy(), y, rng) for y in samples]
    for pvalue in pvalues:
        # Exclude bool: True means a rejection, but would be counted as a p-value of 1.
        if isinstance(pvalue, bool) or not isinstance(pvalue, Real) or not 0 <= float(pvalue) <= 1:
            raise ValueError(
                f"a test in power.competitors must return a p-value in [0, 1], got {pvalue!r}"
            )
    return sum(pvalue <= SIGNIFICANCE_LEVEL for pvalue in pvalues)
