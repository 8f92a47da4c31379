"""A lower bound on the minimum norm in W^{1,p}(R^2), from an equilibrated flux.

If tau - div s = sum of lambda_i delta(x_i), then every interpolant has
lambda . y = int tau f + s . grad f, so by Hoelder's inequality, with 1/p + 1/q = 1,

    N(f) >= lambda . y / max(|tau|_q, |s_1|_q, |s_2|_q).

The flux s is parameterised by its flow out of each edge of each triangle. It is the Raviart-Thomas
field on a linear element, the radial field (x - x_i) / t^2 on a cusp element, and zero outside the
mesh. Lambda and tau are computed from those flows, so the bound is valid for any flows. Iteratively
reweighted least squares optimises them, for at most 40 iterations.
"""

from collections.abc import Sequence

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import breadth_first_order
from scipy.sparse.linalg import spsolve_triangular

from sobolab.checks import Array
from sobolab.interpolation.plane.elements import SamplingOperator, compute_cusp_exponent
from sobolab.interpolation.plane.equations import NormalEquations
from sobolab.interpolation.plane.mesh import NEXT, PREVIOUS, Mesh
from sobolab.interpolation.plane.newton import PNorm

_MAX_ITERATIONS = 40
_TOLERANCE = 1e-3  # stop when an iteration improves the bound by less than this fraction


def compute_lower_bound(
    mesh: Mesh,
    operators: Sequence[SamplingOperator],
    equations: NormalEquations,
    nodal_values: Array,
    p: float,
) -> float:
    """Take lambda and tau from the discrete minimiser, then reduce |s|_q by adding curls to s."""
    q, cusp_count = p / (p - 1), mesh.cusp_triangle_count
    norms = [PNorm(operator.matrix @ nodal_values, p) for operator in operators]
    # The flow is zero across the boundary and across edges incident to a site.
    allows_flow = mesh.neighbours >= 0
    allows_flow[:cusp_count, 1:] = False
    flows = _compute_spanning_tree_flows(
        mesh, allows_flow, _compute_outflows(mesh, operators, norms)
    )
    means, variances = _compute_basis_means_and_variances(mesh, p)
    triangles = np.arange(len(mesh.triangles))
    curls = [
        SamplingOperator.from_coefficients(mesh, triangles, mean[:, PREVIOUS] - mean[:, NEXT])
        for mean in means
    ]

    # Initialise the least-squares weights from the magnitude of the discrete minimiser's flux.
    squares = np.array(
        [
            np.bincount(operator.triangle_indices, np.abs(norm.gradient) ** q) ** (2 / q)
            for operator, norm in zip(operators[1:], norms[1:], strict=True)
        ]
    )
    squares += 0.01 * squares.sum(axis=0)
    axis_weights, best_bound = np.array([norm.value for norm in norms[1:]]), 0.0
    floor = (1e-5 / len(triangles)) ** (2 / q)
    for _ in range(_MAX_ITERATIONS):
        weights = axis_weights[:, None] * (squares + floor) ** (q / 2 - 1)
        solve = equations.build_solver(curls, list(weights))
        weighted_flux = weights * (means * flows).sum(axis=2)
        stream = -solve(curls[0].matrix.T @ weighted_flux[0] + curls[1].matrix.T @ weighted_flux[1])
        flows += allows_flow * (
            stream[mesh.triangles[:, NEXT]] - stream[mesh.triangles[:, PREVIOUS]]
        )

        outflows = flows.sum(axis=1)
        squares = (means * flows).sum(axis=2) ** 2 + variances * outflows**2
        # As q <= 2, a triangle's mean of |s_j|^q is at most its mean square to the power q / 2.
        flux_norms = (squares ** (q / 2)).sum(axis=1) ** (1 / q)
        areas = mesh.areas[cusp_count:]
        tau_norm = (areas @ np.abs(outflows[cusp_count:] / areas) ** q) ** (1 / q)
        dual_value = -outflows[:cusp_count] @ nodal_values[mesh.triangles[:cusp_count, 0]]
        bound = dual_value / max(tau_norm, *flux_norms)
        if bound < best_bound * (1 + _TOLERANCE):
            break
        best_bound = bound
        axis_weights *= (flux_norms / flux_norms.mean()) ** p
    return max(best_bound, bound)


def _compute_outflows(
    mesh: Mesh, operators: Sequence[SamplingOperator], norms: Sequence[PNorm]
) -> Array:
    """Return each triangle's net outflow: its integral of tau, minus its part of lambda_i."""
    value_operator = operators[0]
    outflows = np.bincount(
        value_operator.triangle_indices, norms[0].gradient * value_operator.matrix.sum(axis=1)
    )
    multipliers = sum(
        operator.matrix.T @ norm.gradient for operator, norm in zip(operators, norms, strict=True)
    )
    cusp_count = mesh.cusp_triangle_count
    site_indices = mesh.triangles[:cusp_count, 0]
    outflows[:cusp_count] -= np.asarray(multipliers)[site_indices] * mesh.site_count / cusp_count
    return outflows


def _compute_spanning_tree_flows(mesh: Mesh, allows_flow: Array, outflows: Array) -> Array:
    """Return spanning-tree flows with net `outflows`. The root takes their imbalance."""
    triangle_count = len(outflows)
    triangle, corner = np.nonzero(allows_flow)
    adjacency = sparse.csr_array(
        (np.ones(len(triangle)), (triangle, mesh.neighbours[triangle, corner]))
    )
    order, parents = breadth_first_order(
        adjacency, np.abs(outflows[: mesh.cusp_triangle_count]).argmax()
    )
    children, rank = order[1:], np.argsort(order)
    parents = parents[children]
    tree_matrix = sparse.csr_array(
        (-np.ones(triangle_count - 1), (rank[parents], rank[children])), (triangle_count,) * 2
    )
    subtree_sums = spsolve_triangular(
        tree_matrix, outflows[order], lower=False, unit_diagonal=True
    )[1:]
    flows = np.zeros((triangle_count, 3))
    for source, target, sign in ((children, parents, 1), (parents, children, -1)):
        edge = (mesh.neighbours[source] == target[:, None]).argmax(axis=1)
        flows[source, edge] = sign * subtree_sums
    return flows


def _compute_basis_means_and_variances(mesh: Mesh, p: float) -> tuple[Array, Array]:
    """Return the mean and variance of s_j for a unit outflow through each edge.

    Both are indexed by axis and triangle, and scaled so that the triangle's contribution to |s_j|_q
    is at most the root mean square.
    """
    corners, cusp_count = mesh.corners.transpose(2, 0, 1), mesh.cusp_triangle_count
    means = corners.mean(axis=2, keepdims=True) - corners
    variances = (means**2).sum(axis=2) / 12
    # Let t run from 0 at a site to 1 on the opposite edge. The flux is 1/t times its value on that
    # edge, and the mean of t^-q is 2 / a, where a is the cusp exponent.
    means[:, :cusp_count] *= [1.5, 0, 0]
    variances[:, :cusp_count] = (corners[:, :cusp_count, 1] - corners[:, :cusp_count, 2]) ** 2 / 12
    scale = mesh.areas ** (-1 / p) / 2
    scale[:cusp_count] *= (2 / compute_cusp_exponent(p)) ** (1 - 1 / p)
    return means * scale[:, None], variances * scale**2
