"""A tiled format for unit-weight graphs, in which one SIMD instruction processes 16 rows.

Sixteen consecutive nodes are spatially close, so they share most of their neighbours. A tile lists
each of those neighbours once, with a bit mask of its adjacent rows.
"""

import weakref
from typing import Any, NamedTuple

import numpy as np

from sobolab.checks import Array
from sobolab.graphs.laplacian import Laplacian
from sobolab.native.jit import jit_inline, jit_parallel, prange
from sobolab.native.simd import LANE_COUNT, add_masked, broadcast_scalar

_STRIPE_COUNT = 8  # ranges of tiles that threads fill in parallel
_SAMPLE_TILE_COUNT, _MIN_MEAN_DEGREE, _MIN_NEIGHBOUR_REUSE = 8, 8, 1.5


class Tiles(NamedTuple):
    ranges: Array  # (tile, 2): start and stop of each tile's entries; empty if L is not tiled
    nodes: Array
    masks: Array


_EMPTY_TILES = Tiles(np.empty((0, 2), np.uint64), np.empty(0, np.uint32), np.empty(0, np.uint16))
_tile_cache: weakref.WeakKeyDictionary[Laplacian, Tiles] = weakref.WeakKeyDictionary()


def get_tiles(L: Laplacian) -> Tiles:
    """Return the cached tiles of L, which are empty if tiling is not applicable or not faster."""
    if (tiles := _tile_cache.get(L)) is None:
        tiles = _EMPTY_TILES
        if not L.weights.size and _has_shared_neighbours(L):
            # Each stripe fills a prefix of its segment; the remaining memory is never touched.
            capacity = len(L.indices)
            ranges = np.empty((L.n // LANE_COUNT, 2), np.uint64)
            tiles = Tiles(ranges, np.empty(capacity, np.uint32), np.empty(capacity, np.uint16))
            _fill_tiles(
                L.indptr.view(np.uint64),
                L.indices,
                np.zeros((_STRIPE_COUNT, L.n), np.uint16),
                *tiles,
            )
        _tile_cache[L] = tiles
    return tiles


def _has_shared_neighbours(L: Laplacian) -> bool:
    """Return whether, in sampled tiles, rows share enough neighbours for tiling to be faster."""
    if len(L.indices) < _MIN_MEAN_DEGREE * L.n:
        return False
    if L.n < _SAMPLE_TILE_COUNT * LANE_COUNT * 8:
        return True
    tile_starts = np.arange(1, _SAMPLE_TILE_COUNT + 1) * (
        L.n // (_SAMPLE_TILE_COUNT + 2) // LANE_COUNT * LANE_COUNT
    )
    tiles = [L.indices[L.indptr[start] : L.indptr[start + LANE_COUNT]] for start in tile_starts]
    unique_count = sum(len(np.unique(tile)) for tile in tiles)
    return sum(map(len, tiles)) >= _MIN_NEIGHBOUR_REUSE * unique_count


@jit_inline
def sum_tile_neighbours(
    nodes: Array, masks: Array, x: Array, start: np.uint64, stop: np.uint64
) -> Any:
    """Return the sum of `x` over the neighbours of each row of a tile."""
    even = odd = broadcast_scalar(x, 0.0)
    one = np.uint64(1)
    while start + one < stop:
        even = add_masked(masks[start], even, x[nodes[start]])
        odd = add_masked(masks[start + one], odd, x[nodes[start + one]])
        start += one + one
    return (add_masked(masks[start], even, x[nodes[start]]) if start < stop else even) + odd


@jit_parallel
def _fill_tiles(
    indptr: Array, indices: Array, scratch_masks: Array, ranges: Array, nodes: Array, masks: Array
) -> None:
    """Fill the tile arrays. scratch_masks[stripe, node] is the node's mask in the current tile."""
    for stripe_index in prange(_STRIPE_COUNT):
        stripe = np.int64(stripe_index)
        start_tile = len(ranges) * stripe // _STRIPE_COUNT
        stop_tile = len(ranges) * (stripe + 1) // _STRIPE_COUNT
        cursor, row_masks = indptr[start_tile * LANE_COUNT], scratch_masks[stripe]
        for tile in range(start_tile, stop_tile):
            ranges[tile, 0] = cursor
            for lane in range(LANE_COUNT):
                for edge in range(
                    indptr[tile * LANE_COUNT + lane], indptr[tile * LANE_COUNT + lane + 1]
                ):
                    # Branchless: always write, and advance only at the node's first occurrence.
                    nodes[cursor] = node = indices[edge]
                    cursor += np.uint64(row_masks[node] == 0)
                    row_masks[node] |= 1 << lane
            ranges[tile, 1] = cursor
            for entry in range(ranges[tile, 0], cursor):
                masks[entry], row_masks[nodes[entry]] = row_masks[nodes[entry]], 0
