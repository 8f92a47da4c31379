"""The interpolant that minimises |f|_p + |f'|_p on the real line.

For a weight w, the minimiser of int |f|^p + w |f'|^p has a closed form up to one scalar root per
gap between sites (see `arcs`). Brent's method finds the w at which it also minimises the sum of the
norms, to a tolerance of 1e-7 in log w.
"""

from functools import lru_cache

import numpy as np
from scipy.optimize import brentq
from scipy.special import logsumexp

from sobolab.checks import Array
from sobolab.interpolation.interpolant import Interpolant, compute_hoelder_bound
from sobolab.interpolation.line.arcs import TAILS, compute_curve_constants, evaluate_arcs, fit_arcs


class WeightedMinimiser:
    """The interpolant of minimum int |f|^p + w |f'|^p, for sorted x.

    The weight is w = decay_length^p / (p - 1). The gaps decouple, and outside the data f decays
    like exp(-distance / decay_length).
    """

    def __init__(self, x: Array, y: Array, p: float, decay_length: float) -> None:
        self.p, self.decay_length = p, decay_length
        self._constants = compute_curve_constants(p)
        # Sentinel zeros at -inf and +inf let the two tails be treated as ordinary gaps.
        self._x, self._y = np.r_[-np.inf, x, np.inf], np.r_[0.0, y, 0.0]
        left_indices = np.arange(len(x) + 1)
        is_right_larger = np.abs(self._y[1:]) > np.abs(self._y[:-1])
        self._larger_end = left_indices + is_right_larger
        self._smaller_end = left_indices + ~is_right_larger
        y_larger, y_smaller = self._y[self._larger_end], self._y[self._smaller_end]
        ratios = np.divide(y_smaller, y_larger, out=np.zeros_like(y_larger), where=y_larger != 0)
        self._kinds, out = np.empty(len(left_indices), np.int64), np.zeros((4, len(left_indices)))
        fit_arcs(np.diff(self._x) / decay_length, ratios, p, self._constants, self._kinds, out)
        self._offsets, self._log_c = out[:2]
        with np.errstate(divide="ignore"):
            log_integrals = logsumexp(out[2:] + p * np.log(np.abs(y_larger)), axis=1)
        self.log_seminorms = (log_integrals + np.array([1, 1 - p]) * np.log(decay_length)) / p

    @property
    def optimality_residual(self) -> float:
        """log(w |f'|_p^(p-1) / |f|_p^(p-1)), which is 0 when f also minimises |f|_p + |f'|_p."""
        p, (log_value_norm, log_derivative_norm) = self.p, self.log_seminorms
        log_weight = p * np.log(self.decay_length) - np.log(p - 1)
        return log_weight + (p - 1) * (log_derivative_norm - log_value_norm)

    def __call__(self, x: Array) -> Array:
        gap_indices = np.searchsorted(self._x, x) - 1
        larger, smaller = self._larger_end[gap_indices], self._smaller_end[gap_indices]
        t_larger, t_smaller = (
            np.abs(x - self._x[end]) / self.decay_length for end in (larger, smaller)
        )
        values = self._y[larger] * np.exp(-t_larger) + self._y[smaller] * np.exp(-t_smaller)
        is_arc = self._kinds[gap_indices] != TAILS
        gap_indices, arc_values = gap_indices[is_arc], np.empty(is_arc.sum())
        positions = self._offsets[gap_indices] - t_larger[is_arc]
        evaluate_arcs(
            positions,
            self._log_c[gap_indices],
            self.p,
            self._constants,
            self._kinds[gap_indices],
            arc_values,
        )
        values[is_arc] = self._y[larger[is_arc]] * arc_values
        return values


class LineMinimiser(Interpolant):
    """The minimum-norm interpolant in W^{1,p}(R), for p > 1."""

    method = "minimiser"

    def __init__(self, sites: Array, values: Array, p: float) -> None:
        super().__init__(sites, values, 1, p)
        order = np.argsort(sites[:, 0])
        x, y = sites[order, 0], self._scaled_values[order]

        @lru_cache(maxsize=3)
        def solve_weighted(log_decay: float) -> WeightedMinimiser:
            return WeightedMinimiser(x, y, p, np.exp(log_decay))

        def compute_residual(log_decay: float) -> float:
            return solve_weighted(log_decay).optimality_residual

        # Bracket the root. The residual increases with log_decay, with a slope of about 1 to p.
        start = np.log(p - 1)
        step = -1.1 * compute_residual(start) / p
        while compute_residual(start) * compute_residual(start + step) > 0 and abs(step) > 1e-12:
            start, step = start + step, 2 * step
        if abs(step) > 1e-12:
            start = brentq(compute_residual, start, start + step, xtol=1e-7 / p)
        self._solution = solve_weighted(start)

    def _evaluate(self, points: Array) -> Array:
        return self._solution(points[:, 0])

    def _compute_seminorms(self) -> Array:
        return np.exp(self._solution.log_seminorms)

    def _compute_lower_bound(self) -> float:
        multipliers = np.exp([0.0, self._solution.optimality_residual])
        return compute_hoelder_bound(self._compute_seminorms(), multipliers)
