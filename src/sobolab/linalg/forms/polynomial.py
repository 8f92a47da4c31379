"""Forms v' (I + rho L^order)^-p v from one Chebyshev expansion, for many rho and p at once.

With the spectrum of L mapped to [-1, 1], k products give the 2k moments v' T_j(L) v, and each form
is a weighted sum of them: the kernel polynomial method (Weisse, Wellein, Alvermann and Fehske,
2006). The series is truncated where its remaining coefficients sum to less than `accuracy` in
magnitude.
"""

import math

import numpy as np
from numpy.typing import DTypeLike

from sobolab.checks import Array
from sobolab.graphs.laplacian import Laplacian
from sobolab.linalg.chebyshev import ChebyshevRecurrence, estimate_spectral_bound


class PolynomialForms:
    def __init__(
        self,
        L: Laplacian,
        rhos: Array,
        powers: Array,
        order: int,
        accuracy: float,
        dtype: DTypeLike,
    ) -> None:
        self.L, self.rhos, self.powers, self.order, self.accuracy = L, rhos, powers, order, accuracy
        self._recurrence = ChebyshevRecurrence(L, dtype)
        self._set_spectral_bound(estimate_spectral_bound(L))

    @property
    def product_count(self) -> int:
        """The number of products with L for each block of vectors."""
        return self._coefficients.shape[-1] // 2

    def __call__(self, vectors: Array) -> Array:
        """Return the forms of the columns of `vectors`, with shape (rho, power, vector)."""
        lane_count, forms = self._recurrence.lane_count, []
        for start in range(0, vectors.shape[1], lane_count):
            moments = self._compute_moments(vectors[:, start : start + lane_count])
            forms.append(np.einsum("rpj,jv->rpv", self._coefficients, moments))
        return np.concatenate(forms, axis=2)

    def _set_spectral_bound(self, bound: float) -> None:
        # Round up so that 1 / bound has 10 significant bits, and scales a degree exactly in
        # float32. An error shared by all rows would shift the zero eigenvalue; rho amplifies that.
        mantissa, exponent = math.frexp(1 / bound)
        self._spectral_bound = 1 / math.ldexp(math.floor(mantissa * 2**10), exponent - 10)
        self._coefficients = self._compute_coefficients()

    def _compute_coefficients(self) -> Array:
        """Return coefficients of shape (rho, power, degree), by a DCT at the Chebyshev points."""
        # The coefficients decay by a factor of e every `decay_length` terms.
        decay_length = math.sqrt(
            1 + self.order * self._spectral_bound * self.rhos.max() ** (1 / self.order)
        )
        term_count = 8 + int(decay_length * (self.powers.max() - math.log(self.accuracy)))
        spectrum = (
            (1 + np.cos(np.pi * np.arange(2 * term_count) / term_count)) * self._spectral_bound / 2
        )
        values = (1 + self.rhos[:, None, None] * spectrum**self.order) ** -self.powers[:, None]
        coefficients = np.fft.rfft(values).real / term_count
        coefficients[..., 0] /= 2
        tail_sums = np.cumsum(abs(coefficients[..., ::-1]), axis=-1).max(axis=(0, 1))
        product_count = math.ceil(np.clip((tail_sums > self.accuracy).sum(), 2, term_count) / 2)
        return coefficients[..., : 2 * product_count]

    def _compute_moments(self, vectors: Array) -> Array:
        _, moments = self._recurrence(vectors, 0.0, self._spectral_bound, self.product_count)
        gershgorin_bound = 2 * self.L.degree.max()
        if (
            not (abs(moments) <= 1.01 * moments[0]).all()
            and self._spectral_bound < gershgorin_bound
        ):
            # |T_j| <= 1 on the interval, so a growing moment means that the bound was too low.
            self._set_spectral_bound(gershgorin_bound)
            return self._compute_moments(vectors)
        return moments
