"""Newton's method with a line search, to minimise N(f) = sum over j of |B_j f|_p."""

from collections.abc import Sequence

import numpy as np

from sobolab.checks import Array
from sobolab.interpolation.plane.elements import SamplingOperator
from sobolab.interpolation.plane.equations import NormalEquations

_MAX_ITERATIONS = 300
_MIN_CONTRACTION = 0.03  # of the decrement per step, typical of the linear convergence at p = 2.5


class PNorm:
    """|z|_p, its gradient, and `curvature`: the Hessian's diagonal part times |z|_p / (p - 1)."""

    def __init__(self, z: Array, p: float) -> None:
        scaled = np.abs(z)
        scale = scaled.max()
        scaled /= scale
        power = scaled ** (p - 2)
        scaled_norm = float((power * scaled) @ scaled) ** (1 / p)
        self.value = scale * scaled_norm
        self.curvature = power * scaled_norm ** (2 - p)
        self.gradient = self.curvature * z / self.value


def minimise_norm_sum(
    operators: Sequence[SamplingOperator],
    equations: NormalEquations,
    initial_values: Array,
    p: float,
    tolerance: float,
) -> Array:
    """Minimise N over the free nodes, until the squared Newton decrement / N < `tolerance`.

    The last decrement is extrapolated from the two before it, which saves a factorisation.
    """
    nodal_values, relative_decrement = initial_values.copy(), 1.0
    samples = [operator.matrix @ nodal_values for operator in operators]
    norms = [PNorm(z, p) for z in samples]
    transposes = [operator.matrix.T for operator in operators]
    for _ in range(_MAX_ITERATIONS):
        values = np.array([norm.value for norm in norms])
        # The Hessian vanishes where f is flat. Regularise it by a floor that shrinks with the
        # decrement, and so affects only samples that are negligible at the current accuracy.
        floor = (1e-2 * relative_decrement / len(samples[0])) ** (1 - 2 / p)
        solve = equations.build_solver(
            operators, [(norm.curvature + floor) / norm.value for norm in norms]
        )
        gradients = np.array([B @ norm.gradient for B, norm in zip(transposes, norms, strict=True)])
        solutions = solve(gradients)
        # Each norm's Hessian also has a rank-one part, which Woodbury's identity restores.
        coefficients = np.linalg.solve(np.diag(values) - gradients @ solutions.T, values)
        step = -coefficients @ solutions / (p - 1)
        decrement = -gradients.sum(axis=0) @ step
        previous_decrement, relative_decrement = relative_decrement, abs(decrement) / values.sum()
        if relative_decrement < tolerance:
            return nodal_values
        directions = [operator.matrix @ step for operator in operators]
        step_length, norms = _search_line(samples, directions, decrement, values.sum(), p)
        nodal_values += step_length * step
        contraction = max(relative_decrement / previous_decrement, _MIN_CONTRACTION)
        if contraction * relative_decrement < tolerance:
            return nodal_values
        samples = [
            z + step_length * direction for z, direction in zip(samples, directions, strict=True)
        ]
    raise ValueError(
        f"the minimiser for p = {p:g} did not converge in {_MAX_ITERATIONS} Newton steps: "
        f"the relative decrement {relative_decrement:.0e} exceeds tolerance {tolerance:.0e}. "
        "Use a smaller p, or merge the closest sites"
    )


def _search_line(
    samples: list[Array], directions: list[Array], decrement: float, initial_value: float, p: float
) -> tuple[float, list[PNorm]]:
    """Return a step length that lowers N and meets the Wolfe curvature condition, and its norms."""
    low, high, step_length = 0.0, np.inf, 1.0
    for _ in range(60):
        norms = [
            PNorm(z + step_length * direction, p)
            for z, direction in zip(samples, directions, strict=True)
        ]
        slope = sum(
            norm.gradient @ direction for norm, direction in zip(norms, directions, strict=True)
        )
        has_decreased = sum(norm.value for norm in norms) <= initial_value
        if has_decreased and abs(slope) < 0.3 * decrement:
            break
        low, high = (step_length, high) if has_decreased and slope < 0 else (low, step_length)
        step_length = min((low + high) / 2, 2 * step_length)
    return step_length, norms
