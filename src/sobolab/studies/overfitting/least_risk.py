"""The minimum risk of an interpolant of pure noise in d = 1, subject to a bound on its norm.

Theorem 3.7 bounds the risk of every interpolant whose norm is within a factor gamma of the minimum,
so the one of minimum risk is its sharpest test. It minimises int f^2 + penalty int |f'|^p, with the
penalty at which the norm constraint is active.

The unknown f is piecewise linear, vanishes at -1 and 1, and uses a mesh graded towards each site.
Each iteration is a step of iteratively reweighted least squares and an update of the penalty. The
iteration stops when |f|_p changes by under 0.1% and the norm is within 0.1% of its target, or after
`_MAX_ITERATIONS`. The reported risk and gamma are those of the last iterate.
"""

import numpy as np
from scipy.linalg import solveh_banded

from sobolab.artifacts.measurement import Measurement
from sobolab.checks import Array
from sobolab.interpolation.interpolate import interpolate

# Node offsets from the nearest site, and element widths, as fractions of the interval's length.
_NODE_OFFSETS = np.geomspace(2e-4, 0.5, 12)
_ELEMENT_FRACTIONS = np.diff(np.r_[0, _NODE_OFFSETS, 1 - _NODE_OFFSETS[-2::-1], 1])
_TOLERANCE = 1e-3
_MAX_ITERATIONS = 200
_MIN_SLOPE = 1e-6  # keeps the weights finite


def measure_least_risk(data: dict[str, Array], k: int, p: float, allowance: float) -> Measurement:
    """Measure the minimum risk for k = 1 and gamma = `allowance`.

    The column `least_norm` is the minimum norm of any interpolant, to the power p.
    """
    order = np.argsort(data["X"][:, 0])
    x, y = data["X"][order, 0], data["noise"][order]
    least_norm = interpolate(x, y, k, p).lower_bound
    widths, values = minimise_risk(np.r_[-1, x, 1], np.r_[0, y, 0], p, allowance * least_norm)
    rows = {
        "squared": _compute_risk(widths, values),
        "gamma": sum(_compute_seminorms(widths, values, p)) / least_norm,
        "least_norm": least_norm**p,
    }
    return Measurement(rows, {"responses": y, "at_sites": values[1:, 0]})


def minimise_risk(knots: Array, knot_values: Array, p: float, norm: float) -> tuple[Array, Array]:
    """Find the interpolant of minimum risk whose W^{1,p} norm is `norm`.

    Return the element widths and the nodal values, each with one row per interval between `knots`.
    """
    gaps = np.diff(knots)
    widths = np.outer(gaps, _ELEMENT_FRACTIONS)
    secant_slopes = np.abs(np.diff(knot_values)) / gaps
    # Linear interpolation minimises int |f'|^p. The penalty controls only the excess over that.
    min_energy = secant_slopes**p @ gaps
    initial_width = np.median(gaps) / 10
    penalty, weights = initial_width**p, np.full_like(widths, initial_width ** (2 - p))
    lp_norm = np.inf
    for _ in range(_MAX_ITERATIONS):
        values = _solve_weighted_least_squares(widths, knot_values, penalty * weights)
        previous_lp_norm, (lp_norm, seminorm) = lp_norm, _compute_seminorms(widths, values, p)
        relative_change = abs(previous_lp_norm / lp_norm - 1)
        norm_error = abs((lp_norm + seminorm) / norm - 1)
        if max(relative_change, norm_error) < _TOLERANCE:
            break
        slopes = np.maximum(np.abs(np.diff(values)) / widths, _MIN_SLOPE)
        # The relaxation exponent 2 / p balances the convergence rates of steep and flat elements.
        weights *= (slopes ** (p - 2) / weights) ** (2 / p)
        allowed_excess = max((norm - lp_norm) ** p - min_energy, _TOLERANCE * min_energy)
        penalty *= np.clip((seminorm**p - min_energy) / allowed_excess, 0.1, 10)
    return widths, values


def _solve_weighted_least_squares(widths: Array, knot_values: Array, weights: Array) -> Array:
    """Return the nodal values of the interpolant that minimises int f^2 + weights f'^2.

    All intervals are solved together, as one tridiagonal system.
    """
    diagonal, off_diagonal = widths / 3 + weights / widths, widths / 6 - weights / widths
    subdiagonal = off_diagonal[:, 1:].copy()
    subdiagonal[:, -1] = 0  # adjacent intervals are decoupled
    rhs = np.zeros_like(subdiagonal)
    rhs[:, 0] = -off_diagonal[:, 0] * knot_values[:-1]
    rhs[:, -1] = -off_diagonal[:, -1] * knot_values[1:]
    band = [(diagonal[:, :-1] + diagonal[:, 1:]).ravel(), subdiagonal.ravel()]
    interior_values = solveh_banded(band, rhs.ravel(), lower=True).reshape(rhs.shape)
    return np.column_stack([knot_values[:-1], interior_values, knot_values[1:]])


def _compute_risk(widths: Array, values: Array) -> float:
    """Return the mean of f^2 over [-1, 1]."""
    left, right = values[:, :-1], values[:, 1:]
    return np.vdot(widths, left**2 + left * right + right**2) / 6


def _compute_seminorms(widths: Array, values: Array, p: float) -> tuple[float, float]:
    """Return |f|_p and |f'|_p.

    The trapezoidal rule overestimates |f|_p, which is much the smaller of the two.
    """
    powers = np.abs(values) ** p
    integral = np.vdot(widths, powers[:, 1:] + powers[:, :-1]) / 2
    return integral ** (1 / p), np.vdot(widths, (np.abs(np.diff(values)) / widths) ** p) ** (1 / p)
