"""The SIMD kernel of `Neighbours.iter_coefficients`: one small ridge regression per lane.

Let the neighbours have normalised weights w_j, and offsets x_j from the query with weighted mean m
and covariance C. The coefficient of neighbour j is w_j (1 - z' (x_j - m)), where z solves
(C + ridge * ridge_scale * I) z = m.

Scratch arrays have the shape (row, column, lane).
"""

from typing import Any

import numpy as np

from sobolab.checks import Array
from sobolab.native.jit import jit_inline, jit_parallel, prange
from sobolab.native.simd import LANE_COUNT, broadcast_scalar, load_vector, store_vector

_CHUNK_COUNT = 16  # parallel tasks, each of which allocates its scratch arrays once


@jit_parallel
def compute_ridge_coefficients(
    points: Array,
    queries: Array,
    indices: Array,
    squared_distances: Array,
    neighbour_weights: Array,
    squared_bandwidths: Array,
    query_indices: Array,
    ridges: Array,
    out: Array,
) -> None:
    """Fill the rows `query_indices` of `out`, which has the shape (query, ridge, neighbour)."""
    query_count, k, d = query_indices.size, out.shape[2], points.shape[1]
    block_count = (query_count + LANE_COUNT - 1) // LANE_COUNT
    for task in prange(_CHUNK_COUNT):
        chunk = np.int64(task)
        # Row 1 of `weights` is a work buffer.
        offsets, weights = np.empty((d, k, LANE_COUNT)), np.empty((2, k, LANE_COUNT))
        moments, factor = np.empty((d + 1, d, LANE_COUNT)), np.empty((d + 2, d, LANE_COUNT))
        ridge_scale = np.empty(LANE_COUNT)
        first_block = block_count * chunk // _CHUNK_COUNT
        for block in range(first_block, block_count * (chunk + 1) // _CHUNK_COUNT):
            start = block * LANE_COUNT
            for lane in range(LANE_COUNT):
                q = query_indices[min(start + lane, query_count - 1)]
                ridge_scale[lane] = squared_bandwidths[q] / (d + 2)
                for j in range(k):
                    site = np.uint64(indices[q, j])
                    taper = 1 - squared_distances[q, j] / squared_bandwidths[q]
                    weights[0, j, lane] = neighbour_weights[q, j] * max(taper, 0.0) ** 2
                    for axis in range(d):
                        offsets[axis, j, lane] = points[site, axis] - queries[q, axis]
            _compute_moments(offsets, weights, moments)
            for ridge_index in range(ridges.size):
                _solve_ridge_system(moments, ridge_scale, ridges[ridge_index], factor)
                for j in range(k):
                    multiplier = broadcast_scalar(offsets, 1.0)
                    for axis in range(d):
                        z = _load_entry(factor, d, axis)
                        multiplier = multiplier - z * _load_entry(offsets, axis, j)
                    _store_entry(weights, 1, j, multiplier * _load_entry(weights, 0, j))
                for lane in range(min(LANE_COUNT, query_count - start)):
                    q = query_indices[start + lane]
                    for j in range(k):
                        out[q, ridge_index, j] = weights[1, j, lane]


@jit_inline
def _load_entry(scratch: Array, row: int, column: int) -> Any:
    return load_vector(scratch, (row * scratch.shape[1] + column) * LANE_COUNT)


@jit_inline
def _store_entry(scratch: Array, row: int, column: int, vector: Any) -> None:
    store_vector(scratch, (row * scratch.shape[1] + column) * LANE_COUNT, vector)


@jit_inline
def _compute_dot(a: Array, a_row: int, b: Array, b_row: int, length: int) -> Any:
    """Return the dot product of a[a_row, :length] and b[b_row, :length] in each lane."""
    total = broadcast_scalar(a, 0.0)
    for column in range(length):
        total = total + _load_entry(a, a_row, column) * _load_entry(b, b_row, column)
    return total


@jit_inline
def _compute_moments(offsets: Array, weights: Array, moments: Array) -> None:
    """Normalise `weights` and centre `offsets` in place, and fill `moments`.

    Rows 0 to d - 1 of `moments` get the lower triangle of the covariance, and row d the mean.
    """
    d, k, total = moments.shape[1], weights.shape[1], broadcast_scalar(weights, 0.0)
    for neighbour in range(k):
        total = total + _load_entry(weights, 0, neighbour)
    for neighbour in range(k):
        _store_entry(weights, 0, neighbour, _load_entry(weights, 0, neighbour) / total)
    for i in range(d):
        mean = _compute_dot(weights, 0, offsets, i, k)
        _store_entry(moments, d, i, mean)
        for neighbour in range(k):
            centred = _load_entry(offsets, i, neighbour) - mean
            _store_entry(offsets, i, neighbour, centred)
            _store_entry(weights, 1, neighbour, centred * _load_entry(weights, 0, neighbour))
        for j in range(i + 1):
            _store_entry(moments, i, j, _compute_dot(weights, 1, offsets, j, k))


@jit_inline
def _solve_ridge_system(moments: Array, ridge_scale: Array, ridge: float, factor: Array) -> None:
    """Solve for z by an L D L' factorisation, into row d of `factor`. Row d + 1 is a buffer."""
    d = moments.shape[1]
    if ridge == np.inf:
        for j in range(d):
            _store_entry(factor, d, j, broadcast_scalar(ridge_scale, 0.0))
        return
    for j in range(d):
        for k in range(j):
            _store_entry(factor, d + 1, k, _load_entry(factor, j, k) * _load_entry(factor, k, k))
        diagonal = _load_entry(moments, j, j) + load_vector(ridge_scale, 0) * ridge
        pivot = diagonal - _compute_dot(factor, j, factor, d + 1, j)
        _store_entry(factor, j, j, pivot)
        inverse_pivot = broadcast_scalar(ridge_scale, 1.0) / pivot
        for i in range(j + 1, d + 1):
            entry = _load_entry(moments, i, j) - _compute_dot(factor, i, factor, d + 1, j)
            _store_entry(factor, i, j, entry * inverse_pivot)
    for i in range(d - 1, 0, -1):
        z_i = _load_entry(factor, d, i)
        for j in range(i):
            _store_entry(factor, d, j, _load_entry(factor, d, j) - _load_entry(factor, i, j) * z_i)
