"""The packed layout of right-hand sides for forward and back substitution.

The array has shape (pack, row, lane), with rows in elimination order. Each pack of four columns is
small enough to stay in cache while one thread processes it.
"""

import math
from collections.abc import Callable

import numpy as np

from sobolab.checks import Array
from sobolab.native.jit import jit_serial
from sobolab.native.simd import NARROW_LANE_COUNT


def solve_packed(substitute: Callable[[Array], None], order: Array, r: Array) -> Array:
    """Solve for a vector or matrix `r`, where `substitute` solves the packed array in place."""
    columns = np.asarray(r.reshape(len(r), -1), np.float64)
    packs = np.empty((math.ceil(columns.shape[1] / NARROW_LANE_COUNT), len(r), NARROW_LANE_COUNT))
    _pack_columns(columns, order, packs)
    substitute(packs)
    _unpack_columns(packs, order, solution := np.empty_like(columns))
    return solution.reshape(r.shape)


@jit_serial
def _pack_columns(columns: Array, order: Array, packs: Array) -> None:
    last_column = columns.shape[1] - 1  # repeated in the padding lanes
    for pack in range(len(packs)):
        for row, node in enumerate(order):
            for lane in range(NARROW_LANE_COUNT):
                column = min(pack * NARROW_LANE_COUNT + lane, last_column)
                packs[pack, row, lane] = columns[node, column]


@jit_serial
def _unpack_columns(packs: Array, order: Array, columns: Array) -> None:
    last_column = columns.shape[1] - 1  # the padding lanes hold copies of this column
    for pack in range(len(packs)):
        for row, node in enumerate(order):
            for lane in range(NARROW_LANE_COUNT):
                column = min(pack * NARROW_LANE_COUNT + lane, last_column)
                columns[node, column] = packs[pack, row, lane]
