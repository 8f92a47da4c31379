"""The leave-one-out risk of interpolation with the kernel -|x - y| and a constant.

Let Q be the n by n block of the inverse of the kernel matrix, bordered by the constant. The
interpolant of all points but i predicts sum over j != i of -Q_ij / Q_ii y_j at point i, which is
independent of those points. So the risk on pure noise needs no test points and no simulated noise.
"""

import numpy as np
from scipy.linalg import inv
from scipy.spatial.distance import pdist, squareform

from sobolab.artifacts.measurement import Measurement
from sobolab.checks import Array

FLIP_PROBABILITY = 0.2
_LABEL_DRAW_COUNT = 200


def compute_leave_one_out_weights(X: Array) -> Array:
    """Return the matrix whose row i predicts at point i from the responses at the other points."""
    # The constant absorbs a shift of the kernel, and 2 - |x - y| is positive definite on a sphere.
    inverse = inv(2 - squareform(pdist(X)), assume_a="pos")
    row_sums = inverse.sum(axis=1)
    Q = inverse - np.outer(row_sums, row_sums / row_sums.sum())
    return np.eye(len(X)) - Q / Q.diagonal()[:, None]


def measure_plateau(data: dict[str, Array], rng: np.random.Generator) -> Measurement:
    """Measure the risk on unit noise, and how often the sign is wrong when labels are flipped."""
    weights = compute_leave_one_out_weights(data["X"])
    labels = np.where(rng.random((len(weights), _LABEL_DRAW_COUNT)) < FLIP_PROBABILITY, -1.0, 1.0)
    return Measurement(
        {"risk": np.sum(weights**2) / len(weights), "error": np.mean(weights @ labels < 0)}
    )
