"""Forms v' (I + rho L)^-2 v by Lanczos quadrature, for a block of vectors and many rho.

A Chebyshev expansion must resolve the whole interval up to the largest eigenvalue. The Lanczos
recurrence adapts to the spectrum, so it needs far fewer products on a well-connected graph, whose
spectrum has a gap above 0, and on one with hubs, whose largest eigenvalues are isolated.
"""

import numpy as np
from numpy.typing import DTypeLike

from sobolab.checks import Array
from sobolab.graphs.laplacian import Laplacian
from sobolab.linalg.chebyshev import sum_neighbour_vectors
from sobolab.native.jit import jit_parallel, prange
from sobolab.native.simd import (
    VECTOR_BYTES,
    allocate_aligned_zeros,
    broadcast_scalar,
    load_vector,
    store_vector,
)

_TINY = 1e-30  # prevents 0 / 0
_MIN_NORM = 1e-12  # below it, a lane is unused, or has found an invariant subspace


class BlockLanczosForms:
    """Evaluates the forms with one SIMD lane per vector, and one step count for all blocks.

    Vectors must have entries of magnitude up to about 1. Apart from rounding, the error is of the
    order of the squared residual of the equivalent conjugate gradient solve.
    """

    def __init__(self, L: Laplacian, rhos: Array, accuracy: float, dtype: DTypeLike) -> None:
        # L is divided by its largest degree, so that squares stay within the range of float32.
        self.L, self._scale, self.accuracy = L, L.degree.max() or 1.0, accuracy
        self.rhos = self._scale * rhos[:, None]
        self.lane_count = VECTOR_BYTES // np.dtype(dtype).itemsize
        self._blocks = allocate_aligned_zeros((2, L.n, self.lane_count), dtype)
        self._partial_sums = np.empty((len(L.chunk_bounds) - 1, self.lane_count), dtype)
        self.step_count = 0

    def calibrate(self, max_steps: int) -> bool:
        """Set the step count from random vectors, and return whether they converged in time."""
        probes = np.random.default_rng(0).random(self._blocks.shape[1:], np.float32) - 0.5
        self.step_count = len(self._run_recurrence(probes, max_steps, self.accuracy / 10)[0])
        return self.step_count < max_steps

    def __call__(self, vectors: Array) -> Array:
        """Return the forms of the columns of `vectors`, with shape (rho, 1, vector)."""
        starts = range(0, vectors.shape[1], self.lane_count)
        forms = [self._evaluate_block(vectors[:, i : i + self.lane_count]) for i in starts]
        return np.hstack(forms)[:, None]

    def _evaluate_block(self, vectors: Array) -> Array:
        pivots, multipliers, squared_norms = self._run_recurrence(vectors, self.step_count, 0.0)
        # Solve (I + rho T) x = e_1 with the L D L' factors. The form is |v|^2 |x|^2.
        forward = np.cumprod([np.ones_like(pivots[0]), *-multipliers[:-1]], axis=0)
        x = total = 0.0
        for j in reversed(range(len(pivots))):
            x = forward[j] / pivots[j] - multipliers[j] * x
            total = total + x**2
        return (squared_norms * total)[:, : vectors.shape[1]]

    def _run_recurrence(
        self, vectors: Array, max_steps: int, threshold: float
    ) -> tuple[Array, Array, Array]:
        """Return the pivots and multipliers of I + rho T by (step, rho, lane), and each |v|^2."""
        L, blocks, sums, rhos = self.L, self._blocks, self._partial_sums, self.rhos
        blocks[1], blocks[0, :, vectors.shape[1] :] = 0, 0
        blocks[0, :, : vectors.shape[1]] = vectors
        factors = np.zeros((2, self.lane_count), blocks.dtype)
        _subtract_projection(L.chunk_bounds, blocks, 1, factors, sums)
        norm = np.sqrt(squared_norms := sums.sum(axis=0, dtype=float)) + _TINY
        # The blocks hold the last two Lanczos vectors, not normalised.
        pivots, multipliers, previous_norm = [], [np.zeros(1)], norm
        beta, residual = np.zeros(self.lane_count), np.ones(1)
        error_bounds = np.ones(1)  # the residual oscillates, but the error does not
        for step in range(max_steps):
            factors[:] = (norm > _MIN_NORM) / (self._scale * norm), beta / previous_norm
            _apply_laplacian(*L.chunked_csr, L.degree, blocks, step % 2, factors, sums)
            alpha = sums.sum(axis=0, dtype=float) / norm
            factors[0] = alpha / norm
            _subtract_projection(L.chunk_bounds, blocks, step % 2, factors, sums)
            pivots.append(1 + rhos * alpha - rhos * beta * multipliers[-1])
            beta = np.sqrt(sums.sum(axis=0, dtype=float))
            multipliers.append(rhos * beta / pivots[-1])
            previous_norm, norm, residual = norm, beta + _TINY, residual * multipliers[-1]
            if (error_bounds := np.minimum(error_bounds, residual**2)).max() < threshold:
                break
        return np.array(pivots), np.array(multipliers[1:]), squared_norms


@jit_parallel
def _apply_laplacian(
    chunk_bounds: Array,
    indptr: Array,
    indices: Array,
    weights: Array,
    degree: Array,
    blocks: Array,
    current: int,
    factors: Array,
    partial_sums: Array,
) -> None:
    """Set other = factors[0] L current - factors[1] other, and sum current . other by chunk."""
    _, n, lane_count = blocks.shape
    current_offset, other_offset = current * n * lane_count, (1 - current) * n * lane_count
    for chunk in prange(len(partial_sums)):
        total = broadcast_scalar(blocks, 0.0)
        for i in range(chunk_bounds[chunk], chunk_bounds[chunk + 1]):
            offset, start, stop = np.int64(i) * lane_count, indptr[i], indptr[i + np.uint64(1)]
            value = load_vector(blocks, current_offset + offset)
            neighbours = sum_neighbour_vectors(
                indices, weights, blocks, current_offset, start, stop
            )
            previous = load_vector(blocks, other_offset + offset) * load_vector(factors, lane_count)
            result = (value * degree[i] - neighbours) * load_vector(factors, 0) - previous
            store_vector(blocks, other_offset + offset, result)
            total = total + value * result
        store_vector(partial_sums, np.int64(chunk) * lane_count, total)


@jit_parallel
def _subtract_projection(
    chunk_bounds: Array, blocks: Array, current: int, factors: Array, partial_sums: Array
) -> None:
    """Subtract factors[0] * current from the other block, and sum its squares by chunk."""
    _, n, lane_count = blocks.shape
    current_offset, other_offset = current * n * lane_count, (1 - current) * n * lane_count
    for chunk in prange(len(partial_sums)):
        total = broadcast_scalar(blocks, 0.0)
        for i in range(chunk_bounds[chunk], chunk_bounds[chunk + 1]):
            offset = np.int64(i) * lane_count
            projection = load_vector(blocks, current_offset + offset) * load_vector(factors, 0)
            result = load_vector(blocks, other_offset + offset) - projection
            store_vector(blocks, other_offset + offset, result)
            total = total + result * result
        store_vector(partial_sums, np.int64(chunk) * lane_count, total)
