"""The lowest eigenpairs of a Laplacian, outside its null space.

A graph that is cheap to factor uses shift-invert Lanczos, and one with hubs uses LOBPCG. Other
graphs, and those on which these do not converge, use Chebyshev-filtered subspace iteration: each
iteration damps the upper spectrum with a polynomial and extracts Ritz pairs (Zhou, Saad, Tiago and
Chelikowsky, 2006). All three are block methods, so they preserve multiplicities. All stop when
every residual norm is within `EIGENPAIR_TOLERANCE` or at rounding level.
"""

import math
from functools import cached_property

import numpy as np

from sobolab.checks import Array, require_memory
from sobolab.graphs.laplacian import Laplacian, NormalisedLaplacian
from sobolab.linalg import costs
from sobolab.linalg.chebyshev import ChebyshevRecurrence, estimate_spectral_bound
from sobolab.linalg.eigen.inverse_lanczos import run_inverse_lanczos
from sobolab.linalg.eigen.lobpcg import refine_with_lobpcg
from sobolab.linalg.eigen.subspace import RitzPairs, apply_chebyshev_filter, compute_ritz_pairs
from sobolab.linalg.factor.dispatch import factor_system
from sobolab.linalg.factor.result import SolveFunction
from sobolab.linalg.solve.system import ConvergenceError
from sobolab.native.blas import limit_blas_threads
from sobolab.native.simd import LANE_COUNT, NARROW_LANE_COUNT

EIGENPAIR_TOLERANCE = 1e-6  # residual norm, relative to the largest requested eigenvalue
_ROUNDING_TOLERANCE = 1e-13  # rounding level of a residual norm, relative to the maximum degree
_RELATIVE_SHIFT = 1e-10  # times the mean degree; makes the factored matrix positive definite
_MAX_SMALL_K = 12  # up to this k, Lanczos tries narrow blocks first and LOBPCG is applicable
_LANCZOS_COST_PRODUCTS = 150  # cost of a Lanczos run's solves, in block products with L
_SOLVE_COST_PRODUCTS = 10  # cost of one solve, in block products with L
_PRODUCTS_PER_HOP = 5  # minimum filter products per hop of the graph's diameter
_HUB_DEGREE_RATIO = 30  # a hub's degree exceeds this multiple of the median degree
_MIN_LOBPCG_NODES, _MAX_LOBPCG_RESTARTS = 1000, 20
# Spare vectors cover the eigenvalues just above the k-th, which the filter cannot damp. It starts
# with few. Estimates of its cost and memory assume more, since it may need a higher degree or grow.
_MIN_SPARE_VECTORS, _COSTED_SPARE_VECTORS = 4, 10
_MAX_ITERATIONS = 90
_STAGNATION_INTERVAL = 15  # iterations between checks
_REQUIRED_REDUCTION = 0.2  # of the residual norm, over half an interval
_MAX_AMPLIFICATION = 1e6  # per iteration; keeps the basis numerically independent
_MAX_FILTER_DEGREE = 500


@limit_blas_threads()
def compute_lowest_eigenpairs(L: Laplacian, k: int) -> tuple[Array, Array]:
    """Return the k smallest non-zero eigenvalues, and their eigenvectors as columns."""
    pairs = _Eigensolver(L, k).run()
    return abs(pairs.values[:k]), pairs.vectors[:k].T


def _factor_shifted(L: Laplacian, shift: float) -> SolveFunction:
    """Return a function that applies (L + shift I)^-1 to columns."""
    if not isinstance(L, NormalisedLaplacian):
        return factor_system(L, np.full(L.n, shift), 1.0).solve
    solve = factor_system(L.source, shift * L.source.degree, 1.0).solve
    scales = np.sqrt(L.source.degree)
    return lambda columns: (scales * solve((scales * columns.T).T).T).T


class _Eigensolver:
    def __init__(self, L: Laplacian, k: int) -> None:
        self.L, self.k, self.max_basis_size = L, k, L.n - L.n_components
        self.estimated_basis_size = self._compute_basis_size(_COSTED_SPARE_VECTORS)
        require_memory(
            80.0 * L.n * self.estimated_basis_size,
            f"{k:,} eigenvalues of {L.n:,} nodes",
            "reduce k",
        )
        self.rng = np.random.default_rng(0)
        self.has_tried_lanczos = False
        self.product_count = 0  # total degree of the filters applied
        self._inverse: SolveFunction | None = None

    def run(self) -> RitzPairs:
        basis = np.empty((0, self.L.n))
        if self.should_start_with_lanczos():
            basis = self._run_lanczos()
        elif self.should_use_lobpcg():
            basis = self._run_lobpcg()
        if len(basis):
            pairs = compute_ritz_pairs(self.L, basis)
            if not self._find_unconverged(pairs).any():
                return pairs
            basis = pairs.vectors

        basis = self._extend_basis(basis, self._compute_basis_size(_MIN_SPARE_VECTORS))
        residual_history = []
        for iteration in range(1, _MAX_ITERATIONS + 1):
            pairs = compute_ritz_pairs(self.L, basis)
            if not self._find_unconverged(pairs).any():
                return pairs
            residual_history.append(pairs.residual_norms[: self.k].max())
            basis = self._refine_basis(pairs)
            # Stagnation indicates an eigenvalue cluster that is larger than the basis.
            if (
                iteration % _STAGNATION_INTERVAL == 0
                and residual_history[-1]
                > _REQUIRED_REDUCTION * residual_history[-_STAGNATION_INTERVAL // 2]
            ):
                basis = self._extend_basis(basis, min(2 * len(basis), self.max_basis_size))
        raise ConvergenceError(
            f"the k={self.k} smallest eigenvalues did not converge in {_MAX_ITERATIONS} "
            f"iterations: the largest residual norm is {residual_history[-1]:.1e}"
        )

    def should_start_with_lanczos(self) -> bool:
        """Return whether a factor is cheaper than the filter.

        The filter degree grows with the graph's diameter, which is about n / separator size.
        """
        if costs.has_cheap_structured_factor(self.L):
            return True
        return self._is_factor_cheaper(
            _PRODUCTS_PER_HOP * self.L.n / max(costs.estimate_separator_size(self.L), 1)
        )

    def should_use_lobpcg(self) -> bool:
        """Return whether the graph is large, connected and has hubs, and k fits in one block."""
        L = self.L
        is_applicable = L.n_components == 1 and self.k <= _MAX_SMALL_K and L.n >= _MIN_LOBPCG_NODES
        return is_applicable and L.degree.max() > _HUB_DEGREE_RATIO * np.median(L.degree)

    def _run_lobpcg(self) -> Array:
        basis = self.rng.random((LANE_COUNT, self.L.n))
        for _ in range(_MAX_LOBPCG_RESTARTS):
            pairs = compute_ritz_pairs(self.L, basis)
            if not self._find_unconverged(pairs).any():
                return pairs.vectors[: self.k]
            basis = refine_with_lobpcg(
                self.recurrence, pairs, EIGENPAIR_TOLERANCE / 2 * pairs.values[self.k - 1]
            )
        return basis

    def _is_factor_cheaper(self, product_count: float) -> bool:
        saved_cost = (
            (product_count - _LANCZOS_COST_PRODUCTS)
            * self.estimated_basis_size
            / LANE_COUNT
            * costs.estimate_block_iteration_cost(self.L)
        )
        return saved_cost > 0 and saved_cost > costs.estimate_factor_cost(self.L)

    def _run_lanczos(self) -> Array:
        """Return the eigenvectors as rows, or an empty array if Lanczos fails."""
        L, self.has_tried_lanczos = self.L, True
        solve = _factor_shifted(L, _RELATIVE_SHIFT * L.degree.mean())
        max_basis_size = min(4 * (self.estimated_basis_size + LANE_COUNT), self.max_basis_size // 2)
        block_sizes = (NARROW_LANE_COUNT, LANE_COUNT) if self.k <= _MAX_SMALL_K else (LANE_COUNT,)
        for block_size in block_sizes:
            eigenvectors = run_inverse_lanczos(
                L, solve, self.k, EIGENPAIR_TOLERANCE / 2, max_basis_size, block_size
            )
            if eigenvectors is not None:
                return eigenvectors
        return np.empty((0, L.n))

    def _refine_basis(self, pairs: RitzPairs) -> Array:
        """Return the basis after one iteration, with the leading converged vectors locked."""
        basis = pairs.vectors
        # The lower bound keeps kth_value positive.
        kth_value = max(pairs.values[self.k - 1], _ROUNDING_TOLERANCE * self.L.degree.max())
        active_rows = basis[int(self._find_unconverged(pairs).argmax()) :]
        if pairs.values[-1] > self._spectral_bound:
            self._spectral_bound = 2 * self.L.degree.max()
        # The filter is bounded by 1 above `cutoff`, and grows like exp(degree * rate) below it.
        cutoff = min(max(pairs.values[-1], 1.05 * kth_value), 0.95 * self._spectral_bound)
        fastest_rate, rate = (
            math.acosh(1 + 2 * max(cutoff - value, cutoff / 50) / (self._spectral_bound - cutoff))
            for value in (0, kth_value)
        )
        max_residual = pairs.residual_norms[: self.k].max()
        product_count = math.log(4 * max_residual / (EIGENPAIR_TOLERANCE * kth_value) + 2) / rate

        # Ritz values overestimate the eigenvalues, so about twice `product_count` is needed.
        if not self.has_tried_lanczos and self._is_factor_cheaper(
            self.product_count + 2 * product_count
        ):
            eigenvectors = self._run_lanczos()
            basis[: len(eigenvectors)] = eigenvectors
        elif self.has_tried_lanczos and cutoff / kth_value > math.exp(_SOLVE_COST_PRODUCTS * rate):
            # A solve amplifies by cutoff / kth_value, more than a filter of equal cost.
            if self._inverse is None:  # a small shift, since the Ritz values may still decrease
                self._inverse = _factor_shifted(self.L, 1e-4 * kth_value)
            active_rows[:] = self._inverse(self._inverse(active_rows.T)).T
        else:
            degree = math.ceil(
                min(product_count, math.log(_MAX_AMPLIFICATION) / fastest_rate, _MAX_FILTER_DEGREE)
            )
            apply_chebyshev_filter(
                self.recurrence, active_rows, cutoff, self._spectral_bound, degree
            )
            self.product_count += degree
        return basis

    def _find_unconverged(self, pairs: RitzPairs) -> Array:
        threshold = (
            EIGENPAIR_TOLERANCE * pairs.values[self.k - 1]
            + _ROUNDING_TOLERANCE * self.L.degree.max()
        )
        return pairs.residual_norms[: self.k] > threshold

    def _compute_basis_size(self, spare_count: int) -> int:
        block_count = math.ceil(int(1.2 * self.k + spare_count) / LANE_COUNT)
        return min(block_count * LANE_COUNT, self.max_basis_size)

    def _extend_basis(self, basis: Array, size: int) -> Array:
        return np.vstack([basis, self.rng.random((size - len(basis), self.L.n))])

    @cached_property
    def recurrence(self) -> ChebyshevRecurrence:
        return ChebyshevRecurrence(self.L, np.float64)

    @cached_property
    def _spectral_bound(self) -> float:
        return estimate_spectral_bound(self.L)
