"""A format for unit-weight graphs that stores each row as its difference from an earlier row.

Close nodes share most of their neighbours. A row's neighbour sum is then its parent row's sum, plus
and minus a few terms. The parent is in the same tile of 16 rows, which bounds the rounding error.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from sobolab.checks import Array
from sobolab.graphs.laplacian import Laplacian
from sobolab.linalg.tiles import get_tiles
from sobolab.native.jit import jit_inline, jit_serial
from sobolab.native.simd import LANE_COUNT

NO_PARENT = LANE_COUNT  # no mask has this bit set
_MAX_ENTRY_FRACTION = 0.65  # of L's entries; with more, plain rows are faster


class RowDifferences(NamedTuple):
    """W in CSR format, with the parent row subtracted from each row."""

    indptr: Array
    indices: Array
    weights: Array
    parents: Array  # the parent's index within the tile; empty if no row has a parent


def build_row_differences(L: Laplacian, dtype: DTypeLike) -> RowDifferences:
    """Return the differences with weights of `dtype`, or L's own rows if those are faster."""
    if (tiles := get_tiles(L)).ranges.size:
        capacity = len(L.indices) + 1
        rows = RowDifferences(
            np.zeros(L.n + 1, np.uint64),
            np.empty(capacity, np.uint32),
            np.empty(capacity, dtype),
            np.full(L.n, NO_PARENT, np.uint8),
        )
        _fill_differences(*tiles, *rows)
        tiled_count = LANE_COUNT * len(tiles.ranges)  # the remaining rows are copied
        start, source_start = int(rows.indptr[tiled_count]), L.indptr[tiled_count]
        rows.indptr[tiled_count:] = L.indptr[tiled_count:] - source_start + start
        stop = int(rows.indptr[-1])
        rows.indices[start:stop], rows.weights[start:stop] = L.indices[source_start:], 1
        if stop < _MAX_ENTRY_FRACTION * len(L.indices):
            return rows
    weights = L.weights.astype(dtype, copy=False)
    return RowDifferences(L.indptr.view(np.uint64), L.indices, weights, np.empty(0, np.uint8))


@jit_serial
def _fill_differences(
    ranges: Array,
    nodes: Array,
    masks: Array,
    indptr: Array,
    indices: Array,
    weights: Array,
    parents: Array,
) -> None:
    cursor = np.uint64(0)
    for tile in range(len(ranges)):
        start, stop = ranges[tile, 0], ranges[tile, 1]
        for lane in range(LANE_COUNT):
            parent, min_count = NO_PARENT, _count_differences(masks, start, stop, lane, NO_PARENT)
            for candidate in range(lane):
                count = _count_differences(masks, start, stop, lane, candidate)
                if count < min_count:
                    parent, min_count = candidate, count
            for entry in range(start, stop):
                mask = np.int64(masks[entry])
                sign = (mask >> lane & 1) - (mask >> parent & 1)
                indices[cursor], weights[cursor] = nodes[entry], sign
                cursor += np.uint64(sign != 0)
            parents[tile * LANE_COUNT + lane], indptr[tile * LANE_COUNT + lane + 1] = parent, cursor


@jit_inline
def _count_differences(masks: Array, start: int, stop: int, lane: int, other_lane: int) -> np.int64:
    count = np.int64(0)
    for entry in range(start, stop):
        mask = np.int64(masks[entry])
        count += (mask >> lane ^ mask >> other_lane) & 1
    return count
