"""Exact neighbour search among the points of a k-d tree.

The 16 points of a leaf traverse the tree together, one per SIMD lane. The traversal enters a node
if its bounding box is within the search radius of any lane's point (Friedman, Bentley and Finkel,
1977), and compares whole leaves at once. A comparison returns a mask with one bit per lane.
Point indices are in tree order. All distances are squared, and in the tree's scaled units.
"""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np

from sobolab.checks import Array, require_memory
from sobolab.graphs.kdtree import KDTree
from sobolab.native.interrupts import iter_timed_slices
from sobolab.native.jit import jit_inline, jit_parallel, jit_serial, prange
from sobolab.native.simd import (
    LANE_COUNT,
    broadcast_scalar,
    compare_less,
    compare_less_equal,
    count_set_bits,
    find_first_set_bit,
    load_vector,
    maximum,
    minimum,
    store_masked_indices,
    store_vector,
)

_SAMPLED_LEAVES = 128
_MIN_SAMPLE_STRIDE = 16
_MAX_BUFFER_ENTRIES = 2**25  # of a buffer whose size is estimated
_BATCH_LEAVES = 32  # consecutive leaves assigned to one thread


class PairSearch:
    """Finds the pairs (i, j) of points within squared_radii[i] or squared_radii[j]."""

    def __init__(self, tree: KDTree, squared_radii: Array) -> None:
        self._tree, self._leaf_count = tree, len(tree.coordinates)
        self._radii = np.full(self._leaf_count * LANE_COUNT, -1.0)  # padding has no neighbours
        self._radii[: len(tree.order)] = squared_radii
        leaf_radii = self._radii.reshape(-1, LANE_COUNT).max(axis=1)
        self._node_radii = _compute_subtree_maxima(tree.leaf_ranges, leaf_radii)
        self._counts = np.zeros(self._radii.size, np.int64)

    def estimate_row_capacity(self) -> int:
        """Return a capacity that most rows fit in, or 0 if that buffer would be too large."""
        counts = self._sampled_counts
        capacity = int(min(counts.max() + 2, 2 * counts.mean() + 4))
        return capacity if capacity * self._radii.size <= _MAX_BUFFER_ENTRIES else 0

    def find_pairs(self, row_capacity: int, edge_bytes: int, remedy: str) -> tuple[Array, Array]:
        """Return the pairs as CSR `indptr` and `indices`.

        The first pass counts each row's neighbours, and buffers rows of up to `row_capacity`
        entries. The second writes the longer rows. A graph that exceeds the memory limit, at
        `edge_bytes` per entry, raises a ValueError that suggests `remedy`.
        """
        n, buffer = len(self._tree.order), np.empty((self._radii.size, row_capacity), np.uint32)

        def require_graph_memory(entry_count: int) -> None:
            description = f"A graph of about {entry_count // 2:,} edges"
            require_memory(entry_count * edge_bytes + buffer.nbytes, description, remedy)

        if self._leaf_count > _MIN_SAMPLE_STRIDE * _SAMPLED_LEAVES:  # reject before a full pass
            require_graph_memory(int(self._sampled_counts.mean() * n))
        indptr = np.arange(self._counts.size + 1) * row_capacity
        self._scan_leaves(np.arange(self._leaf_count), indptr, buffer.ravel())
        np.cumsum(self._counts, out=indptr[1:])
        require_graph_memory(int(indptr[-1]))

        indices = np.empty(indptr[-1], np.uint32)
        _copy_buffered_rows(buffer, indptr, indices)
        is_overflowed = self._counts.reshape(-1, LANE_COUNT).max(axis=1) > row_capacity
        self._scan_leaves(np.flatnonzero(is_overflowed), indptr, indices)
        return indptr[: n + 1], indices

    @cached_property
    def _sampled_counts(self) -> Array:
        """The neighbour counts of the points in evenly spaced leaves."""
        stride = max(self._leaf_count // _SAMPLED_LEAVES, _MIN_SAMPLE_STRIDE)
        leaves = np.arange(0, self._leaf_count, stride)
        self._scan_leaves(leaves, np.zeros(self._counts.size + 1, np.int64), np.empty(0, np.uint32))
        return self._counts.reshape(-1, LANE_COUNT)[leaves]

    def _scan_leaves(self, leaves: Array, indptr: Array, indices: Array) -> None:
        tree = self._tree
        arguments = tree.coordinates, tree.leaf_ranges, tree.boxes, self._radii, self._node_radii
        for batch in _split_leaf_batches(tree, leaves):
            _scan_neighbours(*arguments, batch, indptr, self._counts, indices)


def compute_kth_distances(tree: KDTree, k: int) -> Array:
    """Return the squared distance from each point to its k-th nearest other point."""
    nodes = np.flatnonzero(tree.leaf_ranges[:, 1] - tree.leaf_ranges[:, 0] == 1)
    distances = np.empty(len(nodes) * LANE_COUNT)
    for batch in _split_leaf_batches(tree, nodes):
        _fill_kth_distances(tree.coordinates, tree.leaf_ranges, tree.boxes, batch, k, distances)
    return distances[: len(tree.order)]


def compute_edge_distances(tree: KDTree, indptr: Array, indices: Array) -> Array:
    """Return each CSR entry's squared distance, rounded as in the searches to allow comparison."""
    distances = np.empty(len(indices))
    _fill_edge_distances(tree.coordinates, indptr, indices, distances)
    return distances


def _split_leaf_batches(tree: KDTree, leaves: Array) -> Iterator[Array]:
    """Split `leaves` into batches, between which KeyboardInterrupt can be raised.

    The cost bound is the worst case, in which a leaf is compared with every point.
    """
    return (
        _interleave_leaves(leaves[batch])
        for batch in iter_timed_slices(len(leaves), tree.coordinates.size)
    )


def _interleave_leaves(leaves: Array) -> Array:
    """Reorder runs of `leaves` round-robin, so that dense regions are balanced over threads."""
    return leaves[np.argsort(np.arange(len(leaves)) // _BATCH_LEAVES % 16, kind="stable")]


@jit_inline
def _compute_point_distances(coordinates: Array, leaf: int, other_leaf: int, lane: int) -> Any:
    """Return the squared distances from the points of `leaf` to point `lane` of `other_leaf`."""
    d, total = coordinates.shape[1], broadcast_scalar(coordinates, 0.0)
    for axis in range(d):
        index = np.uint64(other_leaf), np.uint64(axis), np.uint64(lane)
        difference = load_vector(coordinates, (leaf * d + axis) * LANE_COUNT) - coordinates[index]
        total = total + difference * difference
    return total


@jit_inline
def _compute_box_distances(coordinates: Array, leaf: int, boxes: Array, node: int) -> Any:
    """Return the squared distances from the points of `leaf` to the bounding box of `node`.

    They are rounded like point distances, so they never exceed the distance to a point in the box.
    """
    d, total = coordinates.shape[1], broadcast_scalar(coordinates, 0.0)
    for axis in range(d):
        x, node_index = load_vector(coordinates, (leaf * d + axis) * LANE_COUNT), np.uint64(node)
        difference = minimum(maximum(x, boxes[node_index, axis, 0]), boxes[node_index, axis, 1]) - x
        total = total + difference * difference
    return total


@jit_inline
def _skip_subtree(node: int, root: int) -> int:
    """Return the preorder successor of the subtree at `node`, within that at `root`, or else 0."""
    while node > root and node & 1:  # an odd node is a right child, so its parent is finished
        node >>= 1
    return node + 1 if node > root else 0


@jit_serial
def _compute_subtree_maxima(leaf_ranges: Array, leaf_values: Array) -> Array:
    """Return, for each node, the maximum of `leaf_values` over its leaves."""
    maxima = np.empty(len(leaf_ranges))
    for node in range(len(leaf_ranges) - 1, 0, -1):
        if leaf_ranges[node, 1] - leaf_ranges[node, 0] > 1:
            maxima[node] = max(maxima[2 * node], maxima[2 * node + 1])
        else:
            maxima[node] = leaf_values[leaf_ranges[node, 0]]
    return maxima


@jit_parallel
def _scan_neighbours(
    coordinates: Array,
    leaf_ranges: Array,
    boxes: Array,
    squared_radii: Array,
    node_radii: Array,
    leaves: Array,
    indptr: Array,
    counts: Array,
    indices: Array,
) -> None:
    """Count each point's neighbours, and write them to `indices` if they fit in its row."""
    for task in prange(leaves.size):
        leaf, node = leaves[task], 1
        for lane in range(LANE_COUNT):
            counts[leaf * LANE_COUNT + lane] = 0
        while node:
            limit = maximum(load_vector(squared_radii, leaf * LANE_COUNT), node_radii[node])
            active_mask = compare_less_equal(
                _compute_box_distances(coordinates, leaf, boxes, node), limit
            )
            other_leaf = leaf_ranges[node, 0]
            if active_mask and leaf_ranges[node, 1] - other_leaf > 1:
                node *= 2  # descend to the left child
                continue
            while active_mask:  # compare the leaf with each point whose radius intersects its box
                lane = find_first_set_bit(active_mask)
                active_mask &= active_mask - 1  # clear the lowest set bit
                i = np.uint64(leaf * LANE_COUNT + lane)
                limit = maximum(
                    load_vector(squared_radii, other_leaf * LANE_COUNT), squared_radii[i]
                )
                neighbour_mask = compare_less_equal(
                    _compute_point_distances(coordinates, other_leaf, leaf, lane), limit
                )
                neighbour_mask &= ~((other_leaf == leaf) << lane)  # exclude the point itself
                offset = indptr[i] + counts[i]
                counts[i] += count_set_bits(neighbour_mask)
                if indices.size and indptr[i] + counts[i] <= indptr[i + np.uint64(1)]:
                    store_masked_indices(indices, offset, other_leaf * LANE_COUNT, neighbour_mask)
            node = _skip_subtree(node, 1)


@jit_parallel
def _copy_buffered_rows(buffer: Array, indptr: Array, indices: Array) -> None:
    for i in prange(len(buffer)):
        for offset in range(min(indptr[np.int64(i) + 1] - indptr[i], buffer.shape[1])):
            indices[np.uint64(indptr[i] + offset)] = buffer[i, offset]


@jit_parallel
def _fill_kth_distances(
    coordinates: Array, leaf_ranges: Array, boxes: Array, nodes: Array, k: int, distances: Array
) -> None:
    for task in prange(nodes.size):
        leaf = leaf_ranges[nodes[task], 0]
        nearest = np.empty((k + 1) * LANE_COUNT)  # (rank, lane); rank 0 is the point itself
        for rank in range(k + 1):
            store_vector(nearest, rank * LANE_COUNT, broadcast_scalar(nearest, np.inf))
        # Search this leaf, then each ancestor's sibling, so that the bound tightens early.
        root = ancestor = nodes[task]
        while root:
            node = root
            while node:
                active_mask = compare_less(
                    _compute_box_distances(coordinates, leaf, boxes, node),
                    load_vector(nearest, k * LANE_COUNT),
                )
                if active_mask and leaf_ranges[node, 1] - leaf_ranges[node, 0] > 1:
                    node *= 2
                    continue
                if active_mask:
                    _merge_leaf_distances(coordinates, leaf, leaf_ranges[node, 0], nearest, k)
                node = _skip_subtree(node, root)
            root = ancestor ^ 1  # the sibling, or 0 at the root of the tree
            ancestor //= 2
        store_vector(distances, leaf * LANE_COUNT, load_vector(nearest, k * LANE_COUNT))


@jit_inline
def _merge_leaf_distances(
    coordinates: Array, leaf: int, other_leaf: int, nearest: Array, k: int
) -> None:
    """Merge the distances to `other_leaf` into each lane's k + 1 smallest, sorted in `nearest`."""
    for lane in range(LANE_COUNT):
        candidate = _compute_point_distances(coordinates, leaf, other_leaf, lane)
        if compare_less(candidate, load_vector(nearest, k * LANE_COUNT)):
            for rank in range(k + 1):  # one compare-exchange step of insertion sort
                current = load_vector(nearest, rank * LANE_COUNT)
                store_vector(nearest, rank * LANE_COUNT, minimum(current, candidate))
                candidate = maximum(current, candidate)


@jit_parallel
def _fill_edge_distances(
    coordinates: Array, indptr: Array, indices: Array, distances: Array
) -> None:
    width = np.uint64(LANE_COUNT)
    for row in prange(indptr.size - 1):
        i = np.uint64(row)
        for edge in range(np.uint64(indptr[row]), np.uint64(indptr[row + 1])):
            j, total = indices[edge], 0.0
            for axis in range(coordinates.shape[1]):
                difference = (
                    coordinates[i // width, axis, i % width]
                    - coordinates[j // width, axis, j % width]
                )
                total += difference * difference
            distances[edge] = total
