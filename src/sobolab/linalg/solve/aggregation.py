"""Graph coarsening by aggregation: each coarse node is a set of strongly coupled fine nodes."""

from typing import NamedTuple

import numpy as np

from sobolab.checks import Array
from sobolab.graphs.laplacian import Laplacian
from sobolab.native.jit import jit_serial

_STRENGTH_THRESHOLD = 0.5  # fraction of a node's maximum edge weight


class Aggregation(NamedTuple):
    labels: Array  # the aggregate of each fine node
    members: Array  # fine nodes, sorted by aggregate
    member_starts: Array  # aggregate i is members[member_starts[i] : member_starts[i + 1]]
    coarse: Laplacian  # each edge weight is the sum of the fine weights between two aggregates


def aggregate_nodes(L: Laplacian) -> Aggregation:
    labels, aggregate_count = _assign_aggregates(L.indptr, L.indices, L.weights)
    members, member_starts = _sort_by_label(labels, aggregate_count)
    coarse_csr = _contract_graph(L.indptr, L.indices, L.weights, labels, members, member_starts)
    return Aggregation(labels, members, member_starts, Laplacian(*_transpose_csr(*coarse_csr)))


@jit_serial
def _assign_aggregates(indptr: Array, indices: Array, weights: Array) -> tuple[Array, int]:
    """Return each node's aggregate label, and the number of aggregates.

    An edge is strong for a node if its weight is at least `_STRENGTH_THRESHOLD` times the node's
    maximum. The error after Jacobi smoothing is nearly constant across strong edges, so one value
    per aggregate represents it.

    In pass 1, a node with no strong edge into an aggregate seeds a new one, with the unassigned
    neighbours for which the edge is strong. In pass 2, each remaining node joins the aggregate of
    its strongest neighbour.
    """
    n, aggregate_count = indptr.size - 1, 0
    strength_thresholds = np.zeros(n, np.float32)  # minimum weight of a strong edge
    if weights.size:
        for i in range(n):
            for edge in range(indptr[i], indptr[i + 1]):
                strength_thresholds[i] = max(
                    strength_thresholds[i], _STRENGTH_THRESHOLD * weights[edge]
                )

    labels = np.full(n, -1, np.int32)
    for i in range(n):
        if labels[i] >= 0:
            continue
        free_count = assigned_count = 0
        for edge in range(indptr[i], indptr[i + 1]):
            j, weight = indices[edge], weights[edge] if weights.size else 1.0
            free_count += (labels[j] < 0) & (weight >= strength_thresholds[j])
            assigned_count += (labels[j] >= 0) & (weight >= strength_thresholds[i])
        if not free_count or assigned_count:
            continue
        labels[i] = aggregate_count
        for edge in range(indptr[i], indptr[i + 1]):
            j, weight = indices[edge], weights[edge] if weights.size else 1.0
            if labels[j] < 0 and weight >= strength_thresholds[j]:
                labels[j] = aggregate_count
        aggregate_count += 1

    initial_labels = labels.copy()
    for i in range(n):
        if initial_labels[i] >= 0:
            continue
        max_weight = 0.0
        for edge in range(indptr[i], indptr[i + 1]):
            j, weight = indices[edge], weights[edge] if weights.size else 1.0
            if initial_labels[j] >= 0 and weight >= strength_thresholds[i] and weight > max_weight:
                labels[i], max_weight = initial_labels[j], weight
        if labels[i] < 0:
            labels[i], aggregate_count = aggregate_count, aggregate_count + 1
    return labels, aggregate_count


@jit_serial
def _sort_by_label(labels: Array, aggregate_count: int) -> tuple[Array, Array]:
    """Return the nodes in label order, and the start of each label, by counting sort."""
    member_starts = np.zeros(aggregate_count + 1, np.int64)
    for label in labels:
        member_starts[label + 1] += 1
    for label in range(aggregate_count):
        member_starts[label + 1] += member_starts[label]
    members, cursor = np.empty(labels.size, np.uint32), member_starts.copy()
    for node, label in enumerate(labels):
        members[cursor[label]] = node
        cursor[label] += 1
    return members, member_starts


@jit_serial
def _contract_graph(
    indptr: Array,
    indices: Array,
    weights: Array,
    labels: Array,
    members: Array,
    member_starts: Array,
) -> tuple[Array, Array, Array]:
    """Return the summed weights between aggregates, in CSR format with unsorted rows."""
    aggregate_count, entry_count = member_starts.size - 1, 0
    coarse_indptr = np.zeros(aggregate_count + 1, np.int64)
    columns, sums = np.empty(indices.size, np.uint32), np.empty(indices.size)
    entry_indices = np.full(aggregate_count, -1, np.int64)  # of each column's latest entry
    for row in range(aggregate_count):
        for i in members[member_starts[row] : member_starts[row + 1]]:
            for edge in range(indptr[i], indptr[i + 1]):
                column = labels[indices[edge]]
                if column == row:
                    continue
                # First edge between these aggregates.
                if entry_indices[column] < coarse_indptr[row]:
                    entry_indices[column] = entry_count
                    columns[entry_count], sums[entry_count] = column, 0.0
                    entry_count += 1
                sums[entry_indices[column]] += weights[edge] if weights.size else 1.0
        coarse_indptr[row + 1] = entry_count
    return coarse_indptr, columns[:entry_count], sums[:entry_count]


@jit_serial
def _transpose_csr(indptr: Array, indices: Array, weights: Array) -> tuple[Array, Array, Array]:
    """Transpose a symmetric CSR matrix, which sorts the indices of each row."""
    cursor, columns, values = indptr.copy(), np.empty_like(indices), np.empty_like(weights)
    for i in range(indptr.size - 1):
        for edge in range(indptr[i], indptr[i + 1]):
            j = indices[edge]
            columns[cursor[j]], values[cursor[j]] = i, weights[edge]
            cursor[j] += 1
    return indptr, columns, values
