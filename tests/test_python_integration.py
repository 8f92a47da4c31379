"""The library under forking, threads, pickling, copying and introspection."""

import copy
import inspect
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import sobolab

X, Y = np.random.default_rng(0).random((300, 3)), np.random.default_rng(1).normal(size=300)
FORKED_POOL_SCRIPT = """
import multiprocessing, numpy as np, sobolab

def fit_graph(k):
    X = np.random.default_rng(0).random((3000, 2))
    return sobolab.smooth(sobolab.knn_graph(X, k), X[:, 0], 0.5)

expected = [fit_graph(5), fit_graph(6)]
with multiprocessing.get_context("fork").Pool(2) as pool:
    np.testing.assert_allclose(pool.map_async(fit_graph, [5, 6]).get(300), expected, atol=1e-9)
"""


def test_forked_pool_works_after_library_calls():
    subprocess.run([sys.executable, "-c", FORKED_POOL_SCRIPT], check=True)


def test_threads_sharing_graph_match_serial_results():
    def list_calls(graph):
        return [
            lambda: sobolab.smooth(graph, Y, [0.1, 10, 1e6]),
            lambda: sobolab.signal_test(graph, Y, n_resamples=99, rng=0).null_distribution,
            lambda: sobolab.eigenvalues(graph, 5),
            lambda: sobolab.degrees_of_freedom(graph, 1),
            lambda: sobolab.interpolate(X[:50], Y[:50], 2, 2).gamma,
        ]

    serial_results = [call() for call in list_calls(sobolab.knn_graph(X, 8))]
    with ThreadPoolExecutor(4) as pool:
        threaded_results = pool.map(lambda call: call(), list_calls(sobolab.knn_graph(X, 8)) * 3)
    for actual, expected in zip(threaded_results, serial_results * 3, strict=True):
        np.testing.assert_allclose(actual, expected, atol=1e-9)


def make_interpolant_case(d, *space, **options):
    return (
        lambda: sobolab.interpolate(X[:12, :d], Y[:12], *space, **options),
        lambda f: (f(X[20:30, :d]), f.norm, f.gamma),
    )


# For each result type, a function that creates it and one that reads all of its outputs.
RESULT_CASES = {
    "graph": (lambda: sobolab.radius_graph(X, 0.3), lambda graph: sobolab.smooth(graph, Y, 2)),
    "test": (lambda: sobolab.signal_test(sobolab.knn_graph(X, 5), Y, 1, rng=0), vars),
    "regressor": (
        lambda: sobolab.LaplacianRegressor().fit(X[:80], Y[:80]),
        lambda model: (model.predict(X[:9]), model.fitted_values_, model.standard_errors_),
    ),
    "line": make_interpolant_case(1, 1, 1.5),
    "plane": make_interpolant_case(2, 1, 2.5),
    "matern": make_interpolant_case(3, 2, 2),
    "matern on the line": make_interpolant_case(1, 2, 2),
    "bumps": make_interpolant_case(1, 1, 1.5, method="bump"),
}


@pytest.mark.parametrize("kind", RESULT_CASES)
def test_results_pickle_and_copy_before_and_after_use(kind):
    create_result, read_outputs = RESULT_CASES[kind]
    pickled_before_use = pickle.dumps(result := create_result())
    expected = read_outputs(result)
    for clone in (
        pickle.loads(pickled_before_use),
        pickle.loads(pickle.dumps(result)),
        copy.deepcopy(result),
    ):
        np.testing.assert_equal(read_outputs(clone), expected)


def test_public_signatures_can_be_inspected():
    public = [getattr(sobolab, name) for name in sobolab.__all__]
    classes = list(filter(inspect.isclass, public))
    methods = [
        method for cls in classes for _, method in inspect.getmembers(cls, inspect.isfunction)
    ]
    assert sobolab.Graph.adjacency in methods
    for function in [*filter(inspect.isfunction, public), *methods]:
        inspect.signature(function)  # evaluates the annotations
