"""Interpolants of pure noise in d = 1 that each violate one hypothesis of Theorem 3.7."""

import numpy as np
from scipy.special import roots_sh_legendre

from sobolab.artifacts.measurement import Measurement
from sobolab.checks import Array
from sobolab.interpolation.interpolate import interpolate
from sobolab.studies.overfitting.singular_kernel import SingularKernelInterpolant


def measure_least_norm_interpolant(data: dict[str, Array], k: int, p: float) -> Measurement:
    """Measure the risk and gamma of the default interpolant.

    For k = 2 this is the Matern interpolant, which overshoots between close sites.
    """
    f = interpolate(data["X"], data["noise"], k, p)
    # Integrate with a Gauss rule between consecutive sites, so that every overshoot is sampled.
    (nodes, weights), knots = roots_sh_legendre(4), np.sort(np.r_[-1, f.sites[:, 0], 1])
    gaps = np.diff(knots)
    values = f((knots[:-1, None] + np.outer(gaps, nodes)).ravel()).reshape(len(gaps), -1)
    rows = {"squared": gaps @ values**2 @ weights / 2, "gamma": f.gamma}
    return Measurement(rows, {"responses": data["noise"], "at_sites": f(data["X"])})


def measure_singular_kernel(data: dict[str, Array], k: int, p: float) -> Measurement:
    """Measure the risk and gamma of the singular-kernel interpolant.

    The norm is computed by quadrature, so gamma is an estimate rather than a certified bound.
    """
    f = SingularKernelInterpolant(data["X"][:, 0], data["noise"])
    points, weights, values, slopes = f.build_quadrature()
    norm = sum((weights @ np.abs(g) ** p) ** (1 / p) for g in (values, slopes))
    rows = {
        "squared": (weights * (np.abs(points) <= 1)) @ values**2 / 2,
        "gamma": norm / interpolate(f.x, f.y, k, p).lower_bound,
    }
    # The kernel is infinite at a site, so evaluate f at a negligible offset.
    at_sites = f.evaluate_near_sites(np.full((len(f.x), 1), 1e-60))[0][:, 0]
    return Measurement(rows, {"responses": f.y, "at_sites": at_sites})
