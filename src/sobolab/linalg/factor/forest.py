"""Gaussian elimination on a forest, in O(n) time: eliminating leaves first causes no fill-in."""

from functools import partial

import numpy as np

from sobolab.checks import Array
from sobolab.graphs.laplacian import Laplacian
from sobolab.linalg.factor.packing import solve_packed
from sobolab.linalg.factor.result import Factorisation
from sobolab.native.jit import jit_parallel, jit_serial, prange
from sobolab.native.simd import NARROW_LANE_COUNT, load_narrow_vector, store_vector


def factor_forest(L: Laplacian, mass: Array, rho: float) -> Factorisation:
    order, parent = L.leaf_elimination
    pivots, natural_order = mass.copy(), np.arange(L.n, dtype=np.int32)
    multipliers = _eliminate_nodes(L.indptr, L.indices, L.weights, order, parent, rho, pivots)

    def solve_system(r: Array) -> Array:
        return solve_packed(
            partial(_solve_in_place, order, parent, multipliers, pivots), natural_order, r
        )

    return Factorisation(solve_system, lambda: pivots)


@jit_serial
def _eliminate_nodes(
    indptr: Array,
    indices: Array,
    weights: Array,
    order: Array,
    parent: Array,
    rho: float,
    pivots: Array,
) -> Array:
    """Overwrite the masses in `pivots` with the pivots, and return each node's multiplier.

    Eliminating a leaf of mass m with edge weight w adds m w / (m + w) to its parent's mass, as for
    two conductances in series. There is no subtraction, so there is no cancellation at any rho.
    """
    multipliers = np.zeros(parent.size)  # initially rho times the weight of the edge to the parent
    for i in range(parent.size):
        for edge in range(indptr[i], indptr[i + 1]):
            if indices[edge] == parent[i]:
                multipliers[i] = rho * (weights[edge] if weights.size else 1.0)
    for node in order:
        if parent[node] >= 0:
            mass, weight = pivots[node], multipliers[node]
            pivots[node] = mass + weight
            multipliers[node] = weight / (mass + weight)
            pivots[parent[node]] += mass * multipliers[node]
    return multipliers


@jit_parallel
def _solve_in_place(
    order: Array, parent: Array, multipliers: Array, pivots: Array, packs: Array
) -> None:
    """Substitute from the leaves to the roots and back.

    A root's multiplier is 0, so node 0 serves as its dummy parent.
    """
    for pack in prange(len(packs)):
        x = packs[pack]
        for node in order:
            offset = node * NARROW_LANE_COUNT
            parent_offset = max(parent[node], 0) * NARROW_LANE_COUNT
            store_vector(
                x,
                parent_offset,
                load_narrow_vector(x, parent_offset)
                + load_narrow_vector(x, offset) * multipliers[node],
            )
        for node in order[::-1]:
            offset = node * NARROW_LANE_COUNT
            parent_offset = max(parent[node], 0) * NARROW_LANE_COUNT
            store_vector(
                x,
                offset,
                load_narrow_vector(x, offset) / pivots[node]
                + load_narrow_vector(x, parent_offset) * multipliers[node],
            )
