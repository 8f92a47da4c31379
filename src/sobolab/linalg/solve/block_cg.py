"""Jacobi-preconditioned conjugate gradients on 16 right-hand sides, one per SIMD lane.

This is the iteration of `cg.py` with a SIMD vector for each scalar, so one pass over the graph
serves all right-hand sides. The lanes are independent. It stops when every lane meets its
thresholds.
"""

from typing import Any

import numpy as np

from sobolab.checks import Array
from sobolab.graphs.laplacian import Laplacian
from sobolab.linalg.chebyshev import sum_neighbour_vectors
from sobolab.native.interrupts import iter_timed_slices
from sobolab.native.jit import jit_inline, jit_parallel, prange
from sobolab.native.simd import (
    LANE_COUNT,
    allocate_aligned_zeros,
    broadcast_scalar,
    compare_less_equal,
    load_vector,
    store_vector,
)

_X, _R, _P, _Q, _LP = range(5)  # block indices: solution, residual, direction p, A p, L p
_ALL_LANES = 2**LANE_COUNT - 1  # lane mask
_TINY = 1e-300  # prevents 0 / 0 in an unused or converged lane


def solve_block_cg(
    L: Laplacian,
    mass: Array,
    rho: float,
    order: int,
    inverse_diagonal: Array,
    b: Array,
    x: Array,
    thresholds: Array,
    max_iterations: int,
) -> Array:
    """Update the rows of `x` in place, and return which true residuals are within `thresholds`.

    Each row of `thresholds` bounds |r|^2 and |r / diagonal|^2.
    """
    row_count, blocks = len(b), allocate_aligned_zeros((5, L.n, LANE_COUNT))
    lane_thresholds = np.zeros((2, LANE_COUNT))
    lane_thresholds[:, :row_count] = thresholds.T
    partial_sums = np.empty((len(L.chunk_bounds) - 1, 3, LANE_COUNT))  # up to three sums per chunk
    system = *L.chunked_csr, L.degree, mass, rho, order, inverse_diagonal
    rz = np.empty(LANE_COUNT)  # r . z, carried between iterations
    for iteration_limit in (max_iterations, 0):  # pass 2 only computes the true residual
        blocks[_X], blocks[_R, :, :row_count], blocks[_P, :, :row_count] = 0, b.T, x.T
        for iterations in iter_timed_slices(
            iteration_limit + 1, 8 * order * (len(L.indices) + 4 * L.n)
        ):
            converged_mask = _run_iterations(
                *system,
                blocks,
                partial_sums,
                lane_thresholds,
                rz,
                iterations.start,
                iterations.stop,
            )
            if converged_mask == _ALL_LANES:
                break
        x[:] = blocks[_X, :, :row_count].T
    return (converged_mask >> np.arange(row_count)) % 2 == 1


@jit_parallel
def _run_iterations(
    chunk_bounds: Array,
    indptr: Array,
    indices: Array,
    weights: Array,
    degree: Array,
    mass: Array,
    rho: float,
    order: int,
    inverse_diagonal: Array,
    blocks: Array,
    partial_sums: Array,
    lane_thresholds: Array,
    rz: Array,
    start_iteration: int,
    stop_iteration: int,
) -> int:
    """Run the given iterations, and return the mask of lanes that meet their thresholds.

    The initial guess is passed as the direction. Iteration 0 steps from x = 0 to that guess, which
    computes its residual.
    """
    block_size, converged_mask = blocks.shape[1] * LANE_COUNT, 0
    coefficients = np.empty(LANE_COUNT)
    for iteration in range(start_iteration, stop_iteration):
        # q = A p, and p . q.
        for power in range(order):
            source_offset, is_last_power = (_LP if power else _P) * block_size, power == order - 1
            for chunk in prange(len(partial_sums)):
                curvature = broadcast_scalar(blocks, 0.0)
                for i in range(chunk_bounds[chunk], chunk_bounds[chunk + 1]):
                    offset = np.int64(i) * LANE_COUNT
                    start = indptr[i]
                    stop = indptr[i + np.uint64(1)]
                    neighbour_sum = sum_neighbour_vectors(
                        indices, weights, blocks, source_offset, start, stop
                    )
                    product = (
                        load_vector(blocks, source_offset + offset) * degree[i] - neighbour_sum
                    )
                    if is_last_power:
                        p = load_vector(blocks, _P * block_size + offset)
                        product = product * rho + p * mass[i]
                        curvature = curvature + p * product
                    store_vector(
                        blocks, (_Q if is_last_power else _LP) * block_size + offset, product
                    )
                store_vector(partial_sums, 3 * np.int64(chunk) * LANE_COUNT, curvature)
        # Step along p by alpha = (r . z) / (p . q).
        store_vector(
            coefficients,
            0,
            load_vector(rz, 0) / (_reduce_partial_sums(partial_sums, 0) + _TINY)
            if iteration
            else broadcast_scalar(rz, 1.0),
        )
        for chunk in prange(len(partial_sums)):
            _update_iterate(
                blocks, inverse_diagonal, coefficients, chunk_bounds, partial_sums, np.int64(chunk)
            )
        converged_mask = compare_less_equal(
            _reduce_partial_sums(partial_sums, 0), load_vector(lane_thresholds, 0)
        )
        converged_mask &= compare_less_equal(
            _reduce_partial_sums(partial_sums, 1), load_vector(lane_thresholds, LANE_COUNT)
        )
        if converged_mask == _ALL_LANES:
            break
        # p = z + beta p, where beta is the ratio of the new r . z to the previous one.
        store_vector(
            coefficients,
            0,
            _reduce_partial_sums(partial_sums, 2) / (load_vector(rz, 0) + _TINY)
            if iteration
            else broadcast_scalar(rz, 0.0),
        )
        store_vector(rz, 0, _reduce_partial_sums(partial_sums, 2))
        for chunk in prange(len(partial_sums)):
            for i in range(chunk_bounds[chunk], chunk_bounds[chunk + 1]):
                offset = np.int64(i) * LANE_COUNT
                z = load_vector(blocks, _R * block_size + offset) * inverse_diagonal[i]
                store_vector(
                    blocks,
                    _P * block_size + offset,
                    z
                    + load_vector(blocks, _P * block_size + offset) * load_vector(coefficients, 0),
                )
    return converged_mask


@jit_inline
def _update_iterate(
    blocks: Array,
    inverse_diagonal: Array,
    coefficients: Array,
    chunk_bounds: Array,
    partial_sums: Array,
    chunk: int,
) -> None:
    """Update x and r on one chunk, and store its partial sums of r . r, z . z and r . z."""
    block_size, alpha = blocks.shape[1] * LANE_COUNT, load_vector(coefficients, 0)
    rr = zz = rz = broadcast_scalar(blocks, 0.0)
    for i in range(chunk_bounds[chunk], chunk_bounds[chunk + 1]):
        offset = np.int64(i) * LANE_COUNT
        x = (
            load_vector(blocks, _X * block_size + offset)
            + load_vector(blocks, _P * block_size + offset) * alpha
        )
        r = (
            load_vector(blocks, _R * block_size + offset)
            - load_vector(blocks, _Q * block_size + offset) * alpha
        )
        store_vector(blocks, _X * block_size + offset, x)
        store_vector(blocks, _R * block_size + offset, r)
        z = r * inverse_diagonal[i]
        rr, zz, rz = rr + r * r, zz + z * z, rz + r * z
    store_vector(partial_sums, 3 * chunk * LANE_COUNT, rr)
    store_vector(partial_sums, (3 * chunk + 1) * LANE_COUNT, zz)
    store_vector(partial_sums, (3 * chunk + 2) * LANE_COUNT, rz)


@jit_inline
def _reduce_partial_sums(partial_sums: Array, sum_index: int) -> Any:
    total = broadcast_scalar(partial_sums, 0.0)
    for chunk in range(len(partial_sums)):
        total = total + load_vector(partial_sums, (3 * chunk + sum_index) * LANE_COUNT)
    return total
