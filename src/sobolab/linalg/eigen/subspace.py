"""Rayleigh-Ritz approximation of eigenpairs in a subspace, and Chebyshev filtering of its basis."""

from typing import NamedTuple

import numpy as np

from sobolab.checks import Array
from sobolab.graphs.laplacian import Laplacian
from sobolab.linalg.chebyshev import ChebyshevRecurrence
from sobolab.linalg.eigen.dense_products import combine_rows, compute_inner_products
from sobolab.linalg.products import apply_laplacian
from sobolab.native.simd import LANE_COUNT

_MIN_GRAM_EIGENVALUE = 1e-4  # below this, orthonormalisation needs a second whitening pass


class RitzPairs(NamedTuple):
    values: Array  # ascending
    vectors: Array  # orthonormal rows
    residual_norms: Array  # |L v - value v|


def compute_ritz_pairs(L: Laplacian, basis: Array) -> RitzPairs:
    """Return the Ritz pairs in the row span of `basis`, after projecting out the null space.

    Overwrites `basis`.
    """
    L.subtract_component_means(basis)
    basis /= np.sqrt(np.einsum("vi,vi->v", basis, basis))[:, None]
    gram = compute_inner_products(basis, basis)
    if np.linalg.eigvalsh(gram)[0] < _MIN_GRAM_EIGENVALUE:
        basis = combine_rows(compute_whitening_matrix(gram).T, basis, np.empty_like(basis))
        gram = compute_inner_products(basis, basis)
    whitening, products = compute_whitening_matrix(gram), np.empty_like(basis)
    _apply_laplacian_to_rows(L, basis, out=products)
    values, rotation = np.linalg.eigh(
        whitening.T @ compute_inner_products(basis, products) @ whitening
    )

    # Swap the two large buffers to avoid allocating a third.
    vectors, products = combine_rows((whitening @ rotation).T, basis, out=products), basis
    _apply_laplacian_to_rows(L, vectors, out=products)
    for value, vector, product in zip(values, vectors, products, strict=True):
        product -= value * vector
    return RitzPairs(values, vectors, np.sqrt(np.einsum("vi,vi->v", products, products)))


def compute_whitening_matrix(gram: Array) -> Array:
    """Return C such that C.T @ rows is orthonormal, where `gram` is the Gram matrix of the rows."""
    gram_values, gram_vectors = np.linalg.eigh(gram)
    return gram_vectors / np.sqrt(np.maximum(gram_values, 1e-15 * gram_values[-1]))


def apply_chebyshev_filter(
    recurrence: ChebyshevRecurrence, rows: Array, low: float, high: float, degree: int
) -> None:
    """Multiply `rows` in place by the Chebyshev polynomial of L that damps [low, high]."""
    for start in range(0, len(rows), LANE_COUNT):
        block = rows[start : start + LANE_COUNT]
        block[:] = recurrence(block.T, low, high, degree)[0].T


def _apply_laplacian_to_rows(L: Laplacian, rows: Array, out: Array) -> None:
    for row, product in zip(rows, out, strict=True):
        apply_laplacian(L, 1, row, product)
