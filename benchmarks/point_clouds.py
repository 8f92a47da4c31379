"""The main jobs on point clouds: graphs, smoothing, tests, traces, eigenvalues and regression."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import scale

import sobolab
from benchmarks import peers
from benchmarks.harness import Case
from benchmarks.inputs import Problem, make_standard_problems
from benchmarks.peers import Matrix
from benchmarks.regression_peers import GaussianProcess
from sobolab import Graph
from sobolab.checks import Array
from sobolab.linalg.forms.traces import estimate_traces
from sobolab.smoothing.signal import SignalTestResult


def _smooth_points(problem: Problem) -> Array:
    return sobolab.smooth(sobolab.radius_graph(problem.X, problem.radius), problem.y, problem.rho)


def iter_fit_cases() -> Iterator[Case]:
    for problem in make_standard_problems():
        peer = partial(peers.smooth_points, problem.X, problem.radius, problem.y, problem.rho)
        yield Case(str(problem), partial(_smooth_points, problem), {"SciPy": peer})


def iter_path_cases() -> Iterator[Case]:
    for problem in make_standard_problems()[:3]:
        rhos = np.geomspace(problem.rho / 25, problem.rho * 25, 50)
        L, permutation = peers.build_sorted_laplacian(problem.X, problem.radius)
        yield Case(
            str(problem),
            lambda: sobolab.smooth(problem.build_graph(), problem.y, rhos),
            {"SciPy": partial(peers.solve_path_cg, L, permutation, problem.y, rhos)},
        )


def iter_signal_test_cases() -> Iterator[Case]:
    def compute_gap(result: SignalTestResult, peer_statistics: Array) -> float:
        """Downweight the null means: with different random signs, they agree only in law."""
        null_mean_error = result.null_distribution.mean() / peer_statistics[1:].mean() - 1
        return max(abs(result.statistic / peer_statistics[0] - 1), abs(null_mean_error) / 2000)

    for problem in make_standard_problems()[:2]:
        L, permutation = peers.build_sorted_laplacian(problem.X, problem.radius)
        run_peer = partial(peers.compute_flip_statistics, L, problem.y[permutation], problem.rho)
        yield Case(
            str(problem),
            lambda: sobolab.signal_test(problem.build_graph(), problem.y, problem.rho, rng=0),
            {solver: partial(run_peer, solver) for solver in ("CHOLMOD", "SuperLU", "block CG")},
            1e-5,
            compute_gap,
        )


def iter_knn_cases() -> Iterator[Case]:
    def compute_gap(graph: Graph, peer_result: tuple[Matrix, Array]) -> float:
        W, permutation = peer_result
        return abs(graph.adjacency()[permutation][:, permutation] - W).max()

    for problem in make_standard_problems():
        yield Case(
            str(problem),
            partial(sobolab.knn_graph, problem.X, 10),
            {"pykdtree": partial(peers.build_knn_adjacency, problem.X, 10, "pykdtree")},
            0,
            compute_gap,
        )


def iter_high_dimensional_knn_cases() -> Iterator[Case]:
    def build_by_brute_force(X: Array) -> Matrix:
        A = NearestNeighbors(n_neighbors=10, algorithm="brute").fit(X).kneighbors_graph()
        return (A + A.T) / 2

    for n, d in ((5000, 20), (30_000, 20), (30_000, 50), (30_000, 100), (20_000, 784)):
        X = np.random.default_rng(0).normal(size=(n, d))
        yield Case(
            f"n = {n:,}, d = {d}",
            partial(sobolab.knn_graph, X, 10),
            {"scikit-learn": partial(build_by_brute_force, X)},
            0,
            lambda graph, W: abs(graph.adjacency() - W).max(),
        )


def iter_trace_cases() -> Iterator[Case]:
    """Estimate tr S^2. Both sobolab and imate use a relative tolerance of 1%."""
    for problem in (Problem(5000, 2, 0.13), make_standard_problems()[2]):
        L, _ = peers.build_sorted_laplacian(problem.X, problem.radius)
        rhos = np.array([problem.rho])
        yield Case(
            str(problem),
            lambda: estimate_traces(problem.build_graph().inner, rhos, 2, 0.01)[0],
            {"imate": partial(peers.estimate_trace_imate, L, problem.rho)},
            0.02,
        )


def iter_eigenvalue_cases() -> Iterator[Case]:
    problem = Problem(20_000, 2)
    L, _ = peers.build_sorted_laplacian(problem.X, problem.radius)
    yield Case(
        f"{problem}, k = 200",
        lambda: sobolab.eigenvalues(problem.build_graph(), 200),
        {"ARPACK": partial(peers.compute_eigenvalues_arpack, L, 200)},
        1e-8,
    )


def iter_regressor_cases() -> Iterator[Case]:
    for problem in Problem(500, 2), Problem(500, 8), Problem(1500, 5), Problem(3000, 2):
        yield make_regressor_case(str(problem), problem.X, problem.y)


def make_regressor_case(name: str, X: Array, y: Array) -> Case:
    """Fit the default regressor and a Gaussian process, and predict with standard errors at `X`.

    The estimators differ, so their results are not compared; regression.py measures accuracy.
    """
    standardised = scale(X)
    return Case(
        name,
        lambda: sobolab.LaplacianRegressor().fit(X, y).predict(X, return_std=True),
        {
            "scikit-learn's process": lambda: (
                GaussianProcess().fit(standardised, y).predict_distribution(standardised)
            )
        },
        gap=lambda *_: 0.0,
    )
