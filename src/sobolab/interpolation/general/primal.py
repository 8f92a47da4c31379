"""The primal problem: an interpolant of near-minimum norm, from Matern functions and patches.

Each site has one Matern function with the minimiser's cusp, and several smooth patches of different
radii. For any patch coefficients, the Matern weights are solved for so that the sum interpolates.
A scalar search first sets the Matern length scale, without patches. L-BFGS then minimises the norm
over the patch coefficients, until a step improves it by less than 0.003% or the evaluation limit
(usually 25) is reached.
"""

from dataclasses import dataclass
from functools import reduce
from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_solve
from scipy.optimize import minimize_scalar

from sobolab.checks import Array
from sobolab.interpolation.general.bessel import BesselSum
from sobolab.interpolation.general.bessel_map import BesselMap, round_length
from sobolab.interpolation.general.expansion import Exponents, RadialExpansion, add_exponents
from sobolab.interpolation.general.optimisation import FieldNorms, minimise_lbfgs
from sobolab.interpolation.general.patches import PatchBasis
from sobolab.interpolation.general.problem import InterpolationProblem
from sobolab.interpolation.general.quadrature import QuadratureRule
from sobolab.native.cholesky import factor_dense

_BASE_EVALUATION_COUNT, _TOLERANCE = 25, 3e-5
_ANISOTROPY_WEIGHT = 2.0  # from 1 to 10 the norm barely changes, since the length scale compensates
_RESIDUAL_TOLERANCE = 1e-8  # relative to max |y|; a larger residual indicates ill-conditioning


@dataclass(frozen=True)
class CuspKernel:
    """g_nu(|t|) with t = x / length, plus for k = 1 a multiple of sum_j D_j^4 g_(nu+2)(|t|).

    The norm has one term per axis, so the minimiser's level sets around a site are not spheres. The
    second term has the same cusp and is anisotropic, which for k = 1 lowers the norm by up to 5%.
    """

    problem: InterpolationProblem
    length: float

    def build_bessel_sum(self, alphas: list[Exponents]) -> tuple[BesselSum, Array]:
        """Return a `BesselSum`, and the matrix that maps its output to the D^alpha in `alphas`."""
        problem = self.problem
        betas = [tuple(row) for row in 4 * np.eye(problem.d, dtype=int) if problem.k == 1]
        derivatives = [(alpha, 0) for alpha in alphas]
        derivatives += [(add_exponents(alpha, beta), 2) for beta in betas for alpha in alphas]
        chain_rule = np.diag([self.length ** -sum(alpha) for alpha in alphas])
        operator = np.kron([1] + [_ANISOTROPY_WEIGHT] * len(betas), chain_rule)
        bessel_sum = BesselSum(problem.sites, problem.nu, self.length, RadialExpansion(derivatives))
        return bessel_sum, operator

    def factor_matrix(self) -> tuple[Array, bool]:
        """Return the kernel matrix's Cholesky factor for `cho_solve`, or raise LinAlgError."""
        bessel_sum, operator = self.build_bessel_sum(self.problem.alphas[:1])
        (matrix,), y = bessel_sum.build_matrices(self.problem.sites, operator), self.problem.values
        factor_dense(lower := matrix.copy().T)
        if not np.abs(matrix @ cho_solve((lower, True), y) - y).max() < _RESIDUAL_TOLERANCE:
            raise np.linalg.LinAlgError("the kernel matrix is numerically singular")
        return lower, True


@dataclass(frozen=True)
class PrimalFunction:
    kernel: CuspKernel
    kernel_weights: Array  # (site,)
    patch_coefficients: Array  # (radius, site)

    def evaluate_derivatives(self, alphas: list[Exponents], points: Array) -> Array:
        """Return D^alpha f at `points`, with shape (alpha, point)."""
        bessel_sum, operator = self.kernel.build_bessel_sum(alphas)
        bases = _build_patch_bases(self.kernel.problem, alphas, points)
        kernel_part = operator @ bessel_sum(points, self.kernel_weights)
        return kernel_part + _sum_patches(bases, self.patch_coefficients)


class PrimalSolution(NamedTuple):
    """The interpolant, and the quantities that initialise the dual problem."""

    function: PrimalFunction
    multipliers: Array  # Lagrange multipliers of the interpolation constraints, up to a factor
    seminorms: Array  # estimated with the optimiser's quadrature rule


def solve_primal(problem: InterpolationProblem) -> PrimalSolution:
    kernel = _optimise_kernel_length(problem, problem.build_quadrature(4, 2048, seed=0))
    rule, factor = problem.build_quadrature(32, 8192, seed=1), kernel.factor_matrix()
    initial_weights = cho_solve(factor, problem.values)
    kernel_map = BesselMap(*kernel.build_bessel_sum(problem.alphas), rule.points, initial_weights)
    bases = _build_patch_bases(problem, problem.alphas, rule.points)
    site_bases = _build_patch_bases(problem, problem.alphas[:1], problem.sites)

    def fit_function(coefficients: Array) -> tuple[PrimalFunction, FieldNorms]:
        """Return the interpolant with these patch coefficients, and its seminorms."""
        weights = cho_solve(factor, problem.values - _sum_patches(site_bases, coefficients)[0])
        fields = kernel_map(weights) + _sum_patches(bases, coefficients)
        function = PrimalFunction(kernel, weights, coefficients)
        return function, FieldNorms(fields, rule.weights, problem.p)

    def compute_multipliers(field_gradient: Array) -> Array:
        return cho_solve(factor, kernel_map.apply_adjoint(field_gradient))

    _, initial_norms = fit_function(np.zeros((len(bases), problem.n)))
    top_rows = problem.top_order_rows
    steps = np.array([basis.compute_unit_steps(initial_norms, top_rows) for basis in bases])

    def evaluate_objective(x: Array) -> tuple[float, Array]:
        _, norms = fit_function(steps * x.reshape(steps.shape))
        log_norm, field_gradient = norms.compute_log_aggregate()
        multipliers = compute_multipliers(field_gradient)[None]
        gradient = [
            basis.apply_adjoint(field_gradient) - site_basis.apply_adjoint(multipliers)
            for basis, site_basis in zip(bases, site_bases, strict=True)
        ]
        return log_norm, (steps * gradient).ravel()

    max_evaluations = problem.compute_evaluation_limit(_BASE_EVALUATION_COUNT)
    optimum = minimise_lbfgs(evaluate_objective, steps.size, max_evaluations, _TOLERANCE)
    function, norms = fit_function(steps * optimum.reshape(steps.shape))
    _, field_gradient = norms.compute_log_aggregate()
    return PrimalSolution(function, compute_multipliers(field_gradient), norms.values)


def _build_patch_bases(
    problem: InterpolationProblem, alphas: list[Exponents], points: Array
) -> list[PatchBasis]:
    radii = [problem.separations / 2, 1.1 * problem.separations, *problem.compute_wide_radii()]
    expansion = RadialExpansion((alpha, 0) for alpha in alphas)
    return [PatchBasis(problem.sites, r, problem.k + 2, expansion, points) for r in radii]


def _sum_patches(bases: list[PatchBasis], coefficients: Array) -> Array:
    return reduce(np.add, (basis(row) for basis, row in zip(bases, coefficients, strict=True)))


def _optimise_kernel_length(problem: InterpolationProblem, rule: QuadratureRule) -> CuspKernel:
    """Return the kernel of minimum norm. Raise LinAlgError if conditioning limits the search."""
    singular_log_lengths = []

    def compute_log_norm(log_length: float) -> float:
        kernel = CuspKernel(problem, np.exp(log_length))
        try:
            weights = cho_solve(kernel.factor_matrix(), problem.values)
        except np.linalg.LinAlgError:
            singular_log_lengths.append(log_length)
            return 1e3 + log_length  # a penalty that favours shorter, better-conditioned kernels
        bessel_sum, operator = kernel.build_bessel_sum(problem.alphas)
        norms = FieldNorms(operator @ bessel_sum(rule.points, weights), rule.weights, problem.p)
        return norms.compute_log_aggregate()[0]

    bounds = problem.log_length_bounds
    optimum = minimize_scalar(compute_log_norm, bounds=bounds, options={"xatol": 0.2}).x
    if min(singular_log_lengths, default=np.inf) < optimum + 0.3:
        raise np.linalg.LinAlgError(
            "the kernel matrix is numerically singular near the best length"
        )
    return CuspKernel(problem, round_length(optimum))
