"""Fields s_alpha with sum over alpha of (-1)^|alpha| D^alpha s_alpha = sum of lambda_i delta(x_i).

With G the Green's function of (1 - l^2 Laplacian)^k and m_alpha the multinomial coefficients,
s_alpha = m_alpha l^(2|alpha|) D^alpha sum lambda_i G(x - x_i) satisfy this constraint, and they are
in L^q if and only if kp > d. Two kinds of terms from `null_operators` are added to them. Null
operators applied to the same sum of Green's functions redistribute the norm among the s_alpha, and
null operators applied to patches reduce the fields' local maxima.
"""

import math
from dataclasses import dataclass

import numpy as np

from sobolab.checks import Array
from sobolab.interpolation.derivatives import compute_hilbert_norm_weights
from sobolab.interpolation.general.bessel import BesselSum
from sobolab.interpolation.general.expansion import RadialExpansion, list_exponents
from sobolab.interpolation.general.null_operators import compute_null_operators
from sobolab.interpolation.general.optimisation import FieldNorms
from sobolab.interpolation.general.patches import PatchBasis
from sobolab.interpolation.general.problem import InterpolationProblem
from sobolab.interpolation.matern.kernel import compute_normalising_constant


class GreenBasis:
    """The fields derived from the Green's function with length scale l = `length`."""

    def __init__(self, problem: InterpolationProblem, length: float) -> None:
        k, d, alphas = problem.k, problem.d, tuple(problem.alphas)
        expansion = RadialExpansion((alpha, 0) for alpha in alphas)
        self.bessel_sum = BesselSum(problem.sites, k - d / 2, length, expansion)
        scales = compute_normalising_constant(k, d) * length ** (problem.orders[:, None] - float(d))
        self.base_operator = scales * np.diag(compute_hilbert_norm_weights(k, d))
        self.null_operators = scales * compute_null_operators(alphas, alphas, symmetric=True)

    def evaluate(self, points: Array, multipliers: Array, null_coefficients: Array) -> Array:
        """Return the fields at `points`, with shape (alpha, point)."""
        return self.build_operator(null_coefficients) @ self.bessel_sum(points, multipliers)

    def build_operator(self, null_coefficients: Array) -> Array:
        """Return the matrix that maps the derivatives from `bessel_sum` to the fields."""
        return self.base_operator + np.tensordot(null_coefficients, self.null_operators, 1)

    def apply_adjoint(self, weights: Array, derivatives: Array) -> Array:
        """Return the gradient of sum(weights * fields) with respect to the null coefficients."""
        return np.tensordot(self.null_operators, weights @ derivatives.T)

    def compute_unit_steps(self, derivatives: Array) -> Array:
        """Return columns of null coefficients with orthogonal fields of the base fields' norm."""
        moments = derivatives @ derivatives.T
        gram = np.tensordot(self.null_operators @ moments, self.null_operators, ((1, 2), (1, 2)))
        squared_base_norm = np.vdot(self.base_operator @ moments, self.base_operator)
        eigenvalues, eigenvectors = np.linalg.eigh(gram / squared_base_norm)
        return eigenvectors / np.sqrt(np.maximum(eigenvalues, 1e-12 * eigenvalues.max(initial=0)))


class DivergenceFreeBasis:
    """Null operators applied to patches, in the fields of order k. For k = 1 these are curls.

    The coefficients have shape (radius, site, operator). For d = 1 the basis is empty.
    """

    def __init__(self, problem: InterpolationProblem, points: Array) -> None:
        betas, alphas = list_exponents([1], problem.d), problem.alphas[problem.top_order_rows]
        self.null_operators = compute_null_operators(tuple(alphas), tuple(betas), symmetric=False)
        radii = problem.compute_wide_radii() + [problem.separations] * problem.has_few_sites
        expansion = RadialExpansion((beta, 0) for beta in betas)
        self.patch_bases = [PatchBasis(problem.sites, r, 3, expansion, points) for r in radii]

    def __call__(self, coefficients: Array) -> Array:
        """Return the fields of order k, with shape (alpha, point)."""
        by_axis = np.tensordot(coefficients, self.null_operators, 1)  # (radius, site, alpha, axis)
        total = np.zeros((self.patch_bases[0].matrices[0].shape[0], self.null_operators.shape[1]))
        for basis, basis_coefficients in zip(self.patch_bases, by_axis, strict=True):
            for axis, matrix in enumerate(basis.matrices):
                total += matrix @ basis_coefficients[..., axis]
        return total.T

    def apply_adjoint(self, weights: Array) -> Array:
        by_point = np.ascontiguousarray(weights.T)
        products = [
            [matrix.T @ by_point for matrix in basis.matrices] for basis in self.patch_bases
        ]
        return np.einsum("rxsa,nax->rsn", products, self.null_operators)

    def compute_unit_steps(self, norms: FieldNorms, rows: slice) -> Array:
        # A null operator of unit norm divides the patch's gradient among the d axes.
        factor = math.sqrt(self.null_operators.shape[2])
        steps = [basis.compute_unit_steps(norms, rows) * factor for basis in self.patch_bases]
        return np.multiply.outer(steps, np.ones(len(self.null_operators)))


@dataclass(frozen=True)
class DualFields:
    problem: InterpolationProblem
    green: GreenBasis
    multipliers: Array  # lambda
    null_coefficients: Array
    patch_coefficients: Array

    def evaluate(self, points: Array) -> Array:
        """Return the fields at `points`, with shape (alpha, point)."""
        fields = self.green.evaluate(points, self.multipliers, self.null_coefficients)
        patch_basis = DivergenceFreeBasis(self.problem, points)
        fields[self.problem.top_order_rows] += patch_basis(self.patch_coefficients)
        return fields
