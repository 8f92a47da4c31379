"""Method selection and accuracy on graphs that are not built from point clouds."""

from functools import cache

import dense_reference
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.sparse.linalg import spsolve

from benchmarks import families
from sobolab import Graph, degrees_of_freedom, eigenvalues, signal_test, smooth
from sobolab.linalg import costs
from sobolab.linalg.eigen.lowest import _Eigensolver
from sobolab.linalg.factor.dispatch import factor_system
from sobolab.linalg.forms.quadratic import plan_evaluation
from sobolab.linalg.solve.aggregation import aggregate_nodes
from sobolab.linalg.solve.cg import make_iteration_limit, solve_cg
from sobolab.linalg.solve.multigrid import build_multigrid_preconditioner
from sobolab.linalg.solve.preconditioner_selection import PreconditionerKind
from sobolab.linalg.solve.system import LaplacianSystem


@cache
def build_network(family, n, decades=0):
    return Graph.from_adjacency(families.build_adjacency(family, n, decades, seed=5))


def sample_near_tree_edges(n, rng):
    return np.hstack([families.build_tree_edges(n, rng), rng.integers(n, size=(2, 5))])


def sample_centred_noise(n, rng):
    b = rng.normal(size=n)
    return b - b.mean()


@pytest.mark.parametrize(
    ("family", "decades", "rho", "expected_kind"),
    [
        ("tree", 4, 1e6, PreconditionerKind.FACTOR),
        (sample_near_tree_edges, 4, 1e6, PreconditionerKind.FACTOR),
        (families.build_star_edges, 0, 3, PreconditionerKind.FACTOR),
        ("scale-free", 0, 1e6, PreconditionerKind.JACOBI),
        ("small world", 0, 1e3, PreconditionerKind.JACOBI),
        ("small world", 4, 1e3, PreconditionerKind.MULTIGRID),
        ("roads", 0, 3, PreconditionerKind.JACOBI),
        ("roads", 4, 1e6, PreconditionerKind.MULTIGRID),
        ("2-D grid", 0, 1e3, PreconditionerKind.MULTIGRID),
        ("3-D grid", 0, 3, PreconditionerKind.JACOBI),
        ("3-D grid", 4, 1e3, PreconditionerKind.MULTIGRID),
    ],
)
def test_family_is_solved_with_expected_preconditioner(family, decades, rho, expected_kind, rng):
    L = build_network(family, 60_000, decades).inner
    b = sample_centred_noise(L.n, rng)
    with LaplacianSystem(L, np.ones(L.n), rho) as system:
        x = system.solve(b)
        assert system.preconditioner_kind is expected_kind
    assert np.linalg.norm(x + rho * (L.build_matrix() @ x) - b) < 1e-7 * np.linalg.norm(b)


@pytest.mark.parametrize("family", [name for name in families.FAMILIES if name != "tree"])
@pytest.mark.parametrize("decades", [0, 4, 8])
def test_multigrid_converges_within_60_iterations(family, decades, rng):
    L, rho = build_network(family, 20_000, decades).inner, 1e6
    A, b = sparse.eye_array(L.n) + rho * L.build_matrix(), sample_centred_noise(L.n, rng)

    def apply_matrix(p, out):
        out[:] = A @ p
        return p @ out

    cycle, x = build_multigrid_preconditioner(L, np.ones(L.n), rho), np.zeros(L.n)
    matrix = apply_matrix, L.chunk_bounds, 1 / A.diagonal(), cycle
    assert solve_cg(*matrix, x, b.copy(), (1e-12 * b @ b, np.inf), make_iteration_limit(60))


@pytest.mark.parametrize("family", families.FAMILIES)
def test_coarse_graph_equals_galerkin_product(family):
    L = build_network(family, 3000, 4).inner
    aggregation = aggregate_nodes(L)
    P = sparse.csr_array((np.ones(L.n), (np.arange(L.n), aggregation.labels)))
    assert abs(P.T @ L.build_matrix() @ P - aggregation.coarse.build_matrix()).max() < 1e-9
    assert aggregation.coarse.n < 0.5 * L.n
    assert aggregation.coarse.build_adjacency().has_sorted_indices


@pytest.mark.parametrize("family", families.FAMILIES)
@pytest.mark.parametrize("decades", [0, 4])
def test_fit_eigenvalues_and_trace_match_dense_reference(family, decades, rng):
    graph = build_network(family, 1000, decades)
    values, y = dense_reference.compute_eigenvalues(graph), rng.normal(size=graph.n)
    weights = 1.0 * (rng.random(graph.n) < 0.02)
    assert_allclose(
        smooth(graph, y, 5, weights),
        dense_reference.compute_weighted_fit(graph, y, 5, weights),
        atol=1e-6,
    )
    assert_allclose(eigenvalues(graph, 8), values[:8], rtol=1e-6, atol=1e-11)
    for rho in (3, 1e4):
        expected = np.sum(1 / (1 + rho * values))
        assert degrees_of_freedom(graph, rho) == pytest.approx(expected, rel=0.01)


@pytest.mark.parametrize("rho", [3, 100, 1e4])
def test_degrees_of_freedom_match_closed_form_on_3d_grid(rho):
    values_1d = 2 - 2 * np.cos(np.pi * np.arange(40) / 40)
    values_3d = values_1d[:, None, None] + values_1d[:, None] + values_1d
    expected = np.sum(1 / (1 + rho * values_3d))
    actual = degrees_of_freedom(build_network("3-D grid", 40**3), rho)
    assert actual == pytest.approx(expected, rel=0.009)


def test_sparsely_labelled_fit_matches_superlu(rng):
    graph = build_network("roads", 30_000, 4)
    y, weights = rng.normal(size=graph.n), 1.0 * (rng.random(graph.n) < 0.01)
    expected = spsolve((sparse.diags_array(weights) + graph.laplacian()).tocsc(), weights * y)
    assert_allclose(smooth(graph, y, 1, weights), expected, atol=1e-6)


def test_forest_factor_matches_dense_determinant_and_solution(rng):
    trees = [families.build_adjacency("tree", n, 4) for n in (2, 50, 200)]
    W, permutation = sparse.block_diag([*trees, [[0]]], format="csr"), rng.permutation(253)
    L, mass = Graph.from_adjacency(W[permutation][:, permutation]).inner, rng.lognormal(size=253)
    assert L.is_forest
    factor = factor_system(L, mass, 7.0, regularisation=0)
    A = np.diag(mass) + 7 * L.build_matrix().toarray()
    assert np.log(factor.get_pivots()).sum() == pytest.approx(np.linalg.slogdet(A)[1])
    for b in (rng.normal(size=253), rng.normal(size=(253, 3))):
        assert_allclose(factor.solve(b), np.linalg.solve(A, b), atol=1e-10)


def test_separator_estimate_discounts_trees_hubs_and_paths():
    grid = families.build_adjacency("2-D grid", 10_000)
    assert 80 <= costs.estimate_separator_size(Graph.from_adjacency(grid).inner) <= 120
    hub = np.ones((1, 10_000))
    with_hub = Graph.from_adjacency(sparse.block_array([[grid, hub.T], [hub, None]]))
    assert costs.estimate_separator_size(with_hub.inner) <= 120
    assert costs.estimate_separator_size(build_network(sample_near_tree_edges, 10_000).inner) <= 10
    assert costs.estimate_separator_size(build_network("scale-free", 20_000).inner) > 2000


@pytest.mark.parametrize("family", families.FAMILIES)
def test_eigensolver_selects_lanczos_only_for_sparse_factor(family):
    is_sparse = family in ("tree", "roads", "2-D grid")
    assert (
        _Eigensolver(build_network(family, 60_000).inner, 8).should_start_with_lanczos()
        == is_sparse
    )


def test_stiff_solves_on_3d_grid_avoid_factorisation():
    L = build_network("3-D grid", 100_000).inner
    with LaplacianSystem(L, np.ones(L.n), 1e4, rhs_count=55) as system:
        assert system.preconditioner_kind is not PreconditionerKind.FACTOR


def test_graph_with_hub_avoids_high_degree_polynomial(rng):
    star = build_network(families.build_star_edges, 10_000)
    assert plan_evaluation(star.inner, np.array([0.1, 10, 500]), 2, 1e-11, 999).uses_factor.all()
    scale_free = build_network("scale-free", 60_000)
    assert not plan_evaluation(scale_free.inner, np.array([3.0]), 2, 1e-5, 2).uses_polynomial.any()
    y = rng.normal(size=star.n)
    expected = spsolve((sparse.eye_array(star.n) + 2 * star.laplacian()).tocsc(), y)
    result = signal_test(star, y, rho=2, n_resamples=99, rng=0)
    assert result.statistic == pytest.approx(np.mean(expected**2))
    # The smoother scales the noise by 1/3 at the leaves, and by almost 0 at the hub.
    assert result.null_distribution.mean() == pytest.approx(np.mean(y**2) / 9, rel=0.01)


@pytest.mark.parametrize("seed", range(30))
def test_components_forest_and_symmetry_detection_on_random_matrix(seed):
    rng = np.random.default_rng(seed)
    W = np.triu(rng.random((12, 12)) < rng.uniform(0.05, 0.3), 1) * rng.integers(1, 3, (12, 12))
    W = W + W.T
    L, (component_count, labels) = Graph.from_adjacency(W).inner, connected_components(W)
    assert list(L.components) == list(labels)
    assert (
        L.is_forest
        == (np.count_nonzero(W) // 2 == 12 - component_count)
        == (len(L.leaf_elimination[0]) == 12)
    )
    i, j = rng.choice(12, 2, replace=False)
    W[i, j] += 1
    with pytest.raises(ValueError, match="not symmetric"):
        Graph.from_adjacency(W)


@pytest.mark.parametrize("kind", ["unit weights", "weighted", "few leaves", "many leaves"])
def test_eigenvalues_with_hubs_match_dense_reference(kind):
    W = families.build_adjacency("scale-free", 1500, decades=4 * (kind == "weighted")).toarray()
    W[0, 1:400] = W[1:400, 0] = 30 if kind == "weighted" else 1
    if kind in ("few leaves", "many leaves"):
        # Leaves of one node give a multiple eigenvalue, equal to their edge weight.
        leaf_count = 6 if kind == "few leaves" else 40
        W = np.pad(W, (0, leaf_count))
        W[0, -leaf_count:] = W[-leaf_count:, 0] = 0.5
    graph = Graph.from_adjacency(W)
    solver = _Eigensolver(graph.inner, 10)
    solver.should_start_with_lanczos = lambda: False  # True by default at this size
    assert solver.should_use_lobpcg()
    assert_allclose(
        solver.run().values[:10], dense_reference.compute_eigenvalues(graph)[1:11], rtol=1e-8
    )


@pytest.mark.parametrize(("rho", "rtol"), [(1e-6, 0.003), (1e9, 1e-6), (30, 1e-6)])
def test_determinant_trace_meets_rtol_and_is_below_n(rho, rtol):
    expected = np.sum(1 / (1 + rho * 4 * np.sin(np.pi * np.arange(1000) / 2000) ** 2))
    actual = degrees_of_freedom(build_network(families.build_chain_edges, 1000), rho, rtol)
    assert actual == pytest.approx(expected, rel=rtol)
    assert actual < 1000


def test_multigrid_coarsening_ignores_isolated_nodes(monkeypatch):
    W = sparse.block_diag(
        [families.build_adjacency("3-D grid", 27_000), sparse.csr_array((400_000,) * 2)]
    )
    L, edge_counts = Graph.from_adjacency(W).inner, []

    def record_factorisation(coarse, *arguments):
        edge_counts.append(len(coarse.indices))
        return factor_system(coarse, *arguments)

    monkeypatch.setattr("sobolab.linalg.solve.multigrid.factor_system", record_factorisation)
    monkeypatch.setattr("sobolab.linalg.solve.multigrid.estimate_factor_cost", lambda _: np.inf)
    build_multigrid_preconditioner(L, np.ones(L.n), 1e6)
    assert edge_counts[0] < 100


def test_negligible_edge_gives_small_nonnegative_eigenvalue():
    half = families.build_adjacency("scale-free", 3000)
    W = sparse.block_diag([half, half], format="lil")
    W[0, 3000] = W[3000, 0] = 1e-20
    assert 0 <= eigenvalues(Graph.from_adjacency(W), 2)[1] < 1e-10
