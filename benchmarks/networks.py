"""Jobs on synthetic networks. Both sobolab and its peers start from the adjacency matrix."""

import time
from collections.abc import Callable, Iterator, Mapping
from functools import cache, partial
from itertools import product

import numpy as np
from sklearn.manifold import spectral_embedding

import sobolab
from benchmarks import families, network_peers
from benchmarks.harness import Case
from benchmarks.peers import Matrix
from sobolab import Graph
from sobolab.checks import Array

_SMALL_N, _LARGE_N = 10**5, 10**6
_FACTORABLE_FAMILIES = ("tree", "roads", "2-D grid")  # the others' exact factors are nearly dense
_MAX_SLOWDOWN = 1.5  # relative to the fastest peer at _SMALL_N; a slower peer is dropped

_get_adjacency = cache(families.build_adjacency)


def _format_case_name(family: str, W: Matrix, decades: int) -> str:
    return f"{family}, n = {W.shape[0]:,}, {'weighted' if decades else 'unit weights'}"


def _select_fastest_solvers(jobs: Mapping[str, Callable[[float], object]]) -> list[str]:
    """Return the names of the jobs within a factor `_MAX_SLOWDOWN` of the fastest.

    Each job receives a deadline, after which it may raise `TimeoutError`.
    """
    seconds: dict[str, float] = {}
    for name, job in jobs.items():
        start = time.perf_counter()
        try:
            job(start + _MAX_SLOWDOWN * min(seconds.values(), default=np.inf))
            seconds[name] = time.perf_counter() - start
        except TimeoutError:
            continue
    return [name for name in seconds if seconds[name] <= _MAX_SLOWDOWN * min(seconds.values())]


def _iter_smoothing_cases(
    rho: float,
    labelled_fraction: float = 1,
    family_names: tuple[str, ...] = tuple(families.FAMILIES),
    weight_decades: tuple[int, ...] = (0, 4),
) -> Iterator[Case]:
    for family, decades in product(family_names, weight_decades):
        is_infeasible = {
            "SuperLU": family not in _FACTORABLE_FAMILIES,
            "PyAMG": family == "scale-free",
        }
        solver_names = [name for name in network_peers.SOLVER_NAMES if not is_infeasible.get(name)]
        for n in (_SMALL_N, _LARGE_N):
            W, rng = _get_adjacency(family, n, decades), np.random.default_rng(1)
            y = rng.normal(size=W.shape[0])
            mass = 1.0 * (rng.random(W.shape[0]) < labelled_fraction)
            peer_jobs = {
                name: partial(network_peers.solve_smoothing, name, W, y, rho, mass)
                for name in solver_names
            }
            if n == _SMALL_N:
                solver_names = _select_fastest_solvers(peer_jobs)
            yield Case(
                _format_case_name(family, W, decades),
                partial(_smooth_network, W, y, rho, mass if labelled_fraction < 1 else None),
                {name: peer_jobs[name] for name in solver_names},
                1e-4,
            )


def _smooth_network(W: Matrix, y: Array, rho: float, weights: Array | None) -> Array:
    return sobolab.smooth(Graph.from_adjacency(W), y, rho, weights)


def iter_nonstiff_cases() -> Iterator[Case]:
    return _iter_smoothing_cases(rho=3)


def iter_stiff_cases() -> Iterator[Case]:
    return _iter_smoothing_cases(rho=1000)


def iter_unlabelled_cases() -> Iterator[Case]:
    return _iter_smoothing_cases(rho=1, labelled_fraction=0.01)


def iter_stiffest_cases() -> Iterator[Case]:
    return _iter_smoothing_cases(rho=1e6, family_names=("tree", "roads"), weight_decades=(4,))


def iter_eigenvalue_cases() -> Iterator[Case]:
    cases = [
        *product(_FACTORABLE_FAMILIES, [_SMALL_N], (0, 4)),
        ("tree", _LARGE_N, 0),
        ("scale-free", _SMALL_N, 0),
    ]
    for family, n, decades in cases:
        W = _get_adjacency(family, n, decades)
        solver_name = "ARPACK" if family in _FACTORABLE_FAMILIES else "LOBPCG"
        yield Case(
            _format_case_name(family, W, decades),
            lambda: sobolab.eigenvalues(Graph.from_adjacency(W), 8),
            {solver_name: partial(network_peers.EIGENSOLVERS[solver_name], W, 8)},
        )


def iter_eigenpair_cases() -> Iterator[Case]:
    """Time 8 eigenpairs of the symmetric normalised Laplacian."""
    adjacencies = {name: _get_adjacency(name, _SMALL_N // 2, 0) for name in ("tree", "roads")}
    for d in (2, 3):
        points = np.random.default_rng(0).random((20_000, d))
        adjacencies[f"kNN, d = {d}"] = sobolab.knn_graph(points, 10).adjacency()
    for name, W in adjacencies.items():
        scales = np.sqrt(W.sum(axis=1))[:, None]
        options = {"n_components": 8, "drop_first": False, "eigen_tol": 1e-6, "random_state": 0}
        yield Case(
            f"{name}, n = {W.shape[0]:,}",
            lambda: sobolab.compute_eigenpairs(Graph.from_adjacency(W), 8, "symmetric")[1],
            {
                "ARPACK": partial(network_peers.compute_normalised_eigenvectors, W, 8),
                "scikit-learn": lambda: scales * spectral_embedding(W, **options),
            },
            1e-3,
            lambda ours, peer: np.linalg.norm(peer - ours @ (ours.T @ peer)) ** 2,
        )


def iter_degrees_of_freedom_cases() -> Iterator[Case]:
    cases = [("scale-free", n, 3.0) for n in (_SMALL_N, _LARGE_N)]
    cases += [(family, _SMALL_N, 1e4) for family in families.FAMILIES]
    for (family, n, rho), decades in product(cases, (0, 4)):
        W = _get_adjacency(family, n, decades)
        if family in _FACTORABLE_FAMILIES:
            peer_name, peer = "two determinants", network_peers.compute_trace_from_determinants
        else:
            peer_name, peer = "Hutchinson", network_peers.estimate_trace_hutchinson
        yield Case(
            f"{_format_case_name(family, W, decades)}, rho = {rho:g}",
            lambda: sobolab.degrees_of_freedom(Graph.from_adjacency(W), rho),
            {peer_name: partial(peer, W, rho)},
            0.015,
        )


def iter_star_cases() -> Iterator[Case]:
    """Time `signal_test` on a star against a chain. The two results are not compared."""
    star = _get_adjacency(families.build_star_edges, 10_000)
    chain = _get_adjacency(families.build_chain_edges, 10_000)
    y = np.random.default_rng(1).normal(size=10_000)

    def compute_pvalue(W: Matrix) -> float:
        return sobolab.signal_test(Graph.from_adjacency(W), y, rng=0).pvalue

    peer_jobs = {"sobolab on a chain": partial(compute_pvalue, chain)}
    yield Case("star, n = 10,000", partial(compute_pvalue, star), peer_jobs, gap=lambda *_: 0.0)
