"""Measurements of the steps in the proof of Theorem 3.7, on pure noise."""

import numpy as np
from scipy.spatial import KDTree
from scipy.special import roots_legendre

from sobolab.artifacts.measurement import Measurement
from sobolab.checks import Array
from sobolab.designs.domains import DOMAINS
from sobolab.interpolation.derivatives import list_derivative_axes
from sobolab.interpolation.interpolant import compute_separations
from sobolab.interpolation.interpolate import interpolate
from sobolab.studies.overfitting.cases import SPACES
from sobolab.studies.overfitting.subset import compute_min_separation, compute_subset_mask

_PROBES_PER_BUMP = 100
_FIXED_SEPARATION_SIZE = 500  # the control uses the separation for this n at every size


def measure_sample_geometry(
    d: int, n: int, sample_count: int, rng: np.random.Generator
) -> Measurement:
    """Measure the proof's geometric quantities on `sample_count` independent samples.

    `energy` is the sum of the bump interpolant's order-k seminorms to the power p, `share` the
    fraction of points in Lemma 4.4's subset, `indegree` the maximum nearest-neighbour in-degree,
    and `sum` Lemma C.10's sum divided by its bound. `share_control` uses a separation that is
    constant in n, and `sum_control` a beta above the lemma's limit of d / 2.
    """
    k, p, _ = SPACES[d]
    is_top_order = [len(axes) == k for axes in list_derivative_axes(k, d)]
    min_separation, fixed_separation = (
        compute_min_separation("cube", d, size) for size in (n, _FIXED_SEPARATION_SIZE)
    )

    def measure_sample(X: Array, noise: Array) -> dict[str, float]:
        distances, nearest_indices = (array[:, 0] for array in KDTree(X).query(X, k=[2]))

        def compute_scaled_sum(beta: float) -> float:
            return np.abs(noise) ** p @ distances**-beta / n ** (1 + beta / d)

        return {
            "energy": (interpolate(X, noise, k, p, "bump").seminorms[is_top_order] ** p).sum(),
            "share": compute_subset_mask(distances, noise, min_separation).mean(),
            "share_control": compute_subset_mask(distances, noise, fixed_separation).mean(),
            "indegree": int(np.bincount(nearest_indices).max()),
            "sum": compute_scaled_sum(k * p - d),
            "sum_control": compute_scaled_sum(2 * d),
        }

    samples = (DOMAINS["cube"].draw_points(n, d, rng) for _ in range(sample_count))
    rows = [measure_sample(X, rng.standard_normal(n)) for X in samples]
    return Measurement({name: [row[name] for row in rows] for name in rows[0]})


def measure_changed_radii(
    data: dict[str, Array], moves: int, rng: np.random.Generator
) -> Measurement:
    """Count the nearest-neighbour distances that change when one point is redrawn, `moves` times.

    The control counts the distances to the tenth nearest neighbour.
    """

    def compute_radii(X: Array) -> Array:
        return KDTree(X).query(X, k=[2, 11])[0]

    (n, d), original_radii, counts = data["X"].shape, compute_radii(data["X"]), []
    for _ in range(moves):
        X = data["X"].copy()
        X[rng.integers(n)] = DOMAINS["cube"].draw_points(1, d, rng)
        counts.append((compute_radii(X) != original_radii).sum(axis=0))
    changed, changed_control = np.transpose(counts)
    return Measurement({"changed": changed, "changed_control": changed_control})


def measure_shrinking_bumps(
    data: dict[str, Array], shrinks: list[float], rng: np.random.Generator
) -> Measurement:
    """Measure the bump interpolant's risk and gamma for each radius factor in `shrinks`.

    The test points are drawn inside the bumps, because uniform points would miss small bumps.
    """
    X, y = data["X"], data["noise"]
    (n, d), ball, max_radii = X.shape, DOMAINS["ball"], compute_separations(X)[:, None] / 2
    k, p, _ = SPACES[d]
    least_norm = interpolate(X, y, k, p).lower_bound
    risks, gammas = [], []
    ball_volume, cube_volume = ball.compute_volume(d), DOMAINS["cube"].compute_volume(d)
    for shrink in shrinks:
        f, radii = interpolate(X, y, k, p, "bump", shrink), shrink * max_radii
        offsets = ball.draw_points(n * _PROBES_PER_BUMP, d, rng).reshape(n, -1, d)
        points = (X[:, None] + radii[..., None] * offsets).reshape(-1, d)
        losses = (f(points) ** 2 * (np.abs(points) <= 1).all(axis=1)).reshape(n, -1)
        risks.append(n * np.mean(losses * radii**d) * ball_volume / cube_volume)
        gammas.append(f.norm / least_norm)
    rows = {"shrink": shrinks, "squared": risks, "gamma": gammas}
    return Measurement(rows, {"responses": y, "at_sites": f(X)})


def compute_oscillation_ratio(k: int, p: float, d: int, deltas: list[float]) -> Measurement:
    """Compute the ratio of the left side of Corollary 4.5 to its right side.

    It uses u = sin(x_1), x_0 = 0 and x_1 = delta e_1. Only derivatives along the first axis are
    nonzero, so the integral over the ball reduces to one dimension, weighted by slice volumes.
    """
    (t, weights), delta = roots_legendre(64), np.array(deltas)[:, None]
    slice_volumes = (
        DOMAINS["ball"].compute_volume(d - 1) * (1 - t**2) ** ((d - 1) / 2) * (2 * delta) ** d
    )
    derivatives = (np.sin(2 * delta * t + order * np.pi / 2) for order in range(k + 1))
    norm = sum(((np.abs(u) ** p * slice_volumes) @ weights) ** (1 / p) for u in derivatives)
    ratio = np.sin(deltas) ** p / (np.array(deltas) ** (k * p - d) * norm**p)
    return Measurement({"delta": deltas, "ratio": ratio})
