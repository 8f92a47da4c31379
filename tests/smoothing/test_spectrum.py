import dense_reference
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from sobolab import Graph, degrees_of_freedom, eigenvalues, knn_graph, radius_graph


@pytest.mark.parametrize("kind", ["uniform", "clusters", "heavy tails", "lattice"])
@pytest.mark.parametrize("d", [1, 2, 4])
def test_eigenvalues_and_degrees_of_freedom_match_dense_spectrum(kind, d, rng):
    X = dense_reference.sample_point_cloud(kind, 1100, d, rng)
    graph = radius_graph(X, 0.04 * d * d + 0.25 * (kind == "lattice"), "gaussian")
    expected = dense_reference.compute_eigenvalues(graph)
    k = graph.n_components + 25
    lowest = eigenvalues(graph, k)
    assert_allclose(lowest, expected[:k], atol=1e-7 * expected[k])
    assert (lowest == 0).sum() == graph.n_components
    assert_array_equal(lowest, eigenvalues(graph, k))
    assert_allclose(eigenvalues(graph), expected, atol=1e-9)
    rhos = np.array([0, 1e-3, 1, 100])
    exact = (1 / (1 + rhos[:, None] * expected)).sum(axis=1)
    assert_allclose(degrees_of_freedom(graph, rhos), exact, rtol=0.01)


def test_grid_spectrum_has_correct_multiplicities():
    side = 70
    graph = radius_graph(np.indices((side, side)).reshape(2, -1).T, 1)
    path_eigenvalues = 2 - 2 * np.cos(np.pi * np.arange(side) / side)
    exact = np.sort(np.add.outer(path_eigenvalues, path_eigenvalues), axis=None)
    assert_allclose(eigenvalues(graph, 60), exact[:60], atol=1e-9)
    for rho in (0.5, 50, 1e7):
        assert degrees_of_freedom(graph, rho) == pytest.approx((1 / (1 + rho * exact)).sum(), 0.01)


def test_large_grid_degrees_of_freedom_match_closed_form():
    graph = radius_graph(np.indices((400, 400)).reshape(2, -1).T, 1)
    path_eigenvalues = 2 - 2 * np.cos(np.pi * np.arange(400) / 400)
    exact = (1 / (1 + 2 * np.add.outer(path_eigenvalues, path_eigenvalues))).sum()
    assert degrees_of_freedom(graph, 2) == pytest.approx(exact, rel=0.009)


def test_long_path_eigenvalues_match_closed_form():
    n = 100_000
    exact = 4 * np.sin(np.pi * np.arange(12) / (2 * n)) ** 2
    assert_allclose(eigenvalues(radius_graph(np.arange(n), 1), 12), exact, rtol=1e-5)


def test_lowest_eigenvalues_are_merged_across_components():
    lengths = [3, 3, 40, 600, 700, 700, 5000]
    x = np.concatenate([np.arange(n) + 10**4 * i for i, n in enumerate(lengths)])
    exact = np.sort(np.concatenate([2 - 2 * np.cos(np.pi * np.arange(n) / n) for n in lengths]))
    assert_allclose(eigenvalues(radius_graph(x, 1), 40), exact[:40], atol=1e-11)


def test_small_component_can_supply_all_lowest_eigenvalues(rng):
    parts = knn_graph(rng.uniform(size=(5000, 5)), 10), radius_graph(range(500), 1)
    graph = Graph.from_adjacency(sparse.block_diag([part.adjacency() for part in parts]))
    assert_allclose(eigenvalues(graph, 25)[2:], 2 - 2 * np.cos(np.pi * np.arange(1, 24) / 500))


def test_multiplicity_above_block_size_is_found_on_spider_graph():
    leg_count, length = 24, 60
    W = sparse.eye_array(leg_count * length + 1, k=leg_count, format="lil")
    W[0, 1:leg_count] = 1
    graph = Graph.from_adjacency(W + W.T)
    assert_allclose(
        eigenvalues(graph, 30), dense_reference.compute_eigenvalues(graph)[:30], atol=1e-10
    )


def test_star_graph_has_repeated_unit_eigenvalue():
    W = sparse.lil_array((3000, 3000))
    W[0, 1:] = W[1:, 0] = 1
    assert_allclose(eigenvalues(Graph.from_adjacency(W), 8), [0, *[1] * 7])


def test_three_node_path_degrees_of_freedom_match_closed_form():
    assert degrees_of_freedom(radius_graph([0, 1, 2], 1), 1) == pytest.approx(1.75)


def test_oversized_spectrum_and_invalid_k_are_rejected(rng):
    graph = knn_graph(rng.uniform(size=(300_000, 2)), 8)
    with pytest.raises(ValueError, match="k smallest instead"):
        eigenvalues(graph)
    with pytest.raises(ValueError, match="k must be"):
        eigenvalues(graph, 0)
