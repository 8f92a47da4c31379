"""Matern interpolation for d = 1 in state-space form, which takes linear time.

For d = 1, H^2 = int u_k^2, with u_j = (1 + D)^j f. The state (u_0, ..., u_(k-1)) satisfies a linear
ODE driven by u_k, so the minimum energy on a gap between sites depends only on the states at its
endpoints. Newton's method on the banded system for those states stops at a relative decrement of
1e-9. This avoids the ill-conditioned kernel matrix.
"""

from collections.abc import Callable
from functools import cache, partial
from math import comb

import numpy as np
from scipy.linalg import lapack
from scipy.special import roots_sh_legendre

from sobolab.checks import Array
from sobolab.interpolation.derivatives import compute_hilbert_norm_weights
from sobolab.interpolation.interpolant import Interpolant, compute_hoelder_bound
from sobolab.interpolation.matern import transitions

SUPPORTED_ORDERS = (1, 2, 3)
_CUTOFF_DISTANCE = 45.0  # f is negligible at this distance from every site
_MAX_ITERATIONS = 6
_TOLERANCE = 1e-9  # on the relative excess of H^2 over its minimum
_BATCH_SIZE = 4096  # gaps integrated at a time
_get_gauss_rule = cache(roots_sh_legendre)


class LineMaternInterpolant(Interpolant):
    """The same function as `MaternInterpolant` for d = 1, stored as its states at the sites."""

    method = "matern"

    def __init__(self, sites: Array, values: Array, k: int) -> None:
        super().__init__(sites, values, k, 2)
        order = np.argsort(sites[:, 0])
        self._orders = tuple(range(k))
        # Sentinel zero states at -inf and +inf let the two tails be treated as ordinary gaps.
        self._x = np.concatenate([[-np.inf], sites[order, 0], [np.inf]])
        self._gap_lengths = np.minimum(self._x[1:] - self._x[:-1], 2 * _CUTOFF_DISTANCE)
        self._states = np.zeros((len(self._x), k))
        self._costates = np.empty((len(self._gap_lengths), k))
        self._states[1:-1, 0] = self._scaled_values[order]
        try:
            self.hilbert_norm = self._scale * self._minimise_energy() ** 0.5
        except np.linalg.LinAlgError:
            raise ValueError(
                f"the sites are too close together for k = {k} in double precision: "
                "merge the closest sites, or decrease k"
            ) from None

    def _minimise_energy(self) -> float:
        """Minimise H^2 over u_1, ..., u_(k-1) at the sites, set the costates, and return H^2."""
        orders, states, k = self._orders, self._states, len(self._orders)
        transition, precision = np.empty((2, len(self._gap_lengths), k, k))
        gradient = np.zeros_like(states)
        transitions.fill_gap_matrices(orders, self._gap_lengths, transition, precision)

        def compute_energy() -> float:
            return transitions.fill_costates(
                orders, transition, precision, states, self._costates, gradient
            )

        if k == 1:  # the data determine the whole state
            return compute_energy()
        solve = _build_newton_solver(orders, transition, precision)
        # The energy is quadratic, so iterations after the first are iterative refinement.
        for _ in range(_MAX_ITERATIONS):
            current_energy, free_gradient = compute_energy(), gradient[1:-1, 1:].ravel()
            step = solve(free_gradient)
            if abs(free_gradient @ step) <= _TOLERANCE * current_energy:
                return current_energy
            states[1:-1, 1:] -= step.reshape(-1, k - 1)
        raise np.linalg.LinAlgError(f"Newton's method did not converge in {_MAX_ITERATIONS} steps")

    def _evaluate_trajectory(self, gap_indices: Array, t: Array) -> Array:
        """Return u_0, ..., u_k at offset t[i] within the gap gap_indices[i]."""
        out = np.zeros((len(t), len(self._orders) + 1))
        transitions.fill_trajectories(
            self._orders, self._gap_lengths, self._states, self._costates, gap_indices, t, out
        )
        return out

    def _evaluate(self, points: Array) -> Array:
        x = points[:, 0]
        gap_indices = np.searchsorted(self._x, x, side="right") - 1
        left, right = x - self._x[gap_indices], self._x[gap_indices + 1] - x
        is_near = np.minimum(left, right) < _CUTOFF_DISTANCE
        t = np.where(left < _CUTOFF_DISTANCE, left, self._gap_lengths[gap_indices] - right)
        values = np.zeros(len(x))
        values[is_near] = self._evaluate_trajectory(gap_indices[is_near], t[is_near])[:, 0]
        return values

    def _compute_seminorms(self) -> Array:
        """Integrate each gap by a Gauss rule. A gap of length h needs about 4 sqrt(h) nodes."""
        orders = range(int(self.k) + 1)
        to_derivatives = np.array([[(-1) ** (m + j) * comb(m, j) for m in orders] for j in orders])
        node_counts, squares = 2 + 4 * np.ceil(np.sqrt(self._gap_lengths)), np.zeros(len(orders))
        for node_count in np.unique(node_counts):
            nodes, weights = _get_gauss_rule(int(node_count))
            gap_indices = np.flatnonzero(node_counts == node_count)
            for batch in np.split(gap_indices, range(_BATCH_SIZE, len(gap_indices), _BATCH_SIZE)):
                widths = self._gap_lengths[batch, None]
                states = self._evaluate_trajectory(
                    batch.repeat(len(nodes)), (widths * nodes).ravel()
                )
                squares += (widths * weights).ravel() @ (states @ to_derivatives) ** 2
        return np.sqrt(squares)

    def _compute_lower_bound(self) -> float:
        multinomials, seminorms = (
            compute_hilbert_norm_weights(int(self.k), 1),
            self.seminorms / self._scale,
        )
        return compute_hoelder_bound(seminorms, multinomials * seminorms)


def _build_newton_solver(
    orders: transitions.Orders, transition: Array, precision: Array
) -> Callable[[Array], Array]:
    """Factor the banded Hessian, and return a function that solves with that factor."""
    n, free_count = len(transition) - 1, len(orders) - 1
    bands = np.zeros((n, free_count, 2 * free_count))
    transitions.fill_hessian_bands(orders, transition, precision, bands)
    packed = bands.reshape(n * free_count, -1).T
    if free_count == 1 and n > 1:  # LAPACK's tridiagonal routines are several times faster
        *factors, info = lapack.dpttrf(packed[0], packed[1, :-1])
        substitute = partial(lapack.dpttrs, *factors)
    else:
        factor, info = lapack.dpbtrf(packed, lower=True, overwrite_ab=True)
        substitute = partial(lapack.dpbtrs, factor, lower=True)
    if info:
        raise np.linalg.LinAlgError("the Hessian is not positive definite")
    return lambda gradient: substitute(gradient)[0]
