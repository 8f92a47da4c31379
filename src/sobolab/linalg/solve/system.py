"""The linear system (diag(mass) + rho L^order) x = b, solved by conjugate gradients (CG).

`preconditioner_selection.py` chooses the preconditioner. A solution satisfies
|r| <= tolerance |b|, both unscaled and with rows divided by the diagonal (so that unlabelled rows
count at small rho), or else has a residual at rounding level: about eps rho |L|^order |x|.
"""

import math
from collections.abc import Iterator
from functools import cached_property

import numpy as np

from sobolab.checks import Array
from sobolab.graphs.laplacian import Laplacian
from sobolab.linalg.costs import FIRST_ORDER_SOLVE_COUNT, SOLVE_TOLERANCE, compute_mean_stiffness
from sobolab.linalg.factor.dispatch import factor_system
from sobolab.linalg.factor.result import Factorisation
from sobolab.linalg.products import apply_laplacian, apply_operator, dot
from sobolab.linalg.solve.block_cg import solve_block_cg
from sobolab.linalg.solve.cg import Preconditioner, solve_cg
from sobolab.linalg.solve.multigrid import build_multigrid_preconditioner
from sobolab.linalg.solve.preconditioner_selection import (
    PreconditionerKind,
    iter_preconditioner_kinds,
    make_stopping_criterion,
)
from sobolab.native.simd import LANE_COUNT

_MAX_CG_RUNS = 3
_MIN_BLOCK_ROWS = 4  # with fewer right-hand sides, block CG is slower than separate solves
_MAX_BLOCK_NODES = 200_000  # limits the size of block CG's buffers
_BLOCK_ITERATIONS_PER_ROW = 70  # beyond this, separate solves are faster than block CG

Thresholds = tuple[float, float]  # upper bounds on |r|^2 and |r / diagonal|^2


class ConvergenceError(ArithmeticError):
    """An iterative method did not reach its tolerance."""


def split_component_means(L: Laplacian, mass: Array, b: Array) -> tuple[Array, Array]:
    """Return the solution's weighted mean on each component, and b - mass * means."""
    component_mass, means = L.sum_by_component(mass), np.zeros(1)
    for _ in range(2):  # the second pass removes the rounding error of a large offset
        mean = L.sum_by_component(b) / component_mass
        means, b = means + mean, b - mass * mean
    return means, b


def split_component_means_by_row(L: Laplacian, mass: Array, b: Array) -> tuple[Array, Array]:
    """Apply `split_component_means` to each row of `b`."""
    means, centred_rows = zip(*(split_component_means(L, mass, row) for row in b), strict=True)
    return np.array(means), np.array(centred_rows)


class LaplacianSystem:
    """One matrix for about `rhs_count` right-hand sides, which share a preconditioner.

    Each component must have positive total mass. Right-hand sides must sum to zero on each
    component (see `split_component_means`), which keeps the problem well conditioned at any rho.
    """

    def __init__(
        self,
        L: Laplacian,
        mass: Array,
        rho: float,
        order: int = 1,
        rhs_count: int = 1,
        tolerance: float = SOLVE_TOLERANCE,
    ) -> None:
        self.L, self.mass, self.rho, self.order = L, mass, rho, order
        self.rhs_count, self.tolerance = rhs_count, tolerance
        # For order 2 this is within a factor of 2 of the diagonal, which suffices for scaling.
        self.diagonal = mass + rho * L.degree**order
        self._inverse_diagonal = 1 / self.diagonal
        self._stiffness = rho * compute_mean_stiffness(L, mass, order)
        self._can_use_block_cg = True  # False after a block fails to converge
        self._precondition: Preconditioner | None = None
        self._reset_preconditioners()

    def __enter__(self) -> LaplacianSystem:
        return self

    def __exit__(self, *_: object) -> None:
        """Release the preconditioner now, since its reference cycle would delay deallocation."""
        self._precondition = None

    def solve(self, b: Array, x0: Array | None = None) -> Array:
        """Solve for `b` from the initial guess `x0`, or raise `ConvergenceError`."""
        x = self._remove_component_means(b * self._inverse_diagonal if x0 is None else x0)
        thresholds = self._compute_squared_norms(self.tolerance * b)
        r = self._compute_residual(b, x)
        if self._is_within_thresholds(r, thresholds):
            return x
        candidates = []
        while self.preconditioner_kind is not None:
            x, r, is_solved = self._solve_with_restarts(b, x, r, thresholds)
            if is_solved:
                return x
            # The objective x . A x - 2 x . b equals -x . (b + r), and is 0 at x = 0.
            if dot(x, b + r) >= 0:
                candidates.append(x.copy())
            self._select_next_preconditioner()

        # None converged, but an iterate with objective <= 0 may have a residual at rounding level.
        self._reset_preconditioners()
        for x in reversed(candidates):
            if self.is_solution(b, x):
                return x
        relative_residual = max(
            np.sqrt(np.divide(self._compute_squared_norms(r), self._compute_squared_norms(b)))
        )
        raise ConvergenceError(
            f"the solve at rho={self.rho:g} did not converge: relative residual "
            f"{relative_residual:.1e} exceeds tolerance={self.tolerance:g}; "
            "the system is too ill-conditioned"
        )

    def solve_rows(self, b: Array, x0: Array | None = None) -> Array:
        """Solve for each row of `b` by block CG, and solve any unconverged rows separately."""
        if self.preconditioner_kind is PreconditionerKind.FACTOR and len(b) > 1:
            x = np.ascontiguousarray(self._factor.solve(b.T).T)  # each row is verified below
        else:
            x = b * self._inverse_diagonal if x0 is None else x0.copy()
        is_converged = np.zeros(len(b), bool)
        is_block_sized = len(b) >= _MIN_BLOCK_ROWS and self.L.n <= _MAX_BLOCK_NODES
        if (
            is_block_sized
            and self._can_use_block_cg
            and self.preconditioner_kind is not PreconditionerKind.FACTOR
        ):
            system = self.L, self.mass, self.rho, self.order, self._inverse_diagonal
            max_iterations = min(len(b), LANE_COUNT) * _BLOCK_ITERATIONS_PER_ROW * self.order**2
            thresholds = np.array([self._compute_squared_norms(self.tolerance * row) for row in b])
            for rows in (
                slice(start, start + LANE_COUNT) for start in range(0, len(b), LANE_COUNT)
            ):
                is_converged[rows] = solve_block_cg(
                    *system, b[rows], x[rows], thresholds[rows], max_iterations
                )
                if not is_converged[rows].all():
                    self._can_use_block_cg = False
                    break
        for row in range(len(b)):
            x[row] = (
                self._remove_component_means(x[row])
                if is_converged[row]
                else self.solve(b[row], x[row])
            )
        return x

    def is_solution(self, b: Array, x: Array) -> bool:
        return self._is_within_rounding(
            self._compute_residual(b, x), x, self._compute_squared_norms(self.tolerance * b)
        )

    def compute_energy(self, x: Array) -> float:
        """Return x . A x, with the component means separated to avoid rounding error in L x."""
        centred = self._remove_component_means(x)
        return self._apply_matrix(centred, np.empty_like(x)) + dot(self.mass, (x - centred) ** 2)

    def _reset_preconditioners(self) -> None:
        problem = self.L, self.mass, self._stiffness, self.order, self.rhs_count, self.tolerance
        self._remaining_kinds: Iterator[PreconditionerKind] = iter_preconditioner_kinds(*problem)
        self._select_next_preconditioner()

    def _select_next_preconditioner(self) -> None:
        self.preconditioner_kind = next(self._remaining_kinds, None)
        self._precondition = None  # built on first use

    def _solve_with_restarts(
        self, b: Array, x: Array, r: Array, thresholds: Thresholds
    ) -> tuple[Array, Array, bool]:
        """Run CG with the current preconditioner. Return x, its true residual and a success flag.

        The recurrence's residual drifts from the true residual, and each restart removes that
        drift.
        """
        if self.preconditioner_kind is not PreconditionerKind.JACOBI and self._precondition is None:
            self._precondition = self._build_preconditioner()
        for _ in range(_MAX_CG_RUNS):
            has_converged = self._run_cg(x, r, thresholds)
            x = self._remove_component_means(x)
            r = self._compute_residual(b, x)
            # Apply the rounding tolerance only after CG converges.
            if (
                self._is_within_rounding(r, x, thresholds)
                if has_converged
                else self._is_within_thresholds(r, thresholds)
            ):
                return x, r, True
            if not has_converged and self.preconditioner_kind is PreconditionerKind.JACOBI:
                break  # a restart does not fix slow convergence
        return x, r, False

    def _run_cg(self, x: Array, r: Array, thresholds: Thresholds) -> bool:
        if self._precondition:
            # Remove the residual's null-space component, which centred corrections cannot reduce.
            sum_by_component = self.L.sum_by_component
            r = r - self.diagonal * (sum_by_component(r) / sum_by_component(self.diagonal))
        matrix = self._apply_matrix, self.L.chunk_bounds, self._inverse_diagonal
        assert self.preconditioner_kind is not None
        should_stop = make_stopping_criterion(
            self.preconditioner_kind, self.order, self._stiffness, thresholds[0]
        )
        try:
            return solve_cg(*matrix, self._precondition, x, r, thresholds, should_stop)
        except ConvergenceError:  # raised by an inner solve; the next preconditioner has none
            return False

    def _build_preconditioner(self) -> Preconditioner:
        if self.preconditioner_kind is PreconditionerKind.MULTIGRID:
            apply_inverse = build_multigrid_preconditioner(self.L, self.mass, self.rho)
        elif self.preconditioner_kind is PreconditionerKind.FACTOR:
            apply_inverse = self._factor.solve
        else:
            apply_inverse = self._build_square_preconditioner()
        return lambda r: self._remove_component_means(apply_inverse(r))

    def _build_square_preconditioner(self) -> Preconditioner:
        """Return the inverse of (sqrt(mass) + sqrt(rho) L)^2.

        For equal masses, that matrix is within a factor of 2 of the order-2 matrix.
        """
        sqrt_mass = np.sqrt(self.mass)
        first_order_system = LaplacianSystem(
            self.L, sqrt_mass, math.sqrt(self.rho), 1, FIRST_ORDER_SOLVE_COUNT * self.rhs_count
        )

        def solve_first_order(r: Array) -> Array:
            return first_order_system.solve(split_component_means(self.L, sqrt_mass, r)[1])

        return lambda r: solve_first_order(solve_first_order(r))

    def _apply_matrix(self, x: Array, out: Array) -> float:
        if self.order == 1:
            return apply_operator(self.L, self.diagonal, self.rho, x, out)
        energy, weighted = apply_laplacian(self.L, self.order, x, out), self.mass * x
        out *= self.rho
        out += weighted
        return self.rho * energy + dot(x, weighted)

    def _compute_residual(self, b: Array, x: Array) -> Array:
        r = np.empty_like(x)
        self._apply_matrix(x, r)
        return np.subtract(b, r, out=r)

    def _compute_squared_norms(self, r: Array) -> tuple[float, float]:
        scaled = r * self._inverse_diagonal
        return dot(r, r), dot(scaled, scaled)

    def _is_within_thresholds(self, r: Array, thresholds: Thresholds) -> bool:
        squared_norm, scaled_squared_norm = self._compute_squared_norms(r)
        return squared_norm <= thresholds[0] and scaled_squared_norm <= thresholds[1]

    def _is_within_rounding(self, r: Array, x: Array, thresholds: Thresholds) -> bool:
        """Return whether `r` is within `thresholds` plus the rounding error of computing it."""
        if self._is_within_thresholds(r, thresholds):
            return True
        # The rounding error of a row sum grows with the row's length.
        error_growth = (4 + math.sqrt(np.diff(self.L.indptr).max())) * 4 ** (self.order - 1)
        rounding_error = np.finfo(float).eps * error_growth * math.sqrt(dot(x, x))
        scaled = r * self._inverse_diagonal / self._row_rounding_scale
        is_unscaled_small = dot(r, r) <= thresholds[0] + (rounding_error * self.diagonal.max()) ** 2
        return is_unscaled_small and dot(scaled, scaled) <= thresholds[1] + rounding_error**2

    @cached_property
    def _row_rounding_scale(self) -> Array | float:
        """The ratio of each row's entries, and so of its rounding error, to its diagonal.

        In L^2, the row of a weakly connected node contains its neighbours' larger degrees.
        """
        if self.order == 1:
            return 1.0
        neighbour_degree_sums = self.rho * (self.L.build_adjacency() @ self.L.degree)
        return np.maximum(1.0, neighbour_degree_sums * self._inverse_diagonal)

    @cached_property
    def _factor(self) -> Factorisation:
        return factor_system(self.L if self.order == 1 else self.L.squared, self.mass, self.rho)

    @cached_property
    def _component_mass(self) -> Array:
        return self.L.sum_by_component(self.mass)

    def _remove_component_means(self, x: Array) -> Array:
        """Return `x` minus its weighted mean on each component, which is zero in the solution."""
        if self.L.n_components == 1:
            return x - dot(self.mass, x) / self._component_mass
        return x - self.L.sum_by_component(self.mass * x) / self._component_mass
