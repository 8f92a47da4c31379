"""The first-order smoothing spline in d dimensions, by finite elements refined at each point.

Minimise sum (y_i - f(x_i))^2 + rho int |grad f|^2 over f = g + sum s_i psi_i, where g is
multilinear on the cells of a lattice. The spike function psi_i is 1 within e^-depth R_i of x_i,
harmonic out to R_i, and 0 beyond. It is the limit of concentric elements refined to that depth.

The spikes have disjoint supports, each within one cell, where g is harmonic. So the penalty has no
cross terms: it is int |grad g|^2 + sum c_i s_i^2, where c_i is the capacity of spike i. Eliminating
s leaves a weighted least-squares problem for g, with the weights rho c_i / (1 + rho c_i), solved
by sparse LU factorisation.
"""

from itertools import product

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import spsolve

from sobolab.artifacts.measurement import Measurement
from sobolab.checks import Array
from sobolab.designs.signals import evaluate_first_axis_cosine
from sobolab.graphs.kernels import compute_ball_volume
from sobolab.interpolation.interpolant import compute_separations
from sobolab.theory.rates import compute_minimax_slope

CELL_COUNT = 8  # lattice cells along each axis of [-1, 1]^d
# The capacity decays like 1 / depth for d = 2, and like e^-depth for d = 3.
_DEPTHS = {1: 4.0 ** np.arange(9), 2: 4.0 ** np.arange(9), 3: np.arange(1.0, 18, 2)}


def measure_refined_spline(data: dict[str, Array], M: float) -> Measurement:
    """Return, by depth, the minimum objective, its error, and the spike interpolant's penalty."""
    X = data["X"]
    (n, d), truth = X.shape, evaluate_first_axis_cosine(X)
    y, rho = truth + data["noise"], (M**2 * n) ** compute_minimax_slope(d) * n / 2**d
    cells, local_coordinates = np.divmod((X + 1) * CELL_COUNT / 2, 1)
    boundary_distances = (
        np.minimum(local_coordinates, 1 - local_coordinates).min(axis=1) * 2 / CELL_COUNT
    )
    radii = np.minimum(compute_separations(X) / 2, boundary_distances)
    basis = _build_basis_matrix(cells.astype(int), local_coordinates)
    stiffness = _assemble_stiffness(d)

    rows: dict[str, list[float]] = {"objective": [], "risk": [], "interpolating_penalty": []}
    for depth in _DEPTHS[d]:
        capacities = compute_capacity(radii, depth, d)
        weights = rho * capacities / (1 + rho * capacities)
        weighted_basis = basis.T * weights
        system = weighted_basis @ basis + rho * stiffness
        nodal_values = spsolve(system.tocsc(), weighted_basis @ y)
        residuals = y - basis @ nodal_values
        penalty = rho * nodal_values @ stiffness @ nodal_values
        rows["objective"].append((weights @ residuals**2 + penalty) / n)
        rows["risk"].append(np.mean((y - weights * residuals - truth) ** 2))
        rows["interpolating_penalty"].append(capacities @ y**2)
    constants = {"depth": _DEPTHS[d], "rho": rho, "noise": np.mean(data["noise"] ** 2)}
    return Measurement(rows | constants)


def compute_capacity(radii: Array, depth: float, d: int) -> Array:
    """Return int |grad psi|^2 for spikes with outer radii `radii` and inner e^-depth `radii`."""
    resistance = depth if d == 2 else np.expm1((d - 2) * depth) / (d - 2)
    return d * compute_ball_volume(d) * radii ** (d - 2) / resistance


def _build_basis_matrix(cells: Array, local_coordinates: Array) -> sparse.csr_array:
    """Return the matrix whose entry (i, j) is the multilinear basis function j at point i."""
    n, d = cells.shape
    corners = np.array(list(product((0, 1), repeat=d)))[:, None]
    values = np.where(corners, local_coordinates, 1 - local_coordinates).prod(axis=2)
    node_indices = (cells + corners) @ (CELL_COUNT + 1) ** np.arange(d)
    point_indices = np.tile(np.arange(n), len(corners))
    shape = n, (CELL_COUNT + 1) ** d
    return sparse.csr_array((values.ravel(), (point_indices, node_indices.ravel())), shape)


def _assemble_stiffness(d: int) -> sparse.csr_array:
    """Return the lattice's stiffness matrix, from Kronecker products of 1D stiffness and mass."""
    left, right = np.eye(CELL_COUNT, CELL_COUNT + 1), np.eye(CELL_COUNT, CELL_COUNT + 1, 1)
    differences, sums, width = right - left, right + left, 2 / CELL_COUNT
    stiffness = differences.T @ differences / width
    mass = width * (sums.T @ sums / 4 + differences.T @ differences / 12)
    total = np.zeros(((CELL_COUNT + 1) ** d,) * 2)
    for axis in range(d):
        term: Array = np.ones((1, 1))
        for factor_axis in range(d):
            term = np.kron(term, stiffness if factor_axis == axis else mass)
        total += term
    return sparse.csr_array(total)
