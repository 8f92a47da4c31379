import dense_reference
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.sparse.linalg import splu, spsolve

from sobolab import Graph, degrees_of_freedom, knn_graph, radius_graph, smooth
from sobolab.linalg.solve import system
from sobolab.native import jit, pool

PATH3 = radius_graph([0, 1, 2], 1)
RHOS = [0, 1e-9, 1e-3, 0.3, 20, 1e4, 1e8, 1e15, 1e300]


def test_fits_match_closed_forms():
    assert_allclose(smooth(PATH3, [0, 0, 8], 1), [1, 2, 5])
    assert_allclose(smooth(PATH3, [0, 0, 8], 1, order=2), [0.8, 2.4, 4.8])
    assert_allclose(smooth(PATH3, [0, np.nan, 8], 1, weights=[1, 0, 1]), [2, 4, 6])
    assert_allclose(smooth(PATH3, [0, 99, 8], 0, weights=[1, 0, 1]), [0, 4, 8], atol=1e-9)
    assert_allclose(smooth(knn_graph([0, 1, 3], 1), [8, 0, 0], 1), np.array([56, 24, 8]) / 11)


@pytest.mark.parametrize("order", [1, 2])
@pytest.mark.parametrize("d", [1, 2, 5])
@pytest.mark.parametrize("kind", ["uniform", "clusters", "heavy tails", "lattice"])
@pytest.mark.parametrize("n", [60, 400])
def test_single_rho_and_path_match_eigendecomposition(n, kind, d, order, rng):
    X, y = dense_reference.sample_point_cloud(kind, n, d, rng), rng.normal(size=n)
    for graph in (radius_graph(X, 0.12 * d), knn_graph(X, 4)):
        values, vectors = dense_reference.compute_eigenpairs(graph)
        expected = [vectors @ (y @ vectors / (1 + rho * values**order)) for rho in RHOS]
        assert_allclose(smooth(graph, y, RHOS[::-1], order=order), expected[::-1], atol=2e-6)
        assert_allclose([smooth(graph, y, rho, order=order) for rho in RHOS], expected, atol=2e-6)


@pytest.mark.parametrize("order", [1, 2])
@pytest.mark.parametrize("unlabelled_fraction", [0, 0.5, 0.95])
def test_weighted_fit_matches_dense_solve(unlabelled_fraction, order, rng):
    graph, y = radius_graph(rng.uniform(size=(600, 2)), 0.12, "gaussian"), rng.normal(size=600)
    weights = rng.lognormal(size=600) * (rng.random(600) >= unlabelled_fraction)
    rhos = np.geomspace(1e-8, 1e3, 12)
    expected = [dense_reference.compute_weighted_fit(graph, y, rho, weights, order) for rho in rhos]
    assert_allclose(smooth(graph, y, rhos, weights, order), expected, atol=1e-5)


@pytest.mark.parametrize(("d", "order"), [(1, 1), (2, 1), (2, 2), (3, 1)])
def test_large_stiff_systems_match_direct_solve(d, order, rng):
    n = 12_000
    X = rng.uniform(size=(n, d))
    graph, y = knn_graph(X, 8), np.sin(4 * X[:, 0]) + rng.normal(size=n)
    L = graph.laplacian()
    matrix = sparse.eye_array(n) + 1e4 * (L if order == 1 else L @ L)
    options = {"diag_pivot_thresh": 0, "options": {"SymmetricMode": True}}
    expected = splu(matrix.tocsc(), "MMD_AT_PLUS_A", **options).solve(y)
    assert_allclose(smooth(graph, y, 1e4, order=order), expected, atol=1e-6)


def test_wide_range_edge_weights_match_dense_solve(rng):
    W = knn_graph(rng.uniform(size=(500, 2)), 6).adjacency()
    W.data = 10 ** rng.uniform(-6, 6, W.nnz)
    graph, y = Graph.from_adjacency(sparse.triu(W) + sparse.triu(W).T), rng.normal(size=500)
    assert_allclose(
        smooth(graph, y, 3),
        dense_reference.compute_weighted_fit(graph, y, 3, np.ones(500)),
        atol=1e-6,
    )


@pytest.mark.parametrize(("a", "b"), [(1e-200, 0), (1e200, 0), (1, 1e6), (0, 3)])
def test_fit_is_affine_equivariant_in_y(a, b, rng):
    graph, y = knn_graph(rng.uniform(size=(900, 3)), 5), rng.normal(size=900)
    assert_allclose(smooth(graph, a * y + b, 2), a * smooth(graph, y, 2) + b, 1e-15, 1e-7 * a)


def test_weakly_connected_unlabelled_cluster_takes_neighbour_value():
    W = np.diag([1, 1e-8, 1], 1)
    fitted = smooth(Graph.from_adjacency(W + W.T), [0, 1, 9, 9], 0, weights=[1, 1, 0, 0])
    assert_allclose(fitted, [0, 1, 1, 1], atol=1e-4)


@pytest.mark.parametrize(("bridge_weight", "order"), [(1e-15, 1), (1e-40, 1), (1e-20, 2)])
def test_numerically_disconnected_unlabelled_cluster_raises(bridge_weight, order):
    W = np.diag([1, bridge_weight, 1], 1)
    with pytest.raises(ValueError, match=r"2 node\(s\), from row 2, are connected so weakly"):
        smooth(Graph.from_adjacency(W + W.T), [0, 1, 9, 9], 0.1, [1, 1, 0, 0], order)


@pytest.mark.parametrize("order", [1, 2])
@pytest.mark.parametrize(("d", "rho"), [(1, 50), (3, 0.5), (2, 1e7)])
def test_block_solve_matches_dense_solve(d, rho, order, rng):
    graph, mass = knn_graph(rng.uniform(size=(700, d)), 8), rng.lognormal(size=700)
    mass[::3] = 0
    L, b = graph.inner, mass * rng.normal(size=(19, 700))
    b[5] = 0
    means, centred_rows = system.split_component_means_by_row(L, mass, b)
    with system.LaplacianSystem(L, mass, rho, order, len(b)) as solver:
        actual = means + solver.solve_rows(centred_rows)
    matrix = np.diag(mass) + rho * np.linalg.matrix_power(L.build_matrix().toarray(), order)
    assert_allclose(actual, np.linalg.solve(matrix, b.T).T, atol=1e-5)


def test_extreme_rho_gives_mean_on_lollipop_graph(rng):
    W = np.eye(800, k=1)
    W[:400, :400] = np.triu(np.ones((400, 400)), 1)
    y = rng.normal(size=800)
    graph = Graph.from_adjacency(W + W.T)
    assert_allclose(smooth(graph, y, [1e16, 1e30], order=2), y.mean(), atol=1e-6)
    assert degrees_of_freedom(graph, 1e12) == pytest.approx(1, abs=0.003)


def test_fit_is_bitwise_independent_of_thread_count(rng, monkeypatch):
    X, y = rng.uniform(size=(9000, 2)), rng.normal(size=9000)
    monkeypatch.setattr(pool, "_SMALL_BYTES", np.inf)
    serial_fit = smooth(knn_graph(X, 6), y, [0.1, 1, 1e5])
    monkeypatch.setattr(pool, "_SMALL_BYTES", 0)
    monkeypatch.setattr(jit, "_LARGE_BYTES", 0)
    assert_array_equal(smooth(knn_graph(X, 6), y, [0.1, 1, 1e5]), serial_fit)


def test_residual_above_tolerance_raises(monkeypatch, rng):
    monkeypatch.setattr(system, "solve_cg", lambda *arguments: True)
    with pytest.raises(system.ConvergenceError, match="relative residual"):
        smooth(knn_graph(rng.uniform(size=(50, 2)), 5), rng.normal(size=50), 1)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"y": [0, 1]}, "length 3"),
        ({"y": [0, np.nan, 1]}, "y has NaN in row 1"),
        ({"rho": -1}, "rho must not be negative"),
        ({"rho": [1, np.inf]}, "rho has an infinite"),
        ({"weights": [1, -1, 1]}, "weights must not be negative"),
        ({"weights": [0, 0, 0]}, "weights are all zero"),
        ({"order": 3}, "order must be"),
        ({"graph": np.eye(3)}, "from_adjacency"),
    ],
)
def test_invalid_input_error_names_cause(arguments, message):
    with pytest.raises(ValueError, match=message):
        smooth(**{"graph": PATH3, "y": [0, 0, 8], "rho": 1} | arguments)


@pytest.mark.parametrize("min_weight", [1e-4, 1e-2])
def test_order_2_on_sparsely_labelled_tree_matches_superlu(min_weight, rng):
    n = 2500
    parents = (rng.random(n - 1) * np.arange(1, n)).astype(int)
    edges = min_weight * 10 ** rng.uniform(0, 4, n - 1), (np.arange(1, n), parents)
    W = sparse.coo_array(edges, shape=(n, n))
    graph, weights, y = (
        Graph.from_adjacency(W + W.T),
        1.0 * (rng.random(n) < 0.1),
        rng.normal(size=n),
    )
    L = graph.laplacian()
    expected = spsolve((sparse.diags_array(weights) + L @ L).tocsc(), weights * y)
    assert abs(smooth(graph, y, 1, weights, order=2) - expected).max() < 1e-5 * abs(expected).max()
