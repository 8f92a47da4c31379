"""The step that computes one design's bias matrices, for the exact worst case of `exact.py`."""

import numpy as np

from sobolab.artifacts.measurement import Measurement, fit_evidence
from sobolab.checks import Array
from sobolab.designs.signals import build_cosine_indices
from sobolab.graphs.graph import Graph
from sobolab.smoothing.fit import smooth
from sobolab.studies.shared.worst_case.exact import SobolevBasis, compute_bias_matrix
from sobolab.studies.shared.worst_case.measure import FAMILY_SIZE, compute_profile_columns
from sobolab.theory.continuum import compute_laplacian_scale
from sobolab.theory.rates import compute_minimax_slope

_MIN_BASIS_SIZE, _MAX_BASIS_SIZE = 100, 400


def measure_bias_matrices(
    data: dict[str, Array],
    graph: Graph,
    radius: float,
    kernel: str,
    M: float,
    highest: float,
    scale_factors: list[float],
    rng: np.random.Generator,
) -> Measurement:
    """Measure the variance and the bias matrix at `scale_factors` times the minimax scale.

    The evidence `in_family` marks the cosines that `measure_profile` uses.
    """
    n, d = data["X"].shape
    scale = (M**2 * n) ** compute_minimax_slope(d)
    rhos = scale * np.array(scale_factors) / compute_laplacian_scale("cube", d, n, radius, kernel)
    # In d = 2, 1 / scale cosines reach about three times the worst frequency.
    basis = SobolevBasis(d, int(np.clip(scale ** (-d / 2), _MIN_BASIS_SIZE, _MAX_BASIS_SIZE)))
    signals = basis(data["X"])
    matrices = [compute_bias_matrix(signals, smooth(graph, signals, rho)) for rho in rhos]
    family = build_cosine_indices(d, highest, FAMILY_SIZE, periodic=False)
    y = M * signals[:, 0] + data["noise"]
    evidence = fit_evidence(y, rhos[0], smooth(graph, y, rhos[0])) | {
        "bias_matrices": np.array(matrices, np.float32),
        "in_family": (basis.indices[:, None] == family).all(axis=2).any(axis=1),
    }
    variances = compute_profile_columns(graph, signals[:, :1], rhos, rng)["trace2"]
    return Measurement({"rho": rhos, "trace2": variances}, evidence)
