"""Simulate the type II error against Lemma 6's bound, which gives (11) its terms in b and alpha.

If |f|^2 >= 2 rho f'Lf + (2 sqrt(2 / alpha) + 2 b) sqrt(tr S^4), the type II error is at most
1 / b^2 + 16 / (b sqrt(tr S^4)). The simulation scales a cosine to meet the condition with equality.
The numbering is that of Green, Balakrishnan and Tibshirani (2021).
"""

import math

import numpy as np

from sobolab.artifacts.measurement import Measurement
from sobolab.checks import Array
from sobolab.designs.signals import evaluate_first_axis_cosine
from sobolab.graphs.graph import Graph
from sobolab.linalg.forms.traces import estimate_traces
from sobolab.smoothing.signal import SignalTest
from sobolab.studies.power.measure import compute_test_rho
from sobolab.studies.shared.level import SIGNIFICANCE_LEVEL

# The (b, alpha) pairs of each sweep. The control fixes the amplitude at that of the first pair.
SWEEPS = {
    "b": [(4.0**i, SIGNIFICANCE_LEVEL) for i in range(7)],
    "alpha": [(32.0, SIGNIFICANCE_LEVEL / 10**i) for i in range(6)],
}


def measure_type_two_errors(
    data: dict[str, Array],
    graph: Graph,
    radius: float,
    trials: int,
    rng: np.random.Generator,
    kernel: str = "boxcar",
) -> Measurement:
    rho, cosine = compute_test_rho(data, radius, kernel), evaluate_first_axis_cosine(data["X"])
    root_trace = math.sqrt(estimate_traces(graph.inner, np.array([rho]), 4, rtol=0.01)[0])
    margin = cosine @ cosine - 2 * rho * cosine @ (graph.laplacian() @ cosine)
    noise = rng.standard_normal((trials, graph.n))

    def scale_cosine(b: float, alpha: float) -> Array:
        return cosine * math.sqrt((2 * math.sqrt(2 / alpha) + 2 * b) * root_trace / margin)

    rows = []
    with SignalTest(graph, rho, "chebyshev", n_resamples=1, sigma=1.0, trial_count=trials) as test:
        for sweep, pairs in SWEEPS.items():
            for b, alpha in pairs:
                signals = scale_cosine(b, alpha), scale_cosine(*pairs[0])
                error_rates = [
                    1 - test.compute_rejections(f + noise, alpha, rng).mean() for f in signals
                ]
                rows.append((sweep, b, alpha, 1 / b**2 + 16 / (b * root_trace), *error_rates))
    column_names = ("sweep", "b", "alpha", "bound", "missed", "missed_control")
    return Measurement(dict(zip(column_names, zip(*rows, strict=True), strict=True)))
