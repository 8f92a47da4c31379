"""`denoise` and `smooth` on user-supplied graphs."""

import numpy as np
import pytest
from dense_reference import compute_eigenpairs
from scipy import sparse

from sobolab import Graph, denoise, knn_graph, smooth


def make_community_graph(rng, n=600):
    """Return a degree-corrected block model with six blocks, and a blockwise constant signal."""
    block, activity = rng.integers(6, size=n), rng.pareto(2.5, n) + 1
    probabilities = np.outer(activity, activity) * np.where(block[:, None] == block, 0.04, 0.0004)
    upper = np.triu(rng.random((n, n)) < probabilities, 1)
    return Graph.from_adjacency(upper + upper.T), np.array([-1.5, -1, 0, 0.5, 1, 2])[block]


def make_road_graph(rng, n=600):
    X = rng.random((n, 2))
    return knn_graph(X, 3), np.sin(5 * X[:, 0]) + X[:, 1]


@pytest.mark.parametrize("make_graph", [make_community_graph, make_road_graph])
def test_denoise_error_is_near_oracle_and_intervals_cover(make_graph, rng):
    graph, truth = make_graph(rng)
    eigenvalues, vectors = compute_eigenpairs(graph)
    penalties = np.array([abs(eigenvalues) ** order for order in (1, 2)])
    shrinkage = 1 / (1 + np.geomspace(1e-4, 1e3, 80)[:, None, None] * penalties)
    sse, oracle_sse, is_covered = 0, 0, []
    for _ in range(4):
        fit = denoise(graph, y := truth + rng.normal(0, 0.5, graph.n))
        assert fit.values == pytest.approx(smooth(graph, y, fit.rho, order=fit.order))
        assert fit.noise_level == pytest.approx(0.5, rel=0.12)
        sse += np.sum((fit.values - truth) ** 2)
        oracle_sse += np.sum((shrinkage * (y @ vectors) - truth @ vectors) ** 2, axis=2).min()
        is_covered.append(abs(fit.values - truth) < 1.96 * fit.standard_errors)
    assert np.sqrt(sse / oracle_sse) < 1.1
    assert np.mean(is_covered) > 0.92


@pytest.mark.parametrize("make_graph", [make_community_graph, make_road_graph])
def test_standard_errors_match_dense_inverse(make_graph, rng):
    graph, truth = make_graph(rng, 300)
    weights = rng.choice([0, 1, 4], 300)
    fit = denoise(graph, truth + rng.normal(0, 0.3, 300) / np.sqrt(weights + 1e-9), weights)
    is_finite = np.isfinite(fit.values)
    penalty = np.linalg.matrix_power(graph.laplacian().toarray(), fit.order)
    inverse = np.linalg.inv((np.diag(weights) + fit.rho * penalty)[is_finite][:, is_finite])
    expected = fit.noise_level * np.sqrt(inverse.diagonal())
    assert fit.standard_errors[is_finite] == pytest.approx(expected, rel=0.25)
    assert np.mean(fit.standard_errors[is_finite] / expected) == pytest.approx(1, abs=0.02)


def test_denoise_handles_rescaled_constant_and_unlabelled_input(rng):
    graph, truth = make_road_graph(rng, 200)
    fit = denoise(graph, y := truth + rng.normal(0, 0.3, 200))
    assert (denoise(graph, 7 - 1e9 * y).values - 7) / -1e9 == pytest.approx(fit.values, abs=1e-6)
    constant = denoise(graph, np.full(200, 0.1))
    assert (
        constant.values == pytest.approx(np.full(200, 0.1)) and not constant.standard_errors.any()
    )
    two_copies = Graph.from_adjacency(sparse.block_diag([graph.adjacency()] * 2))
    half_labelled = denoise(two_copies, np.r_[y, y * np.nan], np.repeat([1, 0], 200))
    assert np.isnan([half_labelled.values[200:], half_labelled.standard_errors[200:]]).all()
    # Rebuilt from its adjacency matrix, so that the probes use the same node order.
    expected = denoise(Graph.from_adjacency(graph.adjacency()), y)
    assert half_labelled.values[:200] == pytest.approx(expected.values, abs=1e-3)


def test_noise_level_is_accurate_on_star_graph(rng):
    star = np.zeros((200, 200))
    star[0] = star[:, 0] = 1
    noise_levels = [
        denoise(Graph.from_adjacency(star), rng.normal(size=200)).noise_level for _ in range(8)
    ]
    assert noise_levels == pytest.approx([1] * 8, abs=0.15)


def test_edgeless_graph_raises():
    with pytest.raises(ValueError, match="no component of graph has two nodes"):
        denoise(Graph.from_adjacency(np.zeros((3, 3))), [1, 2, 3])


@pytest.mark.parametrize("rho", [0, 0.7, [5.0, 0.1]])
@pytest.mark.parametrize("order", [1, 2])
@pytest.mark.parametrize("min_weight", [0, 0.5])
def test_smoothing_matrix_matches_smoothing_each_column(rho, order, min_weight, rng):
    graph, weights = knn_graph(rng.random((300, 3)), 8), rng.choice([min_weight, 1, 3], 300)
    Y = rng.normal(size=(300, 20)) * np.r_[0, 1e-9, 1e9, np.ones(17)] + np.r_[4, np.zeros(19)]
    expected = np.stack([smooth(graph, y, rho, weights, order) for y in Y.T], axis=-1)
    scales = abs(Y).max(axis=0)
    assert smooth(graph, Y, rho, weights, order) / scales == pytest.approx(
        expected / scales, abs=1e-6
    )
