"""The null distribution of |S e|^2, for the smoother S = (I + rho L)^-1 and Gaussian noise e.

It is a weighted sum of chi-square variables, whose scales are the eigenvalues of S^2. Up to
`_MAX_EXACT_NODES` they come from the full spectrum. Larger graphs match six cumulants, which are
estimated from random probe vectors.
"""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import brentq

from sobolab.checks import Array
from sobolab.graphs.laplacian import Laplacian
from sobolab.linalg.eigen.lowest import compute_lowest_eigenpairs
from sobolab.linalg.eigen.spectrum import compute_full_spectrum
from sobolab.linalg.forms.quadratic import QuadraticForms
from sobolab.linalg.forms.traces import probe_traces

_MAX_EXACT_NODES = 2500
_PROBE_COUNT = 1024
_QUADRATURE_TERMS, _EIGENVALUE_COUNT = 3, 50


@dataclass(frozen=True)
class ChiSquareSum:
    """The distribution of Q = sum_j scales_j * chi^2(degrees_j)."""

    scales: Array
    degrees: Array

    @property
    def mean(self) -> float:
        return float(self.degrees @ self.scales)

    @property
    def variance(self) -> float:
        return float(2 * self.degrees @ self.scales**2)

    def compute_tail_probability(self, x: float) -> float:
        """Return P(Q > x), to about six significant digits however small it is.

        Invert the moment generating function along a ray from its saddlepoint at 60 degrees, where
        the integrand decays without oscillating.
        """
        if x <= 1e-12 * self.mean:
            return 1.0
        scales, x = self.scales / self.scales.max(), x / self.scales.max()
        if x > 2 * self.degrees @ scales + 1e4:
            return 0.0

        def compute_slope(t: float) -> float:
            return self.degrees @ (scales / (1 - 2 * t * scales)) - x - 1 / t

        # Left of the pole at 0, the same integral is minus the lower tail.
        is_lower_tail = x < self.degrees @ scales
        bracket = (-(self.degrees.sum() + 2) / x, -1e-15) if is_lower_tail else (1e-15, 0.5 - 1e-15)
        saddle = brentq(compute_slope, *bracket, rtol=1e-6)
        step = np.exp(np.arange(-18, 18, 0.1) + 1j * np.pi / 3) * min(abs(saddle), 0.5 - saddle)
        t = saddle + step
        cumulant = -(np.log(1 - 2 * t[:, None] * scales) * self.degrees).sum(axis=1) / 2
        return float(is_lower_tail + (np.exp(cumulant - t * x) * step / t).imag.sum() * 0.1 / np.pi)

    def compute_chebyshev_bound(self, x: float) -> float:
        """Return the smallest level at which x exceeds mean + sqrt(variance / level)."""
        return min(1.0, self.variance / (x - self.mean) ** 2) if x > self.mean else 1.0


def compute_null_distributions(L: Laplacian, rhos: Array, centred: bool) -> list[ChiSquareSum]:
    """Return the distribution at each rho for unit noise, with its mean removed if `centred`."""
    rhos, nullity = rhos.clip(max=1e30), L.n_components - centred
    if L.n <= _MAX_EXACT_NODES:
        spectrum = compute_full_spectrum(L)[int(centred) :]
        return [_pool_scales((1 + rho * spectrum) ** -2.0) for rho in rhos]
    with QuadraticForms(
        L, rhos, range(2, 4 * _QUADRATURE_TERMS + 1, 2), 1e-9 / L.n, _PROBE_COUNT
    ) as forms:
        traces = probe_traces(forms, _PROBE_COUNT)
    distributions, lowest_eigenvalues = [], None
    for rho, moments in zip(rhos, traces, strict=True):
        if nullity or moments[1] > 0.05:
            distributions.append(_match_cumulants(moments, nullity))
        else:
            # High cumulants are too small to estimate, but the lowest eigenvalues set the tail.
            if lowest_eigenvalues is None:
                lowest_eigenvalues = compute_lowest_eigenpairs(L, _EIGENVALUE_COUNT)[0]
            pooled = _pool_scales(scales := (1 + rho * lowest_eigenvalues) ** -2.0)
            remaining_trace, scale = max(moments[0] - scales.sum(), 0), scales[-1] / 3
            distributions.append(
                ChiSquareSum(
                    np.append(pooled.scales, scale),
                    np.append(pooled.degrees, remaining_trace / scale),
                )
            )
    return distributions


def _pool_scales(scales: Array) -> ChiSquareSum:
    """Merge scales within 5% of each other into one term with the same mean and variance."""
    if scales.max() < 1e-7:
        raise ValueError(
            "rho is too large to test: the fit is constant, since the largest eigenvalue of the "
            f"squared smoother is {scales.max():.2g}, below 1e-7"
        )
    _, bins = np.unique(np.log(scales.clip(1e-6 * scales.max())) // 0.05, return_inverse=True)
    sums, square_sums = np.bincount(bins, scales), np.bincount(bins, scales**2)
    return ChiSquareSum(square_sums / sums, sums**2 / square_sums)


def _match_cumulants(moments: Array, nullity: int) -> ChiSquareSum:
    """Return a short sum whose cumulants match `moments`, which are tr S^2, tr S^4, and so on.

    Its terms are the Gauss quadrature rule of the spectrum of S^2, and one of scale 1 for the
    `nullity` vectors that are constant on components, which S leaves unchanged.
    """
    hankel = moments[np.add.outer(np.arange(_QUADRATURE_TERMS), np.arange(_QUADRATURE_TERMS + 1))]
    eigenvalues, eigenvectors = np.linalg.eigh(hankel[:, :-1])
    is_significant = eigenvalues > 1e-7 * max(eigenvalues[-1], 1)
    whitening = eigenvectors[:, is_significant] / np.sqrt(eigenvalues[is_significant])
    scales, vectors = np.linalg.eigh(whitening.T @ hankel[:, 1:] @ whitening)
    degrees = (hankel[0, :-1] @ whitening @ vectors) ** 2 / scales
    scales, degrees = np.append(scales, 1.0), np.append(degrees, nullity)
    return ChiSquareSum(scales[degrees > 0], degrees[degrees > 0])
