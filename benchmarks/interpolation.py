"""Interpolation jobs: the planar solver against cvxpy, each solver at a large n, and edge cases."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np
from scipy.linalg import cho_factor, cho_solve, solveh_banded
from scipy.spatial.distance import cdist
from scipy.special import gammainc

from benchmarks.harness import Case
from benchmarks.inputs import make_point_clouds
from sobolab.checks import Array
from sobolab.interpolation.interpolate import Method, interpolate
from sobolab.interpolation.plane.elements import build_quadrature_operators
from sobolab.interpolation.plane.mesh import build_graded_mesh
from sobolab.interpolation.plane.minimiser import (
    DEFAULT_SPOKE_COUNT,
    TOLERANCE,
    MeshSolution,
    PlaneMinimiser,
)

Interpolator = Callable[[Array, Array, Array], Array]  # (X, y, query points) to query values


def iter_cvxpy_cases(n: int = 20, p: float = 2.5) -> Iterator[Case]:
    """Compare the planar solver with Clarabel, on the minimum norm over the default mesh.

    Both start cold from the mesh, assemble the same quadrature, and stop at a duality gap of 1e-8.
    """
    import cvxpy

    X, y = _draw_noise_sample(n, 2)
    decay_length = PlaneMinimiser(X, y, p).solution.decay_length
    mesh = build_graded_mesh(X - 0.5, decay_length, p, DEFAULT_SPOKE_COUNT)

    def solve_with_sobolab() -> float:
        # A copy of the mesh has none of the areas and edges that an earlier call cached.
        return float(MeshSolution(replace(mesh), y, p, TOLERANCE).compute_seminorms().sum())

    def solve_with_cvxpy() -> float:
        free_values = cvxpy.Variable(len(mesh.nodes) - mesh.fixed_count)
        operators = build_quadrature_operators(replace(mesh), p, order=2)
        norm = sum(
            cvxpy.pnorm(B[:, mesh.fixed_count :] @ free_values + B[:, :n] @ y, p)
            for B in (operator.matrix for operator in operators)
        )
        return float(cvxpy.Problem(cvxpy.Minimize(norm)).solve(cvxpy.CLARABEL))

    yield Case(f"n = {n}, p = {p}", solve_with_sobolab, {"Clarabel": solve_with_cvxpy}, 1e-4)


def iter_solver_cases() -> Iterator[Case]:
    """Yield a case without peers for each solver, including its certificate (for bumps, norm)."""
    yield _make_solver_case("line", 10**6, k=1, p=1.25, d=1)
    yield _make_solver_case("plane", 1000, k=1, p=2.5, d=2)
    yield _make_solver_case("matern", 10**4, k=2, p=2, d=3)
    yield _make_solver_case("line_matern", 10**6, k=2, p=2, d=1)
    yield _make_solver_case("bumps", 10**6, k=2, p=1.25, d=2, method="bump")


def _make_solver_case(
    name: str, n: int, k: int, p: float, d: int, method: Method | None = None
) -> Case:
    X, y = _draw_noise_sample(n, d)

    def run_solver() -> float:
        f = interpolate(X, y, k, p, method)
        return f.norm if method == "bump" else f.gamma

    return Case(f"{name}, n = {n:,}", run_solver)


def _draw_noise_sample(n: int, d: int) -> tuple[Array, Array]:
    rng = np.random.default_rng(0)
    return rng.random((n, d)), rng.normal(size=n)


def iter_edge_cases() -> Iterator[Case]:
    """Interpolate and evaluate at query points. A case without peers adds its gamma or norm."""
    banded_peers: dict[str, Interpolator] = {"banded": _interpolate_banded}
    dense_peers: dict[str, Interpolator] = {"Cholesky": _interpolate_dense}
    for n in (100, 100_000):
        for name, X in _make_line_sites(n).items():
            yield _make_query_case(f"line Matern, {name}", X, 2, 2, "matern", banded_peers)
    for n in (100, 2000):
        for name, X in make_point_clouds(n).items():
            if 2 <= (d := X.shape[1]) <= 10:
                yield _make_query_case(f"Matern, {name}", X, (d + 1) / 2, 2, "matern", dense_peers)
    X = make_point_clouds(5000)["uniform"]  # large enough to select the iterative solver
    yield _make_query_case("Matern, uniform", X, 1.5, 2, "matern", dense_peers)

    for name, X in _make_line_sites(50_000).items():
        yield _make_query_case(f"line, {name}", X, 1, 1.25, "minimiser")
    for name, X in make_point_clouds(300).items():
        # The mesh cannot span both an outlier at 1e9 and the unit square, so clip X at 100.
        if X.shape[1] == 2:
            yield _make_query_case(f"plane, {name}", np.minimum(X, 100), 1, 2.5, "minimiser")
    for name, X in make_point_clouds(50_000).items():
        yield _make_query_case(f"bumps, {name}", X, 2, X.shape[1], "bump")


def _make_line_sites(n: int) -> dict[str, Array]:
    lattice = np.random.default_rng(0).permutation(n)[:, None].astype(float)
    projections = {
        name: X[:, :1].copy() for name, X in make_point_clouds(n).items() if X.shape[1] == 2
    }
    return projections | {"lattice": lattice, "wide gaps": 100 * lattice}


def _make_query_case(
    name: str,
    X: Array,
    k: float,
    p: float,
    method: Method,
    peers: dict[str, Interpolator] | None = None,
) -> Case:
    rng = np.random.default_rng(8)
    y = rng.normal(size=len(X))[np.unique(X, axis=0, return_inverse=True)[1]]
    # Convex combinations of two random sites cover both the clusters and the gaps between them.
    query_count = min(len(X), 10_000)
    weights = rng.random((query_count, 1))
    queries = weights * rng.choice(X, query_count) + (1 - weights) * rng.choice(X, query_count)

    def evaluate_interpolant() -> Array | tuple[Array, float]:
        f = interpolate(X, y, k, p, method)
        return f(queries) if peers else (f(queries), f.norm if method == "bump" else f.gamma)

    peer_jobs = {label: partial(peer, X, y, queries) for label, peer in (peers or {}).items()}
    return Case(f"{name}, n = {len(X):,}", evaluate_interpolant, peer_jobs, 1e-5)


def _interpolate_dense(X: Array, y: Array, queries: Array) -> Array:
    """Evaluate the Matern interpolant at k = (d + 1) / 2, where the kernel is exp(-r)."""
    X, unique_indices = np.unique(X, axis=0, return_index=True)

    def compute_kernel(points: Array) -> Array:
        distances = cdist(points, X)
        return np.exp(np.negative(distances, out=distances), out=distances)

    factor = cho_factor(compute_kernel(X).T, overwrite_a=True, check_finite=False)
    return compute_kernel(queries) @ cho_solve(factor, y[unique_indices], check_finite=False)


def _interpolate_banded(X: Array, y: Array, queries: Array) -> Array:
    """Evaluate the Matern interpolant at k = 2, d = 1, by a tridiagonal system for u = f + f'.

    `queries` must lie within the range of `X`.
    """
    x, unique_indices = np.unique(X[:, 0], return_index=True)
    y, h = y[unique_indices], np.diff(x)
    decay = np.exp(-h)
    q11, q12, q22 = gammainc(3, 2 * h) / 4, gammainc(2, 2 * h) / 4, -np.expm1(-2 * h) / 2
    c11, c12, c22 = np.array([q22, -q12, q11]) / (q11 * q22 - q12**2)
    # An interval's energy is r' C r, with r = (increment - decay h u_left, u_right - decay u_left).
    increment = y[1:] - decay * y[:-1]
    m1, m2 = decay * (c11 * h + c12), decay * (c12 * h + c22)
    bands = np.array([np.r_[decay * (m1 * h + m2), 0] + np.r_[4, c22], np.r_[-m2, 0]])
    rhs = np.r_[m1 * increment, 0] - np.r_[-4 * y[0], c12 * increment]
    u = solveh_banded(bands, rhs, lower=True, check_finite=False)

    i = np.clip(np.searchsorted(x, queries[:, 0]) - 1, 0, len(h) - 1)
    t = queries[:, 0] - x[i]
    r1, r2 = increment[i] - decay[i] * h[i] * u[i], u[i + 1] - decay[i] * u[i]
    p1, p2, remaining = c11[i] * r1 + c12[i] * r2, c12[i] * r1 + c22[i] * r2, h[i] - t
    forced_response = gammainc(3, 2 * t) * p1 + gammainc(2, 2 * t) * (remaining * p1 + p2)
    return np.exp(-t) * (y[i] + t * u[i]) + np.exp(-remaining) * forced_response / 4
