"""The regret of a prediction under a given loss, with standard normal noise.

The expected loss is computed by quadrature on a grid of targets and prediction errors, and
interpolated with a bicubic spline.
"""

from collections.abc import Callable
from functools import cache

import numpy as np
from scipy.interpolate import CubicSpline, NdBSpline, RectBivariateSpline
from scipy.special import huber

from sobolab.checks import Array
from sobolab.source.references import get_address

Loss = Callable[[Array, Array], Array]  # (predictions, responses) -> losses
PINBALL_QUANTILE = 0.8  # so that the optimal prediction differs from the mean
LOSSES: dict[str, Loss] = {
    "absolute": lambda prediction, y: np.abs(y - prediction),
    "huber": lambda prediction, y: huber(1.0, y - prediction),
    "pinball": lambda prediction, y: (y - prediction) * (PINBALL_QUANTILE - (y < prediction)),
    "quartic": lambda prediction, y: np.square((y - prediction) ** 2),
}
_TARGET_GRID = np.linspace(0, 1, 5)  # the range of the study's target function
_ERROR_GRID = np.linspace(-10, 10, 201)
# This contains `_ERROR_GRID`, so a loss's kink at residual 0 is always on a quadrature node.
_NOISE_GRID = np.linspace(-10, 10, 1001)


class Regret:
    """The expected loss of a prediction minus that of the Bayes-optimal prediction."""

    def __init__(self, loss: Loss) -> None:
        expected_losses = np.array(
            [_compute_expected_losses(loss, target) for target in _TARGET_GRID]
        )
        curves = [CubicSpline(_ERROR_GRID, row) for row in expected_losses]
        self._offsets = np.array([_find_optimal_offset(loss, curve) for curve in curves])
        minima = [[curve(offset)] for curve, offset in zip(curves, self._offsets, strict=True)]
        *knots, coefficients = RectBivariateSpline(
            _TARGET_GRID, _ERROR_GRID, expected_losses - minima
        ).tck
        # NdBSpline evaluates the same spline ten times faster.
        self._spline = NdBSpline(tuple(knots), coefficients.reshape(expected_losses.shape), 3)

    def __call__(self, predictions: Array, targets: Array) -> Array:
        return self._spline(np.column_stack([targets, predictions - targets]))

    def compute_optimal_prediction(self, targets: Array) -> Array:
        return targets + np.interp(targets, _TARGET_GRID, self._offsets)


get_regret = cache(Regret)


def _compute_expected_losses(loss: Loss, target: float) -> Array:
    """Return the expected loss of the prediction `target + error`, for each of `_ERROR_GRID`."""
    predictions, responses = np.meshgrid(target + _ERROR_GRID, target + _NOISE_GRID, indexing="ij")
    losses = np.asarray(loss(predictions.ravel(), responses.ravel()), dtype=float)
    if losses.shape != (predictions.size,) or not np.isfinite(losses).all():
        raise ValueError(
            f"the loss {get_address(loss)} must return a finite number for each pair of "
            f"elements of its two array arguments; got shape {losses.shape} for arguments of shape "
            f"({predictions.size},), with {np.sum(~np.isfinite(losses))} non-finite values"
        )
    return np.average(
        losses.reshape(predictions.shape), axis=1, weights=np.exp(-(_NOISE_GRID**2) / 2)
    )


def _find_optimal_offset(loss: Loss, expected_loss: CubicSpline) -> float:
    """Return the Bayes-optimal prediction minus the target."""
    candidates = np.r_[_ERROR_GRID[[0, -1]], expected_loss.derivative().roots(extrapolate=False)]
    offset = candidates[np.nanargmin(expected_loss(candidates))]
    if abs(offset) > _ERROR_GRID[-1] / 2:
        raise ValueError(
            f"under the loss {get_address(loss)}, no prediction within five standard deviations of "
            f"the mean is optimal (the best offset found is {offset:g}), so the regret is undefined"
        )
    return offset
