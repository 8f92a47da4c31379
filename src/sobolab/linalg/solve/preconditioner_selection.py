"""Selection of the preconditioner for (diag(mass) + rho L^order) x = b.

Every solve uses conjugate gradients (CG). `iter_preconditioner_kinds` yields the candidates, from
the cheapest to the most robust. `LaplacianSystem` starts with the first, and falls back to the next
when the criterion from `make_stopping_criterion` ends an unconverged iteration.
"""

import math
from collections.abc import Iterator
from enum import Enum, auto
from functools import partial

from sobolab.checks import Array
from sobolab.graphs.laplacian import Laplacian
from sobolab.linalg.costs import (
    FIRST_ORDER_SOLVE_COUNT,
    MULTIGRID_COST_ITERATIONS,
    estimate_banded_factor_cost,
    estimate_cg_iterations,
    estimate_factor_cost,
    estimate_iteration_cost,
    estimate_sparse_factor_cost,
    estimate_squared_factor_cost,
    estimate_structured_factor_cost,
)
from sobolab.linalg.solve.cg import StoppingCriterion, make_iteration_limit

_MAX_SPARSE_NODES_PER_RHS = 10_000  # on larger graphs, a sparse factor is rarely cheaper
_TREE_LIKE_MEAN_DEGREE = 3  # below this, much of a graph consists of trees and paths
_ALWAYS_JACOBI_ITERATIONS = 150  # order 2 always tries JACOBI below this iteration estimate
_MAX_BANDED_ITERATIONS = 1500  # a banded factor of L^2 that costs more is slower than SQUARE
_SQUARE_OVERHEAD_ITERATIONS = 300  # cost of SQUARE even when its inner solves have a factor
_MIN_UNIFORM_MASS_RATIO = 1e-3  # minimum mass / maximum mass
_NONUNIFORM_COST_RATIO = 10  # non-uniform masses multiply the cost of SQUARE by this factor


class PreconditionerKind(Enum):
    JACOBI = auto()  # the diagonal: no setup, O(sqrt(stiffness)) iterations
    MULTIGRID = auto()  # about 20 iterations at any rho, each several times more expensive
    FACTOR = auto()  # a direct factor: 1 or 2 iterations, but infeasible on some graphs
    SQUARE = auto()  # for order 2: two solves of order 1


def iter_preconditioner_kinds(
    L: Laplacian, mass: Array, stiffness: float, order: int, rhs_count: int, tolerance: float
) -> Iterator[PreconditionerKind]:
    """Return the preconditioners to try in order, for `rhs_count` right-hand sides.

    `stiffness` is rho times `costs.compute_mean_stiffness`. Costs are estimated lazily.
    """
    if order == 1:
        return _iter_first_order_kinds(L, estimate_cg_iterations(stiffness, tolerance), rhs_count)
    return _iter_second_order_kinds(
        L, stiffness, has_uniform_mass=mass.min() >= _MIN_UNIFORM_MASS_RATIO * mass.max()
    )


def _iter_first_order_kinds(
    L: Laplacian, jacobi_iterations: float, rhs_count: int
) -> Iterator[PreconditionerKind]:
    iterative_cost = (
        rhs_count * min(jacobi_iterations, MULTIGRID_COST_ITERATIONS) * estimate_iteration_cost(L)
    )
    # Estimating a sparse factor's cost is itself expensive, so skip it unless a factor may win.
    may_be_sparse = (
        L.n < _MAX_SPARSE_NODES_PER_RHS * rhs_count or len(L.indices) < _TREE_LIKE_MEAN_DEGREE * L.n
    )
    should_estimate_sparse = (
        may_be_sparse and rhs_count * jacobi_iterations >= MULTIGRID_COST_ITERATIONS
    )
    factor_cost = (
        estimate_factor_cost(L) if should_estimate_sparse else estimate_structured_factor_cost(L)
    )
    if factor_cost < iterative_cost:
        yield PreconditionerKind.FACTOR
        return
    # Try Jacobi first at any stiffness. On a well-connected graph, such as a social network, it
    # needs few iterations at any rho; on a mesh, `is_converging_slowly` stops it early.
    yield PreconditionerKind.JACOBI
    yield PreconditionerKind.MULTIGRID
    if estimate_factor_cost(L) < math.inf:
        yield PreconditionerKind.FACTOR


def _iter_second_order_kinds(
    L: Laplacian, stiffness: float, has_uniform_mass: bool
) -> Iterator[PreconditionerKind]:
    """Yield the order-2 candidates. Costs count order-1 iterations, two per order-2 iteration."""
    iteration_cost = estimate_iteration_cost(L)
    jacobi_iterations = 2 * estimate_cg_iterations(stiffness)
    square_iterations = FIRST_ORDER_SOLVE_COUNT * min(
        estimate_cg_iterations(math.sqrt(stiffness)), MULTIGRID_COST_ITERATIONS
    )
    squaring_cost = 2.0 * len(L.indices) ** 2 / L.n
    banded_iterations = (estimate_banded_factor_cost(L, order=2) + squaring_cost) / iteration_cost
    if banded_iterations < min(jacobi_iterations, _MAX_BANDED_ITERATIONS):
        yield PreconditionerKind.FACTOR
    # If an order-1 factor is cheap, SQUARE costs little more than that factor.
    if jacobi_iterations < 2 * _ALWAYS_JACOBI_ITERATIONS or jacobi_iterations < min(
        square_iterations,
        _SQUARE_OVERHEAD_ITERATIONS + estimate_sparse_factor_cost(L) / iteration_cost,
    ):
        yield PreconditionerKind.JACOBI
    if (
        not has_uniform_mass
        and estimate_squared_factor_cost(L) / iteration_cost
        < _NONUNIFORM_COST_RATIO * square_iterations
    ):
        yield from (PreconditionerKind.FACTOR, PreconditionerKind.SQUARE)
    else:
        yield PreconditionerKind.SQUARE
        if estimate_squared_factor_cost(L) < math.inf:
            yield PreconditionerKind.FACTOR


def make_stopping_criterion(
    kind: PreconditionerKind, order: int, stiffness: float, threshold: float
) -> StoppingCriterion:
    """Return the criterion for abandoning a preconditioner before |r|^2 reaches `threshold`."""
    if kind is PreconditionerKind.FACTOR:
        return make_iteration_limit(200)
    if kind is not PreconditionerKind.JACOBI:
        return make_iteration_limit(500)
    if order == 1:
        return partial(
            is_converging_slowly, threshold=threshold, max_iterations=MULTIGRID_COST_ITERATIONS
        )
    return make_iteration_limit(int(2 * estimate_cg_iterations(stiffness)) + 300)


def is_converging_slowly(
    residual_history: list[float], threshold: float, max_iterations: int
) -> bool:
    """Return whether |r|^2 needs more than `max_iterations` further iterations.

    The convergence rate is extrapolated from the second half of `residual_history`.
    """
    iteration_count = len(residual_history)
    if iteration_count < 16 or iteration_count % 4:  # the residual may initially stagnate or rise
        return False
    achieved_reduction = math.log(
        min(residual_history[: iteration_count // 2]) / min(residual_history)
    )
    required_reduction = math.log(min(residual_history) / threshold) if threshold else math.inf
    return (
        achieved_reduction * max_iterations < required_reduction * iteration_count / 2
        or iteration_count > 3 * max_iterations
    )
