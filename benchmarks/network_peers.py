"""Peers for networks: the fastest implementations that we found with other libraries."""

import time
import warnings
from collections.abc import Callable

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, cg, eigsh, lobpcg
from threadpoolctl import threadpool_limits

from benchmarks.peers import Matrix, build_system, factor_superlu
from sobolab.checks import Array


def _build_laplacian(W: Matrix) -> Matrix:
    return sparse.diags_array(W.sum(axis=1), format="csr") - W


def _build_jacobi_preconditioner(A: Matrix) -> LinearOperator:
    inverse_diagonal = 1 / A.diagonal()
    return LinearOperator(A.shape, lambda r: r * inverse_diagonal, dtype=float)


def _build_approx_chol_preconditioner(A: Matrix) -> LinearOperator:
    import approx_chol

    return approx_chol.factorize(A)


def _build_pyamg_preconditioner(A: Matrix) -> LinearOperator:
    import pyamg

    return pyamg.ruge_stuben_solver(sparse.csr_matrix(A)).aspreconditioner()


_PRECONDITIONER_BUILDERS: dict[str, Callable[[Matrix], LinearOperator]] = {
    "approx-chol": _build_approx_chol_preconditioner,
    "Jacobi CG": _build_jacobi_preconditioner,
    "PyAMG": _build_pyamg_preconditioner,
}
# In the order of execution. The first is feasible on every family, so it sets the first deadline.
SOLVER_NAMES = (*_PRECONDITIONER_BUILDERS, "SuperLU")


def solve_smoothing(
    solver_name: str, W: Matrix, y: Array, rho: float, mass: Array, deadline: float = np.inf
) -> Array:
    """Solve (diag(mass) + rho L) x = mass * y.

    An iterative solver raises `TimeoutError` once `time.perf_counter()` exceeds `deadline`.
    """
    A, b = build_system(_build_laplacian(W), rho, mass), mass * y
    if solver_name == "SuperLU":
        return factor_superlu(A).solve(b)

    def check_deadline(_: Array) -> None:
        if time.perf_counter() > deadline:
            raise TimeoutError

    preconditioner = _PRECONDITIONER_BUILDERS[solver_name](A)
    x, info = cg(A, b, rtol=1e-8 if mass.all() else 1e-9, M=preconditioner, callback=check_deadline)
    assert info == 0, f"{solver_name} did not converge: info={info}"
    return x


def _compute_eigenvalues_arpack(W: Matrix, k: int) -> Array:
    L = _build_laplacian(W)
    shift = 1e-9 * L.diagonal().mean()
    solve = factor_superlu(build_system(L, 1, np.full(L.shape[0], shift))).solve
    options = {"sigma": -shift, "tol": 1e-6, "return_eigenvectors": False}
    return np.sort(eigsh(L, k, OPinv=LinearOperator(L.shape, solve, dtype=float), **options))


def compute_normalised_eigenvectors(W: Matrix, k: int) -> Array:
    """Return the lowest eigenvectors of D^-1/2 L D^-1/2, by ARPACK in shift-invert mode."""
    L = _build_laplacian(W)
    solve, scales = (
        factor_superlu(build_system(L, 1, 1e-9 * L.diagonal())).solve,
        L.diagonal() ** 0.5,
    )
    inverse = LinearOperator(L.shape, lambda x: scales * solve(scales * x), dtype=float)
    return eigsh(inverse, k, tol=1e-6)[1]


def _compute_eigenvalues_lobpcg(W: Matrix, k: int) -> Array:
    """Run LOBPCG to sobolab's residual tolerance.

    Without an extra vector and restarts, the last eigenpair stagnates for minutes.
    """
    L, n = _build_laplacian(W), W.shape[0]
    vectors = np.random.default_rng(0).normal(size=(n, k))  # k - 1 non-zero eigenvalues, 1 extra
    inverse_diagonal = 1 / L.diagonal()[:, None]
    options = {"Y": np.ones((n, 1)), "largest": False, "tol": 1e-6, "maxiter": 100}
    # On blocks of so few columns, BLAS is several times faster with one thread.
    with warnings.catch_warnings(action="ignore"), threadpool_limits(1):
        for _ in range(50):
            values, vectors = lobpcg(L, vectors, M=lambda r: r * inverse_diagonal, **options)
            residuals = np.linalg.norm(L @ vectors - vectors * values, axis=0)[: k - 1]
            if residuals.max() <= 1e-6 * values[k - 2]:
                return np.append(0, values[: k - 1])
    raise ArithmeticError(f"LOBPCG did not converge in 50 runs: residual {residuals.max():.1e}")


EIGENSOLVERS = {"ARPACK": _compute_eigenvalues_arpack, "LOBPCG": _compute_eigenvalues_lobpcg}


def compute_trace_from_determinants(W: Matrix, rho: float) -> float:
    """Return tr S, the derivative of log det(s I + rho L) at s = 1, by a central difference."""
    L, step = _build_laplacian(W), 0.02
    lower_log_det, upper_log_det = (
        np.log(factor_superlu(build_system(L, rho, np.full(L.shape[0], s))).U.diagonal()).sum()
        for s in (1 - step, 1 + step)
    )
    return (upper_log_det - lower_log_det) / (2 * step)


def estimate_trace_hutchinson(W: Matrix, rho: float) -> float:
    """Estimate tr S on a connected graph by Jacobi CG on centred probes, to sobolab's accuracy.

    The solves' bias, which is at most the squared residual, is under a quarter of 0.3%. The
    standard error, from sobolab's bound on a probe's variance, is under 0.3%.
    """
    A, rng = build_system(_build_laplacian(W), rho), np.random.default_rng(0)
    preconditioner = _build_jacobi_preconditioner(A)
    tolerance = np.sqrt(0.003 / 4 / A.diagonal().mean())
    forms, off_diagonal_squares = [], []
    while True:
        probe = rng.integers(0, 2, A.shape[0]) * 2.0 - 1
        probe -= probe.mean()
        smoothed = cg(A, probe, rtol=tolerance, M=preconditioner)[0]
        forms.append(1 + probe @ smoothed)
        off_diagonal_squares.append(
            len(probe) * np.var(smoothed) - (forms[-1] - 1) ** 2 / len(probe)
        )
        max_error = 0.003 * np.mean(forms)
        if len(forms) >= max(2 * np.mean(off_diagonal_squares) / max_error**2, 4 * (max_error < 1)):
            return float(np.mean(forms))
