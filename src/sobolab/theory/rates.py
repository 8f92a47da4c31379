"""Rates, smoothing parameters and radii from Green, Balakrishnan and Tibshirani (2021).

`d` is the intrinsic dimension and M the radius of the Sobolev ball. The theorems leave their
constants unspecified; here they are 1.
"""

import math

from sobolab.graphs.kernels import KERNELS


def compute_minimax_slope(d: int, order: int = 1) -> float:
    """Return the exponent of n in the minimax risk over a ball of H^order."""
    return -2 * order / (2 * order + d)


def compute_estimation_slope(d: int, n: float) -> float:
    """Return the log-log slope, near n, of the bound in Theorem 1 (d < 4) or Theorem 2."""
    return compute_minimax_slope(d) if d < 4 else -4 / (3 * d) * (1 - 1 / math.log(n))


def compute_testing_slope(d: int) -> float:
    """Return the exponent of n in the squared critical radius: Theorem 3 if d < 4, else (12)."""
    return -4 / (4 + min(d, 4))


def compute_estimation_rho(
    d: int, n: int, radius: float, M: float, kernel: str = "boxcar"
) -> float:
    """Return the rho of Theorems 1 and 2 for K(0) = 1. Its rate is optimal, but not its constant.

    For d >= 5 the paper prints n^(-4/3d) where its rate needs (log n / n)^(4/3d).
    """
    if d < 4:
        return compute_minimax_rho(d, n, radius, M, kernel)
    return _convert_scale_to_rho(
        M ** (-2 / 3) * (math.log(n) / n) ** (4 / (3 * d)), d, n, radius, kernel
    )


def compute_minimax_rho(d: int, n: int, radius: float, M: float, kernel: str = "boxcar") -> float:
    """Return the rho of Theorem 1, applied in any dimension."""
    return _convert_scale_to_rho((M**2 * n) ** compute_minimax_slope(d), d, n, radius, kernel)


def compute_testing_rho(d: int, n: int, radius: float, M: float, kernel: str = "boxcar") -> float:
    """Return the rho of Theorem 3 for K(0) = 1, or 0 for d >= 4, as in (12)."""
    return (
        _convert_scale_to_rho((M**2 * n) ** compute_testing_slope(d), d, n, radius, kernel)
        if d < 4
        else 0.0
    )


def _convert_scale_to_rho(scale: float, d: int, n: int, radius: float, kernel: str) -> float:
    """Return the rho at which rho L is of the order of `scale` times the Laplace operator."""
    return scale / (n * radius ** (d + 2) * KERNELS[kernel].mass(d))


def compute_estimation_radii(d: int, n: int, M: float) -> tuple[float, float]:
    """Return the bounds of radius condition (R1). At practical n the lower can exceed the upper."""
    return (math.log(n) / n) ** (1 / d), (M ** (d - 4) / n**3) ** (1 / (4 + 2 * d))


def compute_testing_radii(d: int, n: int, M: float) -> tuple[float, float]:
    """Return the bounds of radius condition (R2)."""
    upper = M ** ((d - 8) / (8 + 2 * d)) * n ** ((d - 20) / (32 + 8 * d))
    return compute_estimation_radii(d, n, M)[0], upper
