"""Peers for point clouds: the fastest implementations that we found with other libraries."""

from collections.abc import Callable
from itertools import pairwise

import numpy as np
from scipy import linalg, sparse
from scipy.sparse.csgraph import connected_components
from scipy.sparse.linalg import LinearOperator, SuperLU, cg, eigsh, splu
from scipy.spatial import cKDTree

from sobolab.checks import Array

type Matrix = sparse.csr_array
SolveFunction = Callable[[Array], Array]

_MAX_DENSE_NODES = 500  # up to this size, eigenvalues come from a dense solver


def build_sorted_laplacian(
    X: Array, radius: float, is_gaussian: bool = False
) -> tuple[Matrix, Array]:
    """Return L on the points in k-d tree order, which speeds up products, and that permutation."""
    tree_options = {"balanced_tree": False, "compact_nodes": False}  # for fast construction
    permutation = np.argsort(X[:, 0]) if X.shape[1] == 1 else cKDTree(X, **tree_options).indices
    X = X[permutation]
    i, j = cKDTree(X, **tree_options).query_pairs(radius, output_type="ndarray").astype(np.int32).T
    if is_gaussian:
        weights = np.exp(-2 * ((X[i] - X[j]) ** 2).sum(axis=1) / radius**2)
    else:
        weights = np.ones(len(i))
    upper = sparse.csr_array((weights, (i, j)), shape=(len(X), len(X)))
    W = upper + upper.T
    return sparse.diags_array(W.sum(axis=1), format="csr") - W, permutation


def build_system(penalty: Matrix, rho: float, mass: Array | None = None) -> Matrix:
    """Return diag(mass) + rho * penalty. The default mass is 1."""
    diagonal = np.ones(penalty.shape[0]) if mass is None else mass
    return sparse.diags_array(diagonal, format="csr") + rho * penalty


def solve_jacobi_cg(
    A: Matrix, b: Array, x0: Array | None = None, max_iterations: int = 20_000
) -> Array:
    inverse_diagonal = 1 / A.diagonal()
    preconditioner = LinearOperator(A.shape, lambda r: r * inverse_diagonal, dtype=float)
    x, info = cg(A, b, x0, rtol=1e-8, maxiter=max_iterations, M=preconditioner)
    if info != 0:
        raise ArithmeticError(f"CG did not converge in max_iterations={max_iterations}")
    return x


def factor_superlu(A: Matrix) -> SuperLU:
    options = {"SymmetricMode": True}
    return splu(A.tocsc(), permc_spec="MMD_AT_PLUS_A", diag_pivot_thresh=0, options=options)


def solve_banded(A: Matrix, b: Array) -> Array:
    lower = sparse.tril(A, format="coo")
    band = np.zeros(((lower.row - lower.col).max() + 1, len(b)), order="F")
    band[lower.row - lower.col, lower.col] = lower.data
    return linalg.solveh_banded(band, b, overwrite_ab=True, lower=True, check_finite=False)


def smooth_points(X: Array, radius: float, y: Array, rho: float) -> Array:
    """Build the radius graph of `X`, and return the fitted values."""
    L, permutation = build_sorted_laplacian(X, radius)
    fitted = np.empty_like(y)
    fitted[permutation] = solve_jacobi_cg(build_system(L, rho), y[permutation])
    return fitted


def solve_path_cg(L: Matrix, permutation: Array, y: Array, rhos: Array) -> Array:
    """Return a row of fitted values for each rho, by Jacobi CG with warm starts."""
    fitted, x, y = np.empty((len(rhos), len(y))), None, y[permutation]
    for row, rho in zip(fitted, rhos, strict=True):
        row[permutation] = x = solve_jacobi_cg(build_system(L, rho), y, x)
    return fitted


def solve_path_banded(L: Matrix, permutation: Array, y: Array, rhos: Array) -> Array:
    """Return a row of fitted values for each rho, by banded Cholesky factorisation."""
    fitted = np.array([solve_banded(build_system(L, rho), y[permutation]) for rho in rhos])
    return fitted[:, np.argsort(permutation)]


def compute_flip_statistics(L: Matrix, y: Array, rho: float, solver_name: str) -> Array:
    """Return the test statistic of `y`, then those of 999 sign flips, solved in blocks of 50."""
    solve, rng, statistics = _make_block_solver(L, rho, solver_name), np.random.default_rng(0), []
    for start in range(0, 1000, 50):
        block = (rng.integers(0, 2, (len(y), 50), dtype=np.int8) * 2 - 1) * y[:, None]
        if start == 0:
            block[:, 0] = y
        fitted = solve(block)
        statistics.append(np.einsum("ij,ij->j", fitted, fitted) / len(y))
    return np.concatenate(statistics)


def estimate_trace_hutchinson(L: Matrix, rho: float, solver_name: str) -> float:
    """Return tr S with a relative standard error of 0.3%, or exactly on a small graph."""
    if (n := L.shape[0]) <= _MAX_DENSE_NODES:
        return np.sum(1 / (1 + rho * np.linalg.eigvalsh(L.toarray())))
    solve, rng = _make_block_solver(L, rho, solver_name), np.random.default_rng(0)
    forms = np.empty(0)
    while forms.size == 0 or forms.std(ddof=1) > 0.003 * forms.mean() * np.sqrt(forms.size):
        probes = rng.integers(0, 2, (n, 8)) * 2.0 - 1
        forms = np.append(forms, np.einsum("ij,ij->j", probes, solve(probes)))
    return forms.mean()


def _make_block_solver(L: Matrix, rho: float, solver_name: str) -> SolveFunction:
    factories: dict[str, Callable[[Matrix], SolveFunction]] = {
        "CHOLMOD": _make_cholmod_solver,
        "SuperLU": lambda A: factor_superlu(A).solve,
        "block CG": _make_block_cg_solver,
    }
    return factories[solver_name](build_system(L, rho))


def _make_cholmod_solver(A: Matrix) -> SolveFunction:
    from cholespy import CholeskySolverD, MatrixType

    solver = CholeskySolverD(A.shape[0], A.indptr, A.indices, A.data, MatrixType.CSR)

    def solve_block(b: Array) -> Array:
        solver.solve(b, x := np.empty_like(b))
        return x

    return solve_block


def _make_block_cg_solver(A: Matrix) -> SolveFunction:
    """Return Jacobi CG on all columns at once, to the accuracy of sobolab's float32 polynomial."""
    inverse_diagonal = 1 / A.diagonal()[:, None]

    def solve_block(b: Array) -> Array:
        x, r, p = np.zeros_like(b), b.copy(), b * inverse_diagonal
        rz = initial_rz = np.einsum("ij,ij->j", r, p)
        while (rz > 1e-12 * initial_rz).any():
            q = A @ p
            alpha = rz / np.einsum("ij,ij->j", p, q)
            x += alpha * p
            r -= alpha * q
            z = r * inverse_diagonal
            rz, previous_rz = np.einsum("ij,ij->j", r, z), rz
            p = z + rz / previous_rz * p
        return x

    return solve_block


def build_knn_adjacency(X: Array, k: int, library: str) -> tuple[Matrix, Array]:
    """Return (A + A') / 2 on the points in k-d tree order, and that permutation."""
    permutation = cKDTree(X, balanced_tree=False, compact_nodes=False).indices
    X, n = X[permutation], len(X)
    if library == "pykdtree":
        from pykdtree.kdtree import KDTree

        neighbours = KDTree(X).query(X, k + 1, sqr_dists=True)[1]
    else:
        neighbours = cKDTree(X, balanced_tree=False).query(X, k + 1, workers=-1)[1]
    data = np.full(n * k, 0.5)
    indices = neighbours[:, 1:].astype(np.int32).ravel()
    indptr = np.arange(n + 1, dtype=np.int32) * k
    A = sparse.csr_array((data, indices, indptr), shape=(n, n))
    return A + A.T, permutation


def estimate_trace_imate(L: Matrix, rho: float) -> float:
    """Estimate tr S^2 by stochastic Lanczos quadrature, at a low degree and from 4 samples up."""
    import imate

    options = {
        "min_num_samples": 4,
        "max_num_samples": 400,
        "error_rtol": 0.01,
        "lanczos_degree": 12,
    }
    A = sparse.csr_matrix(build_system(L, rho))
    return imate.traceinv(A, p=2, method="slq", seed=0, **options)


def compute_eigenvalues_by_component(L: Matrix, k: int) -> Array:
    """Return the `k` smallest eigenvalues, from each connected component separately."""
    component_count, labels = connected_components(L)
    permutation, bounds = np.argsort(labels, kind="stable"), np.cumsum([0, *np.bincount(labels)])
    L, k_per_component = L[permutation][:, permutation], k - component_count + 1
    nonzero_values: list[float] = []
    for start, stop in pairwise(bounds):
        if stop - start > 1:
            block = L[start:stop, start:stop]
            if stop - start <= _MAX_DENSE_NODES:
                values = np.linalg.eigvalsh(block.toarray())
            else:
                values = compute_eigenvalues_arpack(block, k_per_component)
            nonzero_values.extend(values[1:])
    return np.append(np.zeros(component_count), np.sort(nonzero_values))[:k]


def compute_eigenvalues_arpack(L: Matrix, k: int) -> Array:
    """Return the `k` smallest eigenvalues, by ARPACK in shift-invert mode."""
    shift = 1e-4 * L.diagonal().mean()
    solve = factor_superlu(build_system(L, 1, np.full(L.shape[0], shift))).solve
    inverse = LinearOperator(L.shape, solve, dtype=float)
    return np.sort(eigsh(L, k, sigma=-shift, OPinv=inverse, tol=1e-6, return_eigenvectors=False))
