import pytest

import sobolab
from sobolab.audit.invariants import find_graph_violation


@pytest.mark.parametrize(
    ("build_graph", "params"),
    [
        (sobolab.radius_graph, {"radius": 0.2}),
        (sobolab.knn_graph, {"k": 4}),
        (sobolab.radius_graph, {"radius": 0.2, "kernel": "gaussian"}),
    ],
)
def test_graph_built_from_other_points_is_detected(build_graph, params, rng):
    X, X_other = rng.uniform(size=(2, 100, 2))
    assert find_graph_violation(build_graph(X, **params), X, params) is None
    assert "disagrees" in find_graph_violation(build_graph(X_other, **params), X, params)
