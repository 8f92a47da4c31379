"""Singular finite elements, whose shape functions have the minimiser's cusp at each site.

On a triangle, x = (1 - t) x_0 + t ((1 - s) x_1 + s x_2) and
f = (1 - t^a) f_0 + t^a ((1 - s) f_1 + s f_2). The exponent a is 1, except where corner 0 is a
site: there it is (p - 2) / (p - 1), as in the fundamental solution.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.special import roots_sh_jacobi, roots_sh_legendre

from sobolab.checks import Array
from sobolab.interpolation.plane.mesh import Mesh


@dataclass(frozen=True)
class SamplingOperator:
    """A linear map from nodal values to weighted quadrature samples.

    Row i of `matrix` has one entry for each corner of triangle triangle_indices[i].
    """

    matrix: sparse.csr_array
    triangle_indices: Array

    @classmethod
    def from_coefficients(
        cls, mesh: Mesh, triangle_indices: Array, coefficients: Array
    ) -> SamplingOperator:
        entries = (
            coefficients.ravel(),
            mesh.triangles.take(triangle_indices, axis=0).ravel(),
            3 * np.arange(len(triangle_indices) + 1),
        )
        return cls(
            sparse.csr_array(entries, shape=(len(triangle_indices), len(mesh.nodes))),
            triangle_indices,
        )


def compute_cusp_exponent(p: float) -> float:
    return (p - 2) / (p - 1)


def evaluate_function(mesh: Mesh, nodal_values: Array, p: float, points: Array) -> Array:
    """Evaluate the finite-element function at `points`. It is zero outside the mesh."""
    triangle_indices, barycentric = mesh.locate_points(points)
    corner_values = nodal_values[mesh.triangles[triangle_indices]]
    increments = (barycentric[:, 1:] * (corner_values[:, 1:] - corner_values[:, :1])).sum(axis=1)
    t = barycentric[:, 1] + barycentric[:, 2]
    is_cusp = (triangle_indices < mesh.cusp_triangle_count) & (t > 0)
    increments[is_cusp] *= t[is_cusp] ** (compute_cusp_exponent(p) - 1)
    return np.where(triangle_indices >= 0, corner_values[:, 0] + increments, 0.0)


def build_quadrature_operators(mesh: Mesh, p: float, order: int) -> list[SamplingOperator]:
    """Return B_0, B_1, B_2 such that |B_j nodal_values|_p is the L^p norm of f, d_1 f and d_2 f.

    Each uses `order` Gauss points in t^a and in s, where its integrand depends on that variable.
    """
    area_roots, cusp_count = mesh.areas[:, None, None] ** (1 / p), mesh.cusp_triangle_count
    cusp_rule, linear_rule = _build_value_rules(p, order)
    coefficients = np.concatenate(
        [area_roots[:cusp_count] * cusp_rule, area_roots[cusp_count:] * linear_rule]
    )
    triangle_indices = np.repeat(np.arange(len(mesh.triangles)), order**2)
    return [
        SamplingOperator.from_coefficients(mesh, triangle_indices, coefficients),
        *_build_gradient_operators(mesh, p, order),
    ]


def compute_seminorms(mesh: Mesh, nodal_values: Array, p: float, order: int) -> Array:
    """Return the norms of `build_quadrature_operators` without storing B_0, its largest matrix."""
    corners = nodal_values[mesh.triangles] * mesh.areas[:, None] ** (1 / p)
    parts = zip(
        np.split(corners, [mesh.cusp_triangle_count]), _build_value_rules(p, order), strict=True
    )
    value_norm = _compute_p_norm(
        np.array([_compute_p_norm(part @ point, p) for part, rule in parts for point in rule]), p
    )
    gradient_norms = [
        _compute_p_norm(operator.matrix @ nodal_values, p)
        for operator in _build_gradient_operators(mesh, p, order)
    ]
    return np.array([value_norm, *gradient_norms])


def _compute_p_norm(z: Array, p: float) -> float:
    scaled = np.abs(z)
    scaled /= (scale := scaled.max()) or 1.0
    # NumPy has fast paths for the exponents 0.5, 1 and 2, which cover the usual p.
    return float(scale * ((scaled ** (p - 2) * scaled) @ scaled) ** (1 / p))


def _build_edge_rule(order: int) -> tuple[Array, Array]:
    """Return the corner coefficients of f - f_0 at t = 1 for each Gauss node s, and the weights."""
    s, weights = roots_sh_legendre(order)
    return np.column_stack([-np.ones(order), 1 - s, s]), weights


def _build_value_rules(p: float, order: int) -> tuple[Array, Array]:
    """Return the corner coefficients of the weighted samples of f, for cusp and linear elements."""
    increments, s_weights = _build_edge_rule(order)

    def build_rule(a: float) -> Array:
        # The area element is u^(2/a - 1) du for u = t^a. SciPy overflows at large powers, so cap
        # the power and change variables again.
        power = min(2 / a, 500)
        u, u_weights = roots_sh_jacobi(order, power, power)
        u **= power * a / 2
        weights = np.outer(u_weights / u_weights.sum(), s_weights)[..., None]
        return (([1, 0, 0] + u[:, None, None] * increments) * weights ** (1 / p)).reshape(-1, 3)

    return build_rule(compute_cusp_exponent(p)), build_rule(1.0)


def _build_gradient_operators(mesh: Mesh, p: float, order: int) -> Iterator[SamplingOperator]:
    a = compute_cusp_exponent(p)
    indices = np.arange(len(mesh.triangles))
    cusp_count = mesh.cusp_triangle_count
    increments, s_weights = _build_edge_rule(order)
    area_roots = mesh.areas[:, None, None] ** (1 / p)
    # At a cusp, grad f = t^(a-1) (the linear element's gradient + (a - 1) (f - f_0) grad t at
    # t = 1), and the p-th power of t^(a-1) averages to 2 / a over the triangle.
    triangle_indices = np.r_[np.repeat(indices[:cusp_count], order), indices[cusp_count:]]
    for axis in range(2):
        linear = area_roots * mesh.gradients[:, None, :, axis]
        cusp = linear[:cusp_count] + (1 - a) * increments * linear[:cusp_count, :, :1]
        cusp *= (2 / a * s_weights[:, None]) ** (1 / p)
        yield SamplingOperator.from_coefficients(
            mesh, triangle_indices, np.r_[cusp.ravel(), linear[cusp_count:].ravel()]
        )
