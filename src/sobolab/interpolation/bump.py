"""Interpolation by smooth bump functions with disjoint supports, one per site.

This is the construction in Lemma 4.1 of Karhadkar et al. (2026), arXiv:2602.00825. Its norm is a
closed form in the radii and a few integrals of the profile psi, computed by Gauss quadrature.
"""

from collections import Counter
from collections.abc import Callable
from functools import cache

import numpy as np
from scipy.spatial import KDTree
from scipy.special import expit, gammaln, logsumexp, roots_legendre

from sobolab.checks import Array
from sobolab.interpolation.derivatives import expand_radial_derivative, list_derivative_axes
from sobolab.interpolation.interpolant import Interpolant, compute_separations

MAX_ORDER = 3
_PLATEAU_RADIUS = 0.5  # psi = 1 within this radius
_TRANSITION_WIDTH = 1 - _PLATEAU_RADIUS**2
_CLIP_MARGIN = 1e-3  # for t this close to 0 or 1, psi is constant to within e^-999


class BumpInterpolant(Interpolant):
    """f = sum y_i psi(|x - x_i| / r_i), with r_i = shrink delta_i / 2 (shrink, if n = 1).

    `compute_norm_bound` returns a lower bound on the norm of any interpolant of the same data.
    """

    method = "bump"

    def __init__(
        self,
        sites: Array,
        values: Array,
        k: int,
        p: float,
        shrink: float,
        compute_norm_bound: Callable[[], float],
    ) -> None:
        super().__init__(sites, values, k, p)
        self._tree = KDTree(sites)
        self._compute_norm_bound = compute_norm_bound
        half_separations = compute_separations(self._tree) / 2 if len(sites) > 1 else np.ones(1)
        self.radii, self._search_radius = shrink * half_separations, half_separations.max()

    def _evaluate(self, points: Array) -> Array:
        # Without the search radius, a distant query in high dimension visits every site.
        distances, nearest_indices = self._tree.query(
            points, distance_upper_bound=self._search_radius
        )
        is_in_range, values = np.isfinite(distances), np.zeros(len(points))
        distances, nearest_indices = distances[is_in_range], nearest_indices[is_in_range]
        profile_values = evaluate_profile(np.minimum(distances / self.radii[nearest_indices], 1))[0]
        values[is_in_range] = self._scaled_values[nearest_indices] * profile_values
        return values

    def _compute_seminorms(self) -> Array:
        k, p, d = int(self.k), self.p, self.sites.shape[1]
        with np.errstate(divide="ignore"):
            log_values, log_radii = np.log(np.abs(self._scaled_values)), np.log(self.radii)
        log_sums = [
            logsumexp(p * log_values + (d - order * p) * log_radii) for order in range(k + 1)
        ]
        patterns = [
            tuple(sorted(Counter(axes).values())[::-1]) for axes in list_derivative_axes(k, d)
        ]
        return np.exp(
            [
                (compute_log_integral(pattern, p, d) + log_sums[sum(pattern)]) / p
                for pattern in patterns
            ]
        )

    def _compute_lower_bound(self) -> float:
        return self._compute_norm_bound() / self._scale


def evaluate_profile(radius: Array) -> list[Array]:
    """Return psi(radius) and its first three derivatives with respect to radius^2 / 2.

    psi = expit(1/(1 - t) - 1/t), where t = (1 - radius^2) / 0.75.
    """
    t = np.clip((1 - radius**2) / _TRANSITION_WIDTH, _CLIP_MARGIN, 1 - _CLIP_MARGIN)
    u, v = 1 / (1 - t), 1 / t
    psi = expit(u - v)
    expit_derivative = psi * expit(v - u)
    g1, g2, g3 = u**2 + v**2, 2 * (u**3 - v**3), 6 * (u**4 + v**4)
    t_derivatives = [
        psi,
        expit_derivative * g1,
        expit_derivative * ((1 - 2 * psi) * g1**2 + g2),
        expit_derivative * ((1 - 6 * expit_derivative) * g1**3 + 3 * (1 - 2 * psi) * g1 * g2 + g3),
    ]
    return [
        derivative * (-2 / _TRANSITION_WIDTH) ** order
        for order, derivative in enumerate(t_derivatives)
    ]


@cache
def compute_log_integral(pattern: tuple[int, ...], p: float, d: int) -> float:
    """Return log int |D^alpha psi|^p over R^d. `pattern` lists alpha's nonzeros, descending.

    Up to order 3, only the first axis can be repeated. Each other axis contributes a factor x_j,
    whose mean over a sphere has a closed form. That leaves a quadrature over the radius and the
    angle from the first axis.
    """
    first_order, other_axis_count = (pattern[0], len(pattern) - 1) if pattern else (0, 0)
    radius, radial_weights = _build_composite_gauss_rule(0.0, 1.0, 2048 if d == 1 else 256)
    if d == 1:
        cosine, log_angular = np.ones(1), np.log([2.0])
    else:
        angle, angular_weights = _build_composite_gauss_rule(0.0, np.pi / 2, 32)
        log_sphere = (
            other_axis_count * gammaln((p + 1) / 2)
            + (d - 1 - other_axis_count) * gammaln(0.5)
            - gammaln((d - 1 + other_axis_count * p) / 2)
        )
        cosine = np.cos(angle)
        log_angular = np.log(4 * angular_weights) + log_sphere
        log_angular += (d - 2 + other_axis_count * p) * np.log(np.sin(angle))
    h, x = evaluate_profile(radius[:, None]), radius[:, None] * cosine
    derivative = sum(
        c * x**i * h[j + other_axis_count] for c, i, j in expand_radial_derivative(first_order)
    )
    log_radial = np.log(radial_weights) + (d - 1 + other_axis_count * p) * np.log(radius)
    with np.errstate(divide="ignore"):
        return float(logsumexp(p * np.log(np.abs(derivative)) + log_radial[:, None] + log_angular))


def _build_composite_gauss_rule(start: float, end: float, panel_count: int) -> tuple[Array, Array]:
    """Return nodes and weights. Short panels limit the error at the kinks of |D^alpha psi|^p."""
    nodes, weights = roots_legendre(6)
    width = (end - start) / panel_count
    points = start + width * (np.arange(panel_count)[:, None] + (nodes + 1) / 2)
    return points.ravel(), np.tile(weights * width / 2, panel_count)
