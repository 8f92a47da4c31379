"""The point-cloud jobs on edge-case inputs, against the fastest SciPy solver for each input."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy.sparse.csgraph import connected_components
from scipy.spatial import cKDTree
from scipy.stats import rankdata

import sobolab
from benchmarks import peers
from benchmarks.harness import Case, Job
from benchmarks.inputs import Problem, copy_without_caches, make_point_clouds
from benchmarks.peers import Matrix
from benchmarks.point_clouds import make_regressor_case
from sobolab.checks import Array

Solver = Callable[[Matrix, Array], Array]  # (A, b) to the solution of A x = b


def _select_radius(X: Array) -> float:
    """Return the lower quartile of the 25-neighbour radius, to limit degrees in dense regions."""
    return 1.001 * np.quantile(cKDTree(X).query(X[:500], 25)[0][:, -1], 0.25)


@dataclass(frozen=True)
class _FitProblem:
    X: Array
    rho: float = 0.5
    kernel: str = "boxcar"
    order: int = 1
    missing_fraction: float = 0.0

    def make_case(self, name: str) -> Case:
        X, rng = self.X, np.random.default_rng(8)
        radius = _select_radius(X)
        y, mass = rng.normal(size=len(X)), (rng.random(len(X)) >= self.missing_fraction) * 1.0
        components = connected_components(sobolab.radius_graph(X, radius).adjacency())[1]
        mass[np.unique(components, return_index=True)[1]] = 1  # each needs a labelled node
        solvers: dict[str, Solver] = {
            "CG": partial(peers.solve_jacobi_cg, max_iterations=3000),
            "SuperLU": lambda A, b: peers.factor_superlu(A).solve(b),
        }
        if X.shape[1] == 1:
            solvers["banded"] = peers.solve_banded
        elif X.shape[1] == 10 and len(X) > 5000:
            del solvers["SuperLU"]  # its factor is dense

        def fit_with_sobolab() -> Array:
            graph = sobolab.radius_graph(X, radius, self.kernel)
            weights = mass if self.missing_fraction else None
            return sobolab.smooth(graph, y, self.rho, weights, self.order)

        def fit_with_scipy(solve: Solver) -> Array:
            L, permutation = peers.build_sorted_laplacian(X, radius, self.kernel == "gaussian")
            A = peers.build_system(L if self.order == 1 else L @ L, self.rho, mass[permutation])
            fitted = np.empty_like(y)
            fitted[permutation] = solve(A, (mass * y)[permutation])
            return fitted

        peer_jobs = _select_peers(fit_with_scipy, solvers)
        return Case(f"{name}, n = {len(X):,}", fit_with_sobolab, peer_jobs, 1e-4)


def _select_peers(fit: Callable[[Solver], Array], solvers: dict[str, Solver]) -> dict[str, Job]:
    """Return a job per solver. Omit SuperLU if CG converges in 200 iterations, or CG on failure."""
    with suppress(ArithmeticError):
        fit(partial(peers.solve_jacobi_cg, max_iterations=200))
        return {name: partial(fit, solve) for name, solve in solvers.items() if name != "SuperLU"}
    try:
        fit(solvers["CG"])
    except ArithmeticError:
        del solvers["CG"]
    return {name: partial(fit, solve) for name, solve in solvers.items()}


def iter_fit_cases() -> Iterator[Case]:
    for n in (100, 100_000):
        clouds = make_point_clouds(n)
        problems = {name: _FitProblem(X) for name, X in clouds.items()}
        uniform = clouds["uniform"]
        problems["Gaussian kernel"] = _FitProblem(uniform, kernel="gaussian")
        problems["order 2"] = _FitProblem(uniform, order=2)
        problems["order 2, rho = 1e4"] = _FitProblem(uniform, 1e4, order=2)
        problems["half missing"] = _FitProblem(uniform, missing_fraction=0.5)
        for rho in (1e-6, 1e2, 1e8):
            problems[f"rho = {rho:g}"] = _FitProblem(uniform, rho)
            problems[f"d = 1, rho = {rho:g}"] = _FitProblem(clouds["d = 1"], rho)
        problems["d = 10, rho = 1e8"] = _FitProblem(clouds["d = 10"], 1e8)
        yield from (problem.make_case(name) for name, problem in problems.items())


def iter_knn_cases() -> Iterator[Case]:
    """Compare only the total edge weight, since the peer breaks distance ties differently."""
    for n in (100, 100_000):
        for name, X in make_point_clouds(n).items():
            yield Case(
                f"{name}, n = {len(X):,}",
                partial(sobolab.knn_graph, X, 10),
                {"SciPy": partial(peers.build_knn_adjacency, X, 10, "SciPy")},
                gap=lambda graph, peer_result: abs(graph.degrees.sum() / peer_result[0].sum() - 1),
            )


def iter_spectral_cases() -> Iterator[Case]:
    """Yield a rho path, a test, the degrees of freedom and the lowest eigenvalues of each input."""
    for n in (100, 20_000):
        for name, X in make_point_clouds(n).items():
            X = X[:5000] if X.shape[1] == 10 else X  # at d = 10, the peer's factor is dense
            yield from _iter_spectral_cases_for(f"{name}, n = {len(X):,}", X)
    for d in (1, 2):
        yield from _iter_spectral_cases_for(f"d = {d}, n = 100,000", Problem(100_000, d).X)


def _iter_spectral_cases_for(name: str, X: Array) -> Iterator[Case]:
    radius, rho, rhos = _select_radius(X), 0.5, np.geomspace(0.02, 12.5, 20)
    L, permutation = peers.build_sorted_laplacian(X, radius)
    graph = sobolab.radius_graph(X, radius)
    y = np.random.default_rng(8).normal(size=len(X))
    solver_name = "block CG" if X.shape[1] == 10 and len(X) > 100 else "SuperLU"
    solve_path = peers.solve_path_banded if X.shape[1] == 1 else peers.solve_path_cg

    def compute_peer_statistic() -> float:
        return peers.compute_flip_statistics(L, y[permutation], rho, solver_name)[0]

    yield Case(
        f"path, {name}",
        lambda: sobolab.smooth(copy_without_caches(graph), y, rhos),
        {"SciPy": partial(solve_path, L, permutation, y, rhos)},
    )
    yield Case(
        f"test, {name}",
        lambda: sobolab.signal_test(copy_without_caches(graph), y, rho, rng=0).statistic,
        {solver_name: compute_peer_statistic},
    )
    yield Case(
        f"degrees of freedom, {name}",
        lambda: sobolab.degrees_of_freedom(copy_without_caches(graph), rho),
        {"SciPy": partial(peers.estimate_trace_hutchinson, L, rho, solver_name)},
        0.02,
    )
    # A single-vector Krylov method underestimates multiplicities, so the peer splits the graph.
    k = min(graph.n_components + 20, len(X))
    yield Case(
        f"20 eigenvalues, {name}",
        lambda: sobolab.eigenvalues(copy_without_caches(graph), k),
        {"SciPy": partial(peers.compute_eigenvalues_by_component, L, k)},
    )


def iter_regressor_cases() -> Iterator[Case]:
    """Yield the regressor's cases. The Gaussian process peer runs only at n = 100."""
    rng = np.random.default_rng(8)
    for n in (100, 20_000):
        high_dimensional = {f"d = {d}": rng.normal(size=(min(n, 2000), d)) for d in (16, 32, 64)}
        for name, X in (make_point_clouds(n) | high_dimensional).items():
            y = np.sin(6 * rankdata(X[:, 0]) / len(X)) + rng.normal(0, 0.5, len(X))
            case = make_regressor_case(f"{name}, n = {len(X):,}", X, y)
            yield case if n == 100 else replace(case, peers={})
