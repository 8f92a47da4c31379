"""Risks and norms of nearly norm-minimising interpolants of pure noise.

The general solver takes seconds per fit, so the samples are few and small, and the design removes
every term that would vary with n. A zero target has no approximation error. The noise is +-1 in
equal numbers, so its mean and mean square are constant. A small `domain_scale` makes the norm's
lower-order terms negligible, which otherwise shrink the interpolant towards 0 at small n.
"""

from typing import Any

import numpy as np

from sobolab.artifacts.measurement import Measurement, replayed_by
from sobolab.checks import Array
from sobolab.designs.domains import DOMAINS
from sobolab.graphs.graph import Graph
from sobolab.interpolation.derivatives import list_derivative_axes
from sobolab.interpolation.interpolant import compute_separations
from sobolab.interpolation.interpolate import interpolate
from sobolab.studies.overfitting.cases import DOMAIN
from sobolab.studies.overfitting.smoother import smooth_and_predict


def _compute_noise_responses(data: dict[str, Array]) -> Array:
    return np.where(data["noise"] > np.median(data["noise"]), 1.0, -1.0)


def _replay_interpolant(
    data: dict[str, Array], k: int, p: float, domain_scale: float
) -> dict[str, Any]:
    y = _compute_noise_responses(data)
    f = interpolate(domain_scale * data["X"], y, k, p)
    return {"signal": 0 * y, "y": y, "fitted": lambda X: f(domain_scale * np.asarray(X))}


@replayed_by(_replay_interpolant)
def measure_noise_risk(
    data: dict[str, Array],
    k: int,
    p: float,
    domain_scale: float,
    probes: int,
    with_norm: bool,
    replicate: int,
    certified_replicate: int | None,
    rng: np.random.Generator,
) -> Measurement:
    """Measure the interpolant's risk, its norm if `with_norm`, and gamma for one replicate.

    `least_norm` is the interpolant's norm to the power p, which is an upper bound on the minimum.
    """
    X, y = domain_scale * data["X"], _compute_noise_responses(data)
    f = interpolate(X, y, k, p)
    points = domain_scale * DOMAINS[DOMAIN].draw_points(probes, X.shape[1], rng)
    rows = {
        "squared": np.mean(f(points) ** 2),
        "least_norm": f.norm**p if with_norm else np.nan,
        "gamma": f.gamma if replicate == certified_replicate else np.nan,
    }
    return Measurement(rows, {"responses": y, "at_sites": f(X)})


def measure_smoothed_noise_risk(
    data: dict[str, Array], graph: Graph, radius: float, probes: int, rng: np.random.Generator
) -> Measurement:
    X, y = data["X"], _compute_noise_responses(data)
    _, predictions, evidence = smooth_and_predict(X, y, graph, DOMAIN, radius, probes, rng)
    return Measurement({"squared": np.mean(predictions**2)}, evidence)


def _replay_rescaled_interpolant(
    row: dict[str, Any], data: dict[str, Array], k: int, p: float
) -> dict[str, Any]:
    return _replay_interpolant(data, k, p, row["stretch"])


@replayed_by(_replay_rescaled_interpolant)
def measure_rescaled_interpolants(
    data: dict[str, Array],
    k: int,
    p: float,
    spacings: list[float],
    probes: int,
    rng: np.random.Generator,
) -> Measurement:
    """Measure the near-minimiser, and rescaled interpolants with a larger norm and lower risk.

    Each is x -> f(s x), where f is the near-minimiser for the sites scaled by s. A larger s
    increases the weight of the L^p term relative to the derivatives, so the interpolant
    concentrates around the sites. `spacings` are the median nearest-neighbour distances after
    scaling.
    """
    X, y = data["X"], _compute_noise_responses(data)
    d = X.shape[1]
    scales = np.r_[1, np.divide(spacings, np.median(compute_separations(X)))]
    orders = np.array([len(axes) for axes in list_derivative_axes(k, d)])
    points = DOMAINS[DOMAIN].draw_points(probes, d, rng)
    fits = [(s, interpolate(s * X, y, k, p)) for s in scales]
    least_norm = fits[0][1].lower_bound
    rows = {
        "stretch": scales,
        "gamma": [f.seminorms @ s ** (orders - d / p) / least_norm for s, f in fits],
        "squared": [np.mean(f(s * points) ** 2) for s, f in fits],
    }
    return Measurement(rows, {"responses": y, "at_sites": fits[-1][1](scales[-1] * X)})
