"""The linear trend in the features that certainly have one.

The kernel's linear term shrinks slopes in the metric of the length scales. That loses a contrast
between correlated features, and a trend that dwarfs the rest of the signal. So slopes that are
clearly not zero get a nearly flat prior instead, which makes their fit generalised least squares.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from sobolab.checks import Array

_SIGNIFICANCE_LEVEL = 1e-5  # two-sided, for each slope
_MIN_RESIDUAL_DOF = 5
_RANK_TOLERANCE = 1e-10
_RELATIVE_PRIOR_STD = 10.0  # of each whitened slope, over the residual standard deviation


@dataclass(frozen=True)
class LinearTrend:
    """A normal prior on the slopes, with the mean `slopes` and the covariance factor `loadings`."""

    centre: Array
    slopes: Array
    loadings: Array  # (coordinate, component)

    @classmethod
    def create_zero(cls, d: int) -> LinearTrend:
        return cls(np.zeros(d), np.zeros(d), np.zeros((d, 0)))

    @classmethod
    def fit(cls, points: Array, values: Array, weights: Array) -> LinearTrend:
        """Select the slopes by backward elimination from a weighted least-squares fit."""
        n, d = points.shape
        # Misfit does not decrease with the weight, so no row may dominate.
        weights = np.minimum(weights, 4 * np.median(weights))
        weights, values = weights / weights.sum(), values - values[0]
        centre = weights @ points
        data = np.column_stack([points - centre, values - weights @ values])
        R = np.linalg.qr(data * np.sqrt(weights)[:, None], mode="r")
        columns = np.flatnonzero(np.ptp(points, axis=0))
        while len(columns):
            U, singular_values, Vt = np.linalg.svd(R[:, columns])
            rank = np.count_nonzero(singular_values > _RANK_TOLERANCE * singular_values[0])
            if (dof := n - rank - 1) < _MIN_RESIDUAL_DOF:
                break
            whitening = Vt[:rank].T / singular_values[:rank]
            slopes = whitening @ (U[:, :rank].T @ R[:, -1])
            residual_std = np.linalg.norm(R[:, -1] - R[:, columns] @ slopes)
            scores = abs(slopes) / np.linalg.norm(whitening, axis=1) * np.sqrt(dof)
            if scores.min() > -stdtrit(dof, _SIGNIFICANCE_LEVEL / 2) * residual_std:
                embedding = np.eye(d)[:, columns]
                # The data do not constrain the other directions, such as that of an unseen level.
                unconstrained = np.linalg.norm(slopes) * Vt[rank:].T
                loadings = np.hstack(
                    [_RELATIVE_PRIOR_STD * residual_std * whitening, unconstrained]
                )
                return cls(centre, embedding @ slopes, embedding @ loadings)
            columns = np.delete(columns, scores.argmin())
        return cls.create_zero(d)

    def __call__(self, points: Array) -> Array:
        return (points - self.centre) @ self.slopes

    def build_basis(self, points: Array) -> Array:
        """Return B such that B B' is the prior covariance of the trend at `points`."""
        return (points - self.centre) @ self.loadings
