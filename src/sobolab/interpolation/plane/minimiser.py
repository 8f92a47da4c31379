"""The interpolant that minimises |f|_p + |d_1 f|_p + |d_2 f|_p on the plane, for p > 2.

Newton's method (`newton`) minimises the norm over singular finite elements (`elements`) on a graded
mesh (`mesh`), starting from a coarse solution. `flux` certifies the result for the continuous
problem. For p outside 2.05 to 3, the mesh is refined, at most twice, until gamma <= 1.07.
"""

import numpy as np

from sobolab.checks import Array, require_memory
from sobolab.interpolation.interpolant import Interpolant
from sobolab.interpolation.plane import elements, flux
from sobolab.interpolation.plane.equations import NormalEquations
from sobolab.interpolation.plane.mesh import Mesh, build_graded_mesh
from sobolab.interpolation.plane.newton import PNorm, minimise_norm_sum

DEFAULT_SPOKE_COUNT = 16
TOLERANCE = 1e-8
_MIN_P, _MAX_P = 2.0001, 12
_TARGET_GAMMA = 1.07
_NO_REFINEMENT_P_RANGE = 2.05, 3  # the first mesh meets _TARGET_GAMMA, so gamma is computed lazily
_MAX_REFINEMENTS = 2
_COARSE_SPOKE_COUNT = 6
_BYTES_PER_SQUARED_SPOKE = 2800  # per site


class MeshSolution:
    """The minimum-norm interpolant among the finite-element functions on one mesh."""

    def __init__(
        self,
        mesh: Mesh,
        values: Array,
        p: float,
        tolerance: float,
        initial_guess: Array | None = None,
    ) -> None:
        self.mesh, self.p = mesh, p
        self.operators = elements.build_quadrature_operators(mesh, p, order=2)
        self.equations = NormalEquations(mesh)
        initial_values = np.zeros(len(mesh.nodes))
        initial_values[: mesh.site_count] = values
        if initial_guess is None:
            # The least-squares solution for the same operators approximates the cusps.
            matrices = [operator.matrix for operator in self.operators]
            solve = self.equations.build_solver(
                self.operators, [np.ones(B.shape[0]) for B in matrices]
            )
            initial_values -= solve(np.sum([B.T @ (B @ initial_values) for B in matrices], axis=0))
        else:
            initial_values[mesh.fixed_count :] = initial_guess[mesh.fixed_count :]
        self.nodal_values = minimise_norm_sum(
            self.operators, self.equations, initial_values, p, tolerance
        )

    def __call__(self, points: Array) -> Array:
        return elements.evaluate_function(self.mesh, self.nodal_values, self.p, points)

    def compute_seminorms(self) -> Array:
        """Return the seminorms, computed with the solver's quadrature rule."""
        samples = (operator.matrix @ self.nodal_values for operator in self.operators)
        return np.array([PNorm(z, self.p).value for z in samples])

    @property
    def decay_length(self) -> float:
        """The length over which the minimiser decays by a factor of e, far from the data.

        It has two significant digits, so that the next mesh does not depend on rounding errors.
        """
        p, (value_norm, *gradient_norms) = self.p, self.compute_seminorms()
        length = (p - 1) ** (1 / p) * (value_norm / np.mean(gradient_norms)) ** (1 - 1 / p)
        return float(f"{length:.2g}")


class PlaneMinimiser(Interpolant):
    """The minimum-norm interpolant in W^{1,p}(R^2), on a mesh with `spokes` nodes per ring.

    By default the mesh is fine enough for gamma <= 1.07.
    """

    method = "minimiser"

    def __init__(self, sites: Array, values: Array, p: float, spokes: int | None = None) -> None:
        super().__init__(sites, values, 1, p)
        if not _MIN_P <= p <= _MAX_P:
            raise ValueError(
                f"the minimiser in d = 2 needs p from {_MIN_P} to {_MAX_P}, not {p}: "
                'method="bump" takes any p'
            )
        self._centre = (sites.min(axis=0) + sites.max(axis=0)) / 2
        spoke_count = spokes or max(
            DEFAULT_SPOKE_COUNT, round(DEFAULT_SPOKE_COUNT * np.sqrt(p / 3))
        )
        _require_mesh_memory(len(sites), spoke_count)
        self.solution = _solve_on_coarse_mesh(sites - self._centre, self._scaled_values, p)
        self._refine_mesh(spoke_count)
        if spokes is None and not _NO_REFINEMENT_P_RANGE[0] <= p <= _NO_REFINEMENT_P_RANGE[1]:
            for _ in range(_MAX_REFINEMENTS):
                if self.gamma <= _TARGET_GAMMA:
                    break
                del self.seminorms, self.lower_bound
                spoke_count = 3 * spoke_count // 2
                _require_mesh_memory(len(sites), spoke_count)
                self._refine_mesh(spoke_count)

    def _refine_mesh(self, spoke_count: int) -> None:
        previous = self.solution
        mesh = build_graded_mesh(
            self.sites - self._centre, previous.decay_length, self.p, spoke_count
        )
        # Where f is flat, an error e changes N by only e^p, so larger p needs a tighter tolerance.
        tolerance = max(TOLERANCE ** (self.p / 2.5), 1e-13)
        self.solution = MeshSolution(
            mesh, self._scaled_values, self.p, tolerance, previous(mesh.nodes)
        )

    def _evaluate(self, points: Array) -> Array:
        # Clipping f to the range of the values and 0 lowers every term of N, so the exact minimiser
        # is within it. The Newton iterate may not be, if one close pair of sites dominates N.
        low, high = self._scaled_values.min(initial=0), self._scaled_values.max(initial=0)
        return self.solution(points - self._centre).clip(low, high)

    def _compute_seminorms(self) -> Array:
        solution, order = self.solution, max(4, round(self.p / 2))
        return elements.compute_seminorms(solution.mesh, solution.nodal_values, self.p, order)

    def _compute_lower_bound(self) -> float:
        solution = self.solution
        return flux.compute_lower_bound(
            solution.mesh, solution.operators, solution.equations, solution.nodal_values, self.p
        )


def _require_mesh_memory(n: int, spoke_count: int) -> None:
    byte_count = _BYTES_PER_SQUARED_SPOKE * spoke_count**2 * n
    require_memory(byte_count, f"a mesh for {n:,} sites", 'use fewer sites, or method="bump"')


def _solve_on_coarse_mesh(sites: Array, values: Array, p: float) -> MeshSolution:
    """Return an initial guess, remeshing until the assumed decay length matches the solution's."""
    decay_length = 0.3
    for _ in range(8):
        mesh = build_graded_mesh(sites, decay_length, p, _COARSE_SPOKE_COUNT)
        solution = MeshSolution(mesh, values, p, 1e-4)
        assumed_length, decay_length = decay_length, solution.decay_length
        if 0.1 < decay_length / assumed_length < 4:
            break
    return solution
