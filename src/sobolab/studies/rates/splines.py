"""The first-order smoothing spline in d = 1, which is piecewise linear between the points.

It equals Laplacian smoothing on the path graph with the edge weights 1 / (x_(i+1) - x_i), so each
system is tridiagonal and is solved directly. Below, `weights` are those edge weights times rho,
padded with a zero at each end, L is their Laplacian, and S = (I + L)^-1.
"""

import math

import numpy as np
from numpy.polynomial import Chebyshev
from scipy.linalg import solveh_banded
from scipy.linalg.lapack import dpttrf

from sobolab.artifacts.measurement import Measurement
from sobolab.checks import Array
from sobolab.designs.signals import build_cosine_indices, compute_frequencies, evaluate_cosine
from sobolab.studies.shared.worst_case.measure import (
    FAMILY_SIZE,
    POWERS,
    build_profile_columns,
    compute_smoothing_scales,
)

_SHIFT_INTERVAL = 0.5, 1.5  # the range of z over which tr (z I + L)^-1 is interpolated
_CHEBYSHEV_DEGREE = 14


def measure_spline_profile(data: dict[str, Array], M: float, highest: int) -> Measurement:
    """Return the columns of `worst_case.measure.measure_profile` for the spline."""
    x = np.sort(data["X"], axis=0)
    n, family = len(x), build_cosine_indices(1, highest, FAMILY_SIZE, periodic=False)
    signals = np.column_stack([evaluate_cosine(x, index) for index in family])
    weights = np.pad(1 / np.diff(x[:, 0]), 1)
    # The design has n / 2 points per unit length.
    rhos = np.append(0, compute_smoothing_scales(1, n, M) * n / 2)

    forms = np.array([_compute_quadratic_forms(rho * weights, signals) for rho in rhos])
    traces = np.array([_compute_traces(rho * weights) for rho in rhos])
    rows = build_profile_columns(signals, rhos, forms, traces)
    return Measurement(rows | {"omega": np.tile(compute_frequencies(family), len(rhos))})


def _build_banded_matrix(weights: Array, shift: float = 1.0) -> Array:
    """Return the diagonal and the subdiagonal of shift I + L, in lower banded storage."""
    return np.array([shift + weights[:-1] + weights[1:], -weights[1:]])


def _compute_quadratic_forms(weights: Array, signals: Array) -> list[Array]:
    """Return f' S^p f for each p in `POWERS` and each column f of `signals`."""
    smoothed = [np.asfortranarray(signals)]
    for _ in range(max(POWERS) // 2):
        smoothed.append(solveh_banded(_build_banded_matrix(weights), smoothed[-1], lower=True))
    return [np.einsum("iv,iv->v", smoothed[p // 2], smoothed[p - p // 2]) for p in POWERS]


def _compute_traces(weights: Array) -> list[float]:
    """Return tr S^p for each p in `POWERS`.

    Up to its sign, tr S^p is the (p - 1)-th Taylor coefficient of tr (z I + L)^-1 at z = 1.
    """

    def compute_resolvent_trace(shift: float) -> float:
        # The diagonal of the inverse follows from the pivots of forward and backward elimination.
        diagonal, subdiagonal = _build_banded_matrix(weights, shift)
        forward, backward = (
            dpttrf(diagonal[::step], subdiagonal[:-1][::step])[0][::step] for step in (1, -1)
        )
        return np.sum(1 / (forward + backward - diagonal))

    interpolant = Chebyshev.interpolate(
        np.vectorize(compute_resolvent_trace), _CHEBYSHEV_DEGREE, _SHIFT_INTERVAL
    )
    return [abs(interpolant.deriv(p - 1)(1.0)) / math.factorial(p - 1) for p in POWERS]
