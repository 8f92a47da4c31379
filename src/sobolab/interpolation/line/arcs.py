"""Exact solutions (arcs) of (|f'|^(p-2) f')' = (p - 1) |f|^(p-2) f with given boundary values.

The first integral C = |f'|^p - |f|^p is constant along a solution. For C > 0 the arc is part of an
odd curve, the p-analogue of sinh; for C < 0, of an even curve, the p-analogue of cosh. Define the
phase w = log(min(|f|, |f'|)^p / |C|). The distance from the curve's centre of symmetry is then the
integral of expit(w)^a / p, where a is 1/p on an odd curve and 1 - 1/p on an even one. A safeguarded
Newton iteration finds the phase that matches each gap's length to rounding error. All quantities
are stored as logarithms, so no p > 1 overflows.
"""

from math import exp, expm1, inf, log, log1p

import numpy as np
from scipy.special import digamma

from sobolab.checks import Array
from sobolab.native.jit import jit_serial

# The kinds of arc. TAILS: the endpoints are so far apart that f is the sum of two exponentials.
ODD, EVEN, TAILS = 0, 1, 2
_EPS = 2.0**-52
_SATURATION_PHASE = 40.0  # expit(w) rounds to 1 for larger w


def compute_curve_constants(p: float) -> Array:
    """Return the exponent a and the harmonic number H_a, in one row each for ODD and EVEN."""
    a = np.array([1 / p, (p - 1) / p])
    return np.column_stack([a, digamma(a + 1) + np.euler_gamma])


@jit_serial
def _log_add_exp(u: float, v: float) -> float:
    return u if v == -inf else max(u, v) + log1p(exp(-abs(u - v)))


@jit_serial
def _integrate_to_phase(w: float, a: float, harmonic: float) -> tuple[float, float, float]:
    """Return s(w) = p * distance from the centre, its slope s'(w), and e^-w int e^w s'(w) dw."""
    softplus = _log_add_exp(0.0, w)
    log_z = w - softplus
    z, complement, slope = exp(log_z), exp(-softplus), exp(a * log_z)
    # series = B(z; a + 1, 0) / z^(a + 1), expanded about whichever of 0 and 1 is nearer.
    series, term, j = 0.0, 1.0, 1.0
    if w <= 0:
        while term > _EPS:
            series += term / (a + j)
            term, j = term * z, j + 1
    else:
        while abs(term) > _EPS:
            term *= complement * (j - 1 - a) / j
            series, j = series + term / j, j + 1
        series = (softplus - harmonic - series) / (slope * z)
    return slope * (1 / a + z * series), slope, slope * (1 - a * complement * series)


@jit_serial
def _solve_phase(
    span: float,
    log_ratio: float,
    min_phase: float,
    side: float,
    initial_guess: float,
    a: float,
    harmonic: float,
) -> float:
    """Return the u at which the phases log(e^u + e^min_phase) and u - log_ratio are span / p apart.

    `side` is 1 if both endpoints are on the same side of the centre, and -1 otherwise.
    """
    low, high = -750 / a, (log_ratio if side > 0 else span) + _SATURATION_PHASE
    direction = -1.0 if min_phase > -inf and side > 0 else 1.0
    u = min(max(initial_guess, low), high)
    for iteration in range(200):
        w = _log_add_exp(u, min_phase)
        far, far_slope, _ = _integrate_to_phase(w, a, harmonic)
        near, near_slope, _ = _integrate_to_phase(u - log_ratio, a, harmonic)
        distance = far - side * near
        if abs(distance - span) <= 4 * _EPS * (far + far_slope * abs(w)):
            break
        if direction * (distance - span) > 0:
            high = u
        else:
            low = u
        u -= log(distance / span) * distance / (far_slope * exp(u - w) - side * near_slope)
        if not low < u < high or (iteration > 12 and iteration % 2 == 0):
            u = (low + high) / 2
    return u


@jit_serial
def fit_arcs(
    lengths: Array, ratios: Array, p: float, constants: Array, kinds: Array, out: Array
) -> None:
    """Fit the arc from the value 1 to ratios[i], in [-1, 1], over each of `lengths`.

    `kinds` receives each arc's kind. The rows of `out` receive the distance from the curve's centre
    to the endpoint with value 1, log |C|, and the logarithms of the integrals of |f|^p and |f'|^p.
    """
    for i in range(len(lengths)):
        span, ratio = p * lengths[i], ratios[i]
        log_ratio = -p * log(abs(ratio))
        if lengths[i] > 2 * _SATURATION_PHASE + 2 / (p - 1):
            kinds[i] = TAILS
            out[2, i] = out[3, i] = _log_add_exp(0.0, -log_ratio) - log(p)
            continue
        kinds[i] = kind = EVEN if ratio > 0 and log_ratio < span else ODD
        a, harmonic = constants[kind, 0], constants[kind, 1]
        if kind == ODD:
            min_phase, side = -inf, 1.0 if ratio > 0 else -1.0
            initial_guess = p * log(lengths[i] / (1 - ratio))
        else:
            min_phase = log_ratio + log(-expm1(-log_ratio))
            side = 1.0 if span < _integrate_to_phase(min_phase, a, harmonic)[0] else -1.0
            initial_guess = log(a * span / 2) / a
        u = _solve_phase(span, log_ratio, min_phase, side, initial_guess, a, harmonic)
        w = _log_add_exp(u, min_phase)
        far, _, far_integral = _integrate_to_phase(w, a, harmonic)
        _, _, near_integral = _integrate_to_phase(u - log_ratio, a, harmonic)
        integral = far_integral - side * exp(u - log_ratio - w) * near_integral
        log_c = -w if kind == ODD else -_log_add_exp(0.0, w)
        log_min_integral = log_c + w + log(max(integral, 0.0) / p)
        out[0, i], out[1, i] = far / p, log_c
        out[2 + kind, i] = log_min_integral
        out[3 - kind, i] = _log_add_exp(log_c + log(lengths[i]), log_min_integral)


@jit_serial
def evaluate_arcs(
    positions: Array, log_c: Array, p: float, constants: Array, kinds: Array, out: Array
) -> None:
    """Write each curve's value at `positions`, the signed distances from its centre, to `out`."""
    for i in range(len(positions)):
        a, harmonic = constants[kinds[i], 0], constants[kinds[i], 1]
        span = p * abs(positions[i])
        # log(distance) is concave in w, so Newton converges monotonically from this lower bound.
        w = span - 1 / a if a * span > 1 else log(a * span) / a
        step = inf if span > 0 else 0.0
        while step > 1e-9 * (1 + abs(w)):
            distance, slope, _ = _integrate_to_phase(w, a, harmonic)
            step = log(span / distance) * distance / slope
            w += step
        magnitude = exp((log_c[i] + (w if kinds[i] == ODD else _log_add_exp(0.0, w))) / p)
        out[i] = -magnitude if kinds[i] == ODD and positions[i] < 0 else magnitude
