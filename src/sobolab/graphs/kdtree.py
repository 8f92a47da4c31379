"""A balanced k-d tree in which each leaf holds one SIMD vector of points.

Each node splits at the median leaf boundary of its widest axis, found by quickselect (Friedman,
Bentley and Finkel, 1977).
"""

from dataclasses import dataclass

import numpy as np

from sobolab.checks import Array
from sobolab.native.jit import jit_inline, jit_parallel, jit_serial, prange
from sobolab.native.simd import LANE_COUNT, allocate_aligned_zeros

# Coordinates are scaled exactly, by a power of two, to a magnitude of about 2 ** _TARGET_EXPONENT.
# Squared distances then neither overflow nor underflow, in any units.
_TARGET_EXPONENT = 400


@dataclass(frozen=True)
class KDTree:
    """Node 1 is the root, and node i has children 2i and 2i + 1 unless it spans a single leaf."""

    order: Array  # the input row of each point, in tree order
    coordinates: Array  # (leaf, axis, lane) scaled coordinates, padded with NaN
    leaf_ranges: Array  # (node, 2) first leaf, and one past the last
    boxes: Array  # (node, axis, 2) bounds of the node's points
    exponent: int  # coordinates were multiplied by 2 ** exponent


def choose_exponent(points: Array) -> int:
    """Return the power of two that scales `points` to the target magnitude."""
    return min(_TARGET_EXPONENT - int(np.frexp(max(points.max(), -points.min()))[1]), 1000)


def build_tree(points: Array, exponent: int | None = None) -> KDTree:
    """Build the tree of `points` times 2 ** `exponent`. By default the scale is automatic."""
    n, d = points.shape
    leaf_count = -(-n // LANE_COUNT)
    depth = (leaf_count - 1).bit_length()
    if exponent is None:
        exponent = choose_exponent(points)
    # For d = 1, a full sort minimises the bandwidth of the Laplacian.
    order = np.argsort(points[:, 0], kind="stable") if d == 1 else np.arange(n)
    tree = KDTree(
        order=order.astype(np.uint32),
        coordinates=allocate_aligned_zeros((leaf_count, d, LANE_COUNT)),
        leaf_ranges=np.zeros((2 << depth, 2), np.int64),
        boxes=np.empty((2 << depth, d, 2)),
        exponent=exponent,
    )
    tree.leaf_ranges[1] = 0, leaf_count
    points, keys = np.require(points, requirements="W"), np.empty(n)
    for level in range(depth):
        _split_level(points, tree.order, keys, tree.leaf_ranges, 1 << level)
    _fill_leaves_and_boxes(
        points, 2.0**exponent, tree.order, tree.leaf_ranges, tree.coordinates, tree.boxes
    )
    return tree


@jit_parallel
def _split_level(
    points: Array, order: Array, keys: Array, leaf_ranges: Array, node_count: int
) -> None:
    for offset in prange(node_count):
        _split_node(points, order, keys, leaf_ranges, node_count + np.int64(offset))


@jit_serial
def _split_node(points: Array, order: Array, keys: Array, leaf_ranges: Array, node: int) -> None:
    """Split the leaves of `node` in half. The left child gets the lower points on one axis."""
    first, last = leaf_ranges[node, 0], leaf_ranges[node, 1]
    if last - first < 2:
        return
    middle = (first + last) // 2
    leaf_ranges[2 * node, 0], leaf_ranges[2 * node, 1] = first, middle
    leaf_ranges[2 * node + 1, 0], leaf_ranges[2 * node + 1, 1] = middle, last
    if points.shape[1] > 1:
        start, stop = first * LANE_COUNT, min(last * LANE_COUNT, order.size)
        axis = _find_widest_axis(points, order, start, stop)
        for i in range(np.uint64(start), np.uint64(stop)):
            keys[i] = points[order[i], axis]
        _quickselect_keys(keys, order, start, stop, middle * LANE_COUNT)


@jit_inline
def _find_widest_axis(points: Array, order: Array, start: int, stop: int) -> int:
    """Return the axis of largest range in a sample, which is faster and ignores most outliers."""
    widest_axis, max_range = 0, -1.0
    for axis in range(points.shape[1]):
        low, high = np.inf, -np.inf
        for i in range(start, stop, (stop - start) // 16):
            low, high = min(low, points[order[i], axis]), max(high, points[order[i], axis])
        if high - low > max_range:
            widest_axis, max_range = axis, high - low
    return widest_axis


@jit_inline
def _quickselect_keys(keys: Array, order: Array, start: int, stop: int, rank: int) -> None:
    """Permute `keys` and `order` so that no key before index `rank` exceeds any from it on."""
    rng_state = start
    while start < rank < stop:
        # Take a median-of-three pivot, at indices from the C standard's example generator (an LCG).
        rng_state = (rng_state * 1103515245 + 12345) & 0x7FFFFFFF
        third = (stop - start) // 3
        index = start + ((rng_state * third) >> 31)
        a, b, c = keys[index], keys[index + third], keys[index + 2 * third]
        pivot = max(min(a, b), min(max(a, b), c))
        split = _partition_keys(keys, order, start, stop, pivot)
        if split == start:  # the pivot is the minimum, so split off all keys equal to it
            split = _partition_keys(keys, order, start, stop, np.nextafter(pivot, np.inf))
            if rank <= split:
                return
        start, stop = (start, split) if rank < split else (split, stop)


@jit_inline
def _partition_keys(keys: Array, order: Array, start: int, stop: int, pivot: float) -> int:
    """Move the keys below `pivot` to the front, without branches. Return their end index."""
    split = np.uint64(start)
    for i in range(np.uint64(start), np.uint64(stop)):
        key, row = keys[i], order[i]
        keys[i], order[i] = keys[split], order[split]
        keys[split], order[split] = key, row
        split += np.uint64(key < pivot)
    return int(np.int64(split))


@jit_serial
def _fill_leaves_and_boxes(
    points: Array, scale: float, order: Array, leaf_ranges: Array, coordinates: Array, boxes: Array
) -> None:
    """Copy the scaled points into their leaves, and compute the bounding boxes bottom-up."""
    for node in range(len(leaf_ranges) - 1, 0, -1):
        leaf, leaf_count = leaf_ranges[node, 0], leaf_ranges[node, 1] - leaf_ranges[node, 0]
        for axis in range(points.shape[1]):
            low, high = np.inf, -np.inf
            if leaf_count == 1:
                for lane in range(LANE_COUNT):
                    value = np.nan
                    if leaf * LANE_COUNT + lane < order.size:
                        value = points[order[leaf * LANE_COUNT + lane], axis] * scale
                        low, high = min(low, value), max(high, value)
                    coordinates[leaf, axis, lane] = value
            elif leaf_count > 1:
                low = min(boxes[2 * node, axis, 0], boxes[2 * node + 1, axis, 0])
                high = max(boxes[2 * node, axis, 1], boxes[2 * node + 1, axis, 1])
            boxes[node, axis, 0], boxes[node, axis, 1] = low, high
