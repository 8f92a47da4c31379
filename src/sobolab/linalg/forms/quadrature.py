"""Quadratic forms of single vectors, by Lanczos quadrature.

The form v' f(L) v is the integral of f against the spectral measure of v. The Lanczos recurrence
gives the Gauss rule for that integral (Golub and Meurant, 2010). It stops when the Gauss and
Gauss-Radau bounds agree within the tolerance.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sobolab.checks import Array
from sobolab.graphs.laplacian import Laplacian
from sobolab.linalg.lanczos import iter_lanczos_coefficients
from sobolab.linalg.products import dot


@dataclass(frozen=True)
class LanczosForms:
    """Like `QuadraticForms`, but faster for a few vectors. The relative error is below `rtol`.

    The derivatives of (1 + rho x)^-p alternate in sign, so the Gauss rule is a lower bound, and the
    Gauss-Radau rule with a node at 0 is an upper bound.
    """

    L: Laplacian
    rhos: Array
    powers: Sequence[int]
    rtol: float | Array  # a scalar, or one value per power
    lane_count = 1

    def __call__(self, vectors: Array) -> Array:
        return np.stack([self._evaluate_vector(vector) for vector in vectors.T], axis=-1)

    def _evaluate_vector(self, vector: Array) -> Array:
        basis = np.zeros((3, self.L.n))
        basis[0] = vector
        basis[0] /= math.sqrt(squared_norm := dot(basis[0], basis[0]))
        alphas, betas = [], []
        # The next diagonal entry that gives the tridiagonal matrix an eigenvalue of 0.
        radau_entry = 0.0
        for alpha, beta in iter_lanczos_coefficients(self.L, np.ones(self.L.n), 1, basis):
            alphas.append(alpha)
            betas.append(beta)
            pivot = alpha - radau_entry
            lower = self._apply_quadrature(alphas, betas[:-1])
            if min(pivot, beta) <= 1e-12 * alpha:  # invariant subspace: the rule is exact
                return squared_norm * lower
            radau_entry = beta**2 / pivot
            upper = self._apply_quadrature([*alphas, radau_entry], betas)
            if (upper - lower <= 2 * self.rtol * lower).all():
                break
        return squared_norm * (lower + upper) / 2

    def _apply_quadrature(self, diagonal: list[float], off_diagonal: list[float]) -> Array:
        """Integrate with the nodes and weights from the tridiagonal matrix's eigendecomposition."""
        nodes, vectors = np.linalg.eigh(np.diag(diagonal) + np.diag(off_diagonal, -1))
        shrinkage = 1 / (1 + self.rhos[:, None, None] * nodes)
        return (shrinkage ** np.array(self.powers)[:, None] * vectors[0] ** 2).sum(axis=-1)
