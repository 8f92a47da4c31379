"""Chebyshev polynomials of L applied to a block of vectors, one vector per SIMD lane.

The three-term recurrence is bounded only on its interval, so this module also estimates an upper
bound on the spectrum.
"""

from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from sobolab.checks import Array
from sobolab.graphs.laplacian import Laplacian
from sobolab.linalg.lanczos import iter_lanczos_coefficients
from sobolab.linalg.row_differences import NO_PARENT, build_row_differences
from sobolab.native.interrupts import iter_timed_slices
from sobolab.native.jit import jit_inline, jit_parallel, prange
from sobolab.native.simd import (
    LANE_COUNT,
    VECTOR_BYTES,
    allocate_aligned_zeros,
    broadcast_scalar,
    load_vector,
    store_vector,
)


class ChebyshevRecurrence:
    """Applies Chebyshev polynomials of L to a block of vectors."""

    def __init__(self, L: Laplacian, dtype: DTypeLike) -> None:
        self.L, self.lane_count = L, VECTOR_BYTES // np.dtype(dtype).itemsize
        self._blocks = allocate_aligned_zeros((2, L.n, self.lane_count), dtype)
        self._rows, chunk_count = build_row_differences(L, dtype), len(L.chunk_bounds) - 1
        self._partial_sums = np.empty((chunk_count, 2, self.lane_count), dtype)
        # The neighbour sums of each chunk's current tile, and zeros for rows with no parent.
        self._tile_sums = allocate_aligned_zeros(
            (chunk_count, NO_PARENT + 1, self.lane_count), dtype
        )

    def __call__(self, vectors: Array, low: float, high: float, degree: int) -> tuple[Array, Array]:
        """Return T_degree(L) @ vectors, with [low, high] mapped to [-1, 1], and the moments.

        The moments are v' T_j(L) v for each column v and j < 2 * degree. The product is a
        view of a buffer that the next call overwrites.
        """
        L, column_count = self.L, vectors.shape[1]
        self._blocks[0, :, :column_count], self._blocks[0, :, column_count:] = vectors, 0
        scale, shift = 2 / (high - low), (high + low) / (high - low)
        sums = np.zeros((degree, 2, self.lane_count))
        for steps in iter_timed_slices(degree, 8 * (len(L.indices) + L.n)):
            operator = L.chunk_bounds, *self._rows, L.degree, scale, shift
            state = self._blocks, self._tile_sums, self._partial_sums, sums
            _run_recurrence(*operator, *state, steps.start, steps.stop)
        # sums[j] holds |T_j v|^2 and T_(j+1) v . T_j v. They give moments 2j and 2j + 1, by
        # T_(j+k) = 2 T_j T_k - T_(j-k) with j - k = 0 and 1.
        moments = (2 * sums - sums[0]).reshape(-1, self.lane_count)
        return self._blocks[degree % 2, :, :column_count], moments[:, :column_count]


def estimate_spectral_bound(L: Laplacian) -> float:
    """Estimate an upper bound on the eigenvalues of L, often a third below Gershgorin's bound.

    It takes 12 Lanczos iterations. The dominant eigenvectors concentrate on high-degree nodes, so
    the start vector is weighted by degree. The bound is not guaranteed: callers check that their
    polynomials stay bounded.
    """
    max_degree = float(L.degree.max())
    if max_degree == 0:
        return 1.0
    basis = np.zeros((3, L.n))
    basis[0] = np.random.default_rng(0).standard_normal(L.n) * (L.degree / max_degree) ** 8
    basis[0] /= np.sqrt(np.square(basis[0]).sum())
    alphas, betas = [], []
    for alpha, beta in islice(iter_lanczos_coefficients(L, np.ones(L.n), 1, basis), 12):
        alphas.append(alpha)
        betas.append(beta)
        if beta < 1e-8 * max_degree:  # breakdown: fall back to Gershgorin's bound
            return 2 * max_degree
    values, vectors = np.linalg.eigh(np.diag(alphas) + np.diag(betas[:-1], -1))
    # The residual norm bounds the distance from the largest Ritz value to an eigenvalue.
    residual = abs(betas[-1] * vectors[-1, -1])
    return min(1.02 * values[-1] + residual, 2 * max_degree)


@jit_inline
def sum_neighbour_vectors(
    indices: Array, weights: Array, x: Array, block_offset: int, start: np.uint64, stop: np.uint64
) -> Any:
    """Return the weighted sum of a row's neighbours in the block of `x` at `block_offset`."""
    lane_count, one = x.shape[2], np.uint64(1)
    even = odd = broadcast_scalar(x, 0.0)  # two accumulators shorten the dependency chain
    if weights.size:
        for edge in range(start, stop):
            even = even + load_vector(x, block_offset + indices[edge] * lane_count) * weights[edge]
        return even
    while start + one < stop:
        even = even + load_vector(x, block_offset + indices[start] * lane_count)
        odd = odd + load_vector(x, block_offset + indices[start + one] * lane_count)
        start += one + one
    if start < stop:
        return even + odd + load_vector(x, block_offset + indices[start] * lane_count)
    return even + odd


@jit_parallel
def _run_recurrence(
    chunk_bounds: Array,
    indptr: Array,
    indices: Array,
    weights: Array,
    parents: Array,
    degree: Array,
    scale: float,
    shift: float,
    blocks: Array,
    tile_sums: Array,
    partial_sums: Array,
    sums: Array,
    start_step: int,
    stop_step: int,
) -> None:
    """At step j, overwrite T_(j-1) v with T_(j+1) v and add two inner products to sums[j]."""
    _, n, lane_count = blocks.shape
    for step in range(start_step, stop_step):
        # The two blocks alternate as source and destination.
        current_offset, next_offset = step % 2 * n * lane_count, (step + 1) % 2 * n * lane_count
        # T_1 = x, and T_(j+1) = 2 x T_j - T_(j-1).
        step_scale, step_shift = (2 * scale, 2 * shift) if step else (scale, shift)
        for chunk in prange(chunk_bounds.size - 1):
            current_square = cross_product = broadcast_scalar(blocks, 0.0)
            tile_start = np.int64(chunk) * (NO_PARENT + 1)
            for i in range(chunk_bounds[chunk], chunk_bounds[chunk + 1]):
                offset, start, stop = np.int64(i) * lane_count, indptr[i], indptr[i + np.uint64(1)]
                neighbour_sum = sum_neighbour_vectors(
                    indices, weights, blocks, current_offset, start, stop
                )
                if parents.size:
                    parent, row = tile_start + parents[i], tile_start + np.int64(i) % LANE_COUNT
                    neighbour_sum = neighbour_sum + load_vector(tile_sums, parent * lane_count)
                    store_vector(tile_sums, row * lane_count, neighbour_sum)
                current = load_vector(blocks, current_offset + offset)
                updated = (
                    current * (step_scale * degree[i] - step_shift) - neighbour_sum * step_scale
                )
                if step:
                    updated = updated - load_vector(blocks, next_offset + offset)
                store_vector(blocks, next_offset + offset, updated)
                cross_product = cross_product + updated * current
                current_square = current_square + current * current
            offset = 2 * np.int64(chunk) * lane_count
            store_vector(partial_sums, offset, current_square)
            store_vector(partial_sums, offset + lane_count, cross_product)
        for chunk_index in range(len(partial_sums)):
            for sum_index in range(2):
                for lane in range(lane_count):
                    sums[step, sum_index, lane] += partial_sums[chunk_index, sum_index, lane]
