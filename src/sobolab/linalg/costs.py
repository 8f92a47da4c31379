"""Cost models for the solvers of diag(mass) + rho L, in approximate nanoseconds.

The estimates only select a method and never affect its accuracy. The sparse factor's model
overestimates the cost on irregular graphs. Some costs are given as a number of iterations of
Jacobi-preconditioned conjugate gradients (CG).

To calibrate a constant, see the ratios of measured time to estimate from
`python -m benchmarks costs`.
"""

import math
import weakref

import numpy as np

from sobolab.checks import Array, get_memory_limit
from sobolab.graphs import structure
from sobolab.graphs.laplacian import Laplacian
from sobolab.linalg.factor.ordering import compute_hub_threshold

SOLVE_TOLERANCE = 1e-8  # default relative residual
MAX_EXPLICIT_INVERSE_NODES = 150  # up to this n, multiple columns are solved fastest by the inverse
MULTIGRID_COST_ITERATIONS = 150  # cost of one multigrid solve, including setup
FIRST_ORDER_SOLVE_COUNT = 30  # order-1 solves that precondition one order-2 solve

# Each cost has a fixed term, for Python and thread start-up, and a term per unit of work.
_ITERATION_FIXED, _ITERATION_PER_ENTRY, _ITERATION_PER_NODE = 15e3, 0.3, 4.0
_BLOCK_PER_ENTRY, _BLOCK_PER_NODE = 1.5, 8.0
_FOREST_PER_NODE = 60.0
_SUBSTITUTION_PER_ENTRY, _INVERSE_PER_ENTRY = 4.0, 0.5
_BAND_PER_NODE, _BAND_PER_ENTRY, _BAND_PER_FLOP = 200.0, 8.0, 1 / 16
_SPARSE_FIXED, _SPARSE_PER_ENTRY, _SPARSE_PER_CUBE = 2e5, 140.0, 4.0
_SPARSE_SUBSTITUTION_FRACTION = 0.2  # of the factor's estimate, measured on graphs in d = 2
_DENSE_PER_CUBE = 0.04  # coefficient of n^3, when the sparse factor fills in completely
_ENTRY_BYTES = 12
_CHEAP_FACTOR_ITERATIONS = 300
_BALL_COUNT = 7

_separator_size_cache: weakref.WeakKeyDictionary[Laplacian, int] = weakref.WeakKeyDictionary()


def compute_mean_stiffness(L: Laplacian, mass: Array, order: int) -> float:
    """Return mean(degree)^order / mean(mass), the stiffness per unit rho.

    Stiffness is the ratio of the penalty to the mass. On a mesh, rho times this value approximates
    the condition number after Jacobi preconditioning.
    """
    return float(L.degree.mean()) ** order / float(mass.mean())


def find_cheapest_split(shared_costs: Array, separate_costs: Array) -> tuple[int, float]:
    """Return how many of the ascending rhos should share one recurrence, and the total cost.

    `shared_costs[i]` is the cost of one recurrence for rhos 0 to i, and `separate_costs[i]` is the
    cost of a separate solve for rho i.
    """
    totals = np.append(0, shared_costs) + np.append(np.cumsum(separate_costs[::-1])[::-1], 0)
    return int(totals.argmin()), float(totals.min())


def estimate_cg_iterations(stiffness: float, tolerance: float = SOLVE_TOLERANCE) -> float:
    """Return the classical bound on CG iterations at condition number 1 + stiffness."""
    return 0.5 * math.log(2 / tolerance) * math.sqrt(1 + stiffness)


def estimate_iteration_cost(L: Laplacian) -> float:
    """Estimate the cost of one Jacobi-preconditioned CG iteration."""
    return _ITERATION_FIXED + _ITERATION_PER_ENTRY * len(L.indices) + _ITERATION_PER_NODE * L.n


def estimate_block_iteration_cost(L: Laplacian) -> float:
    """Estimate the cost of one product with a block of vectors, including its inner products."""
    return _ITERATION_FIXED / 3 + _BLOCK_PER_ENTRY * len(L.indices) + _BLOCK_PER_NODE * L.n


def estimate_substitution_cost(L: Laplacian) -> float:
    """Estimate the cost of solving for 16 columns with the cheapest factor."""
    if L.is_forest:
        return _FOREST_PER_NODE * L.n
    if L.n <= MAX_EXPLICIT_INVERSE_NODES:
        return _INVERSE_PER_ENTRY * L.n**2
    if is_banded_factor_cheapest(L):
        return _SUBSTITUTION_PER_ENTRY * L.n * (L.bandwidth + 8)
    return _SPARSE_SUBSTITUTION_FRACTION * estimate_sparse_factor_cost(L)


def estimate_factor_bytes(L: Laplacian) -> float:
    """Estimate the memory of the cheapest factor."""
    if L.is_forest:
        return 16.0 * L.n
    return 8.0 * L.n * L.bandwidth if is_banded_factor_cheapest(L) else _estimate_sparse_bytes(L)


def is_banded_factor_cheapest(L: Laplacian) -> bool:
    return estimate_banded_factor_cost(L) <= estimate_factor_cost(L) < math.inf


def estimate_structured_factor_cost(L: Laplacian) -> float:
    """Estimate the cost of a structured (forest or banded) factor, without a separator search."""
    if L.is_forest:
        return _ITERATION_FIXED + _FOREST_PER_NODE * L.n
    return estimate_banded_factor_cost(L)


def estimate_factor_cost(L: Laplacian) -> float:
    """Estimate the cost of the cheapest factor. The estimate itself may cost 20 CG iterations."""
    if has_cheap_structured_factor(L):
        return estimate_structured_factor_cost(L)
    return min(estimate_banded_factor_cost(L), estimate_sparse_factor_cost(L))


def has_cheap_structured_factor(L: Laplacian) -> bool:
    """Return whether a forest or banded factor is so cheap that no other needs an estimate."""
    max_cost = _CHEAP_FACTOR_ITERATIONS * estimate_iteration_cost(L)
    return estimate_structured_factor_cost(L) < max_cost


def estimate_banded_factor_cost(L: Laplacian, order: int = 1) -> float:
    """Estimate the cost of a banded factor of L^order in the current node order."""
    bandwidth = min(order * L.bandwidth, L.n)
    if 8 * L.n * bandwidth > get_memory_limit():
        return math.inf
    return L.n * (_BAND_PER_NODE + bandwidth * (_BAND_PER_ENTRY + bandwidth * _BAND_PER_FLOP))


def estimate_sparse_factor_cost(L: Laplacian) -> float:
    """Estimate the cost of a sparse factor: a separator of w nodes fills w^2 entries at cost w^3.

    This is the complexity of nested dissection (George, 1973), which minimum degree follows
    closely.
    """
    width, entry_count = float(estimate_separator_size(L)), len(L.indices)
    if _estimate_sparse_bytes(L) > get_memory_limit():
        return math.inf
    fill_cost = min(_SPARSE_PER_CUBE * width**3, _DENSE_PER_CUBE * L.n**3)
    return _SPARSE_FIXED + entry_count * (_SPARSE_PER_ENTRY + entry_count / L.n) + fill_cost


def _estimate_sparse_bytes(L: Laplacian) -> float:
    return _ENTRY_BYTES * (5 * len(L.indices) + 10 * min(estimate_separator_size(L), L.n / 4) ** 2)


def estimate_squared_factor_cost(L: Laplacian) -> float:
    """Estimate the cost of factoring L^2, with doubled separators and dense neighbourhoods."""
    row_lengths = np.diff(L.indptr).astype(np.float64)
    if _ENTRY_BYTES * row_lengths @ row_lengths > get_memory_limit():
        return math.inf
    neighbourhood_cost = float(2 * row_lengths @ row_lengths + row_lengths.max() ** 3)
    return 8 * estimate_sparse_factor_cost(L) + neighbourhood_cost


def estimate_separator_size(L: Laplacian) -> int:
    """Estimate the minimum number of nodes whose removal bisects the graph.

    Trees cause no fill-in at any width, so they are excluded. Hubs shorten all distances, so they
    are excluded from the search and added to the separator. A path causes no more fill-in than one
    edge, so the result is at most the number of nodes of degree above 2.
    """
    if L not in _separator_size_cache:
        tree_nodes, parents = L.leaf_elimination
        degree = np.diff(L.indptr) - np.bincount(parents[parents >= 0], minlength=L.n)
        degree[tree_nodes] = 0
        is_hub = degree > compute_hub_threshold(L.n)
        width = _estimate_cut_width(L, (degree > 0) & ~is_hub) + int(is_hub.sum())
        _separator_size_cache[L] = min(width, int((degree > 2).sum()))
    return _separator_size_cache[L]


def _estimate_cut_width(L: Laplacian, is_included: Array) -> int:
    """Estimate the separator size of the subgraph `is_included` by breadth-first search.

    The widest level is a separator, but a few long-range edges inflate it. Small balls rarely
    contain such edges. On a 2-D or 3-D grid, the boundary of a ball with 1/32 of the nodes is
    under half of a planar cut. Balls may miss a dense region, so the result is at least a third of
    the widest level.
    """
    included_nodes = np.flatnonzero(is_included)
    if not len(included_nodes):
        return 0
    graph = L.indptr, L.indices, is_included
    max_level_width = structure.compute_max_level_width(*graph)
    centres = np.random.default_rng(0).choice(included_nodes, _BALL_COUNT)
    boundary_sizes = [
        structure.compute_local_level_width(*graph, centre, len(included_nodes) // 32)
        for centre in centres
    ]
    return int(np.clip(2.2 * np.median(boundary_sizes), max_level_width / 3, max_level_width))
