"""The control estimator: Laplacian smoothing of the same samples that are interpolated."""

from typing import Any

import numpy as np

from sobolab.artifacts.measurement import Measurement, fit_evidence
from sobolab.checks import Array
from sobolab.designs.domains import DOMAINS
from sobolab.graphs.graph import Graph
from sobolab.graphs.kernels import compute_ball_volume
from sobolab.graphs.neighbour_index import NeighbourIndex
from sobolab.smoothing.fit import smooth
from sobolab.smoothing.voronoi import extend_by_nearest_site
from sobolab.studies.overfitting.cases import DOMAIN, evaluate_target
from sobolab.studies.overfitting.losses import LOSSES, Loss, get_regret
from sobolab.studies.overfitting.noise import compute_responses, is_standard_noise
from sobolab.theory.rates import compute_minimax_rho

_RHO_CONSTANT = 5


def measure_smoother_risk(
    data: dict[str, Array],
    graph: Graph,
    domain: str,
    radius: float,
    law: str,
    tilt: float,
    probes: int,
    rng: np.random.Generator,
) -> Measurement:
    """Measure the squared error and, with standard noise, the regret under each of `LOSSES`."""
    y = compute_responses(data, tilt=tilt, law=law)
    points, predictions, evidence = smooth_and_predict(
        data["X"], y, graph, domain, radius, probes, rng
    )
    targets = evaluate_target(points)
    rows = {"squared": np.mean((predictions - targets) ** 2)}
    if is_standard_noise(1.0, tilt, law):
        rows |= {
            name: _compute_plug_in_regret(loss, predictions, targets)
            for name, loss in LOSSES.items()
        }
    return Measurement(rows, evidence)


def measure_smoother_regret(
    data: dict[str, Array],
    graph: Graph,
    radius: float,
    loss: Loss,
    probes: int,
    rng: np.random.Generator,
) -> Measurement:
    """Measure the smoother's regret under a user-defined `loss`, with standard noise."""
    X, y = data["X"], compute_responses(data)
    points, predictions, evidence = smooth_and_predict(X, y, graph, DOMAIN, radius, probes, rng)
    regret = _compute_plug_in_regret(loss, predictions, evaluate_target(points))
    return Measurement({"regret": regret}, evidence)


def smooth_and_predict(
    X: Array,
    y: Array,
    graph: Graph,
    domain: str,
    radius: float,
    probe_count: int,
    rng: np.random.Generator,
) -> tuple[Array, Array, dict[str, Any]]:
    """Return `probe_count` random test points, the predictions there, and the fit's evidence."""
    rho = compute_smoother_rho(X, domain, radius)
    fitted = smooth(graph, y, rho)
    points = DOMAINS[domain].draw_points(probe_count, X.shape[1], rng)
    predictions = extend_by_nearest_site(NeighbourIndex(X), fitted, points)
    return points, predictions, fit_evidence(y, rho, fitted)


def _compute_plug_in_regret(loss: Loss, means: Array, targets: Array) -> float:
    """Return the mean regret of the predictions that would be optimal if `means` were exact.

    This plug-in estimator is consistent under `loss`.
    """
    regret = get_regret(loss)
    return regret(regret.compute_optimal_prediction(means), targets).mean()


def compute_smoother_rho(X: Array, domain: str, radius: float, sigma: float = 1.0) -> float:
    """Return the rho of the smoothing paper's Theorem 1, with one constant for all d and n."""
    n, d = X.shape
    constant = _RHO_CONSTANT * DOMAINS[domain].compute_volume(d) * compute_ball_volume(d)
    return constant * compute_minimax_rho(d, n, radius, M=1 / sigma)
