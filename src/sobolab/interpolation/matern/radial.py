"""Piecewise-polynomial tables of radial functions, and kernel matrices and sums that use them.

A table lookup evaluates a Bessel function at about the cost of an exponential.

With `scipy.special.kv` in place of the tables, Matern interpolation is over five times as slow
(`python -m benchmarks libraries`).
"""

from collections.abc import Callable, Iterator
from functools import cache

import numpy as np
from numpy.polynomial import chebyshev, polynomial
from scipy.special import gammaln, kve

from sobolab.checks import Array
from sobolab.native.interrupts import iter_timed_slices
from sobolab.native.jit import jit_inline, jit_serial_fastmath
from sobolab.native.threads import map_in_threads

# A table has one polynomial for each value of the exponent and first mantissa bits of r^2.
_MIN_EXPONENT = -256  # the range of binary exponents of r^2
_MAX_EXPONENT = 20  # e^-r has underflowed by this exponent
MIN_SQUARED_DISTANCE = 2.0**_MIN_EXPONENT
_PIECE_BITS = 4
TERM_COUNT = 8
_PIECE_SHIFT = 52 - _PIECE_BITS
_FIRST_PIECE = (1023 + _MIN_EXPONENT) << _PIECE_BITS
_TILE_SIZE = 256
_WORK_PER_PAIR = 30


@cache
def build_bessel_table(nu: float, power: float) -> Array:
    """Tabulate r^power K_nu(r), for power >= |nu|, to nearly machine precision."""
    pieces = np.arange(_FIRST_PIECE, (1023 + _MAX_EXPONENT) << _PIECE_BITS)
    starts, ends = ((np.array([pieces, pieces + 1]) << _PIECE_SHIFT).view(np.float64))[..., None]
    nodes = chebyshev.chebpts1(TERM_COUNT) / 2
    r = np.sqrt(starts + (nodes + 0.5) * (ends - starts))
    with np.errstate(over="ignore", invalid="ignore"):
        values = r**power * kve(nu, r) * np.exp(-r)
    # Near 0, K_nu overflows only where its leading term is exact.
    is_out_of_range = ~np.isfinite(values) | ((r < 1) & (r**power < 1e-290))
    if is_out_of_range.any():
        small_r = r[is_out_of_range]
        leading_factor = _compute_leading_factor(abs(nu), small_r)
        values[is_out_of_range] = small_r ** (power - abs(nu)) * leading_factor
    vandermonde = polynomial.polyvander(nodes, TERM_COUNT - 1)
    table = np.linalg.solve(vandermonde, (values - values[:, :1]).T).T
    table[:, 0] += values[:, 0]
    return np.ascontiguousarray(table)


def _compute_leading_factor(nu: float, r: Array) -> Array | float:
    """Return the asymptotic form of r^nu K_nu(r) at 0: constant, or logarithmic for nu = 0."""
    return np.exp(gammaln(nu)) * 2 ** (nu - 1) if nu else -np.log(r / 2) - np.euler_gamma


def build_radial_matrix(table: Array, A: Array, B: Array) -> Array:
    """Evaluate `table` at |a - b| for all rows a of A and b of B. Leading axes are batch axes."""
    out = np.empty((*A.shape[:-1], B.shape[-2]))
    stacks = (np.ascontiguousarray(x.reshape(-1, *x.shape[-2:])) for x in (A, B.mT, out))
    _fill_radial_matrices(table, *stacks, False, 0, A.shape[-2])
    return out


def build_radial_lower_triangle(table: Array, sites: Array) -> Array:
    """Return the sites' kernel matrix in Fortran order, with only its lower triangle set."""
    out = np.empty((len(sites), len(sites)))
    stacks = sites[None], np.ascontiguousarray(sites.T)[None], out[None]
    for rows in iter_timed_slices(len(sites), _WORK_PER_PAIR * len(sites)):
        _fill_radial_matrices(table, *stacks, True, rows.start, rows.stop)
    return out.T


@jit_serial_fastmath
def _fill_radial_matrices(
    table: Array, A: Array, B: Array, out: Array, is_triangular: bool, first_row: int, stop_row: int
) -> None:
    for stack in range(len(A)):
        for i in range(first_row, stop_row):
            start = i if is_triangular else 0
            row = out[stack, i, start:]
            for j in range(len(row)):
                row[j] = 0.0
            for axis in range(A.shape[2]):
                a, b = A[stack, i, axis], B[stack, axis, start:]
                for j in range(len(row)):
                    row[j] += (a - b[j]) * (a - b[j])
            bits = row.view(np.int64)
            for j in range(len(row)):
                row[j] = evaluate_table(table, bits[j])


@jit_inline
def locate_piece(table: Array, bits: int) -> tuple[int, float]:
    """Return the row of `table` and the polynomial's argument, for the r^2 with float64 `bits`."""
    piece = min(max((bits >> _PIECE_SHIFT) - _FIRST_PIECE, 0), len(table) - 1)
    return piece, (bits & (2**_PIECE_SHIFT - 1)) * 2.0**-_PIECE_SHIFT - 0.5


@jit_inline
def evaluate_table(table: Array, bits: int) -> float:
    """Evaluate `table` at the r^2 whose float64 bit pattern is `bits`."""
    piece, t = locate_piece(table, bits)
    value = table[np.uint64(piece), TERM_COUNT - 1]
    for term in range(TERM_COUNT - 2, -1, -1):
        value = value * t + table[np.uint64(piece), term]
    return value


def split_into_tiles(stop: int, size: int = _TILE_SIZE) -> Iterator[slice]:
    """Yield consecutive slices of range(stop). A square block of the default size fits in cache."""
    return (slice(start, min(start + size, stop)) for start in range(0, stop, size))


def map_tiles(
    function: Callable[[slice], Array], stop: int, size: int = _TILE_SIZE
) -> Iterator[Array]:
    """Apply `function` to each tile on the thread pool, in order. stop=0 gives one empty tile."""
    return map_in_threads(function, split_into_tiles(stop, size) if stop else [slice(0, 0)])


def evaluate_radial_sum(table: Array, points: Array, sites: Array, weights: Array) -> Array:
    """Return sum_i weights[i] K(|x - sites[i]|) at each x in `points`, for the tabulated K."""

    def evaluate_tile(rows: slice) -> Array:
        parts = (
            build_radial_matrix(table, points[rows], sites[columns]) @ weights[columns]
            for columns in split_into_tiles(len(sites))
        )
        return sum(parts, np.zeros(rows.stop - rows.start))

    return np.concatenate(list(map_tiles(evaluate_tile, len(points))))


def multiply_kernel_matrix(table: Array, sites: Array, weights: Array) -> Array:
    """Return K @ weights for the sites' kernel matrix K, evaluating each symmetric pair once."""

    def multiply_tile(rows: slice) -> Array:
        partial_sum = np.zeros(len(sites))
        for columns in split_into_tiles(rows.stop):
            block = build_radial_matrix(table, sites[rows], sites[columns])
            partial_sum[rows] += block @ weights[columns]
            if columns != rows:
                partial_sum[columns] += weights[rows] @ block
        return partial_sum

    return sum(map_tiles(multiply_tile, len(sites)), np.zeros(len(sites)))
