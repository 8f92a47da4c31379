"""Simulated errors on the square: against Lemma 5's bound, and of the Voronoi extension."""

import numpy as np

from sobolab.artifacts.measurement import Measurement, fit_evidence
from sobolab.checks import Array
from sobolab.designs.signals import evaluate_cosine
from sobolab.graphs.graph import Graph
from sobolab.graphs.neighbour_index import NeighbourIndex
from sobolab.linalg.forms.traces import estimate_traces
from sobolab.smoothing.fit import smooth
from sobolab.smoothing.voronoi import extend_by_nearest_site

_COSINE_INDEX = np.array([2, 1])
_TEST_POINT_COUNT = 20_000


def measure_risk_bound(
    data: dict[str, Array], graph: Graph, draws: int, rng: np.random.Generator
) -> Measurement:
    """Return the error of `draws` noisy fits at each rho, with the bias, variance and bound."""
    n, truth, rhos = graph.n, evaluate_cosine(data["X"], _COSINE_INDEX), np.geomspace(0.003, 30, 17)
    errors = []
    for _ in range(draws):
        fits = smooth(graph, y := truth + rng.standard_normal(n), rhos)
        errors.append(np.mean((fits - truth) ** 2, axis=1))
    variance = estimate_traces(graph.inner, rhos, 2, rtol=0.02) / n
    rows = {
        "rho": rhos,
        "bias": np.mean((smooth(graph, truth, rhos) - truth) ** 2, axis=1),
        "variance": variance,
        "bound": 2 * rhos * (truth @ (graph.laplacian() @ truth)) / n + 10 * variance,
    }
    repeated = {name: np.tile(column, draws) for name, column in rows.items()}
    return Measurement(repeated | {"mse": np.ravel(errors)}, fit_evidence(y, rhos[8], fits[8]))


def measure_voronoi_errors(
    data: dict[str, Array], graph: Graph, rng: np.random.Generator
) -> Measurement:
    """Return the in-sample and out-of-sample errors at the rho that minimises the former."""
    truth, rhos = evaluate_cosine(data["X"], _COSINE_INDEX), np.geomspace(0.03, 30, 19)
    fits = smooth(graph, y := truth + data["noise"], rhos)
    errors = np.mean((fits - truth) ** 2, axis=1)
    best_index, X_test = errors.argmin(), rng.uniform(-1, 1, (_TEST_POINT_COUNT, 2))
    predictions = extend_by_nearest_site(NeighbourIndex(data["X"]), fits[best_index], X_test)
    rows = {
        "inside": errors[best_index],
        "outside": np.mean((predictions - evaluate_cosine(X_test, _COSINE_INDEX)) ** 2),
    }
    return Measurement(rows, fit_evidence(y, rhos[best_index], fits[best_index]))
