"""The risks of smoothing and of kNN regression, for one smooth signal on a surface."""

import numpy as np

from sobolab.artifacts.measurement import Measurement, fit_evidence, replayed_by
from sobolab.checks import Array
from sobolab.designs.sampling import get_intrinsic_coordinates
from sobolab.designs.signals import evaluate_surface_signal
from sobolab.graphs.graph import Graph
from sobolab.graphs.neighbour_index import NeighbourIndex
from sobolab.smoothing.fit import smooth
from sobolab.studies.shared.worst_case.measure import compute_profile_columns

_RHOS = np.geomspace(0.005, 5, 21)
_MAX_NEIGHBOURS = 400
_QUERY_COUNT = 500


def _build_surface_responses(data: dict[str, Array], domain: str) -> dict[str, Array]:
    signal = evaluate_surface_signal(domain, get_intrinsic_coordinates(data))
    return {"signal": signal, "y": signal + data["noise"]}


@replayed_by(_build_surface_responses)
def measure_smoothing_risks(
    data: dict[str, Array], graph: Graph, domain: str, rng: np.random.Generator
) -> Measurement:
    truth = evaluate_surface_signal(domain, get_intrinsic_coordinates(data))
    columns = compute_profile_columns(graph, truth[:, None], _RHOS, rng)
    risk = columns["bias"] + columns["trace2"]
    y, rho = truth + data["noise"], _RHOS[risk.argmin()]
    return Measurement({"rho": _RHOS, "risk": risk}, fit_evidence(y, rho, smooth(graph, y, rho)))


@replayed_by(_build_surface_responses)
def measure_knn_risks(data: dict[str, Array], domain: str) -> Measurement:
    """Return the risk of kNN regression for each k, at the first `_QUERY_COUNT` design points."""
    X, truth = data["X"], evaluate_surface_signal(domain, get_intrinsic_coordinates(data))
    k = np.arange(1, min(_MAX_NEIGHBOURS, len(X)) + 1)
    _, neighbour_indices = NeighbourIndex(X).find_nearest(X[:_QUERY_COUNT], k[-1])
    means = truth[neighbour_indices].cumsum(axis=1) / k
    squared_bias = np.mean((means.T - truth[:_QUERY_COUNT]) ** 2, axis=1)
    return Measurement({"k": k, "risk": squared_bias + 1 / k})


def compute_doughnut_fit(data: dict[str, Array], graph: Graph) -> Measurement:
    """Return the points, signal, response and oracle-tuned fit on a torus embedded in R^3."""
    truth = evaluate_surface_signal("doughnut", get_intrinsic_coordinates(data))
    fits = smooth(graph, y := truth + data["noise"], _RHOS)
    best_index = np.argmin(np.sum((fits - truth) ** 2, axis=1))
    rows = dict(zip(("x1", "x2", "x3"), data["X"].T, strict=True))
    rows |= {"signal": truth, "response": y, "fit": fits[best_index]}
    return Measurement(rows, fit_evidence(y, _RHOS[best_index], fits[best_index]))
