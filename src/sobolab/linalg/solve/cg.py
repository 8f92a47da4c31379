"""Preconditioned conjugate gradients (Hestenes and Stiefel, 1952), for one right-hand side.

This is flexible CG (Notay, 2000), so the preconditioner may itself be iterative. It stops when the
recurrence's residual meets the thresholds; callers check the true residual.
"""

from collections.abc import Callable

import numpy as np

from sobolab.checks import Array
from sobolab.linalg.products import dot, sum_sequentially
from sobolab.native.jit import jit_parallel, jit_parallel_fastmath, prange

Preconditioner = Callable[[Array], Array]
StoppingCriterion = Callable[[list[float]], bool]  # takes |r|^2 after each iteration so far


def solve_cg(
    apply_matrix: Callable[[Array, Array], float],
    chunk_bounds: Array,
    inverse_diagonal: Array,
    precondition: Preconditioner | None,
    x: Array,
    r: Array,
    thresholds: tuple[float, float],
    should_stop: StoppingCriterion,
) -> bool:
    """Update `x` and its residual `r` in place, and return whether they meet `thresholds`.

    `thresholds` bounds |r|^2 and |r / diagonal|^2. `apply_matrix(p, out)` sets out = A p and
    returns p . A p. If `precondition` is None, the Jacobi preconditioner is used. `chunk_bounds`
    partitions the rows among threads. `should_stop` ends an unconverged iteration.
    """
    # z is the preconditioned residual, p is the search direction, and q = A p.
    z = precondition(r) if precondition else r * inverse_diagonal
    p, q, rz = z.copy(), np.empty_like(r), dot(r, z)
    residual_history: list[float] = []
    while True:
        curvature = apply_matrix(p, q)
        if not curvature > 0 or not rz > 0:  # breakdown due to rounding
            return False
        previous_rz = rz
        rr, zz, rz = _update_iterate(chunk_bounds, inverse_diagonal, rz / curvature, p, q, x, r, z)
        if rr <= thresholds[0] and zz <= thresholds[1]:
            return True
        residual_history.append(rr)
        if should_stop(residual_history):
            return False
        if precondition:
            z = precondition(r)
            rz, beta = dot(r, z), -dot(q, z) / curvature
        else:  # `_update_iterate` has applied the Jacobi preconditioner
            beta = rz / previous_rz
        _update_direction(z, beta, p)


def make_iteration_limit(max_iterations: int) -> StoppingCriterion:
    return lambda residual_history: len(residual_history) >= max_iterations


@jit_parallel_fastmath
def _update_iterate(
    chunk_bounds: Array,
    inverse_diagonal: Array,
    alpha: float,
    p: Array,
    q: Array,
    x: Array,
    r: Array,
    z: Array,
) -> tuple[float, float, float]:
    """Step along p and set z = r / diagonal in one pass. Return r . r, z . z and r . z."""
    partial_sums = np.empty((3, chunk_bounds.size - 1))
    for chunk in prange(chunk_bounds.size - 1):
        rr = zz = rz = 0.0
        for i in range(chunk_bounds[chunk], chunk_bounds[chunk + 1]):
            x[i] += alpha * p[i]
            residual = r[i] - alpha * q[i]
            scaled = residual * inverse_diagonal[i]
            r[i], z[i] = residual, scaled
            rr += residual * residual
            zz += scaled * scaled
            rz += residual * scaled
        partial_sums[0, chunk], partial_sums[1, chunk], partial_sums[2, chunk] = rr, zz, rz
    return (
        sum_sequentially(partial_sums[0]),
        sum_sequentially(partial_sums[1]),
        sum_sequentially(partial_sums[2]),
    )


@jit_parallel
def _update_direction(z: Array, beta: float, p: Array) -> None:
    for i in prange(z.size):
        p[i] = z[i] + beta * p[i]
