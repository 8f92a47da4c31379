"""Rows of features as the nodes of a graph, and interpolation from the nodes to new rows."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import cdist

from sobolab.checks import Array, require_scale_in_range, validate_count
from sobolab.estimators.geometry import (
    DataSupport,
    Scaling,
    have_common_unit,
    replace_zero_scales,
    subsample_indices,
)
from sobolab.estimators.limits import validate_search_size
from sobolab.graphs.exhaustive import compute_pair_distances
from sobolab.graphs.graph import Graph
from sobolab.graphs.knn import find_knn_edges, select_knn_edges
from sobolab.graphs.laplacian import Laplacian
from sobolab.graphs.neighbour_index import NeighbourIndex, build_neighbour_index
from sobolab.io.features import FeatureSet
from sobolab.native.progress import show_progress

_DECAY = 4  # a neighbour's weight is exp(-_DECAY * (distance / k-th distance)^2)
_NEAR_DUPLICATE_RATIO, _REMOTE_DISTANCE_RATIO = 0.03, 10
_DISTANCE_RTOL = 1e-6  # covers the rounding error of sparse distances


class Neighbourhoods(NamedTuple):
    weights: sparse.csr_array  # (query, node); each row sums to 1
    distances: Array  # to the nearest node


@dataclass(frozen=True)
class NodeSet:
    """Distinct scaled points, sorted by a hash so that the caller's row order does not matter."""

    features: FeatureSet
    scaling: Scaling | None  # None for sparse points, which are not scaled
    points: Any
    neighbour_count: int

    @classmethod
    def from_codes(
        cls, codes: Any, features: FeatureSet, scale: bool = True, neighbour_count: int = 10
    ) -> tuple[NodeSet, Array]:
        """Return the nodes of the rows `codes`, and each row's node."""
        validate_count(neighbour_count, "n_neighbors")
        validate_search_size(codes.shape[0], features.coordinate_count, sparse.issparse(codes))
        scaling = None if sparse.issparse(codes) else _choose_scaling(codes, features, scale)
        points = _transform_codes(codes, features, scaling)
        _, first_rows, row_nodes, _ = np.unique_all(hash_rows(points))
        return cls(features, scaling, points[first_rows], neighbour_count), row_nodes

    def transform_codes(self, codes: Any) -> Any:
        return _transform_codes(codes, self.features, self.scaling)

    @show_progress("finding neighbours")
    def build_weighted_graph(self) -> Graph:
        """Return the kNN graph with Gaussian weights, scaled to each node's k-th distance."""
        n = self.points.shape[0]
        if not (k := min(self.neighbour_count, n - 1)):
            return Graph.from_adjacency([[0]])
        if sparse.issparse(self.points):
            distances, indices = self._index.find_nearest(self.points, k + 1)
            candidates = np.arange(n + 1) * (k + 1), indices.ravel(), distances.ravel()
            edges = select_knn_edges(np.arange(n, dtype=np.uint32), *candidates, k)
        else:
            edges = find_knn_edges(self.points, k)
        weights = _weigh_neighbours(edges.distances, edges.kth_distances[edges.indices])
        row_radii = np.repeat(edges.kth_distances, np.diff(edges.indptr))
        weights += _weigh_neighbours(edges.distances, row_radii)
        return Graph(Laplacian(edges.indptr, edges.indices, weights / 2), edges.order)

    def find_neighbourhoods(self, queries: Any) -> Neighbourhoods:
        """Weigh the nodes nearest to each scaled query. A query that is a node gets only itself."""
        hashes, n = hash_rows(queries), len(self._hashes)
        nodes = np.minimum(np.searchsorted(self._hashes, hashes), n - 1)
        shape = len(hashes), min(self.neighbour_count, n)
        indices, weights = np.repeat(nodes[:, None], shape[1], 1), np.zeros(shape)
        weights[:, 0], nearest_distances = 1, np.zeros(len(hashes))
        if (is_new := self._hashes[nodes] != hashes).any():
            distances, indices[is_new] = self._index.find_nearest(queries[is_new], shape[1])
            weights[is_new] = _weigh_neighbours(distances, distances[:, -1:])
            nearest_distances[is_new] = np.sqrt(distances[:, 0])
        weights /= weights.sum(axis=1, keepdims=True)
        csr_arrays = weights.ravel(), indices.ravel(), np.arange(shape[0] + 1) * shape[1]
        return Neighbourhoods(sparse.csr_array(csr_arrays, shape=(shape[0], n)), nearest_distances)

    def group_near_duplicates(self, graph: Graph, nodes: Array) -> Array:
        """Label `nodes` so that those joined by edges far shorter than usual share a label."""
        rows, columns = graph.adjacency()[nodes].nonzero()
        distances = compute_pair_distances(self.points, 1.0, nodes[rows], columns)
        is_short = distances < _NEAR_DUPLICATE_RATIO**2 * np.quantile(distances, 0.9)
        edges = np.ones(is_short.sum()), (nodes[rows[is_short]], columns[is_short])
        adjacency = sparse.coo_array(edges, shape=(graph.n, graph.n))
        return connected_components(adjacency, directed=False)[1][nodes]

    def find_remote(self, nodes: Array) -> Array:
        """Return whether each of `nodes` is far outside the others, as a corrupt row is."""
        centre = np.median(self.points[subsample_indices(len(self.points), 1000)], axis=0)
        distances = cdist(self.points[nodes], centre[None])[:, 0]
        return distances > _REMOTE_DISTANCE_RATIO * np.quantile(distances, 0.9, method="lower")

    def fill_unreachable(self, values: Array, is_unreachable: Array) -> Array:
        """Return `values`, with those of unreachable nodes averaged from the nearest others."""
        if not is_unreachable.any():
            return values
        points, filled = self.points[~is_unreachable], values.copy()
        reached = NodeSet(self.features, self.scaling, points, self.neighbour_count)
        weights = reached.find_neighbourhoods(self.points[is_unreachable]).weights
        filled[is_unreachable] = weights @ values[~is_unreachable]
        return filled

    @cached_property
    def support(self) -> DataSupport:
        return DataSupport(self._index)

    @cached_property
    def _index(self) -> NeighbourIndex:
        return build_neighbour_index(self.points)

    @cached_property
    def _hashes(self) -> Array:
        return hash_rows(self.points)


def _choose_scaling(codes: Array, features: FeatureSet, scale: bool) -> Scaling:
    """Scale each feature, unless `scale` is false or the features are numbers in one unit."""
    X = features.expand_codes(codes)
    low, ranges = X.min(axis=0), X.max(axis=0) / 2 - X.min(axis=0) / 2
    # Features that the caller has standardised have equal standard deviations, but not ranges.
    stds = ranges * (X[subsample_indices(len(X))] / replace_zero_scales(ranges)).std(axis=0)
    is_standardised = np.allclose(stds[ranges > 0], stds.max(), rtol=0.2, atol=0)
    if scale and not (features.has_only_numbers and (is_standardised or have_common_unit(ranges))):
        return Scaling.from_points(X, features.scale_indices)
    columns = np.flatnonzero(ranges) if ranges.any() else np.zeros(1, int)
    return Scaling(columns, low[columns], np.full(len(columns), ranges.max() or 1.0))


def _transform_codes(codes: Any, features: FeatureSet, scaling: Scaling | None) -> Any:
    if scaling is None:
        codes = sparse.csr_array(codes)
        require_scale_in_range(abs(codes.data).max(initial=0) or 1.0, "the largest entry of X", 100)
        return codes.sorted_indices()
    return scaling(features.expand_codes(codes.toarray() if sparse.issparse(codes) else codes))


def hash_rows(points: Any) -> Array:
    """Return two fixed random projections of each row, as a complex number."""
    directions = np.random.default_rng(0).normal(size=(2, points.shape[1]))
    # BLAS is avoided, since its rounding depends on a row's position in the matrix.
    real, imaginary = (
        points @ direction if sparse.issparse(points) else np.einsum("ia,a->i", points, direction)
        for direction in directions
    )
    return real + 1j * imaginary


def _weigh_neighbours(squared_distances: Array, kth_distances: Array) -> Array:
    ratios = squared_distances / np.maximum(kth_distances, 1e-300 + 1e-300 * squared_distances)
    return np.exp(-_DECAY * np.minimum(ratios, 1)) * (ratios <= 1 + _DISTANCE_RTOL)
