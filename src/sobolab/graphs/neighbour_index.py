"""Exact k-nearest-neighbour queries against a fixed set of points.

Each query traverses a k-d tree depth first, nearer child first, and prunes a node whose bounding
box is beyond the current k-th distance (Friedman, Bentley and Finkel, 1977).
"""

from functools import cached_property
from typing import Any

import numpy as np

from sobolab.checks import Array
from sobolab.graphs.exhaustive import can_tree_prune
from sobolab.graphs.kdtree import KDTree, build_tree
from sobolab.native.interrupts import iter_timed_slices
from sobolab.native.jit import jit_inline, jit_parallel, prange
from sobolab.native.simd import (
    LANE_COUNT,
    broadcast_scalar,
    compare_less,
    count_set_bits,
    find_first_set_bit,
    load_vector,
    store_vector,
)

_BUCKET_LEAVES = 4  # a node with at most this many leaves is scanned without descending
_BATCH_QUERIES = 16  # queries per allocation of scratch arrays
_MAX_DEPTH = 64  # of the tree, which bounds the traversal stack
_MAX_COORDINATE = 1e150  # so that squared distances are finite
_TIE_BREAK_RTOL = 1e-10
_MAX_TREE_DIMENSION, _TYPICAL_NEIGHBOUR_COUNT = 64, 10


class NeighbourIndex:
    """A nearest-neighbour index of `points`, of shape (n, d). The first query builds its tree."""

    def __init__(self, points: Array) -> None:
        self.points = _validate_coordinates(points)
        self.n, self.d = points.shape

    def find_nearest(self, queries: Array, k: int) -> tuple[Array, Array]:
        """Return the squared distances and indices of each query's min(k, n) nearest points.

        Both have one row per query, sorted by distance.
        """
        tree, shape = self._tree, (len(queries), min(k, self.n))
        squared_distances, indices = np.empty(shape), np.empty(shape, np.int64)
        queries = _validate_coordinates(queries)
        tree_arrays = (
            tree.coordinates,
            tree.leaf_ranges,
            tree.boxes,
            tree.order,
            self._tie_break_factors,
        )
        # In the worst case a query is compared with every point, in vector operations.
        for batch in iter_timed_slices(len(queries), tree.coordinates.size / 4):
            _query_tree(*tree_arrays, queries[batch], squared_distances[batch], indices[batch])
        return squared_distances, indices

    @cached_property
    def _tree(self) -> KDTree:
        return build_tree(self.points, exponent=0)

    @cached_property
    def _tie_break_factors(self) -> Array:
        """A fixed pseudo-random factor near 1 for each row, which breaks ties in distance."""
        factors = np.ones(len(self._tree.coordinates) * LANE_COUNT)
        jitter = np.random.default_rng(0).random(self.n)
        factors[: self.n] += _TIE_BREAK_RTOL * np.take(jitter, self._tree.order)
        return factors


class _ExhaustiveIndex(NeighbourIndex):
    """An index that compares each query with every point. The points may be sparse."""

    def __init__(self, points: Any) -> None:
        self.points, (self.n, self.d) = points, points.shape

    def find_nearest(self, queries: Any, k: int) -> tuple[Array, Array]:
        from sklearn.neighbors import NearestNeighbors

        search = NearestNeighbors(algorithm="brute").fit(self.points)
        distances, indices = search.kneighbors(queries, min(k, self.n))
        return distances**2, indices


def build_neighbour_index(points: Any) -> NeighbourIndex:
    """Return a tree, or an exhaustive index if `points` are sparse or fill many dimensions."""
    suits_tree = isinstance(points, np.ndarray) and (
        points.shape[1] <= _MAX_TREE_DIMENSION or can_tree_prune(points, _TYPICAL_NEIGHBOUR_COUNT)
    )
    return NeighbourIndex(points) if suits_tree else _ExhaustiveIndex(points)


def _validate_coordinates(points: Array) -> Array:
    """Reject coordinates that give non-finite distances, which leave neighbour lists incomplete."""
    if not (magnitude := abs(points).max(initial=0)) < _MAX_COORDINATE:
        raise ValueError(
            f"coordinates must be finite, and below {_MAX_COORDINATE:g} in magnitude, "
            f"not {magnitude:g}"
        )
    return np.require(points, np.float64, ["C", "W"])


@jit_parallel
def _query_tree(
    coordinates: Array,
    leaf_ranges: Array,
    boxes: Array,
    order: Array,
    tie_break_factors: Array,
    queries: Array,
    squared_distances: Array,
    indices: Array,
) -> None:
    """Fill `squared_distances` and `indices` with each query's k nearest points.

    Points within the current k-th distance enter a pool of candidates, which is reduced to its k
    nearest whenever it reaches `max_pool_size`.
    """
    query_count, k = squared_distances.shape
    pool_capacity = 2 * k + (_BUCKET_LEAVES + 2) * LANE_COUNT
    for batch in prange((query_count + _BATCH_QUERIES - 1) // _BATCH_QUERIES):
        pool_distances = np.empty(pool_capacity)
        pool_indices = np.empty(pool_capacity, np.int64)
        next_slots = np.empty(k, np.int64)
        stack, stack_distances = np.empty(_MAX_DEPTH, np.int64), np.empty(_MAX_DEPTH)
        for q in range(
            np.int64(batch) * _BATCH_QUERIES,
            min(np.int64(batch) * _BATCH_QUERIES + _BATCH_QUERIES, query_count),
        ):
            query, nearest_distances, nearest_indices = queries[q], squared_distances[q], indices[q]
            # The stack of unvisited nodes and their box distances starts with the root.
            stack[0], stack_distances[0], stack_size = 1, 0.0, 1
            pool_size = 0
            max_pool_size = k
            bound = np.inf  # the k-th squared distance at the last selection
            while stack_size:
                stack_size -= 1
                node = stack[stack_size]
                if stack_distances[stack_size] >= bound:
                    continue
                if leaf_ranges[node, 1] - leaf_ranges[node, 0] > _BUCKET_LEAVES:
                    left = _compute_squared_box_distance(boxes, 2 * node, query)
                    right = _compute_squared_box_distance(boxes, 2 * node + 1, query)
                    nearer = 2 * node + (right < left)
                    # Push the nearer child last. Its sibling's index differs in the lowest bit.
                    stack[stack_size], stack_distances[stack_size] = nearer ^ 1, max(left, right)
                    stack[stack_size + 1] = nearer
                    stack_distances[stack_size + 1] = min(left, right)
                    stack_size += 2
                    continue
                for leaf in range(leaf_ranges[node, 0], leaf_ranges[node, 1]):
                    pool_size = _append_leaf_candidates(
                        coordinates,
                        tie_break_factors,
                        leaf,
                        query,
                        bound,
                        pool_distances,
                        pool_indices,
                        pool_size,
                    )
                if pool_size >= max_pool_size:
                    _select_nearest(
                        pool_distances,
                        pool_indices,
                        pool_size,
                        next_slots,
                        nearest_distances,
                        nearest_indices,
                    )
                    pool_size = k
                    bound = nearest_distances[k - 1]
                    max_pool_size = k + max(k // 2, 1)
            if pool_size > k:
                _select_nearest(
                    pool_distances,
                    pool_indices,
                    pool_size,
                    next_slots,
                    nearest_distances,
                    nearest_indices,
                )
            for rank in range(k):
                nearest_indices[rank] = order[nearest_indices[rank]]


@jit_inline
def _compute_squared_box_distance(boxes: Array, node: int, query: Array) -> float:
    """Return the squared distance from `query` to the bounding box of `node`."""
    total, node_index = 0.0, np.uint64(node)
    for axis in range(query.size):
        difference = (
            min(max(query[axis], boxes[node_index, axis, 0]), boxes[node_index, axis, 1])
            - query[axis]
        )
        total += difference * difference
    return total


@jit_inline
def _append_leaf_candidates(
    coordinates: Array,
    tie_break_factors: Array,
    leaf: int,
    query: Array,
    bound: float,
    pool_distances: Array,
    pool_indices: Array,
    pool_size: int,
) -> int:
    """Append the points of `leaf` that are nearer than `bound` to the pool. Return its new size."""
    distances = broadcast_scalar(coordinates, 0.0)
    for axis in range(query.size):
        difference = load_vector(coordinates, (leaf * query.size + axis) * LANE_COUNT) - query[axis]
        distances = distances + difference * difference
    distances = distances * load_vector(tie_break_factors, leaf * LANE_COUNT)
    store_vector(pool_distances, pool_size, distances)
    nearer_mask, start = compare_less(distances, bound), pool_size
    while nearer_mask:
        lane = find_first_set_bit(nearer_mask)
        nearer_mask &= nearer_mask - 1  # clear the lowest set bit
        pool_distances[np.uint64(pool_size)] = pool_distances[np.uint64(start + lane)]
        pool_indices[np.uint64(pool_size)] = leaf * LANE_COUNT + lane
        pool_size += 1
    return pool_size


@jit_inline
def _select_nearest(
    pool_distances: Array,
    pool_indices: Array,
    pool_size: int,
    next_slots: Array,
    nearest_distances: Array,
    nearest_indices: Array,
) -> None:
    """Sort the k nearest candidates into the `nearest_*` arrays, and reduce the pool to them.

    An entry's rank is the number of smaller entries, counted by branchless vector comparisons.
    """
    store_vector(pool_distances, pool_size, broadcast_scalar(pool_distances, np.inf))
    for rank in range(nearest_distances.size):
        next_slots[rank] = rank
    for i in range(pool_size):
        rank = 0
        for start in range(0, pool_size, LANE_COUNT):
            rank += count_set_bits(
                compare_less(load_vector(pool_distances, start), pool_distances[i])
            )
        slot = next_slots[np.uint64(rank)] if rank < nearest_distances.size else rank
        if slot < nearest_distances.size:
            next_slots[np.uint64(rank)] += 1  # the next tied entry takes the following slot
            nearest_distances[np.uint64(slot)] = pool_distances[i]
            nearest_indices[np.uint64(slot)] = pool_indices[i]
    for rank in range(nearest_distances.size):
        pool_distances[rank], pool_indices[rank] = nearest_distances[rank], nearest_indices[rank]
