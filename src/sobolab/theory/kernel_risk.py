"""The predicted risk of interpolating pure noise on the sphere S^d with the kernel -|x - y|.

The prediction is a heuristic, from Gaussian equivalence (Mallinar et al., arXiv:2207.06569). The
harmonics of degree l >= 1 have the eigenvalue lambda_l = Gamma(l - 1/2) / Gamma(l + d + 1/2) and
the multiplicity N_l. With a_l = lambda_l / (lambda_l + c), and c such that 1 + sum N_l a_l = n, the
risk is q / (1 - q) for q = (1 + sum N_l a_l^2) / n.
"""

import math
from functools import cache

import numpy as np
from scipy.optimize import brentq
from scipy.special import log_expit

from sobolab.checks import Array

# Every degree up to about 100, then a geometric grid, on which the sums become trapezoidal rules.
_DEGREES = np.unique(np.geomspace(1, 1e15, 4000).round())


def predict_interpolation_risk(d: int, n: float) -> float:
    """Return the predicted risk for noise of variance 1. It tends to 1 / d as n grows.

    >>> round(predict_interpolation_risk(4, 1e9), 3)
    0.25
    """
    log_eigenvalues, log_weights = _compute_log_spectrum(d)

    def compute_sum(log_c: float, power: int) -> float:
        log_terms = log_weights + power * log_expit(log_eigenvalues - log_c)
        return 1 + float(np.exp(log_terms.clip(max=600)).sum())  # no term is clipped at the root

    log_c = brentq(lambda x: math.log(compute_sum(x, 1) / n), log_eigenvalues[-1], 50)
    q = compute_sum(log_c, 2) / n
    return q / (1 - q)


@cache
def _compute_log_spectrum(d: int) -> tuple[Array, Array]:
    """Return log lambda_l, and the log of N_l times the grid spacing, for l in `_DEGREES`."""
    degrees = _DEGREES[:, None]
    log_multiplicities = (
        np.log((2 * _DEGREES + d - 1) / (_DEGREES + d - 1))
        + np.log(degrees + np.arange(1, d)).sum(axis=1)
        - math.lgamma(d)
    )
    log_eigenvalues = -np.log(degrees - 0.5 + np.arange(d + 1)).sum(axis=1)
    return log_eigenvalues, log_multiplicities + np.log(np.gradient(_DEGREES))
