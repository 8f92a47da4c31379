"""The lowest eigenvectors by shift-invert block Lanczos, for graphs that are cheap to factor.

Inversion maps the lowest eigenvalues of L to the largest, which are well separated, so a few dozen
basis vectors suffice (Grimes, Lewis and Simon, 1994). The iteration stops when the Lanczos residual
bounds meet the tolerance; the caller checks the true residuals.
"""

import numpy as np

from sobolab.checks import Array
from sobolab.graphs.laplacian import Laplacian
from sobolab.linalg.eigen.dense_products import combine_rows, compute_inner_products
from sobolab.linalg.eigen.subspace import compute_whitening_matrix
from sobolab.linalg.factor.result import SolveFunction

_CLUSTER_RATIO = 1.001  # eigenvalues within this ratio may be one multiple eigenvalue


def run_inverse_lanczos(
    L: Laplacian,
    solve: SolveFunction,
    k: int,
    tolerance: float,
    max_basis_size: int,
    block_size: int,
) -> Array | None:
    """Return rows that span the k lowest eigenvectors outside the null space, or None.

    Block Lanczos detects multiplicities only up to `block_size`. Return None if an eigenvalue
    reaches that multiplicity, since copies may be missing, or if `max_basis_size` vectors do not
    converge.
    """

    def apply_inverse(rows: Array) -> Array:
        return L.subtract_component_means(np.ascontiguousarray(solve(rows.T).T))

    basis = np.empty((max_basis_size, L.n))
    # The projected inverse, block tridiagonal.
    projected = np.zeros((max_basis_size, max_basis_size))
    block = apply_inverse(
        L.subtract_component_means(np.random.default_rng(0).random((block_size, L.n)))
    )
    for basis_size in range(block_size, max_basis_size + 1, block_size):
        new_rows = slice(basis_size - block_size, basis_size)
        recent_rows = slice(max(basis_size - 2 * block_size, 0), basis_size)
        block = _orthonormalise_rows(block, out=np.empty_like(block))
        _project_out_basis(basis[: new_rows.start], block)  # full reorthogonalisation
        block = apply_inverse(_orthonormalise_rows(block, out=basis[new_rows]))
        projected[new_rows, recent_rows] = _project_out_basis(basis[recent_rows], block)
        if basis_size < 2 * k + block_size:
            continue

        values, vectors = (
            array[..., -k:] for array in np.linalg.eigh(projected[:basis_size, :basis_size])
        )
        # The orthogonalised `block` determines the residuals of the Ritz pairs.
        gram = compute_inner_products(block, block)
        squared_residuals = np.einsum("ik,ij,jk->k", vectors[new_rows], gram, vectors[new_rows])
        if (squared_residuals > (tolerance * values**2 / values[0]) ** 2).any():
            continue
        if (values[block_size - 1 :] < _CLUSTER_RATIO * values[: max(k - block_size + 1, 0)]).any():
            return None
        # Return the inverse times the Ritz vectors, which has a much smaller residual in L.
        eigenvectors = combine_rows(vectors.T, basis[:basis_size], out=np.empty((k, L.n)))
        return combine_rows((vectors[new_rows] / values).T, block, eigenvectors, beta=1.0)
    return None


def _orthonormalise_rows(rows: Array, out: Array) -> Array:
    return combine_rows(compute_whitening_matrix(compute_inner_products(rows, rows)).T, rows, out)


def _project_out_basis(basis: Array, block: Array) -> Array:
    """Orthogonalise `block` in place against orthonormal `basis`, and return the coefficients."""
    coefficients = compute_inner_products(block, basis)
    combine_rows(-coefficients, basis, block, beta=1.0)
    return coefficients
