"""The continuum limits of a radius graph on a uniform design."""

import math

import numpy as np

from sobolab.checks import Array
from sobolab.designs.domains import DOMAINS
from sobolab.graphs.kernels import KERNELS


def compute_laplacian_scale(
    domain: str, d: int, n: int, radius: float, kernel: str = "boxcar"
) -> float:
    """Return c such that L acts on smooth functions as c times the negative Laplace operator."""
    K = KERNELS[kernel]
    interior_degree = n * K.mass(d) * radius**d / DOMAINS[domain].compute_volume(d)
    return interior_degree * radius**2 * K.sigma(d) / 2


def compute_energy_scale(d: int, n: int, radius: float, kernel: str = "boxcar") -> float:
    """Return c such that f' L f / c tends to (sigma_K / 2) int |grad f|^2 p^2, as in (13)."""
    return KERNELS[kernel].mass(d) * float(n) ** 2 * radius ** (d + 2)


def compute_continuum_spectrum(domain: str, d: int, count: int) -> Array:
    """Return the lowest eigenvalues of the negative Laplace operator (Neumann on the cube).

    >>> compute_continuum_spectrum("sphere", 2, 5)
    array([0., 2., 2., 2., 6.])
    """
    if domain == "sphere":
        levels = range(count)
        multiplicities = [math.comb(k + d, d) - math.comb(max(k + d - 2, 0), d) for k in levels]
        return np.repeat([k * (k + d - 1.0) for k in levels], np.minimum(multiplicities, count))[
            :count
        ]
    if domain not in ("cube", "torus"):
        raise ValueError(
            f"domain must be cube, sphere or torus for a closed-form spectrum, not {domain!r}"
        )
    axis_frequencies = np.arange(count) / 2 if domain == "cube" else (np.arange(count) + 1) // 2
    values = np.zeros(1)
    for _ in range(d):
        values = np.sort(np.add.outer(values, (np.pi * axis_frequencies) ** 2), axis=None)[:count]
    return values


def compute_optimal_risk(d: int, n: int, M: float) -> float:
    """Return the continuum smoother's worst-case risk at its optimal smoothing parameter.

    The worst case is over the H^1 ball of radius M on the cube, for d <= 3.
    """
    variance = 2**d * (4 * math.pi) ** (-d / 2) * math.gamma(2 - d / 2)
    scale = (2 * d * variance / (M**2 * n)) ** (2 / (2 + d))
    return scale * M**2 * (1 / 4 + 1 / (2 * d))


def compute_weyl_lower_constant(d: int, kernel: str = "boxcar") -> float:
    """Return the limit of c_3 in Lemma 2 on the cube, attained by the (d + 1)-th eigenvalue."""
    return KERNELS[kernel].sigma(d) * math.pi**2 / (2**d * 8 * (d + 1) ** (2 / d))
