import dense_reference
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import integrate, sparse
from scipy.sparse.csgraph import connected_components

from sobolab import Graph, knn_graph, radius_graph
from sobolab.graphs.kernels import KERNELS

SHAPES = [(2, 1), (16, 2), (17, 3), (333, 1), (700, 2), (300, 5), (90, 50)]


@pytest.mark.parametrize("kind", dense_reference.POINT_CLOUD_KINDS)
@pytest.mark.parametrize(("n", "d"), SHAPES)
def test_graphs_match_brute_force(kind, n, d, rng):
    X = dense_reference.sample_point_cloud(kind, n, d, rng)
    radius = 0.25 * min(d, 22)
    graph, W = radius_graph(X, radius), dense_reference.build_radius_adjacency(X, radius)
    assert_array_equal(graph.laplacian().toarray(), np.diag(W.sum(axis=1)) - W)
    for k in {1, min(n - 1, 5), min(n - 1, 40)}:
        assert_allclose(
            knn_graph(X, k).adjacency().toarray(), dense_reference.build_knn_adjacency(X, k)
        )


@pytest.mark.parametrize("radius", [0.02, 0.05, 0.08, 0.2])
def test_components_match_scipy(radius, rng):
    graph = radius_graph(rng.uniform(-1, 1, (900, 2)), radius)
    component_count, labels = connected_components(graph.adjacency())
    assert (
        graph.n_components
        == component_count
        == len(set(zip(labels, graph.components, strict=True)))
    )


PROFILES = {
    "boxcar": np.ones_like,
    "gaussian": lambda t: np.exp(-2 * t**2),
    "exponential": lambda t: np.exp(-2 * t),
    "quadratic": lambda t: 1 - 0.75 * t**2,
}


@pytest.mark.parametrize("name", KERNELS)
def test_kernel_weights_and_constants_match_definitions(name, rng):
    X, K = rng.uniform(size=(200, 2)), PROFILES[name]
    graph = radius_graph(X, 0.2, name)
    assert_allclose(graph.adjacency().toarray(), dense_reference.build_radius_adjacency(X, 0.2, K))
    assert_allclose(graph.degrees, graph.adjacency().sum(axis=1))

    def integrate_over_disc(f):
        boundary = lambda x: np.sqrt(1 - x * x)  # noqa: E731
        return 4 * integrate.dblquad(lambda y, x: f(x) * K(np.hypot(x, y)), 0, 1, 0, boundary)[0]

    mass = integrate_over_disc(lambda x: 1)
    assert KERNELS[name].mass(2) == pytest.approx(mass)
    assert KERNELS[name].sigma(2) == pytest.approx(integrate_over_disc(lambda x: x * x) / mass)


@pytest.mark.parametrize("scale", [1e-200, 1e-3, 7.0, 1e200])
def test_graphs_are_scale_invariant(scale, rng):
    X = rng.integers(0, 9, (150, 2)) / 10
    for build_graph in (lambda s: knn_graph(X * s, 4), lambda s: radius_graph(X * s, 0.25 * s)):
        assert_allclose(
            build_graph(scale).adjacency().toarray(), build_graph(1).adjacency().toarray()
        )


def test_radius_is_inclusive(rng):
    for X in rng.normal(size=(50, 2, 3)):
        distance = np.sqrt(((X[0] - X[1]) ** 2).sum())
        assert radius_graph(X, distance).n_edges == 1
        assert radius_graph(X, np.nextafter(distance, 0)).n_edges == 0


def test_coincident_points_get_edges_and_no_loops():
    W = knn_graph([0, 0, 7, 8], 1).adjacency().toarray()
    assert_array_equal(W, np.kron(np.eye(2), [[0, 1], [1, 0]]))


def test_from_adjacency_drops_only_diagonal(rng):
    W = sparse.random_array((40, 40), density=0.1, rng=rng)
    W = (W + W.T + sparse.eye_array(40)).toarray()
    for matrix in (W, sparse.coo_matrix(W)):
        assert_array_equal(
            Graph.from_adjacency(matrix).adjacency().toarray(), W - np.diag(np.diag(W))
        )


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: radius_graph([0, np.nan], 1), "NaN in row 1"),
        (lambda: knn_graph([0, 1, np.inf], 1), "infinite value in row 2"),
        (lambda: radius_graph(["a"], 1), "real numbers"),
        (lambda: radius_graph([], 1), "shape"),
        (lambda: radius_graph([0, 1], -1), "radius must be"),
        (lambda: radius_graph([0, 1], 1, "box"), "kernel must be"),
        (lambda: knn_graph([0, 1], 2), "from 1 to 1"),
        (lambda: Graph.from_adjacency([[0, 1], [0, 0]]), "not symmetric"),
        (lambda: Graph.from_adjacency([[0, -1], [-1, 0]]), "negative entry at row 0, column 1"),
        (lambda: Graph.from_adjacency([[0, np.nan], [np.nan, 0]]), "NaN"),
        (lambda: Graph.from_adjacency(np.ones((2, 3))), "square"),
        (lambda: Graph.from_adjacency([[0, 1e40], [1e40, 0]]), "rescale"),
        (lambda: radius_graph(np.arange(10**6), 1e7), "edges would need"),
        (lambda: knn_graph(np.zeros(10**6), 3), "merge repeated points"),
    ],
)
def test_invalid_input_error_names_cause(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_from_adjacency_tolerates_only_rounding_asymmetry():
    from sklearn.datasets import load_wine
    from sklearn.metrics.pairwise import rbf_kernel

    W = rbf_kernel(load_wine().data)
    W[0, 1] *= 1 + 1e-10  # on some processors W is exactly symmetric
    graph = Graph.from_adjacency(W)
    np.testing.assert_allclose(graph.adjacency().toarray(), W - np.eye(len(W)), 1e-8, 1e-300)
    W[np.unravel_index((W - np.eye(len(W))).argmax(), W.shape)] *= 1.001
    with pytest.raises(ValueError, match="not symmetric"):
        Graph.from_adjacency(W)
