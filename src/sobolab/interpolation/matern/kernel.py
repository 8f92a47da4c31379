"""Matern interpolation: the minimiser of a Hilbert norm H that is equivalent to the W^{k,2} norm.

H^2 = int (1 + |w|^2)^k |F f|^2 = sum of m_alpha |D^alpha f|_2^2, with multinomial m_alpha. The
reproducing kernel of H is the Matern kernel of order nu = k - d/2. `collocation` solves for the
weights, and `moments` computes the seminorms.
"""

from functools import cache
from math import comb, gamma, pi

import numpy as np

from sobolab.checks import Array
from sobolab.interpolation.derivatives import compute_hilbert_norm_weights
from sobolab.interpolation.interpolant import Interpolant, compute_hoelder_bound
from sobolab.interpolation.matern.collocation import solve_kernel_weights
from sobolab.interpolation.matern.moments import compute_squared_seminorms
from sobolab.interpolation.matern.radial import build_bessel_table, evaluate_radial_sum

_MAX_DERIVATIVE_COUNT = 10_000
_ROUNDING_TOLERANCE = 1e-3  # on the relative rounding error of the norm


class MaternInterpolant(Interpolant):
    """f = sum c_i K(x - x_i), where K is the reproducing kernel of H.

    The sum of seminorms is defined only for an integer k. For a fractional k, the norm is H itself.
    """

    method = "matern"

    def __init__(self, sites: Array, values: Array, k: float) -> None:
        super().__init__(sites, values, k, 2)
        self._table = _build_kernel_table(k, sites.shape[1])
        try:
            self._weights = solve_kernel_weights(self._table, sites, self._scaled_values)
        except np.linalg.LinAlgError as error:
            raise self._build_conditioning_error(str(error)) from None

    @property
    def hilbert_norm(self) -> float:
        """The Hilbert norm H, which this interpolant minimises."""
        return self._scale * float(np.sqrt(self._weights @ self._scaled_values))

    def _evaluate(self, points: Array) -> Array:
        return evaluate_radial_sum(self._table, points, self.sites, self._weights)

    def _compute_seminorms(self) -> Array:
        if self.k % 1:
            return np.sqrt([self._weights @ self._scaled_values])
        k, d = int(self.k), self.sites.shape[1]
        if (term_count := comb(k + d, d)) > _MAX_DERIVATIVE_COUNT:
            raise ValueError(
                f"the norm of W^({k},2)(R^{d}) has {term_count:,} terms, over the limit of "
                f"{_MAX_DERIVATIVE_COUNT:,}: use .hilbert_norm"
            )
        constant = compute_normalising_constant(2 * k, d)
        squares = constant * compute_squared_seminorms(self.sites, self._weights, k)
        # The weights of close sites cancel, so estimate the rounding error of each square.
        error = 2.0**-52 * (self._weights @ self._weights) * _compute_squared_kernel_norm(k, d)
        seminorms = np.sqrt(np.maximum(squares, 0))
        norm_error = (np.sqrt(seminorms**2 + error) - seminorms).sum()
        if norm_error > _ROUNDING_TOLERANCE * seminorms.sum():
            raise self._build_conditioning_error(
                f"the norm's relative rounding error exceeds {_ROUNDING_TOLERANCE:g}"
            )
        return seminorms

    def _compute_lower_bound(self) -> float:
        multinomials = (
            [1] if self.k % 1 else compute_hilbert_norm_weights(int(self.k), self.sites.shape[1])
        )
        seminorms = self.seminorms / self._scale
        return compute_hoelder_bound(seminorms, multinomials * seminorms)

    def _build_conditioning_error(self, cause: str) -> ValueError:
        return ValueError(
            f"the sites are too close together for Matern interpolation with k = {self.k:g} in "
            f"double precision ({cause}): decrease k, merge the closest sites, scale X up, "
            'or use method="bump"'
        )


@cache
def _build_kernel_table(k: float, d: int) -> Array:
    return compute_normalising_constant(k, d) * build_bessel_table(k - d / 2, k - d / 2)


def compute_normalising_constant(k: float, d: int) -> float:
    """Return c such that c r^nu K_nu(r), nu = k - d/2, has Fourier transform (1 + |w|^2)^-k."""
    return 2 ** (1 - k) / ((2 * pi) ** (d / 2) * gamma(k))


def _compute_squared_kernel_norm(k: int, d: int) -> float:
    """Return |K|_2^2, which is also the maximum of the convolution K * K."""
    return gamma(2 * k - d / 2) / (gamma(2 * k) * (4 * pi) ** (d / 2))
