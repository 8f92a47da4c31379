"""A model of the tuned worst-case risk at any n, calibrated on one graph of the same degree.

The variance per node depends on n only through the torus's periodic excess. The smoothing scale t
is proportional to the squared radius, so to n^(-2/d), and the worst squared bias is M^2 t / 4.
"""

import numpy as np
import pandas as pd
from scipy.interpolate import make_interp_spline

from sobolab.checks import Array
from sobolab.theory.torus import compute_periodic_excess

_U_GRID = np.geomspace(1, 2**15, 241)


def _interpolate_in_u(rows: pd.DataFrame, column: str, u: Array) -> Array:
    """Interpolate on logarithmic axes, and continue the last slope beyond the measured u."""
    log_u, log_values = np.log(rows["u"].to_numpy()), np.log(rows[column].to_numpy())
    inside = make_interp_spline(log_u, log_values)(np.log(u))
    outside = make_interp_spline(log_u, log_values, k=1)(np.log(u))
    return np.exp(np.where(np.log(u) <= log_u[-1], inside, outside))


def predict_tuned_risk(rows: pd.DataFrame, n: float) -> float:
    """Predict the minimum over u of the risk at size `n`, from the `rows` of one graph."""
    d, measured_n, M = (rows[name].iloc[0] for name in ("d", "n", "M"))
    scales = _interpolate_in_u(rows, "scale", _U_GRID) * (measured_n / n) ** (2 / d)
    variances = _interpolate_in_u(rows, "variance", _U_GRID)
    return np.min(M**2 * scales / 4 + variances + compute_periodic_excess(d, scales) / n)


def compute_tuned_risk(rows: pd.DataFrame) -> float:
    """Return the minimum over u of the measured risk of one graph."""
    u = _U_GRID[rows["u"].max() >= _U_GRID]
    return np.min(_interpolate_in_u(rows, "bias", u) + _interpolate_in_u(rows, "trace2", u))
