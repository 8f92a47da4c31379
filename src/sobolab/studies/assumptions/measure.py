"""The smoother's bias and variance on rough signals, and the graph energy of a smooth step."""

from typing import Any

import numpy as np

from sobolab.artifacts.measurement import Measurement, replayed_by
from sobolab.checks import Array
from sobolab.graphs.graph import Graph
from sobolab.studies.assumptions.signals import ROUGH_SIGNALS, evaluate_smooth_step
from sobolab.studies.shared.energy import measure_graph_energy
from sobolab.studies.shared.worst_case.measure import (
    compute_profile_columns,
    compute_smoothing_scales,
)
from sobolab.theory.continuum import compute_laplacian_scale


def _build_rough_responses(
    row: dict[str, Any], data: dict[str, Array], M: float
) -> dict[str, Array]:
    signal = M * ROUGH_SIGNALS[row["case"]](data["X"])
    return {"signal": signal, "y": signal + data["noise"]}


@replayed_by(_build_rough_responses)
def measure_rough_profile(
    data: dict[str, Array], graph: Graph, radius: float, M: float, rng: np.random.Generator
) -> Measurement:
    """Return the columns of `worst_case.measure.measure_profile` for each of `ROUGH_SIGNALS`.

    Tables scale a signal by M / omega, so `omega` = 1 gives each signal the amplitude `M`.
    """
    n, d = data["X"].shape
    rhos = compute_smoothing_scales(d, n, M) / compute_laplacian_scale("cube", d, n, radius)
    signals = np.column_stack([signal(data["X"]) for signal in ROUGH_SIGNALS.values()])
    label_columns = {"signal": np.tile(list(ROUGH_SIGNALS), len(rhos)), "omega": 1.0}
    return Measurement(compute_profile_columns(graph, signals, rhos, rng) | label_columns)


def measure_step_energy(data: dict[str, Array], graph: Graph) -> Measurement:
    signal, _ = evaluate_smooth_step(data["X"][:, 0])
    return measure_graph_energy(signal, graph)
