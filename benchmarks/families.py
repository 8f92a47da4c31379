"""Families of synthetic networks, for the tests and the benchmarks."""

from collections.abc import Callable

import numpy as np
from scipy import sparse
from scipy.spatial import Delaunay

from sobolab.checks import Array

Edges = tuple[Array, Array]  # the source and target node of each edge
EdgeBuilder = Callable[[int, np.random.Generator], Edges]


def build_tree_edges(n: int, rng: np.random.Generator) -> Edges:
    """Return a random recursive tree: each node's parent is a uniformly chosen earlier node."""
    return np.arange(1, n), (rng.random(n - 1) * np.arange(1, n)).astype(int)


def build_scale_free_edges(n: int, rng: np.random.Generator, edges_per_node: int = 3) -> Edges:
    """Use preferential attachment: each edge's target copies a random earlier endpoint."""
    sources = np.repeat(np.arange(1, n), edges_per_node)
    # Endpoint 2 i is the source of edge i, and endpoint 2 i + 1 is its target.
    endpoint_indices = (rng.random(len(sources)) * 2 * edges_per_node * (sources - 1)).astype(int)
    targets = np.where(endpoint_indices % 2 == 0, sources[endpoint_indices // 2], -1)
    targets[:edges_per_node] = 0
    while (is_unresolved := targets < 0).any():
        targets[is_unresolved] = targets[endpoint_indices[is_unresolved] // 2]
    return sources, targets


def build_small_world_edges(n: int, rng: np.random.Generator) -> Edges:
    """Return a ring lattice of degree 6, with each edge rewired with probability 0.1."""
    sources = np.repeat(np.arange(n), 3)
    targets = (sources + np.tile([1, 2, 3], n)) % n
    return sources, np.where(rng.random(3 * n) < 0.1, rng.integers(n, size=3 * n), targets)


def build_delaunay_edges(n: int, rng: np.random.Generator) -> Edges:
    """Return the Delaunay triangulation of unsorted random points, as a model of a road network."""
    triangles = Delaunay(rng.random((n, 2))).simplices
    return triangles.ravel(), np.roll(triangles, 1, axis=1).ravel()


def _build_grid_edges(n: int, d: int) -> Edges:
    side_length = round(n ** (1 / d))
    nodes = np.arange(side_length**d).reshape([side_length] * d)
    sources, targets = (
        np.concatenate([np.delete(nodes, index, axis).ravel() for axis in range(d)])
        for index in (-1, 0)
    )
    return sources, targets


def build_star_edges(n: int, rng: np.random.Generator) -> Edges:
    return np.zeros(n - 1, int), np.arange(1, n)


def build_chain_edges(n: int, rng: np.random.Generator) -> Edges:
    return _build_grid_edges(n, 1)


FAMILIES: dict[str, EdgeBuilder] = {
    "tree": build_tree_edges,
    "scale-free": build_scale_free_edges,
    "small world": build_small_world_edges,
    "roads": build_delaunay_edges,
    "2-D grid": lambda n, rng: _build_grid_edges(n, 2),
    "3-D grid": lambda n, rng: _build_grid_edges(n, 3),
}


def build_adjacency(
    family: str | EdgeBuilder, n: int, decades: float = 0, seed: int = 0
) -> sparse.csr_array:
    """Return the adjacency matrix of a network with about `n` nodes.

    `family` is a key of `FAMILIES` or an edge builder. The weights are log-uniform over `decades`
    orders of magnitude, centred on 1.
    """
    rng = np.random.default_rng(seed)
    build_edges = FAMILIES[family] if isinstance(family, str) else family
    edges = np.sort(np.array(build_edges(n, rng), np.int32), axis=0)
    shape = (edges.max() + 1,) * 2
    upper = sparse.triu(sparse.coo_array((np.ones(edges.shape[1]), edges), shape), 1).tocsr()
    upper.data = 10 ** (decades * (rng.random(upper.nnz) - 0.5))
    return sparse.csr_array(upper + upper.T)
