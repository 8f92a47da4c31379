"""A near-minimiser in W^{k,p}(R^d), with a certificate for the continuous problem.

`primal` finds an interpolant, whose norm is an upper bound on the minimum, and `dual` finds fields
that give a lower bound. Both have closed forms on all of R^d, so only their integrals are
approximate. Those are estimated with eight independent quadrature rules that the optimisers did not
use, and each estimate is shifted by four standard errors in the direction that increases gamma.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from sobolab.checks import Array
from sobolab.interpolation.general.dual import solve_dual
from sobolab.interpolation.general.optimisation import FieldNorms
from sobolab.interpolation.general.primal import solve_primal
from sobolab.interpolation.general.problem import InterpolationProblem
from sobolab.interpolation.interpolant import Interpolant
from sobolab.native.blas import limit_blas_threads

MAX_SITE_COUNT = 4000
# Relative to the data's extent. Quadrature points lie as close to a site as 1e-6 of its separation.
_MIN_RELATIVE_SEPARATION = 1e-8
_MIN_SEPARATION = 1e-15  # negative powers of a smaller separation overflow
_VALIDATION_SEEDS = range(100, 108)  # the optimisers' quadrature rules use seeds below 10
_STANDARD_ERROR_COUNT = 4
_BATCH_SIZE = 20_000  # points per evaluation, which bounds the memory of the patch matrices
_UNDERFLOW_DISTANCE = 1e4  # f underflows to 0 at this distance from the data


class NearMinimiser(Interpolant):
    method = "general"

    @limit_blas_threads()
    def __init__(self, sites: Array, values: Array, k: int, p: float) -> None:
        super().__init__(sites, values, k, p)
        if len(sites) > MAX_SITE_COUNT:
            raise ValueError(
                f"the general solver takes at most {MAX_SITE_COUNT:,} sites, not {len(sites):,}, "
                'since its time is quadratic in their number: use fewer sites, or method="bump"'
            )
        self._centre = (sites.min(axis=0) + sites.max(axis=0)) / 2
        order = np.lexsort(sites.T)  # makes the quadrature independent of the row order
        self._problem = InterpolationProblem(
            sites[order] - self._centre, self._scaled_values[order], k, p
        )
        self._extent = np.abs(self._problem.sites).max()
        min_separation = max(_MIN_RELATIVE_SEPARATION * self._extent, _MIN_SEPARATION)
        if self._problem.separations.min() < min_separation:
            raise self._build_conditioning_error(
                f"the quadrature cannot resolve separations below {min_separation:.1e}"
            )
        try:
            self._solution = solve_primal(self._problem)
        except np.linalg.LinAlgError as error:
            raise self._build_conditioning_error(str(error)) from None

    def _evaluate(self, points: Array) -> Array:
        limit = self._extent + _UNDERFLOW_DISTANCE
        centred = (points - self._centre).clip(-limit, limit)
        evaluate_batch = partial(
            self._solution.function.evaluate_derivatives, self._problem.alphas[:1]
        )
        batches = np.split(centred, range(_BATCH_SIZE, len(points), _BATCH_SIZE))
        return np.concatenate([evaluate_batch(batch)[0] for batch in batches])

    @limit_blas_threads()
    def _compute_seminorms(self) -> Array:
        evaluate_fields = partial(
            self._solution.function.evaluate_derivatives, self._problem.alphas
        )
        return self._estimate_norm_upper_bounds(evaluate_fields, self.p)

    @limit_blas_threads()
    def _compute_lower_bound(self) -> float:
        fields = solve_dual(self._problem, self._solution)
        max_norm = self._estimate_norm_upper_bounds(fields.evaluate, self._problem.q).max()
        return abs(fields.multipliers @ self._problem.values) / max_norm

    def _estimate_norm_upper_bounds(
        self, evaluate_fields: Callable[[Array], Array], power: float
    ) -> Array:
        """Return an upper confidence bound on the L^power norm of each field."""

        def estimate_norms(seed: int) -> Array:
            rule = self._problem.build_quadrature(16, 4096, seed)
            order = np.argsort(rule.points[:, -1])  # for `PatchBasis`
            return FieldNorms(
                evaluate_fields(rule.points[order]), rule.weights[order], power
            ).values

        norms = np.array(list(map(estimate_norms, _VALIDATION_SEEDS)))
        scale = norms.max(axis=0)
        integrals = (norms / scale) ** power
        standard_error = integrals.std(axis=0, ddof=1) / np.sqrt(len(integrals))
        upper_bounds = integrals.mean(axis=0) + _STANDARD_ERROR_COUNT * standard_error
        return scale * upper_bounds ** (1 / power)

    def _build_conditioning_error(self, cause: str) -> ValueError:
        return ValueError(
            f"the general solver cannot resolve these sites in the space (k, p) = ({self.k}, "
            f"{self.p:g}) in double precision ({cause}). The larger kp/d is, the further apart "
            "they must be: decrease k or p, merge the closest sites, or drop far outliers"
        )
