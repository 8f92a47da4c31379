"""A `BesselSum` at fixed points, as a linear map that an optimiser applies many times."""

import math

import numpy as np

from sobolab.checks import Array
from sobolab.interpolation.general.bessel import BesselSum
from sobolab.interpolation.matern.radial import split_into_tiles
from sobolab.native.jit import jit_serial_fastmath
from sobolab.native.threads import map_in_threads

_MAX_STORED_BYTES = 600_000_000
_MAX_STORED_ROWS = 20  # the cost of reading the matrix grows with its rows
_TILE_PAIRS = 2**16
_MAX_ROUNDING_ERROR = 1e-3  # relative; the quadrature error is larger


def round_length(log_length: float) -> float:
    """Return exp(`log_length`) to 0.1%, so that every CPU stores the same matrix.

    An optimised length differs between CPUs in its last digits, which would change how the matrix
    rounds to float32.
    """
    return math.exp(round(log_length, 3))


class BesselMap:
    """The map from c to operator @ bessel_sum(points, c), and its adjoint.

    Multiplying by a stored matrix is several times as fast as evaluating the sum. So tiles of the
    matrix are stored in float32, within a fixed memory budget, unless their terms cancel so much at
    `typical_coefficients` that rounding would mislead the optimiser.
    """

    def __init__(
        self, bessel_sum: BesselSum, operator: Array, points: Array, typical_coefficients: Array
    ) -> None:
        self._bessel_sum, self._operator, self._points = bessel_sum, operator, points
        site_count = len(typical_coefficients)
        max_stored_points = _MAX_STORED_BYTES // (4 * len(operator) * site_count)
        max_stored_points *= len(operator) <= _MAX_STORED_ROWS

        def build_tile(columns: slice) -> tuple[slice, Array | None]:
            if columns.stop > max_stored_points:
                return columns, None
            matrices = bessel_sum.build_matrices(points[columns], operator)
            with np.errstate(over="ignore"):
                rounded = matrices.astype(np.float32, order="C")
            exact = typical_coefficients @ matrices
            errors = abs(_multiply_matrices(rounded, typical_coefficients) - exact).sum(axis=1)
            is_accurate = (errors <= _MAX_ROUNDING_ERROR * abs(exact).sum(axis=1)).all()
            return columns, rounded if is_accurate else None

        tiles = split_into_tiles(len(points), 64 * (_TILE_PAIRS // site_count // 64 + 1))
        self._tiles = list(map_in_threads(build_tile, tiles))

    def __call__(self, coefficients: Array) -> Array:
        """Return the values, with shape (operator row, point)."""

        def evaluate_tile(tile: tuple[slice, Array | None]) -> Array:
            columns, matrices = tile
            if matrices is None:
                return self._operator @ self._bessel_sum(self._points[columns], coefficients)
            return _multiply_matrices(matrices, coefficients)

        return np.hstack(list(map_in_threads(evaluate_tile, self._tiles)))

    def apply_adjoint(self, weights: Array) -> Array:
        def evaluate_tile(tile: tuple[slice, Array | None]) -> Array:
            columns, matrices = tile
            if matrices is None:
                sum_weights = self._operator.T @ weights[:, columns]
                return self._bessel_sum.apply_adjoint(self._points[columns], sum_weights)
            return _multiply_transposes(matrices, weights[:, columns].copy())

        return np.sum(list(map_in_threads(evaluate_tile, self._tiles)), axis=0)


# BLAS would accumulate in float32, with rounding errors that differ between CPUs.
@jit_serial_fastmath
def _multiply_matrices(matrices: Array, coefficients: Array) -> Array:
    row_count, site_count, point_count = matrices.shape
    values = np.zeros((row_count, point_count))
    for row in range(row_count):
        for site in range(site_count):
            for point in range(point_count):
                values[row, point] += matrices[row, site, point] * coefficients[site]
    return values


@jit_serial_fastmath
def _multiply_transposes(matrices: Array, weights: Array) -> Array:
    row_count, site_count, point_count = matrices.shape
    sums = np.zeros(site_count)
    for row in range(row_count):
        for site in range(site_count):
            total = 0.0
            for point in range(point_count):
                total += matrices[row, site, point] * weights[row, point]
            sums[site] += total
    return sums
