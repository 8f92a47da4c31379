"""The speedup from each numerical method. Its peer is the same call with that method disabled.

A method is kept only if it is 1.5 times as fast as the next best on its case here.
"""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from benchmarks import families
from benchmarks.harness import Case, Job, Patches, make_patched_case
from benchmarks.inputs import Problem, copy_without_caches
from sobolab import Graph, eigenvalues, interpolate, knn_graph, radius_graph, signal_test, smooth
from sobolab.checks import Array
from sobolab.linalg.factor.sparse import factor_sparse
from sobolab.linalg.forms.traces import estimate_traces
from sobolab.linalg.solve.preconditioner_selection import PreconditionerKind


def iter_method_cases() -> Iterator[Case]:
    yield from _iter_solve_cases()
    yield from _iter_eigenvalue_cases()
    yield from _iter_quadratic_form_cases()
    sites = np.random.default_rng(0).uniform(-0.01, 0.01, (200, 3))
    yield make_patched_case(
        "stored matrices: the general solver",
        lambda: interpolate(sites, np.sign(np.sin(1e4 * sites[:, 0])), 1, 4).gamma,
        {"matrix-free": {"interpolation.general.bessel_map._MAX_STORED_BYTES": 0}},
        tolerance=1e-3,
    )
    X = np.random.default_rng(0).normal(size=(10_000, 30))
    yield make_patched_case(
        "exhaustive search: kNN in 30 dimensions",
        lambda: knn_graph(X, 10).degrees,
        {"k-d tree": {"graphs.exhaustive._is_faster_than_tree": _make_stub(False)}},
    )


def _make_stub(return_value: Any) -> Callable[..., Any]:
    return lambda *_, **__: return_value


def _make_preconditioner_patches(kind: PreconditionerKind) -> Patches:
    return {"linalg.solve.system.iter_preconditioner_kinds": lambda *_: iter([kind])}


def _build_network(family: str, n: int, decades: int = 0) -> Graph:
    return Graph.from_adjacency(families.build_adjacency(family, n, decades))


def _make_smoothing_job(
    graph: Graph, rho: float | Array, order: int = 1, column_count: int | None = None
) -> Job:
    shape = (graph.n,) if column_count is None else (graph.n, column_count)
    y = np.random.default_rng(1).normal(size=shape)
    return lambda: smooth(copy_without_caches(graph), y, rho, order=order)


def _iter_solve_cases() -> Iterator[Case]:
    line, plane = Problem(50_000, 1).build_graph(), Problem(50_000, 2).build_graph()
    jacobi = _make_preconditioner_patches(PreconditionerKind.JACOBI)
    multigrid = _make_preconditioner_patches(PreconditionerKind.MULTIGRID)
    factor = _make_preconditioner_patches(PreconditionerKind.FACTOR)
    no_early_stop = {
        "linalg.solve.preconditioner_selection.is_converging_slowly": _make_stub(False)
    }
    no_banded_factor = {"linalg.factor.dispatch.factor_banded": factor_sparse}
    no_forest_factor = {"linalg.factor.dispatch.factor_forest": factor_sparse}
    yield make_patched_case(
        "Jacobi: a point cloud", _make_smoothing_job(plane, 0.3), {"multigrid": multigrid}
    )
    yield make_patched_case(
        "multigrid: stiff roads",
        _make_smoothing_job(_build_network("roads", 100_000, 4), 1e6),
        {"Jacobi": jacobi | no_early_stop, "direct factor": factor},
    )
    yield make_patched_case(
        "banded factor: 16 columns on a line",
        _make_smoothing_job(line, 1e4, column_count=16),
        {"multigrid": multigrid, "sparse factor": no_banded_factor},
    )
    yield make_patched_case(
        "forest factor: a tree",
        _make_smoothing_job(_build_network("tree", 100_000, 4), 1e6),
        {"multigrid": multigrid, "sparse factor": no_forest_factor},
    )
    yield make_patched_case(
        "square preconditioner: order 2",
        _make_smoothing_job(Problem(20_000, 2).build_graph(), 1e8, order=2),
        {"Jacobi": jacobi, "direct factor": factor},
    )
    yield make_patched_case(
        "shared Lanczos: 50 rho",
        _make_smoothing_job(plane, np.geomspace(0.01, 10, 50)),
        {"separate solves": {"linalg.solve.path._plan_shared_lanczos": _make_stub((0, 0))}},
    )
    yield make_patched_case(
        "block CG: 16 columns",
        _make_smoothing_job(Problem(2000, 3).build_graph(), 0.3, column_count=16),
        {"separate solves": {"linalg.solve.system._MAX_BLOCK_NODES": 0}},
    )
    yield make_patched_case(
        "tiles: a point cloud",
        _make_smoothing_job(plane, 5),
        {"CSR product": {"linalg.tiles._has_shared_neighbours": _make_stub(False)}},
    )


def _iter_eigenvalue_cases() -> Iterator[Case]:
    def make_job(family: str) -> Job:
        graph = _build_network(family, 50_000)
        return lambda: eigenvalues(copy_without_caches(graph), 8)

    def make_patches(**return_values: bool) -> Patches:
        return {
            f"linalg.eigen.lowest._Eigensolver.{method}": _make_stub(return_value)
            for method, return_value in return_values.items()
        }

    no_lanczos = make_patches(should_start_with_lanczos=False, _is_factor_cheaper=False)
    yield make_patched_case(
        "shift-invert Lanczos: a 2-D grid", make_job("2-D grid"), {"Chebyshev filter": no_lanczos}
    )
    yield make_patched_case(
        "LOBPCG: scale-free",
        make_job("scale-free"),
        {"Chebyshev filter": make_patches(should_use_lobpcg=False)},
    )
    yield make_patched_case(
        "Chebyshev filter: a 3-D grid",
        make_job("3-D grid"),
        {"shift-invert Lanczos": make_patches(should_start_with_lanczos=True)},
    )


def _make_trace_case(name: str, graph: Graph, rho: float, power: int, patches: Patches) -> Case:
    def estimate_trace() -> Array:
        return estimate_traces(copy_without_caches(graph).inner, np.array([rho]), power, 0.01)

    return make_patched_case(name, estimate_trace, {"block probes": patches}, tolerance=0.04)


def _make_signal_test_case(
    name: str, graph: Graph, rho: float, patches: Patches, tolerance: float = 1e-4
) -> Case:
    y = np.random.default_rng(1).normal(size=graph.n)

    def compute_null_distribution() -> Array:
        return signal_test(copy_without_caches(graph), y, rho, rng=0).null_distribution

    return make_patched_case(name, compute_null_distribution, {"other methods": patches}, tolerance)


def _iter_quadratic_form_cases() -> Iterator[Case]:
    yield _make_trace_case(
        "full spectrum: tr S, small",
        Problem(150, 3).build_graph(),
        rho=1,
        power=1,
        patches={"linalg.forms.traces._MAX_EXACT_NODES": 0},
    )
    yield _make_trace_case(
        "determinants: tr S, stiff",
        _build_network("roads", 20_000),
        rho=1e4,
        power=1,
        patches={"linalg.forms.traces._should_use_determinants": _make_stub(False)},
    )
    yield _make_trace_case(
        "Lanczos quadrature: tr S², large",
        Problem(200_000, 2).build_graph(),
        rho=0.59,
        power=2,
        patches={"linalg.forms.traces._MAX_LANCZOS_STIFFNESS": 0},
    )
    yield _make_signal_test_case(
        "polynomial: 999 resamples",
        Problem(10_000, 2).build_graph(),
        rho=0.17,
        patches={"linalg.forms.quadratic._MAX_POLYNOMIAL_STIFFNESS": 0},
    )
    angles = np.random.default_rng(0).uniform(0, 2 * np.pi, 30_000)
    yield _make_signal_test_case(
        "row differences: 999 resamples on a circle",
        radius_graph(np.column_stack([np.cos(angles), np.sin(angles)]), 0.003),
        rho=1,  # at 10, a sparse factor replaces the products
        patches={"linalg.row_differences._MAX_ENTRY_FRACTION": 0},
    )
    yield _make_signal_test_case(
        "Lanczos forms: 999 resamples, well connected",
        knn_graph(np.random.default_rng(0).normal(size=(20_000, 30)), 10),
        rho=50,
        patches={"linalg.forms.quadratic._MIN_LANCZOS_TRIAL_WORK": np.inf},
        tolerance=1e-3,  # forms are accurate to 1e-6 |y|^2, and these are below 1e-3 |y|^2
    )
    yield _make_signal_test_case(
        "unrefined factor: 999 resamples on a line",
        Problem(10_000, 1).build_graph(),
        rho=1000,
        patches={"linalg.forms.quadratic._MAX_UNREFINED_STIFFNESS": 0},
    )
