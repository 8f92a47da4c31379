"""Quadratic forms v' S^p v of the smoother S = (I + rho L^order)^-1, for many v, rho and p.

The smaller rhos share one polynomial in L, whose degree grows like sqrt(rho * largest eigenvalue).
For each other rho, S is applied by a direct factor, or else by `LaplacianSystem`.
"""

import math
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from sobolab.checks import Array, get_memory_limit
from sobolab.graphs.laplacian import Laplacian
from sobolab.linalg import costs
from sobolab.linalg.factor.dispatch import factor_system
from sobolab.linalg.factor.result import SolveFunction
from sobolab.linalg.forms.block_lanczos import BlockLanczosForms
from sobolab.linalg.forms.polynomial import PolynomialForms
from sobolab.linalg.solve.system import LaplacianSystem, split_component_means_by_row
from sobolab.native.simd import LANE_COUNT, VECTOR_BYTES

# Limits on the stiffness, rho times the largest eigenvalue. Above each limit:
_MAX_POLYNOMIAL_STIFFNESS = 2e5  # the polynomial has thousands of terms
_MAX_UNREFINED_STIFFNESS = 1e7  # a factor loses accuracy without iterative refinement
_MAX_STIFFNESS = 1e60  # S equals its limit to machine precision
_SOLVE_RELATIVE_ERROR = 1e-7  # of a form computed by solves
_POLYNOMIAL_SETUP_ITERATIONS = 20  # setup cost, in CG iterations
_MIN_SPARSE_FACTOR_COST = 5e8  # ns; a quicker job would not repay compiling the sparse factor
_MIN_LANCZOS_TRIAL_WORK = 3e8  # vectors times products times nodes
_MIN_FLOAT32_ACCURACY = 1e-6


class EvaluationPlan(NamedTuple):
    """Masks over rho for the polynomial and an unrefined factor. Others use `LaplacianSystem`."""

    uses_polynomial: Array
    uses_factor: Array
    estimated_cost: float


def plan_evaluation(
    L: Laplacian,
    rhos: Array,
    max_power: int,
    accuracy: float,
    vector_count: int,
    order: int = 1,
    tolerance: float = costs.SOLVE_TOLERANCE,
) -> EvaluationPlan:
    """Select the cheapest method at each rho, for `vector_count` vectors and p <= `max_power`."""
    # The largest eigenvalue is between the maximum degree and twice the maximum degree.
    stiffness = rhos ** (1 / order) * 1.3 * L.degree.max()
    iteration_cost = costs.estimate_iteration_cost(L)
    block_cost = costs.estimate_block_iteration_cost(L)
    product_counts = (2 + np.sqrt(stiffness)) * -math.log(accuracy) / 4
    block_count = math.ceil(vector_count / _get_lane_count(accuracy))
    polynomial_costs = (
        _POLYNOMIAL_SETUP_ITERATIONS * iteration_cost + block_count * product_counts * block_cost
    )
    polynomial_costs[stiffness > _MAX_POLYNOMIAL_STIFFNESS] = np.inf

    solve_count = (max_power + 1) // 2  # since v' S^2j v = |S^j v|^2
    mean_stiffness = rhos * L.degree.mean() ** order
    iteration_counts = np.array(
        [costs.estimate_cg_iterations(value, tolerance) for value in mean_stiffness]
    )
    iteration_counts = (
        np.minimum(
            iteration_counts,
            costs.MULTIGRID_COST_ITERATIONS * costs.FIRST_ORDER_SOLVE_COUNT ** (order - 1),
        )
        + 10
    )
    iterative_costs = (
        solve_count
        * order
        * iteration_counts
        * min(vector_count * iteration_cost, 2 * math.ceil(vector_count / LANE_COUNT) * block_cost)
    )
    factor_costs = np.full(len(rhos), np.inf)
    is_slow = np.minimum(polynomial_costs, iterative_costs).max() > _MIN_SPARSE_FACTOR_COST
    if (
        order == 1
        and (is_slow or costs.has_cheap_structured_factor(L))
        and costs.estimate_factor_bytes(L) * len(rhos) < get_memory_limit()
    ):
        substitution_count = solve_count * math.ceil(vector_count / LANE_COUNT)
        substitution_cost = substitution_count * costs.estimate_substitution_cost(L)
        factor_costs[stiffness < _MAX_UNREFINED_STIFFNESS] = (
            costs.estimate_factor_cost(L) + substitution_cost
        )

    ascending = np.argsort(rhos)
    shared_count, cost = costs.find_cheapest_split(
        polynomial_costs[ascending], np.minimum(factor_costs, iterative_costs)[ascending]
    )
    uses_polynomial = np.argsort(ascending) < shared_count
    return EvaluationPlan(
        uses_polynomial, ~uses_polynomial & (factor_costs < iterative_costs), cost
    )


class QuadraticForms:
    """Evaluates v' S^p v for each rho and power p.

    Parameters
    ----------
    accuracy
        Truncation error of the polynomial relative to |v|^2. Values of at least 1e-6 select
        float32, whose rounding adds a relative error of up to about 1e-3 at the largest rho.
    vector_count
        Expected total number of vectors, for the cost estimates.
    tolerance
        Relative residual of the solves. At p = 1 the error of a form is O(tolerance^2).
    """

    def __init__(
        self,
        L: Laplacian,
        rhos: Array,
        powers: Sequence[int],
        accuracy: float,
        vector_count: int,
        order: int = 1,
        tolerance: float = costs.SOLVE_TOLERANCE,
    ) -> None:
        self.L, self.powers, self.accuracy = L, np.asarray(powers), accuracy
        self.rhos = np.minimum(rhos, _MAX_STIFFNESS / (2 * L.degree.max() or 1.0) ** order)
        self.dtype: DTypeLike = _select_dtype(accuracy)
        self.lane_count = _get_lane_count(accuracy)
        self.plan = plan_evaluation(
            L, self.rhos, max(powers), accuracy, vector_count, order, tolerance
        )
        if self.plan.uses_polynomial.any():
            shared_rhos = self.rhos[self.plan.uses_polynomial]
            self._polynomial: Callable[[Array], Array]
            self._polynomial = polynomial = PolynomialForms(
                L, shared_rhos, self.powers, order, accuracy, self.dtype
            )
            # A trial of Lanczos quadrature costs far less than many blocks of a long polynomial.
            if (
                (order, *powers) == (1, 2)
                and vector_count * polynomial.product_count * L.n > _MIN_LANCZOS_TRIAL_WORK
                and (lanczos := BlockLanczosForms(L, shared_rhos, accuracy, self.dtype)).calibrate(
                    polynomial.product_count // 2
                )
            ):
                self._polynomial = lanczos

        self._exit_stack, self._smoothers, self._systems = ExitStack(), {}, {}
        for index in np.flatnonzero(~self.plan.uses_polynomial):
            if self.plan.uses_factor[index]:
                self._smoothers[index] = factor_system(
                    L, np.ones(L.n), self.rhos[index], regularisation=0
                ).solve
            else:
                system = LaplacianSystem(
                    L, np.ones(L.n), self.rhos[index], order, vector_count, tolerance
                )
                self._systems[index] = self._exit_stack.enter_context(system)
                self._smoothers[index] = partial(_smooth_columns, system)

    def __enter__(self) -> QuadraticForms:
        return self

    def __exit__(self, *_: object) -> None:
        self._exit_stack.close()

    def __call__(self, vectors: Array) -> Array:
        """Return the forms of the columns of `vectors`, with shape (rho, power, vector)."""
        forms = np.empty((len(self.rhos), len(self.powers), vectors.shape[1]))
        if self.plan.uses_polynomial.any():
            forms[self.plan.uses_polynomial] = self._polynomial(vectors)
        for index, smoother in self._smoothers.items():
            forms[index] = self._evaluate_with_smoother(vectors, smoother, self._systems.get(index))
        return forms

    def estimate_error(self, squared_norm: float, forms: Array) -> Array:
        """Estimate the numerical difference between two mathematically equal forms.

        `forms` has shape (rho, vector), and `squared_norm` is |v|^2.
        """
        # Rounding errors of different chunks of rows are independent, and partly cancel.
        polynomial_error = 2 * self.accuracy * squared_norm * min(1, math.sqrt(512 / self.L.n))
        return np.where(
            self.plan.uses_polynomial[:, None], polynomial_error, _SOLVE_RELATIVE_ERROR * forms
        )

    def _evaluate_with_smoother(
        self, vectors: Array, smoother: SolveFunction, system: LaplacianSystem | None
    ) -> Array:
        smoothed = [vectors]
        for _ in range((self.powers.max() + 1) // 2):
            smoothed.append(smoother(smoothed[-1]))
        vector_pairs = ((smoothed[p // 2], smoothed[p - p // 2]) for p in self.powers)
        forms = np.array([np.einsum("iv,iv->v", *pair) for pair in vector_pairs])
        if system and 1 in self.powers:
            # v' S v = max over x of 2 v . x - x . A x, so this error is second order in that of x.
            energies = [system.compute_energy(np.ascontiguousarray(x)) for x in smoothed[1].T]
            forms[self.powers == 1] = 2 * forms[self.powers == 1] - energies
        return forms


def _select_dtype(accuracy: float) -> DTypeLike:
    return np.float32 if accuracy >= _MIN_FLOAT32_ACCURACY else np.float64


def _get_lane_count(accuracy: float) -> int:
    return VECTOR_BYTES // np.dtype(_select_dtype(accuracy)).itemsize


def _smooth_columns(system: LaplacianSystem, vectors: Array) -> Array:
    means, centred_rhs = split_component_means_by_row(
        system.L, system.mass, np.ascontiguousarray(vectors.T, float)
    )
    return (means + system.solve_rows(centred_rhs)).T
