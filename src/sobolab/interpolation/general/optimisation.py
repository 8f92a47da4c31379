"""The objective of the primal and dual problems, an aggregate of p-norms, and its L-BFGS driver."""

from collections.abc import Callable

import numpy as np
from scipy.optimize import minimize

from sobolab.checks import Array

# Returns the logarithm of the quantity to minimise, and the gradient of that logarithm.
Objective = Callable[[Array], tuple[float, Array]]


class FieldNorms:
    """The L^p norm of each row of `fields`, whose columns are quadrature points with `weights`."""

    def __init__(self, fields: Array, weights: Array, p: float) -> None:
        self.p, self.weight_roots = p, weights ** (1 / p)
        # Scaling each row by its largest entry prevents overflow and underflow in the powers.
        self._scaled = fields * self.weight_roots
        self._row_maxima = np.abs(self._scaled).max(axis=1, keepdims=True) + 1e-300
        self._scaled /= self._row_maxima
        self._signed_powers = np.copysign(np.abs(self._scaled) ** (p - 1), self._scaled)
        self._power_sums = np.einsum("ij,ij->i", self._signed_powers, self._scaled) + 1e-300
        self.values = self._row_maxima[:, 0] * self._power_sums ** (1 / p)

    def compute_log_aggregate(
        self, power: float = 1, row_weights: Array | float = 1
    ) -> tuple[float, Array]:
        """Return log (sum row_weights * norm^power)^(1/power), and its gradient in the fields.

        power=1 gives the sum of the norms, and a large power approximates their maximum.
        """
        terms = row_weights * (self.values / self.values.max()) ** power
        factors = terms / terms.sum() / (self._power_sums * self._row_maxima[:, 0])
        value = np.log(self.values.max()) + np.log(terms.sum()) / power
        return value, self._signed_powers * factors[:, None] * self.weight_roots

    def compute_point_fractions(self, rows: slice) -> Array:
        """Return each point's fraction of norm^p, averaged over `rows`."""
        fractions = self._signed_powers * self._scaled / self._power_sums[:, None]
        return np.mean(fractions[rows], axis=0)


def minimise_lbfgs(
    objective: Objective, variable_count: int, max_evaluations: int, tolerance: float
) -> Array:
    """Minimise `objective` from 0. The variables should be scaled to a curvature of about 1.

    Stop after about `max_evaluations`, or when a step lowers the value by less than `tolerance`.
    """
    initial_value, initial_gradient = objective(np.zeros(variable_count))
    # L-BFGS's first step has length 1, so rescale the variables to make it the Newton step.
    scale = np.linalg.norm(initial_gradient)
    if not scale > 1e-12:
        return np.zeros(variable_count)

    def evaluate_scaled(x: Array) -> tuple[float, Array]:
        value, gradient = objective(scale * x) if x.any() else (initial_value, initial_gradient)
        return value - initial_value, scale * gradient

    options = {"maxfun": max_evaluations, "maxcor": 20, "ftol": tolerance, "gtol": 0}
    x0 = np.zeros(variable_count)
    return scale * minimize(evaluate_scaled, x0, jac=True, method="L-BFGS-B", options=options).x
