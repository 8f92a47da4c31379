"""The measurement on one replicate. An edit here reruns the fits."""

import numpy as np

from sobolab import Graph, smooth
from sobolab.studies import Measurement, fit_evidence


def error(data: dict[str, np.ndarray], graph: Graph, rho: float, sigma: float) -> Measurement:
    signal = np.cos(np.pi * data["X"]).prod(axis=1)
    y = signal + sigma * data["noise"]
    fitted = smooth(graph, y, rho)
    errors = {"mse": np.mean((fitted - signal) ** 2), "unsmoothed": np.mean((y - signal) ** 2)}
    # From the evidence, the audit checks that the fit solves its system.
    return Measurement(errors, fit_evidence(y, rho, fitted))
