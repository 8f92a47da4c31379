"""Aggregation multigrid, as a preconditioner for diag(mass) + rho L.

A damped Jacobi sweep removes the high-frequency error. The remaining smooth error is corrected on a
graph of aggregates, whose system has the same form. That system is solved by up to two conjugate
gradient (CG) iterations, preconditioned recursively: the K-cycle of Notay and Vassilevski (2008).
The first level that is cheap to factor is solved directly.
"""

import numpy as np

from sobolab.checks import Array
from sobolab.graphs.laplacian import Laplacian
from sobolab.linalg.costs import (
    MULTIGRID_COST_ITERATIONS,
    estimate_factor_cost,
    estimate_iteration_cost,
)
from sobolab.linalg.factor.dispatch import factor_system
from sobolab.linalg.products import apply_operator, dot
from sobolab.linalg.solve.aggregation import aggregate_nodes
from sobolab.linalg.solve.cg import Preconditioner, make_iteration_limit, solve_cg
from sobolab.native.jit import jit_parallel, prange

_DAMPING = 0.85  # must be below 1 to reduce an error that alternates in sign
# Budget for the coarsest factor, in CG iterations on the finest level.
_COARSE_FACTOR_ITERATIONS = 30
_MAX_COARSE_COST_FRACTION = 0.45  # budget for all visits to a level, in finest-level iterations
_MIN_COARSENING_RATIO = 20  # finest / coarse node count above which a factor is considered
_SMALL_GRAPH_NODES = 500
_COARSE_TOLERANCE = 0.25  # relative residual at which the K-cycle skips its second iteration


def build_multigrid_preconditioner(L: Laplacian, mass: Array, rho: float) -> Preconditioner:
    return _Level(L, mass, rho, finest=L, visit_count=1).apply_cycle


class _Level:
    """One level of the hierarchy, visited `visit_count` times per cycle of the finest level."""

    def __init__(
        self, L: Laplacian, mass: Array, rho: float, finest: Laplacian, visit_count: int
    ) -> None:
        self.L, self.rho, self.diagonal = L, rho, mass + rho * L.degree
        self.inverse_diagonal = 1 / self.diagonal
        self.labels, self.members, self.member_starts, coarse = aggregate_nodes(L)
        coarse_mass = np.bincount(self.labels, mass)

        # Isolated nodes add no factorisation cost and cannot be coarsened further.
        non_isolated_count = np.count_nonzero(coarse.degree)
        is_small = (
            non_isolated_count * _MIN_COARSENING_RATIO < finest.n
            or non_isolated_count < _SMALL_GRAPH_NODES
        )
        finest_cost, coarse_cost = estimate_iteration_cost(finest), estimate_iteration_cost(coarse)
        max_factor_cost = (
            _COARSE_FACTOR_ITERATIONS * finest_cost + MULTIGRID_COST_ITERATIONS * coarse_cost
        )
        if coarse.is_forest or (is_small and estimate_factor_cost(coarse) < max_factor_cost):
            self.solve_coarse = factor_system(coarse, coarse_mass, rho).solve
        else:
            can_use_k_cycle = (
                2 * visit_count * coarse_cost < _MAX_COARSE_COST_FRACTION * finest_cost
            )
            coarse_level = _Level(
                coarse,
                coarse_mass,
                rho,
                finest,
                2 * visit_count if can_use_k_cycle else visit_count,
            )
            self.solve_coarse = (
                coarse_level.apply_k_cycle if can_use_k_cycle else coarse_level.apply_cycle
            )

    def apply_cycle(self, r: Array) -> Array:
        """Apply pre-smoothing, the coarse-level correction and post-smoothing."""
        x, product = np.empty((2, self.L.n))
        _apply_presmoother(r, self.inverse_diagonal, x)
        self.apply_matrix(x, product)
        _prolong_correction(
            self.solve_coarse(_restrict_residual(r, product, self.members, self.member_starts)),
            self.labels,
            x,
        )
        self.apply_matrix(x, product)
        _apply_postsmoother(r, product, self.inverse_diagonal, x)
        return x

    def apply_k_cycle(self, r: Array) -> Array:
        """Run up to two CG iterations, preconditioned by `apply_cycle`. Overwrites `r`."""
        x, thresholds = np.zeros(self.L.n), (_COARSE_TOLERANCE**2 * dot(r, r), np.inf)
        system = self.apply_matrix, self.L.chunk_bounds, self.inverse_diagonal
        solve_cg(*system, self.apply_cycle, x, r, thresholds, make_iteration_limit(2))
        return x

    def apply_matrix(self, x: Array, out: Array) -> float:
        return apply_operator(self.L, self.diagonal, self.rho, x, out)


@jit_parallel
def _apply_presmoother(r: Array, inverse_diagonal: Array, x: Array) -> None:
    for i in prange(x.size):
        x[i] = _DAMPING * inverse_diagonal[i] * r[i]


@jit_parallel
def _apply_postsmoother(r: Array, product: Array, inverse_diagonal: Array, x: Array) -> None:
    for i in prange(x.size):
        x[i] += _DAMPING * inverse_diagonal[i] * (r[i] - product[i])


@jit_parallel
def _restrict_residual(r: Array, product: Array, members: Array, member_starts: Array) -> Array:
    """Return the sum of the residual r - product over each aggregate."""
    sums = np.empty(member_starts.size - 1)
    for label in prange(sums.size):
        total = 0.0
        for index in range(
            np.uint64(member_starts[label]), np.uint64(member_starts[np.int64(label) + 1])
        ):
            total += r[members[index]] - product[members[index]]
        sums[label] = total
    return sums


@jit_parallel
def _prolong_correction(correction: Array, labels: Array, x: Array) -> None:
    for i in prange(x.size):
        x[i] += correction[np.uint32(labels[i])]
