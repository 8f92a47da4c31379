"""The edges of a k-nearest-neighbour (kNN) graph and their lengths, before any weighting."""

from typing import NamedTuple

import numpy as np

from sobolab.checks import Array, require_memory
from sobolab.graphs.exhaustive import compute_pair_distances, find_neighbour_candidates
from sobolab.graphs.kdtree import build_tree, choose_exponent
from sobolab.graphs.search import PairSearch, compute_edge_distances, compute_kth_distances

# Squared distances within this relative tolerance are tied, so rescaling a lattice keeps its graph.
TIE_RTOL = 1e-9
WEIGHTED_ENTRY_BYTES = 12
_MAX_ORDERING_AXES = 64  # a node order for memory locality needs no more


class KnnEdges(NamedTuple):
    """A symmetric CSR pattern: the pairs in which either point is within the other's k-th distance.

    Nodes are in the order `order`. Distances are squared, and in arbitrary common units.
    """

    order: Array
    indptr: Array
    indices: Array
    distances: Array
    kth_distances: Array


def find_knn_edges(points: Array, k: int) -> KnnEdges:
    """Search with a k-d tree, or exhaustively if that is faster. Both are exact."""
    n, d = points.shape
    remedy = "use a smaller k, or merge repeated points (every tied neighbour gets an edge)"
    description = f"A graph of at least {n * k // 2:,} edges"
    require_memory(n * k * WEIGHTED_ENTRY_BYTES, description, remedy)
    stride = -(-d // _MAX_ORDERING_AXES)
    tree = build_tree(np.ascontiguousarray(points[:, ::stride]))
    if (candidates := find_neighbour_candidates(points, tree.order, k)) is not None:
        indptr, indices = candidates
        rows, scale = np.repeat(tree.order, np.diff(indptr)), 2.0 ** choose_exponent(points)
        distances = compute_pair_distances(points, scale, rows, tree.order[indices])
        return select_knn_edges(tree.order, indptr, indices, distances, k)
    tree = tree if stride == 1 else build_tree(points)
    kth_distances = compute_kth_distances(tree, k)
    search = PairSearch(tree, kth_distances * (1 + TIE_RTOL))
    indptr, indices = search.find_pairs(2 * k + 4, WEIGHTED_ENTRY_BYTES, remedy)
    distances = compute_edge_distances(tree, indptr, indices)
    return KnnEdges(tree.order, indptr, indices, distances, kth_distances)


def select_knn_edges(
    order: Array, indptr: Array, indices: Array, distances: Array, k: int
) -> KnnEdges:
    """Select the edges from CSR rows of candidates, which include the point itself."""
    from scipy.sparse import csr_array

    n = len(order)
    rows = np.repeat(np.arange(n), np.diff(indptr))
    # NumPy sorts complex numbers lexicographically. The rows are nearly sorted already.
    kth_distances = np.sort(rows + 1j * distances, stable=True).imag[indptr[:-1] + k]
    is_edge = (distances <= kth_distances[rows] * (1 + TIE_RTOL)) & (indices != rows)
    # An entry is 1 + the index of its distance, since a distance of 0 would not be stored.
    entries = is_edge * np.arange(1, len(rows) + 1)
    directed = csr_array((entries, indices, indptr), shape=(n, n)).sorted_indices()
    edges = directed.maximum(directed.T)
    indptr, indices = edges.indptr.astype(np.int64), edges.indices.astype(np.uint32)
    return KnnEdges(order, indptr, indices, distances[edges.data - 1], kth_distances)
