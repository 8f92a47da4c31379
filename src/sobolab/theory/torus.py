"""Continuum smoothers on the flat torus [-1, 1]^d, whose frequencies are pi |j| for integer j."""

import math

import numpy as np

from sobolab.checks import Array
from sobolab.graphs.kernels import compute_ball_volume


def compute_periodic_excess(d: int, scales: Array) -> Array:
    """Return tr S^2 for S = (1 - t Laplacian)^-1, minus its value for that volume of R^d.

    It is the integral over tau of (tau / t^2) exp(-tau / t) (theta^d - (pi tau)^(-d/2)), where
    theta(tau) is the sum over integers j of exp(-tau pi^2 j^2). Both terms diverge for d >= 4, but
    their difference does not. `scales` holds the values of t.
    """
    log_tau = np.arange(math.log(0.01), math.log(50 * max(1, np.max(scales))), 0.02)
    tau, j = np.exp(log_tau), np.arange(1, 16)[:, None]
    # Poisson summation gives theta sqrt(pi tau) - 1 without cancellation at small tau.
    relative_excess = np.where(
        tau < 1,
        2 * np.exp(-(j**2) / tau).sum(axis=0),
        (1 + 2 * np.exp(-tau * (np.pi * j) ** 2).sum(axis=0)) * np.sqrt(np.pi * tau) - 1,
    )
    heat_excess = (np.pi * tau) ** (-d / 2) * np.expm1(d * np.log1p(relative_excess))
    ratios = tau / np.asarray(scales)[..., None]
    return np.trapezoid(ratios**2 * np.exp(-ratios) * heat_excess, log_tau)


def compute_pinsker_risk(d: int, n: float, M: float) -> float:
    """Return the asymptotic minimax risk over the H^1 ball of radius M, for unit noise.

    Pinsker's filter is 1 - omega / W up to the cutoff W, and there are C omega^d modes below omega.
    """
    C = compute_ball_volume(d) / math.pi**d
    cutoff = (M**2 * n * (d + 1) * (d + 2) / (C * d)) ** (1 / (d + 2))
    return C * cutoff**d / ((d + 1) * n)
