"""A fixed number of LOBPCG iterations (Knyazev, 2001) by SciPy, for connected graphs with hubs.

The degree of a polynomial filter grows like the square root of the maximum node degree, so one hub
makes it expensive. A diagonally scaled preconditioner is insensitive to hubs. This one runs a few
Jacobi-preconditioned conjugate gradient iterations on L, shifted to just below the lowest requested
eigenvalue.
"""

import warnings

import numpy as np

from sobolab.checks import Array
from sobolab.linalg.chebyshev import ChebyshevRecurrence
from sobolab.linalg.eigen.subspace import RitzPairs
from sobolab.linalg.solve.block_cg import solve_block_cg

_OUTER_ITERATIONS, _INNER_ITERATIONS = 6, 15
_SHIFT_FRACTION = 0.95  # of a lower bound on the lowest eigenvalue


def refine_with_lobpcg(
    recurrence: ChebyshevRecurrence, pairs: RitzPairs, tolerance: float
) -> Array:
    """Return refined eigenvectors as rows. `pairs` must fit in one block of vectors."""
    from scipy.sparse.linalg import lobpcg

    L = recurrence.L
    shift = _SHIFT_FRACTION * np.clip(pairs.values[0] - pairs.residual_norms[0], 0, L.degree.min())
    shifted_system = L, np.full(L.n, -shift), 1.0, 1, 1 / (L.degree - shift)

    def apply_preconditioner(residuals: Array) -> Array:
        rows = np.ascontiguousarray(residuals.T)
        solutions, zero_thresholds = np.zeros_like(rows), np.zeros((len(rows), 2))
        solve_block_cg(*shifted_system, rows, solutions, zero_thresholds, _INNER_ITERATIONS)
        return solutions.T

    def apply_matrix(columns: Array) -> Array:
        return recurrence(columns, -1.0, 1.0, 1)[0].copy()

    options = {
        "Y": np.ones((L.n, 1)),
        "largest": False,
        "tol": tolerance,
        "maxiter": _OUTER_ITERATIONS,
    }
    # lobpcg warns on reaching maxiter, which is expected here.
    with warnings.catch_warnings(action="ignore"):
        vectors = lobpcg(apply_matrix, pairs.vectors.T, M=apply_preconditioner, **options)[1]
    return np.ascontiguousarray(vectors.T)
