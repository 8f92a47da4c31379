"""The dual problem: a lower bound on the minimum norm, from exactly feasible fields.

If sum over alpha of (-1)^|alpha| D^alpha s_alpha = sum of lambda_i delta(x_i), then every
interpolant has lambda . y = sum of int s_alpha D^alpha f. So by Hoelder's inequality, with
1/p + 1/q = 1,

    N(f) >= lambda . y / max over alpha of |s_alpha|_q.

`DualFields` satisfy the constraint by construction, so any coefficients give a valid bound. From
the primal multipliers, a scalar search sets the length scale of the Green's function. L-BFGS then
optimises the coefficients, until a step improves the bound by less than 0.001% or the evaluation
limit (usually 20) is reached.
"""

import math
from contextlib import suppress
from typing import NamedTuple

import numpy as np
from scipy.linalg import solve_triangular
from scipy.optimize import minimize_scalar

from sobolab.checks import Array
from sobolab.interpolation.general.bessel_map import BesselMap, round_length
from sobolab.interpolation.general.fields import DivergenceFreeBasis, DualFields, GreenBasis
from sobolab.interpolation.general.optimisation import FieldNorms, minimise_lbfgs
from sobolab.interpolation.general.primal import CuspKernel, PrimalSolution
from sobolab.interpolation.general.problem import InterpolationProblem
from sobolab.interpolation.general.quadrature import QuadratureRule

_BASE_EVALUATION_COUNT, _TOLERANCE = 20, 1e-5
# The power mean of the norms is a smooth surrogate for their maximum. Weighted by the primal
# seminorms, which are the maximum's Lagrange multipliers, it too is minimal at equal norms.
_SMOOTH_MAX_POWER = 40


class _InitialGuess(NamedTuple):
    green: GreenBasis
    null_coefficients: Array
    null_steps: Array  # one step per column


def solve_dual(problem: InterpolationProblem, primal: PrimalSolution) -> DualFields:
    """Return fields that approximately minimise max |s_alpha|_q / (lambda . y)."""
    n, y, top_rows = problem.n, problem.values, problem.top_order_rows
    initial_multipliers = primal.multipliers / (primal.multipliers @ y)
    green, initial_coefficients, null_steps = _optimise_green_length(
        problem, initial_multipliers, problem.build_quadrature(4, 2048, seed=2)
    )
    rule = problem.build_quadrature(64, 16384, seed=3)
    identity = np.eye(len(problem.alphas))
    green_map = BesselMap(green.bessel_sum, identity, rule.points, initial_multipliers)
    patch_basis = DivergenceFreeBasis(problem, rule.points)

    initial_values = green.build_operator(initial_coefficients) @ green_map(initial_multipliers)
    initial_norms = FieldNorms(initial_values, rule.weights, problem.q)
    patch_steps = patch_basis.compute_unit_steps(initial_norms, top_rows)
    # For q = 2 the Hessian in lambda is the Green's function's matrix. The Matern matrix
    # approximates it, so its Cholesky factor L preconditions lambda.
    L = np.tril(_factor_matern_matrix(problem, green.bessel_sum.length))
    L /= np.linalg.norm(initial_multipliers @ L)

    def build_fields(x: Array) -> DualFields:
        multipliers = initial_multipliers + solve_triangular(L, x[:n], lower=True, trans="T")
        x_null, x_patch = np.split(x[n:], [len(initial_coefficients)])
        null_coefficients = initial_coefficients + null_steps @ x_null
        patch_coefficients = patch_steps * x_patch.reshape(patch_steps.shape)
        return DualFields(problem, green, multipliers, null_coefficients, patch_coefficients)

    def evaluate_objective(x: Array) -> tuple[float, Array]:
        fields = build_fields(x)
        operator = green.build_operator(fields.null_coefficients)
        derivatives = green_map(fields.multipliers)
        values = operator @ derivatives
        values[top_rows] += patch_basis(fields.patch_coefficients)
        norms = FieldNorms(values, rule.weights, problem.q)
        log_norm, field_gradient = norms.compute_log_aggregate(_SMOOTH_MAX_POWER, primal.seminorms)
        dual_value = fields.multipliers @ y
        norm_gradient = green_map.apply_adjoint(operator.T @ field_gradient)
        gradient = [
            solve_triangular(L, norm_gradient - y / dual_value, lower=True),
            green.apply_adjoint(field_gradient, derivatives) @ null_steps,
            (patch_steps * patch_basis.apply_adjoint(field_gradient[top_rows])).ravel(),
        ]
        return log_norm - math.log(abs(dual_value)), np.concatenate(gradient)

    variable_count = n + len(initial_coefficients) + patch_steps.size
    # The fields decay over a length of about 1, so sites in a smaller region slow the descent.
    decade_count = int(-math.log10(min(np.abs(problem.sites).max(), 1) or 1))
    base_count = _BASE_EVALUATION_COUNT * (2 + decade_count) // 2
    max_evaluations = problem.compute_evaluation_limit(base_count)
    optimum = minimise_lbfgs(evaluate_objective, variable_count, max_evaluations, _TOLERANCE)
    return build_fields(optimum)


def _factor_matern_matrix(problem: InterpolationProblem, length: float) -> Array:
    """Return the Cholesky factor, halving `length` while the matrix is numerically singular."""
    with suppress(np.linalg.LinAlgError):
        return CuspKernel(problem, length).factor_matrix()[0]
    return _factor_matern_matrix(problem, length / 2)


def _optimise_green_length(
    problem: InterpolationProblem, multipliers: Array, rule: QuadratureRule
) -> _InitialGuess:
    """Balance the norms: a short length inflates s_0, and a long one the fields of order k."""
    candidates = {}

    def compute_min_log_norm(log_length: float) -> float:
        green = GreenBasis(problem, round_length(log_length))
        derivatives = green.bessel_sum(rule.points, multipliers)
        steps = green.compute_unit_steps(derivatives * rule.weights ** (1 / problem.q))

        def evaluate_objective(x: Array) -> tuple[float, Array]:
            fields = green.build_operator(steps @ x) @ derivatives
            norms = FieldNorms(fields, rule.weights, problem.q)
            log_norm, field_gradient = norms.compute_log_aggregate(_SMOOTH_MAX_POWER)
            return log_norm, green.apply_adjoint(field_gradient, derivatives) @ steps

        optimum = minimise_lbfgs(evaluate_objective, len(steps), max_evaluations=20, tolerance=1e-4)
        # Shorten the steps: each null operator changes few of the norms, and their maximum has a
        # higher curvature than their sum.
        candidates[log_length] = _InitialGuess(green, steps @ optimum, steps / 3)
        return evaluate_objective(optimum)[0]

    bounds = problem.log_length_bounds
    result = minimize_scalar(compute_min_log_norm, bounds=bounds, options={"xatol": 0.1})
    return candidates[result.x]
