"""Propagation of the state (u_0, ..., u_(k-1)), u_j = (1 + D)^j f, across a gap between sites.

With the control u_k = 0, a distance t multiplies the state by the transition matrix A(t). Adding an
innovation r takes the energy int u_k^2 = r' Q(t)^-1 r, where Q is the controllability Gramian and
Q^-1 is the precision. The costate Q^-1 r determines the minimum-energy trajectory.

The kernels take k as `orders`, the tuple (0, ..., k - 1), so that numba unrolls loops for each k.
"""

from math import exp

import numpy as np

from sobolab.checks import Array
from sobolab.native.jit import jit_inline, jit_serial

Orders = tuple[int, ...]
_FACTORIALS = (1.0, 1.0, 2.0, 6.0, 24.0, 120.0)  # up to (2k - 1)!, for k <= 3


@jit_inline
def _fill_transition(t: float, k: int, out: Array) -> None:
    term = exp(-t)
    for lag in range(k):
        for i in range(k - lag):
            out[i + lag, i] = 0.0
            out[i, i + lag] = term
        term *= t / (lag + 1)


@jit_inline
def _fill_gramian(t: float, k: int, out: Array) -> None:
    """Set out[i, j] = int_0^t s^(a + b) e^(-2s) / (a! b!) ds, with a, b = k-1-i, k-1-j."""
    max_power, decay = 2 * k - 2, exp(-2 * t)
    if t > 1:
        integral = _FACTORIALS[max_power] / 2 ** (max_power + 1)
        for m in range(max_power + 1):
            integral -= (
                decay * t**m * _FACTORIALS[max_power] / (_FACTORIALS[m] * 2 ** (max_power + 1 - m))
            )
    else:  # the closed form suffers cancellation, so sum the series
        integral, term, m = 0.0, decay * t ** (max_power + 1) / (max_power + 1), max_power + 1
        while term > 2.0**-54 * integral:
            integral, m = integral + term, m + 1
            term *= 2 * t / m
    for power in range(max_power, -1, -1):
        for a in range(max(power - k + 1, 0), min(power + 1, k)):
            out[k - 1 - a, k - 1 - power + a] = integral / (_FACTORIALS[a] * _FACTORIALS[power - a])
        if power:  # integrate by parts; the downward recurrence adds only positive terms
            integral = (2 * integral + decay * t**power) / power


@jit_inline
def _invert_in_place(k: int, matrix: Array) -> None:
    """Invert by Gauss-Jordan. Without pivoting, scaling entries by powers of t loses no digits."""
    for i in range(k):
        pivot, matrix[i, i] = 1 / matrix[i, i], 1.0
        for j in range(k):
            matrix[i, j] *= pivot
        for row in range(k):
            if row != i:
                factor, matrix[row, i] = matrix[row, i], 0.0
                for j in range(k):
                    matrix[row, j] -= factor * matrix[i, j]


@jit_serial
def fill_gap_matrices(
    orders: Orders, gap_lengths: Array, transition: Array, precision: Array
) -> None:
    """Write A to `transition` and Q^-1 to `precision`, for each gap."""
    k = len(orders)
    for gap in range(len(gap_lengths)):
        _fill_transition(gap_lengths[gap], k, transition[gap])
        _fill_gramian(gap_lengths[gap], k, precision[gap])
        _invert_in_place(k, precision[gap])


@jit_serial
def fill_costates(
    orders: Orders,
    transition: Array,
    precision: Array,
    states: Array,
    costates: Array,
    gradient: Array,
) -> float:
    """Return the total energy. Fill `costates`, and `gradient` with half the energy's gradient."""
    k, energy = len(orders), 0.0
    for gap in range(len(transition)):
        for j in range(k):
            costates[gap, j] = 0.0
        innovation = gradient[gap + 1]  # used as scratch until the costate is known
        for i in range(k):
            innovation[i] = states[gap + 1, i]
            for j in range(i, k):
                innovation[i] -= transition[gap, i, j] * states[gap, j]
            for j in range(k):
                costates[gap, j] += precision[gap, j, i] * innovation[i]
        for i in range(k):
            energy += innovation[i] * costates[gap, i]
            gradient[gap + 1, i] = costates[gap, i]
            for j in range(i, k):
                gradient[gap, j] -= transition[gap, i, j] * costates[gap, i]
    return energy


@jit_serial
def fill_hessian_bands(orders: Orders, transition: Array, precision: Array, bands: Array) -> None:
    """Add half the energy's Hessian in u_1, ..., u_(k-1) to bands[site, column, subdiagonal]."""
    k = len(orders)
    for site in range(len(bands)):
        next_gap = site + 1
        for j in range(1, k):
            for i in range(j, k):
                bands[site, j - 1, i - j] += precision[site, i, j]
            for row in range(k):
                product = 0.0
                for i in range(j + 1):
                    product += precision[next_gap, row, i] * transition[next_gap, i, j]
                for i in range(j, k):
                    bands[site, j - 1, i - j] += transition[next_gap, row, i] * product
                if row and next_gap < len(bands):
                    bands[site, j - 1, k - 1 + row - j] -= product


@jit_serial
def fill_trajectories(
    orders: Orders,
    gap_lengths: Array,
    states: Array,
    costates: Array,
    gap_indices: Array,
    t: Array,
    out: Array,
) -> None:
    """Fill a zeroed `out` with the optimal u_0, ..., u_k at offsets `t` within `gap_indices`."""
    k = len(orders)
    from_left, to_right, gramian = np.empty((k, k)), np.empty((k, k)), np.empty((k, k))
    for row in range(len(t)):
        gap = gap_indices[row]
        _fill_transition(t[row], k, from_left)
        _fill_transition(gap_lengths[gap] - t[row], k, to_right)
        _fill_gramian(t[row], k, gramian)
        for j in range(k):
            costate = 0.0
            for i in range(j + 1):
                costate += to_right[i, j] * costates[gap, i]
            for i in range(k):
                out[row, i] += from_left[i, j] * states[gap, j] + gramian[i, j] * costate
        out[row, k] = costate
