"""Dense products of a few long vectors, stored as C-ordered rows.

They run in chunks on numba's threads, because BLAS's threads would contend with those.
"""

import numpy as np

from sobolab.checks import Array
from sobolab.native.gemm import gemm
from sobolab.native.jit import jit_parallel, prange

_MAX_CHUNK_LENGTH = 2048


def compute_inner_products(a: Array, b: Array) -> Array:
    """Return a @ b.T."""
    bounds = _compute_chunk_bounds(a)
    partial_products = np.zeros((len(bounds) - 1, len(a), len(b)))
    if partial_products.size:
        _compute_partial_products(bounds, a, b, partial_products)
    return partial_products.sum(axis=0)


def combine_rows(coefficients: Array, rows: Array, out: Array, beta: float = 0.0) -> Array:
    """Set out = beta * out + coefficients @ rows, and return `out`."""
    if coefficients.size:
        _combine_chunks(
            _compute_chunk_bounds(rows), np.array(coefficients, order="C"), rows, beta, out
        )
    return out


def _compute_chunk_bounds(rows: Array) -> Array:
    """Return the bounds of an even number of column chunks, independent of the thread count."""
    chunk_count = 2 * (rows.shape[1] // (2 * _MAX_CHUNK_LENGTH) + 1)
    return np.arange(chunk_count + 1) * rows.shape[1] // chunk_count


@jit_parallel
def _compute_partial_products(bounds: Array, a: Array, b: Array, partial_products: Array) -> None:
    for chunk in prange(len(partial_products)):
        start, stop = bounds[chunk], bounds[chunk + 1]
        gemm(a[:, start:stop], b[:, start:stop], 0.0, partial_products[chunk], True)


@jit_parallel
def _combine_chunks(
    bounds: Array, coefficients: Array, rows: Array, beta: float, out: Array
) -> None:
    for chunk in prange(len(bounds) - 1):
        start, stop = bounds[chunk], bounds[chunk + 1]
        gemm(coefficients, rows[:, start:stop], beta, out[:, start:stop], False)
