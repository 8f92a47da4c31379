"""Solve K c = y for the weights c of a tabulated radial kernel K, centred at each site.

Small systems use a dense Cholesky factorisation. Large ones use conjugate gradients (CG) with a
Vecchia preconditioner, and fall back to Cholesky if CG stalls. Either way, max |K c - y| must be at
most 1e-6 of max |y|.
"""

import numpy as np
from scipy.linalg import lapack

from sobolab.checks import Array, get_memory_limit
from sobolab.interpolation.matern.radial import build_radial_lower_triangle, multiply_kernel_matrix
from sobolab.interpolation.matern.vecchia import build_inverse_factor
from sobolab.linalg.solve.cg import solve_cg
from sobolab.native.cholesky import factor_dense

ITERATIVE_SITE_THRESHOLD = 4096
MAX_DENSE_SITE_COUNT = 12_288  # a matrix of 1.2 GB
# In higher dimensions the screening effect, and so the preconditioner, is weak: prefer Cholesky.
_MAX_SCREENING_DIMENSION = 3
_RESIDUAL_TOLERANCE = 1e-6  # relative to max |y|
_MAX_ITERATIONS_PER_DIGIT = 50  # CG aborts if it needs more per tenfold reduction of the residual


def solve_kernel_weights(table: Array, sites: Array, values: Array) -> Array:
    """Return the weights. Raise LinAlgError if the kernel matrix is numerically singular."""
    n, d = sites.shape
    can_solve_dense = n <= MAX_DENSE_SITE_COUNT and 8 * n**2 <= get_memory_limit()
    is_iterative = n > ITERATIVE_SITE_THRESHOLD and (
        d <= _MAX_SCREENING_DIMENSION or not can_solve_dense
    )
    weights = _solve_iteratively(table, sites, values) if is_iterative else None
    if weights is None:
        if is_iterative and not can_solve_dense:
            raise ValueError(
                f"the iterative Matern solver stalled on {n:,} sites in R^{d}, too many to solve "
                "directly: decrease k, scale X up, or use fewer sites"
            )
        weights = _solve_dense(table, sites, values)
    residual = np.abs(multiply_kernel_matrix(table, sites, weights) - values).max()
    if not residual <= _RESIDUAL_TOLERANCE:
        raise np.linalg.LinAlgError(
            f"relative residual {residual:.0e} exceeds tolerance {_RESIDUAL_TOLERANCE:g}"
        )
    return weights


def _solve_dense(table: Array, sites: Array, values: Array) -> Array:
    factor_dense(matrix := build_radial_lower_triangle(table, sites))
    return lapack.dpotrs(matrix, values, lower=True)[0]


def _solve_iteratively(table: Array, sites: Array, values: Array) -> Array | None:
    """Return the weights from preconditioned CG, or None if it converges too slowly."""
    n, G = len(sites), build_inverse_factor(table, sites)
    weights, initial_squared = np.zeros(n), values @ values

    def apply_matrix(direction: Array, out: Array) -> float:
        out[:] = multiply_kernel_matrix(table, sites, direction)
        return float(direction @ out)

    def is_too_slow(history: list[float]) -> bool:
        # The residual often increases at first, so the first digit gets twice the iterations.
        digit_count = np.log10(initial_squared / min(initial_squared, *history)) / 2
        return len(history) > _MAX_ITERATIONS_PER_DIGIT * (2 + digit_count)

    system = apply_matrix, np.array([0, n], np.uint64), np.ones(n), lambda r: G.T @ (G @ r)
    tolerances = (_RESIDUAL_TOLERANCE / 2) ** 2, np.inf
    is_solved = initial_squared <= tolerances[0] or solve_cg(
        *system, weights, values.copy(), tolerances, is_too_slow
    )
    return weights if is_solved else None
