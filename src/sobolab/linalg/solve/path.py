"""Penalised least squares on a graph, along a path of rho values.

The fit solves (diag(mass) + rho L^order) f = mass y. Its weighted mean on each component is known
and is subtracted first. `LaplacianSystem` or a shared Lanczos run solves for the remainder.
"""

from collections.abc import Iterator

import numpy as np

from sobolab.checks import Array
from sobolab.graphs.laplacian import Laplacian
from sobolab.linalg import costs
from sobolab.linalg.costs import SOLVE_TOLERANCE
from sobolab.linalg.lanczos import solve_shifted_systems
from sobolab.linalg.solve.system import (
    LaplacianSystem,
    split_component_means,
    split_component_means_by_row,
)
from sobolab.native.simd import LANE_COUNT

# Outside these bounds on penalty / mass, a fit equals its limit to machine precision.
_MIN_STIFFNESS, _MAX_STIFFNESS = 1e-20, 1e60
_NEGLIGIBLE_MASS = 1e-6  # relative to the maximum mass; nodes below it count as unlabelled
_MAX_SENSITIVITY = 1e-5  # of an unlabelled node to the initial guess, relative to max |x|
_MIN_TOLERANCE = 1e-13
_HARMONIC_STIFFNESS, _HARMONIC_TOLERANCE = 1e-8, 1e-4
_WEAK_EDGE_RATIO = 10  # of the mean edge weight to that of a weak edge
_FACTOR_OVERHEAD_ITERATIONS, _SECOND_ORDER_COST_RATIO = 20, 10


def iter_fits(L: Laplacian, mass: Array, y: Array, rhos: Array, order: int) -> Iterator[Array]:
    """Yield the minimiser of sum mass (y - f)^2 + rho f' L^order f for each of ascending `rhos`.

    At rho = 0 the fit is the limit from above, which interpolates at nodes of zero mass. Nodes so
    weakly connected that rounding determines their value are NaN.
    """
    # Scale the masses and the right-hand side to at most 1, so that their units do not matter.
    max_mass, penalty_scale = mass.max(), L.degree.max() ** order
    mass = mass / max_mass
    means, b = split_component_means(L, mass, mass * y)
    rhs_scale = abs(b).max()
    if rhs_scale == 0 or penalty_scale == 0:
        yield from (np.broadcast_to(means, L.n) for _ in rhos)
        return
    b /= rhs_scale
    # With every node labelled, rho = 0 gives y itself.
    zero_rho_count = int((rhos == 0).sum()) if mass.all() else 0
    yield from (y for _ in range(zero_rho_count))
    with np.errstate(over="ignore"):
        min_positive_mass = mass.min(where=mass > 0, initial=1)
        rhos = np.clip(
            rhos[zero_rho_count:] / max_mass,
            _MIN_STIFFNESS * min_positive_mass / penalty_scale,
            _MAX_STIFFNESS / penalty_scale,
        )
    for x in _iter_solutions(L, mass, b, rhos, order):
        x *= rhs_scale
        x += means
        yield x


def iter_column_fits(
    L: Laplacian, mass: Array, Y: Array, rhos: Array, order: int
) -> Iterator[Array]:
    """Yield `iter_fits` for the columns of Y, with one shared system for a single moderate rho."""
    with np.errstate(over="ignore"):
        stiffness = rhos[0] * L.degree.max() ** order / mass.max()
    if (
        len(rhos) > 1
        or mass.min() <= _NEGLIGIBLE_MASS * mass.max()
        or not _MIN_STIFFNESS < stiffness < _MAX_STIFFNESS
    ):
        paths = (iter_fits(L, mass, np.ascontiguousarray(y), rhos, order) for y in Y.T)
        yield from map(np.column_stack, zip(*map(list, paths), strict=True))
        return
    rho, mass = rhos[0] / mass.max(), mass / mass.max()
    fits = np.empty_like(Y)
    with LaplacianSystem(L, mass, rho, order, Y.shape[1]) as system:
        for start in range(0, Y.shape[1], LANE_COUNT):  # in blocks that fit the CPU cache
            columns = slice(start, start + LANE_COUNT)
            rows = np.ascontiguousarray(np.ascontiguousarray(Y[:, columns]).T)
            means, b = split_component_means_by_row(L, mass, mass * rows)
            rhs_scales = abs(b).max(axis=1, keepdims=True)
            solutions = system.solve_rows(b / np.where(rhs_scales > 0, rhs_scales, 1))
            fits[:, columns] = (means + rhs_scales * solutions).T
    yield fits


def extend_harmonically(
    L: Laplacian, is_labelled: Array, rows: Array, softness: float = 0.0, spread: float = 0.0
) -> Array:
    """Return `rows`, of magnitude about 1, made harmonic at the unlabelled nodes, to a few digits.

    With a positive `softness`, rho times the mean degree, the labels are fitted by least squares
    and not imposed. With a positive `spread`, each label also acts on its node's neighbours, as if
    by edges of `spread` times the mean degree in total. A component with no label gets NaN.
    """
    is_reached = np.broadcast_to(L.sum_by_component(1.0 * is_labelled) > 0, L.n)
    mass = 1.0 * (is_labelled | ~is_reached)
    rho = (
        (softness / L.degree.mean() + _HARMONIC_STIFFNESS / L.degree.max()) if L.indices.size else 1
    )
    # A cluster enters the residual only through the edges that connect it, which may be weak.
    weights = L.weights if L.weights.size else np.ones(1)
    weakness = min(_WEAK_EDGE_RATIO * weights.min() / weights.mean(), 1)
    tolerance = max(_HARMONIC_TOLERANCE * weakness, _MIN_TOLERANCE)
    b = rows * is_labelled
    if spread:
        nodes = np.flatnonzero(is_labelled & (L.degree > 0))
        factors, edges = (
            rho * spread * L.degree.mean() / L.degree[nodes],
            L.build_adjacency()[nodes],
        )
        mass, b = mass + factors @ edges, b + (rows[:, nodes] * factors) @ edges
    means, b = split_component_means_by_row(L, mass, np.ascontiguousarray(b))
    with LaplacianSystem(L, mass, rho, 1, len(b), tolerance) as system:
        values = means + system.solve_rows(b)
    values[:, is_labelled], values[:, ~is_reached] = rows[:, is_labelled], np.nan
    return values


def _iter_solutions(
    L: Laplacian, mass: Array, b: Array, rhos: Array, order: int
) -> Iterator[Array]:
    """Yield the solutions: the smaller rhos share one Lanczos run, the others solve separately."""
    shared_count, max_iterations = _plan_shared_lanczos(L, mass, rhos, order)
    converged_count = 0
    if shared_count:
        solutions, converged_count = solve_shifted_systems(
            L, mass, order, b, rhos[:shared_count], SOLVE_TOLERANCE / 2, max_iterations
        )
        # The gap between the true and recurrence residuals is largest at the largest rho.
        while converged_count:
            with LaplacianSystem(L, mass, rhos[converged_count - 1], order) as system:
                if system.is_solution(b, solutions[converged_count - 1]):
                    break
            converged_count -= 1
        yield from solutions[:converged_count]
    tolerance = _choose_tolerance(L, mass, order)
    may_be_undetermined = tolerance < 10 * _MIN_TOLERANCE
    for index in range(converged_count, len(rhos)):
        with LaplacianSystem(L, mass, rhos[index], order, tolerance=tolerance) as system:
            x = system.solve(b, solutions[index] if index < shared_count else None)
            yield _mask_undetermined(system, b, x) if may_be_undetermined else x


def _choose_tolerance(L: Laplacian, mass: Array, order: int) -> float:
    """Return the tolerance, which with unlabelled nodes scales with the minimum edge weight.

    The error of a cluster of unlabelled nodes enters the residual only through the weak edges that
    connect the cluster.
    """
    if mass.min() > _NEGLIGIBLE_MASS:
        return SOLVE_TOLERANCE
    min_relative_weight = (L.weights.min() if L.weights.size else 1.0) / L.degree.max()
    return float(
        np.clip(_MAX_SENSITIVITY * min_relative_weight**order, _MIN_TOLERANCE, SOLVE_TOLERANCE / 10)
    )


def _mask_undetermined(system: LaplacianSystem, b: Array, x: Array) -> Array:
    """Return `x` with NaN at unlabelled nodes whose value depends on the initial guess."""
    scale = abs(x).max()
    perturbed_solution = system.solve(b, x + scale * (system.mass <= _NEGLIGIBLE_MASS))
    return np.where(abs(perturbed_solution - x) <= _MAX_SENSITIVITY * scale, x, np.nan)


def _plan_shared_lanczos(L: Laplacian, mass: Array, rhos: Array, order: int) -> tuple[int, int]:
    """Return how many of the smallest rhos share one Lanczos run, and its iteration limit."""
    if len(rhos) < 2 or mass.min() <= _NEGLIGIBLE_MASS:
        return 0, 0
    # Lanczos is unpreconditioned, so its iteration count depends on the maximum stiffness.
    max_stiffness = float((L.degree**order / mass).max()) * 1.2**order
    shared_iterations = np.array(
        [costs.estimate_cg_iterations(rho * max_stiffness) for rho in rhos]
    )
    factor_cost = costs.estimate_structured_factor_cost(L)
    factor_iterations = _FACTOR_OVERHEAD_ITERATIONS + factor_cost / costs.estimate_iteration_cost(L)
    first_order_iterations = min(costs.MULTIGRID_COST_ITERATIONS, factor_iterations)
    max_separate_iterations = first_order_iterations * _SECOND_ORDER_COST_RATIO ** (order - 1)
    jacobi_iterations = [
        costs.estimate_cg_iterations(stiffness)
        for stiffness in rhos * costs.compute_mean_stiffness(L, mass, order)
    ]
    shared_count, _ = costs.find_cheapest_split(
        shared_iterations, np.minimum(jacobi_iterations, max_separate_iterations)
    )
    return shared_count, int(2 * shared_iterations[shared_count - 1]) if shared_count else 0
