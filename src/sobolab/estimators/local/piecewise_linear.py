"""A piecewise linear function per feature, used as a coordinate warp or summed as a trend."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from sobolab.checks import Array
from sobolab.estimators.geometry import compute_robust_std, replace_zero_scales
from sobolab.estimators.sample import Sites
from sobolab.native.jit import jit_serial

_SEGMENT_COUNT = 8
_MARGIN = 0.1  # the end segments extend past the data by this fraction of its range
_MAX_KNOT_DISTANCE = 100  # from the interior knots, in units of their range
_RANK_WEIGHT = 0.6
_MAX_TREND_SITES = 20_000


@dataclass(frozen=True)
class PiecewiseLinear:
    """A function of each column that is linear between its knots and constant beyond them."""

    knots: Array  # (knot, feature)
    knot_values: Array  # (knot, feature)

    def __call__(self, X: Array) -> Array:
        arrays = (X, self.knots, self.knot_values)
        values = np.empty(X.shape)
        _interpolate_columns(*(np.require(array, float, ["C", "W"]) for array in arrays), values)
        return values

    def scale(self, factors: Array) -> PiecewiseLinear:
        return PiecewiseLinear(self.knots, self.knot_values * factors)


@jit_serial
def _interpolate_columns(X: Array, knots: Array, knot_values: Array, out: Array) -> None:
    """Compute `np.interp` for each column, several times faster than NumPy with so few knots."""
    for row in range(len(X)):
        for j in range(X.shape[1]):
            x, segment = min(max(X[row, j], knots[0, j]), knots[-1, j]), 0
            for knot in range(1, len(knots) - 1):
                segment += knots[knot, j] <= x
            t = (x - knots[segment, j]) / max(knots[segment + 1, j] - knots[segment, j], 1e-300)
            left, right = knot_values[segment, j], knot_values[segment + 1, j]
            out[row, j] = left + t * (right - left)


def compute_quantile_knots(points: Array) -> Array:
    knots = np.quantile(points, np.linspace(0, 1, _SEGMENT_COUNT + 1), axis=0, method="nearest")
    # Clip the end knots: an extreme outlier would cost the end segments all their precision.
    limit = _MAX_KNOT_DISTANCE * (knots[-2] - knots[1])
    knots = np.where(limit > 0, np.clip(knots, knots[1] - limit, knots[-2] + limit), knots)
    knots[[0, -1]] += np.outer([-_MARGIN, _MARGIN], knots[-1] - knots[0])
    return knots


def fit_rank_warp(points: Array, knots: Array) -> PiecewiseLinear:
    """Return a weighted mean of each feature's rank and standardised value, to reduce skewness."""
    ranks = np.array([((points < knot).mean(0) + (points <= knot).mean(0)) / 2 for knot in knots])
    standardised = knots / replace_zero_scales(compute_robust_std(points))
    knot_values = _RANK_WEIGHT * np.sqrt(12) * ranks + (1 - _RANK_WEIGHT) * standardised
    warp = PiecewiseLinear(knots, knot_values)
    return warp.scale(1 / replace_zero_scales(compute_robust_std(warp(points))))


def fit_additive_trend(sites: Sites, knots: Array) -> PiecewiseLinear:
    """Fit an additive model by ridge regression on each feature and its segments between knots.

    The trend is the sum of the result's columns.
    """
    subsample = slice(None, None, len(sites.weights) // _MAX_TREND_SITES + 1)
    weights, d = sites.weights[subsample] / sites.weights[subsample].sum(), knots.shape[1]
    intercept = weights @ sites.values[subsample]

    def build_basis(X: Array) -> Array:
        return np.concatenate([X[:, None], np.clip(X[:, None], knots[:-1], knots[1:])], axis=1)

    basis = build_basis(sites.points[subsample]).reshape(len(weights), -1)
    centre, sqrt_weights = weights @ basis, np.sqrt(weights)
    basis = (basis - centre) * sqrt_weights[:, None]
    # The penalty is proportional to each column's variance, with a floor for empty segments.
    floor = np.tile(1e-8 * replace_zero_scales(knots[-1] - knots[0]) ** 2, len(knots))
    penalty = basis.shape[1] * (weights @ weights) * (np.einsum("ij,ij->j", basis, basis) + floor)
    targets = sqrt_weights * (sites.values[subsample] - intercept)
    slopes = _solve_ridge(basis, targets, penalty).reshape(-1, d)
    knot_values = ((build_basis(knots) - centre.reshape(-1, d)) * slopes).sum(1) + intercept / d
    return PiecewiseLinear(knots, knot_values)


def _solve_ridge(A: Array, b: Array, penalty: Array) -> Array:
    """Minimise |A x - b|^2 + sum(penalty * x^2), by the smaller of the primal and dual systems."""
    if A.shape[0] < A.shape[1]:
        return (A / penalty).T @ cho_solve(cho_factor(A / penalty @ A.T + np.eye(len(A))), b)
    return cho_solve(cho_factor(A.T @ A + np.diag(penalty)), A.T @ b)
