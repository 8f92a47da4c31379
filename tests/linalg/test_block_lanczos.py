import numpy as np
import pytest

from sobolab import Graph, knn_graph, radius_graph, signal_test
from sobolab.linalg.forms import quadratic
from sobolab.linalg.forms.block_lanczos import BlockLanczosForms

RHOS = np.array([0, 0.03, 1, 100])


def build_clustered_graph(rng):
    return knn_graph(rng.normal(size=(600, 20)) + 9 * rng.integers(3, size=(600, 1)), 6)


@pytest.mark.parametrize(
    ("family", "accuracy", "dtype"),
    [("clusters", 1e-6, np.float32), ("clusters", 1e-11, np.float64), ("star", 1e-11, np.float64)],
)
def test_forms_match_dense_solves(family, accuracy, dtype, rng):
    W = np.zeros((600, 600))
    W[0], W[:, 0] = 1, 1
    L = (build_clustered_graph(rng) if family == "clusters" else Graph.from_adjacency(W)).inner
    vectors = np.column_stack([rng.normal(size=(600, 35)), np.ones(600), np.zeros(600)])
    systems = np.eye(600) + RHOS[:, None, None] * L.build_matrix().toarray()
    expected = np.square(np.linalg.solve(systems, vectors)).sum(axis=1)
    forms = BlockLanczosForms(L, RHOS, accuracy, dtype)
    assert forms.calibrate(300)
    rounding_rtol = np.finfo(dtype).eps * RHOS.max() * L.degree.max()
    assert np.allclose(forms(vectors)[:, 0], expected, rounding_rtol, atol=10 * accuracy * 600)


@pytest.mark.parametrize("scale", [1e-24, 1e24])
def test_forms_do_not_depend_on_the_units_of_the_weights(scale, rng):
    W, vectors = build_clustered_graph(rng).adjacency(), rng.normal(size=(600, 3))
    results = []
    for factor in (1, scale):
        L = Graph.from_adjacency(factor * W).inner
        forms = BlockLanczosForms(L, RHOS / factor, 1e-6, np.float32)
        assert forms.calibrate(300)
        results.append(forms(vectors))
    assert np.allclose(*results, rtol=1e-3)


def test_calibration_fails_without_a_spectral_gap():
    L = radius_graph(np.arange(3000), 1).inner
    assert not BlockLanczosForms(L, RHOS, 1e-6, np.float32).calibrate(30)


def test_signal_test_is_the_same_with_either_method(rng, monkeypatch):
    graph, y = build_clustered_graph(rng), rng.normal(size=600)
    monkeypatch.setattr(quadratic.costs, "has_cheap_structured_factor", lambda L: False)
    expected = signal_test(graph, y, [10, 100], rng=0)
    monkeypatch.setattr(quadratic, "_MIN_LANCZOS_TRIAL_WORK", 0)
    actual = signal_test(graph, y, [10, 100], rng=0)
    assert actual.pvalue == pytest.approx(expected.pvalue, abs=0.005)
    assert 0 < abs(actual.null_distribution - expected.null_distribution).max() < 3e-6
