"""Banded Cholesky factorisation by LAPACK, for graphs with a small bandwidth."""

import math
from functools import cache

import numpy as np

from sobolab.checks import Array
from sobolab.graphs.laplacian import Laplacian
from sobolab.linalg.costs import MAX_EXPLICIT_INVERSE_NODES
from sobolab.linalg.factor.result import Factorisation
from sobolab.native import cholesky
from sobolab.native.blas import limit_blas_threads
from sobolab.native.jit import jit_parallel, jit_serial, prange
from sobolab.native.simd import LANE_COUNT, allocate_aligned_zeros, load_vector, store_vector


def factor_banded(L: Laplacian, mass: Array, rho: float) -> Factorisation:
    from scipy.linalg import cho_solve_banded

    band = np.zeros((L.n, L.bandwidth + 1))  # band[i, k] is the matrix entry (i + k, i)
    _fill_band(L.indptr, L.indices, L.weights, mass + rho * L.degree, rho, band)
    with limit_blas_threads():
        cholesky.factor_banded(band.T)

    def solve_system(r: Array) -> Array:
        if r.ndim == 1:
            return cho_solve_banded((band.T, True), r, check_finite=False)
        if L.n <= MAX_EXPLICIT_INVERSE_NODES:
            return _multiply_single_threaded(get_inverse(), r)
        return solve_columns(r)

    def solve_columns(r: Array) -> Array:
        x = allocate_aligned_zeros((L.n, math.ceil(r.shape[1] / LANE_COUNT) * LANE_COUNT))
        x[:, : r.shape[1]] = r
        _solve_in_place(band, x)  # LAPACK would solve one column at a time
        return x[:, : r.shape[1]]

    get_inverse = cache(lambda: solve_columns(np.eye(L.n)))
    return Factorisation(solve_system, lambda: band[:, 0] ** 2)


@limit_blas_threads()
def _multiply_single_threaded(matrix: Array, columns: Array) -> Array:
    return matrix @ columns


@jit_serial
def _fill_band(
    indptr: Array, indices: Array, weights: Array, diagonal: Array, rho: float, band: Array
) -> None:
    for i in range(diagonal.size):
        band[i, 0] = diagonal[i]
        for edge in range(indptr[i], indptr[i + 1]):
            if indices[edge] > i:
                band[i, indices[edge] - i] = -rho * (weights[edge] if weights.size else 1.0)


@jit_parallel
def _solve_in_place(factor: Array, x: Array) -> None:
    """Apply forward and back substitution to `x`, with one column per SIMD lane."""
    (n, band_size), column_count = factor.shape, x.shape[1]
    for block in prange(column_count // LANE_COUNT):
        offset = np.int64(block) * LANE_COUNT
        for i in range(n):
            remainder = load_vector(x, offset + i * column_count)
            for k in range(min(band_size - 1, i), 0, -1):
                remainder = (
                    remainder - load_vector(x, offset + (i - k) * column_count) * factor[i - k, k]
                )
            store_vector(x, offset + i * column_count, remainder * (1 / factor[i, 0]))
        for i in range(n - 1, -1, -1):
            remainder = load_vector(x, offset + i * column_count)
            for k in range(min(band_size, n - i) - 1, 0, -1):
                remainder = (
                    remainder - load_vector(x, offset + (i + k) * column_count) * factor[i, k]
                )
            store_vector(x, offset + i * column_count, remainder * (1 / factor[i, 0]))
