"""Algorithms on a graph's sparsity pattern: components, leaf elimination and width measures.

Each function takes the CSR arrays of a symmetric matrix.
"""

import numpy as np

from sobolab.checks import Array
from sobolab.native.jit import jit_inline, jit_serial


@jit_serial
def label_components(indptr: Array, indices: Array) -> Array:
    """Label each node's connected component by union-find, in order of first appearance.

    Merging along two edges per node usually puts most nodes in one giant component, whose other
    edges can then be skipped (Sutton, Ben-Nun and Barak, 2018).
    """
    n = indptr.size - 1
    parent = np.arange(n)
    for i in range(n):
        if indptr[i] < indptr[i + 1]:
            _merge_sets(parent, i, np.int64(indices[indptr[i]]))
            _merge_sets(parent, i, np.int64(indices[indptr[i + 1] - 1]))
    giant_root = _find_root(parent, n // 2)
    for i in range(n):  # a parent precedes its child, so one pass points every node at its root
        parent[i] = parent[parent[i]]
    is_in_giant = parent == giant_root
    for i in range(n):
        if not is_in_giant[i]:
            for edge in range(indptr[i], indptr[i + 1]):
                _merge_sets(parent, i, np.int64(indices[edge]))

    labels, component_count = np.empty(n, np.int64), 0
    for i in range(n):
        is_root = parent[i] == i
        labels[i] = component_count if is_root else labels[parent[i]]
        component_count += is_root
    return labels


@jit_inline
def _find_root(parent: Array, node: int) -> int:
    while parent[node] != node:
        parent[node] = parent[parent[node]]  # path halving
        node = parent[node]
    return node


@jit_inline
def _merge_sets(parent: Array, a: int, b: int) -> None:
    a, b = _find_root(parent, a), _find_root(parent, b)
    parent[max(a, b)] = min(a, b)


@jit_serial
def eliminate_leaves(indptr: Array, indices: Array) -> tuple[Array, Array]:
    """Remove leaves until none remain. This empties a forest, and keeps every cycle.

    Return the nodes in order of removal, and each node's parent, its only neighbour at removal.
    The parent is -1 for the last node of a tree, and for a node that is not removed.
    """
    n = indptr.size - 1
    degree = (indptr[1:] - indptr[:-1]).astype(np.int32)
    # For a leaf, the XOR of its remaining neighbours is its only neighbour.
    neighbour_xor = np.zeros(n, np.int32)
    for i in range(n):
        for edge in range(indptr[i], indptr[i + 1]):
            neighbour_xor[i] ^= np.int32(indices[edge])

    order, parent, removed_count = np.empty(n, np.int32), np.full(n, -1, np.int32), 0
    for start in range(n - 1, -1, -1):
        node = start
        while node >= start and 0 <= degree[node] <= 1:
            order[removed_count], removed_count = node, removed_count + 1
            was_leaf, degree[node] = degree[node] == 1, -1
            if was_leaf:
                parent[node] = neighbour = neighbour_xor[node]
                neighbour_xor[neighbour] ^= node
                degree[neighbour] -= 1
                node = neighbour
    return order[:removed_count], parent


@jit_serial
def compute_max_level_width(indptr: Array, indices: Array, is_included: Array) -> int:
    """Return the size of the largest breadth-first level from a pseudo-peripheral node.

    Only nodes in `is_included` are searched. A level disconnects its component, so the result
    bounds the size of a separator.
    """
    n, max_width = indptr.size - 1, 0
    queue = np.empty(n, np.uint32)
    is_unvisited, is_unmeasured = is_included.copy(), is_included.copy()
    for start in range(n):
        if is_unvisited[start]:
            # The first search ends at a pseudo-peripheral node, whose levels are narrower.
            peripheral, _ = _search_breadth_first(indptr, indices, start, is_unvisited, queue, n)
            max_width = max(
                max_width,
                _search_breadth_first(indptr, indices, peripheral, is_unmeasured, queue, n)[1],
            )
    return max_width


@jit_serial
def compute_local_level_width(
    indptr: Array, indices: Array, is_included: Array, start: int, max_nodes: int
) -> int:
    """Return the largest level size in a breadth-first search of about `max_nodes` from `start`."""
    queue = np.empty(indptr.size - 1, np.uint32)
    return _search_breadth_first(indptr, indices, start, is_included.copy(), queue, max_nodes)[1]


@jit_inline
def _search_breadth_first(
    indptr: Array, indices: Array, start: int, is_unvisited: Array, queue: Array, max_nodes: int
) -> tuple[int, int]:
    """Search until over `max_nodes` are visited. Return the last and the largest level size."""
    queue[0], is_unvisited[start] = start, False
    level_start, queue_size, max_width = 0, 1, 1
    while level_start < queue_size <= max_nodes:
        level_end = queue_size
        for node in queue[level_start:level_end]:
            for edge in range(indptr[node], indptr[node + 1]):
                if is_unvisited[indices[edge]]:
                    queue[queue_size], is_unvisited[indices[edge]] = indices[edge], False
                    queue_size += 1
        level_start, max_width = level_end, max(max_width, queue_size - level_end)
    return int(np.int64(queue[queue_size - 1])), max_width


@jit_serial
def compute_bandwidth(indptr: Array, indices: Array) -> int:
    """Return the maximum distance of an entry from the diagonal. `indices` must be sorted."""
    bandwidth = 0
    for i in range(indptr.size - 1):
        if indptr[i] < indptr[i + 1]:
            bandwidth = max(bandwidth, i - indices[indptr[i]])
    return bandwidth


@jit_serial
def is_symmetric(indptr: Array, indices: Array, weights: Array) -> bool:
    """Return whether the matrix is exactly symmetric.

    With sorted indices, a scan by rows visits the entries of column j in the order of row j.
    """
    cursor = indptr[:-1].copy()
    for i in range(cursor.size):
        for edge in range(cursor[i], indptr[i + 1]):  # the unmatched, upper-triangle entries
            j = indices[edge]
            transposed_edge = cursor[j]
            if j <= i or transposed_edge == indptr[j + 1] or indices[transposed_edge] != i:
                return False
            if weights.size and weights[transposed_edge] != weights[edge]:
                return False
            cursor[j] += 1
    return True
