"""Approximate minimum degree (AMD) ordering, which reduces fill-in.

Eliminating a node makes its neighbours pairwise adjacent, so each pivot is a node of minimum
degree. The method of Amestoy, Davis and Duff (1996) uses three techniques:

- Quotient graph: fill edges are not stored. The pivot becomes a clique (an "element" in the paper),
  the list of its neighbours, which absorbs the older cliques that it contains.
- Approximate degrees: a node's degree is bounded by summing the sizes of its cliques.
- Supervariables: nodes with identical adjacency are merged and eliminated together, which gives the
  factor dense blocks.

The ordering affects only the cost of the factorisation, not its correctness.

SciPy has no fill-reducing ordering outside SuperLU. `supernodes.py` gives the comparison with
libraries, for the ordering and the factorisation together.
"""

import math

import numpy as np

from sobolab.checks import Array
from sobolab.native.jit import jit_inline, jit_serial

_NONE = -1
_HASH_BUCKET_COUNT = 2**10  # for detecting nodes with identical adjacency

# A record describes a node until its elimination, and the resulting clique afterwards.
_NODE_DTYPE = np.dtype(
    [
        ("start", np.int64),  # of its adjacency list, which holds cliques first and then nodes
        ("length", np.int32),
        ("clique_count", np.int32),
        ("weight", np.int32),  # supervariable size; 0 once merged or eliminated
        ("degree", np.int32),  # for a clique, the total weight of its list
        ("parent", np.int32),  # the node that it was merged into, or its absorbing clique
        ("last_pivot", np.int32),  # the last pivot that visited it
        ("external_weight", np.int32),  # a clique's weight outside the clique of last_pivot
        ("next", np.int32),  # link in its degree queue or hash bucket
        ("previous", np.int32),
        ("key", np.int32),  # hash of its adjacency list
        ("stamp", np.int64),  # marker of the last adjacency comparison that visited it
    ],
    align=True,
)


def compute_hub_threshold(n: int) -> float:
    """Return the degree above which a node is ordered last, to avoid scanning it at every pivot."""
    return 10 * math.sqrt(n)


def compute_amd_ordering(indptr: Array, indices: Array) -> tuple[Array, Array]:
    """Return each node's position in the ordering, and the bounds of the groups.

    The CSR pattern must be symmetric with no diagonal. A group is a range of positions whose nodes
    are eliminated together.
    """
    row_lengths = np.diff(indptr)
    nodes = np.zeros(len(row_lengths), _NODE_DTYPE)
    nodes["start"], nodes["length"], nodes["degree"] = indptr[:-1], row_lengths, row_lengths
    nodes["parent"] = nodes["last_pivot"] = _NONE
    nodes["weight"] = row_lengths <= compute_hub_threshold(len(nodes))
    pivots, sizes = _eliminate_nodes(nodes, indices.astype(np.int32))
    position, is_group_bound = _compute_postorder(
        nodes["parent"].copy(), pivots, sizes, sizes.sum()
    )
    return position, np.flatnonzero(is_group_bound)


@jit_serial
def _eliminate_nodes(nodes: Array, adjacency: Array) -> tuple[Array, Array]:
    """Return the pivots in elimination order, and the number of nodes eliminated with each."""
    n, used_length = len(nodes), len(adjacency)
    queues, buckets = np.full(n + 1, _NONE, np.int32), np.full(_HASH_BUCKET_COUNT, _NONE, np.int32)
    pivots, sizes = np.empty(n, np.int32), np.empty(n, np.int32)
    remaining_count = pivot_count = min_degree = 0
    for i in range(n):
        if nodes[i].weight:
            _enqueue_node(nodes, queues, i)
            remaining_count += 1

    while remaining_count:
        while queues[min_degree] == _NONE:
            min_degree += 1
        pivot = np.int64(queues[min_degree])
        _dequeue_node(nodes, queues, pivot)
        group_size, nodes[pivot].weight = np.int64(nodes[pivot].weight), 0
        if used_length + n > len(adjacency):
            adjacency = np.concatenate((adjacency, np.empty(used_length + n, np.int32)))

        _build_clique(nodes, adjacency, queues, pivot, used_length)
        _compute_external_weights(nodes, adjacency, pivot)
        group_size += _update_members(nodes, adjacency, buckets, pivot)
        remaining_count -= group_size
        min_degree = min(
            min_degree, _requeue_members(nodes, adjacency, queues, buckets, pivot, remaining_count)
        )
        used_length += nodes[pivot].length
        pivots[pivot_count], sizes[pivot_count] = pivot, group_size
        pivot_count += 1
    return pivots[:pivot_count], sizes[:pivot_count]


@jit_inline
def _build_clique(nodes: Array, adjacency: Array, queues: Array, pivot: int, start: int) -> None:
    """Write the pivot's clique at adjacency[start:]: its cliques' members, then adjacent nodes."""
    pivot_node, stop, weight = nodes[pivot], start, 0
    for source in range(pivot_node.clique_count + 1):
        if source < pivot_node.clique_count:
            clique = nodes[adjacency[pivot_node.start + source]]
            source_start, source_stop = clique.start, clique.start + clique.length
            clique.parent = pivot
        else:
            source_start = pivot_node.start + pivot_node.clique_count
            source_stop = pivot_node.start + pivot_node.length
        for index in range(source_start, source_stop):
            member = nodes[adjacency[index]]
            if member.weight and member.last_pivot != pivot:
                member.last_pivot = pivot
                _dequeue_node(nodes, queues, np.int64(adjacency[index]))
                adjacency[stop] = adjacency[index]
                stop += 1
                weight += member.weight
    pivot_node.start, pivot_node.length, pivot_node.degree = start, stop - start, weight


@jit_inline
def _compute_external_weights(nodes: Array, adjacency: Array, pivot: int) -> None:
    """Set `external_weight` for each clique that shares a member with the pivot's clique."""
    for index in range(nodes[pivot].start, nodes[pivot].start + nodes[pivot].length):
        member = nodes[adjacency[index]]
        for entry in range(member.start, member.start + member.clique_count):
            clique = nodes[adjacency[entry]]
            if clique.last_pivot != pivot:
                clique.last_pivot, clique.external_weight = pivot, clique.degree
            clique.external_weight -= member.weight


@jit_inline
def _update_members(nodes: Array, adjacency: Array, buckets: Array, pivot: int) -> int:
    """Prune and merge the members of the pivot's clique.

    Members with no neighbour outside it are eliminated with the pivot (mass elimination). Return
    their total weight.
    """
    eliminated_weight = 0
    for index in range(nodes[pivot].start, nodes[pivot].start + nodes[pivot].length):
        member = nodes[adjacency[index]]
        if _prune_adjacency(nodes, adjacency, np.int64(adjacency[index]), pivot):
            _merge_indistinguishable(nodes, adjacency, buckets, np.int64(adjacency[index]), pivot)
        else:
            eliminated_weight += member.weight
            member.weight, member.parent = 0, pivot
    nodes[pivot].degree -= eliminated_weight
    return eliminated_weight


@jit_inline
def _prune_adjacency(nodes: Array, adjacency: Array, i: int, pivot: int) -> int:
    """Replace the entries of node i that the pivot's clique covers; return the external degree."""
    node, degree, key = nodes[i], 0, 0
    stop = node.start
    for index in range(node.start, node.start + node.clique_count):
        clique = nodes[adjacency[index]]
        if clique.parent == _NONE and clique.external_weight == 0:
            clique.parent = pivot
        if clique.parent == _NONE:
            adjacency[stop] = adjacency[index]
            stop, degree, key = stop + 1, degree + clique.external_weight, key + adjacency[index]
    first_node = stop
    for index in range(node.start + node.clique_count, node.start + node.length):
        other = nodes[adjacency[index]]
        if other.weight and other.last_pivot != pivot:
            adjacency[stop] = adjacency[index]
            stop, degree, key = stop + 1, degree + other.weight, key + adjacency[index]
    # Move the first node to the end, and write the pivot's clique at its index. The list has
    # capacity, since it has lost either the pivot or a clique that contained the pivot.
    adjacency[stop] = adjacency[first_node]
    adjacency[first_node] = pivot
    node.clique_count, node.length = first_node + 1 - node.start, stop + 1 - node.start
    node.degree, node.key = min(node.degree, degree), key % 2**31
    return degree


@jit_inline
def _merge_indistinguishable(
    nodes: Array, adjacency: Array, buckets: Array, i: int, pivot: int
) -> None:
    """Merge node i into an earlier member with equal adjacency, or else add it to its bucket."""
    node, j = nodes[i], buckets[nodes[i].key % _HASH_BUCKET_COUNT]
    stamp = 1 + pivot * len(nodes) + i  # unique to this call
    while j != _NONE:
        candidate = nodes[j]
        if candidate.key == node.key and candidate.length == node.length:
            for index in range(node.start, node.start + node.length):
                nodes[adjacency[index]].stamp = stamp
            match_count = 0
            for index in range(candidate.start, candidate.start + candidate.length):
                match_count += nodes[adjacency[index]].stamp == stamp
            if match_count == node.length:
                candidate.weight += node.weight
                node.weight, node.parent = 0, j
                return
        j = candidate.next
    node.next, buckets[node.key % _HASH_BUCKET_COUNT] = buckets[node.key % _HASH_BUCKET_COUNT], i


@jit_inline
def _requeue_members(
    nodes: Array, adjacency: Array, queues: Array, buckets: Array, pivot: int, remaining_count: int
) -> int:
    """Finalise the members' degrees, drop merged members, and return the minimum degree."""
    clique, min_degree = nodes[pivot], remaining_count
    stop = clique.start
    for index in range(clique.start, clique.start + clique.length):
        member = nodes[adjacency[index]]
        if member.weight:
            buckets[member.key % _HASH_BUCKET_COUNT] = _NONE
            # `_prune_adjacency` set member.degree to the degree outside the clique.
            member.degree = min(member.degree + clique.degree, remaining_count) - member.weight
            min_degree = min(min_degree, member.degree)
            _enqueue_node(nodes, queues, np.int64(adjacency[index]))
            adjacency[stop] = adjacency[index]
            stop += 1
    clique.length = stop - clique.start
    return min_degree


@jit_inline
def _enqueue_node(nodes: Array, queues: Array, i: int) -> None:
    node = nodes[i]
    node.previous, node.next = _NONE, queues[node.degree]
    if node.next != _NONE:
        nodes[node.next].previous = i
    queues[node.degree] = i


@jit_inline
def _dequeue_node(nodes: Array, queues: Array, i: int) -> None:
    node = nodes[i]
    if node.next != _NONE:
        nodes[node.next].previous = node.previous
    if node.previous != _NONE:
        nodes[node.previous].next = node.next
    else:
        queues[node.degree] = node.next


@jit_serial
def _compute_postorder(
    parent: Array, pivots: Array, sizes: Array, hub_position: int
) -> tuple[Array, Array]:
    """Return the positions, and a mask of the group bounds, in a postorder of the assembly tree.

    A clique's children are the cliques that it absorbed. The postorder has the same fill-in as the
    pivot order and better cache locality.
    """
    n = len(parent)
    subtree_sizes = np.zeros(n, np.int32)  # node count of a pivot's group and descendants
    for step, pivot in enumerate(pivots):
        subtree_sizes[pivot] += sizes[step]
        if parent[pivot] != _NONE:
            subtree_sizes[parent[pivot]] += subtree_sizes[pivot]

    # Assign positions in descending order. Hubs belong to no pivot and take the last positions.
    position = np.full(n, _NONE, np.int32)
    next_child_stop = np.empty(n, np.int32)  # end position of each pivot's next child
    is_group_bound = np.zeros(n + 1, np.int32)
    next_root_stop, is_group_bound[hub_position], is_group_bound[n] = hub_position, True, True
    for step in range(len(pivots) - 1, -1, -1):
        pivot = pivots[step]
        if parent[pivot] == _NONE:
            stop, next_root_stop = next_root_stop, next_root_stop - subtree_sizes[pivot]
        else:
            stop = next_child_stop[parent[pivot]]
            next_child_stop[parent[pivot]] -= subtree_sizes[pivot]
        position[pivot] = next_child_stop[pivot] = stop - sizes[step]
        is_group_bound[position[pivot]] = True

    # Each merged node follows its pivot, in the pivot's group.
    last_position = position.copy()
    for i in range(n):
        pivot = i
        while not subtree_sizes[pivot] and parent[pivot] != _NONE:
            pivot = parent[pivot]
        if not subtree_sizes[pivot]:
            position[i], hub_position = hub_position, hub_position + 1
        elif pivot != i:
            last_position[pivot] += 1
            position[i], parent[i] = last_position[pivot], pivot
    return position, is_group_bound
