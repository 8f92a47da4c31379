"""The Lanczos recurrence, and a multi-shift solver for many rho from one Lanczos run.

In the Lanczos basis, (mass + rho L^order) x = b becomes the tridiagonal system
(T + I / rho) z = e_1 |b| / rho. The basis does not depend on rho, so each rho needs only the L D L'
factors of that system, which grow by one row per iteration (Saad, 2003, section 6.7.1). A rho has
converged when its residual norm, a by-product of those factors, meets the tolerance.
"""

import math
from collections.abc import Iterator

import numpy as np

from sobolab.checks import Array
from sobolab.graphs.laplacian import Laplacian
from sobolab.linalg.products import apply_laplacian, dot, sum_sequentially
from sobolab.native.jit import jit_parallel, jit_parallel_fastmath, prange
from sobolab.native.simd import LANE_COUNT, allocate_aligned_zeros, load_vector, store_vector

_WINDOW_SIZE = 24  # basis vectors stored at a time


def iter_lanczos_coefficients(
    L: Laplacian, mass: Array, order: int, basis: Array
) -> Iterator[tuple[float, float]]:
    """Yield the diagonal and off-diagonal entries (alpha, beta) of T for L^order / mass.

    basis[0] is the start vector, of unit mass-weighted norm, and basis[-1] must be zero on entry.
    Lanczos vector j is written to basis[j % len(basis)].
    """
    vectors, product, inverse_mass = list(basis[:, : L.n]), np.empty(L.n), 1 / mass
    beta, j = 0.0, 0
    while True:
        previous, current = vectors[(j - 1) % len(vectors)], vectors[j % len(vectors)]
        alpha = apply_laplacian(L, order, current, product)
        beta = _orthogonalise_vector(
            L.chunk_bounds, mass, inverse_mass, alpha, current, beta, previous, product
        )
        yield alpha, beta
        j += 1
        _scale_vector(product, 1 / beta, vectors[j % len(vectors)])


def solve_shifted_systems(
    L: Laplacian,
    mass: Array,
    order: int,
    b: Array,
    rhos: Array,
    tolerance: float,
    max_iterations: int,
) -> tuple[Array, int]:
    """Solve (mass + rho L^order) x = b for ascending `rhos`.

    Return the solutions as rows, and the number of leading rhos that converged. The solutions are
    updated once per window of basis vectors, which reduces memory traffic.
    """
    padded_length = -(-L.n // (2 * LANE_COUNT)) * 2 * LANE_COUNT
    basis = allocate_aligned_zeros((_WINDOW_SIZE, padded_length))
    solutions, directions = allocate_aligned_zeros((2, len(rhos), padded_length))
    b_norm = math.sqrt(dot(b, b / mass))
    basis[0, : L.n] = b / mass / b_norm
    # This bound on the mass-weighted residual implies `tolerance` on the unweighted one.
    threshold = tolerance * b_norm * math.sqrt(mass.min() / mass.max())

    # For each iteration and rho: direction = basis vector - multiplier * previous direction, and
    # solution += step size * direction.
    multipliers, step_sizes = np.zeros((2, _WINDOW_SIZE, len(rhos)))
    shifts = 1 / rhos
    multiplier = np.zeros(len(rhos))  # the factor's subdiagonal entry
    transformed_rhs = np.full(len(rhos), b_norm)  # after forward substitution
    previous_beta = 0.0  # the last off-diagonal entry of T
    converged_count = 0
    for j, (alpha, beta) in enumerate(iter_lanczos_coefficients(L, mass, order, basis)):
        row = j % _WINDOW_SIZE
        pivot = alpha + shifts - previous_beta * multiplier
        multipliers[row], step_sizes[row] = multiplier, transformed_rhs * shifts / pivot
        multiplier, previous_beta = beta / pivot, beta
        transformed_rhs *= -multiplier  # its magnitude is the residual norm
        is_finished = abs(transformed_rhs[-1]) <= threshold or j + 1 >= max_iterations
        if is_finished or row == _WINDOW_SIZE - 1:
            _update_solutions(
                basis, row + 1, multipliers, step_sizes, converged_count, directions, solutions
            )
            converged_count = int(np.cumprod(abs(transformed_rhs) <= threshold).sum())
            transformed_rhs[:converged_count] = 0
        if is_finished:
            break
    return solutions[:, : L.n], converged_count


@jit_parallel_fastmath
def _orthogonalise_vector(
    chunk_bounds: Array,
    mass: Array,
    inverse_mass: Array,
    alpha: float,
    current: Array,
    beta: float,
    previous: Array,
    product: Array,
) -> float:
    """Overwrite `product` with the unnormalised next Lanczos vector, and return its norm."""
    partial_sums = np.empty(chunk_bounds.size - 1)
    for chunk in prange(partial_sums.size):
        squared_norm = 0.0
        for i in range(chunk_bounds[chunk], chunk_bounds[chunk + 1]):
            value = product[i] * inverse_mass[i] - alpha * current[i] - beta * previous[i]
            product[i] = value
            squared_norm += mass[i] * value * value
        partial_sums[chunk] = squared_norm
    return math.sqrt(sum_sequentially(partial_sums))


@jit_parallel
def _scale_vector(vector: Array, factor: float, out: Array) -> None:
    for i in prange(vector.size):
        out[i] = factor * vector[i]


@jit_parallel
def _update_solutions(
    basis: Array,
    row_count: int,
    multipliers: Array,
    step_sizes: Array,
    start_shift: int,
    directions: Array,
    solutions: Array,
) -> None:
    """Apply a window of iterations to the directions and solutions from `start_shift` onwards."""
    n = basis.shape[1]
    for block in prange(n // (2 * LANE_COUNT)):
        # Two independent ranges of nodes, (p, x) and (q, y), shorten the dependency chain.
        start = np.int64(block) * 2 * LANE_COUNT
        for shift in range(start_shift, len(solutions)):
            offset = shift * n + start
            p, q = load_vector(directions, offset), load_vector(directions, offset + LANE_COUNT)
            x, y = load_vector(solutions, offset), load_vector(solutions, offset + LANE_COUNT)
            for j in range(row_count):
                p = load_vector(basis, j * n + start) - p * multipliers[j, shift]
                q = load_vector(basis, j * n + start + LANE_COUNT) - q * multipliers[j, shift]
                x, y = x + p * step_sizes[j, shift], y + q * step_sizes[j, shift]
            store_vector(directions, offset, p)
            store_vector(directions, offset + LANE_COUNT, q)
            store_vector(solutions, offset, x)
            store_vector(solutions, offset + LANE_COUNT, y)
