"""Lemma 4.4's subset for standard normal noise: well-separated points with large noise."""

import numpy as np
from scipy.special import ndtr

from sobolab.checks import Array
from sobolab.designs.domains import radius_for

# |noise| exceeds 1 with probability rho = 2 Phi(-1), and this bound with probability <= rho / 2.
_MAX_NOISE = np.sqrt(2 * np.log(4 / (2 * ndtr(-1))))
LIMITING_FRACTION = float(2 * np.exp(-0.5) * (ndtr(_MAX_NOISE) - ndtr(1)))


def compute_min_separation(domain: str, d: int, n: int) -> float:
    """Return the radius of a ball whose expected number of points is 1/2."""
    return radius_for(domain, d, n, degree=0.5)


def compute_subset_mask(separations: Array, noise: Array, min_separation: float) -> Array:
    return (separations >= min_separation) & (np.abs(noise) >= 1) & (np.abs(noise) <= _MAX_NOISE)
