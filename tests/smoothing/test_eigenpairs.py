import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import linalg, sparse

from sobolab import Graph, compute_eigenpairs, eigenvalues, knn_graph, radius_graph

NORMALIZATIONS = [None, "symmetric", "random_walk"]


def assert_matches_dense_eigenpairs(graph, k, normalization):
    L = graph.laplacian().toarray()
    degrees = np.where(graph.degrees > 0, graph.degrees, 1)
    if normalization == "symmetric":
        L = L / np.sqrt(np.outer(degrees, degrees))
    mass = degrees if normalization == "random_walk" else np.ones(graph.n)
    expected = linalg.eigh(L, np.diag(mass), eigvals_only=True)[:k]
    values, vectors = compute_eigenpairs(graph, k, normalization)
    assert np.allclose(values, expected, atol=1e-10, rtol=1e-7)
    assert not values[: graph.n_components].any()
    assert np.allclose(vectors.T @ (mass[:, None] * vectors), np.eye(k), atol=1e-8)
    residuals = (L @ vectors - mass[:, None] * vectors * values) / np.sqrt(mass)[:, None]
    assert np.linalg.norm(residuals, axis=0).max() < 2e-6 * values[-1] + 1e-10
    assert (vectors.max(axis=0) >= -vectors.min(axis=0)).all()


@given(st.integers(0, 10**6), st.integers(1, 60), st.sampled_from(NORMALIZATIONS))
def test_small_disconnected_graphs_match_dense_algebra(seed, k, normalization):
    rng = np.random.default_rng(seed)
    graph = radius_graph(rng.random((60, 2)), rng.uniform(0.02, 0.3), "gaussian")
    assert_matches_dense_eigenpairs(graph, k, normalization)


def build_graph(family, rng):
    if family == "tree":
        edges = np.arange(1, 1100), (rng.random(1099) ** 4 * np.arange(1, 1100)).astype(int)
        W = sparse.coo_array((rng.uniform(0.1, 9, 1099), edges), shape=(1100, 1100))
        return Graph.from_adjacency(W + W.T)
    if family == "lattice":  # with multiple eigenvalues
        return radius_graph(np.indices((30, 30)).reshape(2, -1).T, 1.1)
    if family == "islands":
        return knn_graph(np.r_[rng.random((600, 2)), 5 + rng.random((450, 2)), [[9, 9]] * 9], 8)
    return knn_graph(rng.normal(size=(1100, 12)), 6)


@pytest.mark.parametrize("normalization", NORMALIZATIONS)
@pytest.mark.parametrize("family", ["tree", "lattice", "islands", "expander"])
def test_iterative_solvers_match_dense_algebra(family, normalization, rng):
    assert_matches_dense_eigenpairs(build_graph(family, rng), 11, normalization)


def test_values_equal_eigenvalues_and_largest_component_comes_first():
    graph = radius_graph([9, 0, 1, 2, 5, 6], 1)
    values, vectors = compute_eigenpairs(graph, 5)
    assert np.allclose(values, eigenvalues(graph, 5))
    assert (vectors[:, :3] != 0).argmax(axis=1).tolist() == [2, 0, 0, 0, 1, 1]


@pytest.mark.parametrize(("k", "normalization"), [(0, None), (3, None), (1, "normalised")])
def test_invalid_arguments_are_rejected(k, normalization):
    with pytest.raises(ValueError, match="normalization must" if normalization else "k must"):
        compute_eigenpairs(radius_graph([0, 1], 1), k, normalization)
