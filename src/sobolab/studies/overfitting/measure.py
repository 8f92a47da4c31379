"""The excess risk of the library's default interpolant."""

from typing import Any

import numpy as np

from sobolab.artifacts.measurement import Measurement, replayed_by
from sobolab.checks import Array
from sobolab.designs.domains import DOMAINS
from sobolab.graphs.neighbour_index import NeighbourIndex
from sobolab.interpolation.interpolant import compute_separations
from sobolab.interpolation.interpolate import interpolate
from sobolab.interpolation.matern.kernel import MaternInterpolant
from sobolab.studies.overfitting.cases import DOMAIN, evaluate_target
from sobolab.studies.overfitting.losses import LOSSES, Loss, get_regret
from sobolab.studies.overfitting.noise import compute_responses, is_standard_noise
from sobolab.studies.overfitting.subset import compute_min_separation, compute_subset_mask


def _replay_interpolant(
    data: dict[str, Array],
    k: int,
    p: float,
    sigma: float = 1,
    tilt: float = 0,
    law: str = "gaussian",
) -> dict[str, Any]:
    X, y = data["X"], compute_responses(data, sigma, tilt, law)
    return {"signal": evaluate_target(X), "y": y, "fitted": interpolate(X, y, k, p)}


@replayed_by(_replay_interpolant)
def measure_interpolant_risk(
    data: dict[str, Array],
    domain: str,
    k: int,
    p: float,
    sigma: float,
    tilt: float,
    law: str,
    probes: int,
    replicate: int,
    certified_count: int,
    rng: np.random.Generator,
) -> Measurement:
    """Measure the interpolant's excess risk at `probes` independent test points.

    `squared` is the mean squared error, and `in_balls` its part within the balls around Lemma 4.4's
    subset. The first `certified_count` replicates also compute the certified `gamma`. With standard
    noise, the result includes the regret under each of `LOSSES`, and the norm to the power p.
    """
    X, y = data["X"], compute_responses(data, sigma, tilt, law)
    (n, d), f = X.shape, interpolate(X, y, k, p)
    points = DOMAINS[domain].draw_points(probes, d, rng)
    predictions, targets = f(points), evaluate_target(points)
    errors = predictions - targets

    min_separation = compute_min_separation(domain, d, n)
    squared_distances, nearest_indices = NeighbourIndex(X).find_nearest(points, 1)
    is_in_subset = compute_subset_mask(compute_separations(X), data["noise"], min_separation)
    in_balls = (is_in_subset[nearest_indices] & (squared_distances < (min_separation / 2) ** 2))[
        :, 0
    ]

    rows = {
        "squared": np.mean(errors**2),
        "in_balls": np.mean(in_balls * errors**2),
        "gamma": f.gamma if replicate < certified_count else np.nan,
    }
    if is_standard_noise(sigma, tilt, law):
        rows |= {
            name: get_regret(loss)(predictions, targets).mean() for name, loss in LOSSES.items()
        }
        # The Matern interpolant minimises its Hilbert norm, which is equivalent to the paper's.
        rows["least_norm"] = (f.hilbert_norm if isinstance(f, MaternInterpolant) else f.norm) ** p
    return Measurement(rows, {"responses": y, "at_sites": f(X)})


@replayed_by(_replay_interpolant)
def measure_interpolant_regret(
    data: dict[str, Array], k: int, p: float, loss: Loss, probes: int, rng: np.random.Generator
) -> Measurement:
    """Measure the interpolant's regret under a user-defined `loss`, with standard noise."""
    X, y = data["X"], compute_responses(data)
    f, points = interpolate(X, y, k, p), DOMAINS[DOMAIN].draw_points(probes, X.shape[1], rng)
    regret = get_regret(loss)(f(points), evaluate_target(points)).mean()
    return Measurement({"regret": regret}, {"responses": y, "at_sites": f(X)})
