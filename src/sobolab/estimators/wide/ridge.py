"""Ridge regression, with its penalty and its scaling selected by leave-one-out error."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import eigh

from sobolab.checks import Array

_RELATIVE_PENALTIES = np.geomspace(1e-7, 1e3, 41)  # relative to the mean eigenvalue


@dataclass(frozen=True)
class RidgeFit:
    slopes: Array
    intercept: float
    metric: Array  # the factor of each coordinate, in which the penalty is isotropic
    penalty: float
    degrees_of_freedom: float
    noise_variance: float  # by maximum likelihood, with the penalty as a Gaussian prior
    validation_error: float  # the mean weighted square of the leave-one-out errors

    def __call__(self, points: Array) -> Array:
        return points @ self.slopes + self.intercept


def tune_ridge(X: Array, y: Array, weights: Array, scales: Array) -> RidgeFit:
    """Return the better of the fits on standardised `X`, and on X * `scales`, its own units."""
    stds = X.std(axis=0)
    metrics = scales / scales.max(), 1 / np.where(stds > 1e-9 * stds.max(), stds, np.inf)
    fits = (fit_ridge(X, y, weights, metric) for metric in metrics)
    return min(fits, key=lambda fit: fit.validation_error)


def fit_ridge(
    X: Array, y: Array, weights: Array, metric: Array, penalty: float | None = None
) -> RidgeFit:
    """Fit with an unpenalised intercept. A `penalty` of None is selected by leave-one-out error."""
    centre, mean = np.average(X, 0, weights), np.average(y, weights=weights)
    A, b = (X - centre) * metric, np.sqrt(weights) * (y - mean)
    A *= np.sqrt(weights)[:, None]
    # The left singular vectors come from the smaller Gram matrix.
    is_tall = A.shape[0] > A.shape[1]
    values, vectors = eigh(A.T @ A if is_tall else A @ A.T, driver="evd")
    is_kept = values > 1e-12 * values[-1]
    values, vectors = values[is_kept], vectors[:, is_kept]
    U = A @ (vectors / np.sqrt(values)) if is_tall else vectors
    mean_value = values.mean() if values.size else 1.0
    penalties = np.array([penalty]) if penalty else _RELATIVE_PENALTIES * mean_value

    gains, coefficients = values[:, None] / (values[:, None] + penalties), b @ U
    residuals = b[:, None] - U @ (gains * coefficients[:, None])
    leverages = U**2 @ gains + (weights / weights.sum())[:, None]
    errors = np.mean((residuals / np.maximum(1 - leverages, 1e-12)) ** 2, axis=0)
    best = errors.argmin()
    slopes = metric * (U @ (coefficients / (values + penalties[best])) @ A)
    return RidgeFit(
        slopes,
        mean - centre @ slopes,
        metric,
        penalties[best],
        1 + gains[:, best].sum(),
        max(b @ residuals[:, best], 0) / max(len(y) - 1, 1),
        errors[best],
    )
