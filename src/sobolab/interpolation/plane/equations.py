"""Normal equations of weighted least squares on a mesh, with one factorisation per weighting."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from sobolab.checks import Array
from sobolab.interpolation.plane.elements import SamplingOperator
from sobolab.interpolation.plane.mesh import Mesh
from sobolab.linalg.factor.result import SolveFunction
from sobolab.linalg.factor.supernodes import SymbolicFactorisation
from sobolab.native.jit import jit_serial


class NormalEquations:
    """(sum of B' diag(weights) B) x = b on the free nodes, with x = 0 on the fixed nodes.

    The sparsity pattern depends only on the mesh, so the symbolic factorisation is computed once.
    """

    def __init__(self, mesh: Mesh) -> None:
        endpoints, opposite_edges = mesh.edges
        self._fixed_count = mesh.fixed_count
        self._node_count = len(mesh.nodes)
        # The matrix is assembled as one entry for each node, and then one for each edge.
        self._entry_indices = np.hstack([mesh.triangles, self._node_count + opposite_edges])
        self._entry_count = self._node_count + len(endpoints)
        free_edges = np.flatnonzero(endpoints[:, 0] >= mesh.fixed_count)
        low, high = endpoints[free_edges].T - mesh.fixed_count
        pattern = sparse.csr_array(
            (np.tile(self._node_count + free_edges, 2), (np.r_[high, low], np.r_[low, high]))
        )
        self._edge_entry_indices = pattern.data
        self._symbolic_factor = SymbolicFactorisation(pattern.indptr, pattern.indices)

    def build_solver(
        self, operators: Sequence[SamplingOperator], weights: Sequence[Array]
    ) -> SolveFunction:
        """Factor the matrix, and return a solver for one right-hand side or one per row."""
        entries = np.zeros(self._entry_count)
        for operator, weight in zip(operators, weights, strict=True):
            _add_outer_products(
                operator.matrix.data,
                operator.triangle_indices,
                weight,
                self._entry_indices,
                entries,
            )
        diagonal = entries[self._fixed_count : self._node_count]
        factor = self._symbolic_factor.factor(diagonal, entries[self._edge_entry_indices])

        def solve_system(b: Array) -> Array:
            x = np.zeros_like(b)
            x[..., self._fixed_count :] = factor.solve(b[..., self._fixed_count :].T).T
            return x

        return solve_system


@jit_serial
def _add_outer_products(
    coefficients: Array,
    triangle_indices: Array,
    weights: Array,
    entry_indices: Array,
    entries: Array,
) -> None:
    for row, triangle in enumerate(triangle_indices):
        a, b, c = coefficients[3 * row], coefficients[3 * row + 1], coefficients[3 * row + 2]
        for local_index, product in enumerate((a * a, b * b, c * c, b * c, c * a, a * b)):
            entries[entry_indices[triangle, local_index]] += weights[row] * product
