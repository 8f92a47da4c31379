"""Exhaustive search gives the exact kNN graph, or falls back to the k-d tree."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from sobolab import knn_graph
from sobolab.graphs import exhaustive
from sobolab.graphs.exhaustive import find_neighbour_candidates


@pytest.mark.parametrize(("scale", "offset"), [(1, 0), (1e-200, 0), (1e300, 0), (1, 1e9)])
def test_high_dimensional_graph_matches_cdist(scale, offset, rng):
    X = rng.normal(size=(1100, 30)) + offset
    A = np.zeros((1100, 1100))
    np.put_along_axis(A, np.argsort(cdist(X, X))[:, 1:8], 0.5, axis=1)
    assert find_neighbour_candidates(scale * X, np.arange(1100), 7) is not None
    assert np.array_equal(knn_graph(scale * X, 7).adjacency().toarray(), A + A.T)


@pytest.mark.parametrize("kind", ["binary", "pairs", "far clusters", "outlier"])
def test_graph_matches_tree_search_under_ties_and_rounding(kind, rng, monkeypatch):
    X = rng.normal(size=(1200, 24))
    if kind == "binary":
        X = 1.0 * (X > 0)
    elif kind == "pairs":
        X[600:] = X[:600]
    else:
        X[: 590 if kind == "far clusters" else 1] += 1e7
    monkeypatch.setattr(exhaustive, "_is_faster_than_tree", lambda *_: True)
    monkeypatch.setattr(exhaustive, "_MAX_MEAN_CANDIDATES", 100)
    assert (find_neighbour_candidates(X, np.arange(1200), 4) is None) == (kind == "far clusters")
    actual = knn_graph(X, 4).adjacency()
    monkeypatch.setattr(exhaustive, "_is_faster_than_tree", lambda *_: False)
    assert (actual != knn_graph(X, 4).adjacency()).nnz == 0


def test_low_intrinsic_dimension_selects_tree_search(rng):
    X = rng.normal(size=(5000, 2)) @ rng.normal(size=(2, 50))
    assert find_neighbour_candidates(X, np.arange(5000), 10) is None
