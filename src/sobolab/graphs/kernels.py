"""Edge-weight kernels that meet condition (K1): non-increasing, Lipschitz on [0, 1], K(1) > 0."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np

from sobolab.checks import Array


def compute_ball_volume(m: int) -> float:
    """Return the volume of the unit ball in m dimensions."""
    return math.exp(m / 2 * math.log(math.pi) - math.lgamma(m / 2 + 1))


@cache
def _compute_gauss_legendre_rule(node_count: int) -> tuple[Array, Array]:
    return np.polynomial.legendre.leggauss(node_count)


@dataclass(frozen=True)
class Kernel:
    """A kernel with K(0) = 1. Dividing it by `mass` gives the paper's, which integrates to 1.

    >>> round(KERNELS["boxcar"].mass(2), 6), round(KERNELS["boxcar"].sigma(2), 6)
    (3.141593, 0.25)
    """

    profile: Callable[[Array], Array]  # K as a function of (distance / radius) squared

    def mass(self, m: int) -> float:
        """Return the integral of K(|z|) over R^m."""
        return m * compute_ball_volume(m) * self._compute_radial_moment(m - 1)

    def sigma(self, m: int) -> float:
        """Return sigma_K, the second moment of the normalised kernel along one axis."""
        return self._compute_radial_moment(m + 1) / (m * self._compute_radial_moment(m - 1))

    def compute_second_moment(self, m: int) -> float:
        """Return the second moment of the unnormalised K, which scales a graph's energy."""
        return self.mass(m) * self.sigma(m)

    def _compute_radial_moment(self, power: int) -> float:
        """Integrate K(t) t^power over [0, 1] by Gauss-Legendre quadrature."""
        nodes, weights = _compute_gauss_legendre_rule(32 + power)
        t = (nodes + 1) / 2
        return float(weights @ (self.profile(t * t) * t**power) / 2)


KERNELS = {
    "boxcar": Kernel(np.ones_like),
    "gaussian": Kernel(lambda squared: np.exp(-2 * squared)),
    "exponential": Kernel(lambda squared: np.exp(-2 * np.sqrt(squared))),
    "quadratic": Kernel(lambda squared: 1 - 0.75 * squared),
}


def get_kernel(name: str) -> Kernel:
    if name not in list(KERNELS):
        raise ValueError(f"kernel must be one of {', '.join(KERNELS)}, not {name!r}")
    return KERNELS[name]
