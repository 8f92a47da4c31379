"""Sparse matrix-vector products with L = D - W, and the dot product.

Threads accumulate one partial sum per chunk of rows, so results do not depend on the thread count.
"""

import numpy as np

from sobolab.checks import Array
from sobolab.graphs.laplacian import Laplacian
from sobolab.linalg.tiles import get_tiles, sum_tile_neighbours
from sobolab.native.jit import jit_inline, jit_parallel, prange
from sobolab.native.simd import LANE_COUNT, broadcast_scalar, load_vector, store_vector, sum_lanes


def apply_operator(L: Laplacian, diagonal: Array, scale: float, x: Array, out: Array) -> float:
    """Set out = diagonal * x - scale * W x, and return x . out."""
    return _apply_operator_kernel(*L.chunked_csr, *get_tiles(L), diagonal, scale, x, out)


def apply_laplacian(L: Laplacian, order: int, x: Array, out: Array) -> float:
    """Set out = L^order x, and return x . out."""
    if order == 1:
        return apply_operator(L, L.degree, 1.0, x, out)
    Lx = np.empty_like(x)
    apply_operator(L, L.degree, 1.0, x, Lx)
    apply_operator(L, L.degree, 1.0, Lx, out)
    return dot(Lx, Lx)


def dot(a: Array, b: Array) -> float:
    # Avoid BLAS, whose idle threads busy-wait and compete with numba's for cores.
    return float(np.einsum("i,i", a, b))


@jit_inline
def sum_sequentially(values: Array) -> float:
    """Sum in index order, so that the result does not depend on the thread count."""
    result = 0.0
    for value in values:
        result += value
    return result


@jit_inline
def _sum_neighbours(
    indices: Array, weights: Array, x: Array, start: np.uint64, stop: np.uint64
) -> float:
    """Return the weighted sum of `x` over the neighbours indices[start:stop].

    Two accumulators shorten the dependency chain. Counters are unsigned, because numba checks a
    signed index for negative wraparound.
    """
    one, two = np.uint64(1), np.uint64(2)
    even = odd = 0.0
    if weights.size:
        while start + one < stop:
            even += weights[start] * x[indices[start]]
            odd += weights[start + one] * x[indices[start + one]]
            start += two
        return even + odd + (weights[start] * x[indices[start]] if start < stop else 0.0)
    while start + one < stop:
        even += x[indices[start]]
        odd += x[indices[start + one]]
        start += two
    return even + odd + (x[indices[start]] if start < stop else 0.0)


@jit_parallel
def _apply_operator_kernel(
    chunk_bounds: Array,
    indptr: Array,
    indices: Array,
    weights: Array,
    tile_ranges: Array,
    tile_nodes: Array,
    tile_masks: Array,
    diagonal: Array,
    scale: float,
    x: Array,
    out: Array,
) -> float:
    partial_sums, tile_size = np.empty(chunk_bounds.size - 1), np.uint64(LANE_COUNT)
    for chunk in prange(partial_sums.size):
        start = chunk_bounds[chunk]
        stop = chunk_bounds[chunk + 1]
        lane_sums = broadcast_scalar(x, 0.0)
        while tile_ranges.size and start + tile_size <= stop:  # full tiles, if any
            tile, x_tile = start // tile_size, load_vector(x, start)
            neighbour_sums = sum_tile_neighbours(
                tile_nodes, tile_masks, x, tile_ranges[tile, 0], tile_ranges[tile, 1]
            )
            product = load_vector(diagonal, start) * x_tile - neighbour_sums * scale
            store_vector(out, start, product)
            lane_sums, start = lane_sums + x_tile * product, start + tile_size
        inner_product = sum_lanes(lane_sums)
        for i in range(start, stop):  # remaining rows
            neighbour_sum = _sum_neighbours(
                indices, weights, x, indptr[i], indptr[i + np.uint64(1)]
            )
            out[i] = diagonal[i] * x[i] - scale * neighbour_sum
            inner_product += x[i] * out[i]
        partial_sums[chunk] = inner_product
    return sum_sequentially(partial_sums)
