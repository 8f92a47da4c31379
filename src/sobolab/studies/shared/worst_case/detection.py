"""The critical radius: the largest norm of a signal in a Sobolev ball that a test can miss.

Given the design, the statistic n T has the cumulants 2^(j-1) (j-1)! (tr S^2j + j f' S^2j f), where
S is the smoother matrix and f the signal. A shifted and scaled chi-square distribution that matches
the first three approximates the power against each signal. Fifteen bisection steps on the log
squared amplitude then find where the power reaches `TARGET_POWER`.
"""

from typing import Literal

import numpy as np
import pandas as pd
from scipy.special import chdtrc, chdtri

from sobolab.checks import Array
from sobolab.plotting.slopes import best_of, mean_over_replicates
from sobolab.studies.shared.level import SIGNIFICANCE_LEVEL
from sobolab.studies.shared.worst_case import grid
from sobolab.studies.shared.worst_case.grid import DESIGN_COLUMNS, RhoFormula
from sobolab.theory.rates import compute_minimax_slope, compute_testing_rho, compute_testing_slope

TARGET_POWER = 0.8
# "gaussian" is the null quantile under Gaussian noise, and "chebyshev" is the paper's threshold.
Threshold = Literal["gaussian", "chebyshev"]


def tabulate_critical_radii(
    rows: pd.DataFrame, formula: RhoFormula = compute_testing_rho
) -> pd.DataFrame:
    """Tabulate the squared critical radius of four tests, for each d and n.

    `radius2` uses the Gaussian threshold and the best rho. The others use the paper's threshold:
    `radius2_theorem` at the theorem's rho, `radius2_unsmoothed` at rho = 0, and `radius2_fixed` at
    a smoothing scale that is constant in n.
    """
    constants = fit_testing_constants(rows, formula)
    theorem_rho = grid.compute_theorem_rho(rows, formula, constants)
    fixed_rho = grid.perturb_rho_exponent(theorem_rho, -theorem_rho["d"].map(compute_testing_slope))
    # Where the theorem's rho is 0, use the largest smoothing scale that is in the grid at every n.
    max_rho = rows.groupby(DESIGN_COLUMNS)["rho"].max().to_numpy()
    size_ratio = fixed_rho["n"] / fixed_rho["n"].max()
    fallback_rho = max_rho * size_ratio ** -compute_minimax_slope(fixed_rho["d"])
    fixed_rho = fixed_rho.assign(rho=fixed_rho["rho"].where(fixed_rho["rho"] > 0, fallback_rho))
    zero_rho = theorem_rho.assign(rho=0.0)
    table = grid.merge_with_suffixes(
        compute_critical_radius(rows, "gaussian"),
        on=DESIGN_COLUMNS,
        theorem=compute_critical_radius_at_rho(rows, theorem_rho),
        unsmoothed=compute_critical_radius_at_rho(rows, zero_rho).drop(columns="rho"),
        fixed=compute_critical_radius_at_rho(rows, fixed_rho),
    )
    return table.assign(constant=table["d"].map(constants))


def fit_testing_constants(
    rows: pd.DataFrame, formula: RhoFormula = compute_testing_rho
) -> pd.Series:
    """Return, by d, the constant of `formula` that is optimal at the calibration size."""
    optimum = compute_critical_radius(grid.refine_at_calibration_size(rows), "chebyshev")
    return grid.fit_rho_constants(rows, optimum, formula)


def compute_critical_radius_at_rho(rows: pd.DataFrame, rho: pd.DataFrame) -> pd.DataFrame:
    """Compute the squared critical radius with the paper's threshold, at each design's `rho`."""
    by = [name for name in rho if name != "rho"]
    return compute_critical_radius(grid.interpolate_at_rho(rows, rho), "chebyshev", by)


def compute_critical_radius(
    rows: pd.DataFrame, threshold: Threshold, by: list[str] = DESIGN_COLUMNS
) -> pd.DataFrame:
    """Compute the squared critical radius, minimised over rho, for each group of `by`."""
    log_amplitudes = rows.assign(
        detectable=np.log(_find_detectable_amplitude(rows, threshold)),
        allowed=2 * np.log(rows["M"] / rows["omega"]),
    )
    by_design = log_amplitudes.pivot(
        index=[*by, "rho", "replicate"], columns="omega", values=["detectable", "allowed"]
    )
    pairs = zip(by_design["detectable"].to_numpy(), by_design["allowed"].to_numpy(), strict=True)
    radii = by_design.index.to_frame(index=False).assign(
        radius2=[_find_largest_undetected_amplitude(*pair) for pair in pairs]
    )
    return best_of(mean_over_replicates(radii, [*by, "rho"], "radius2"), by, "radius2")


def compute_power(
    rows: pd.DataFrame, squared_amplitude: Array | float, threshold: Threshold
) -> Array:
    """Return the power of the test against each row's signal."""
    critical_value = _compute_critical_value(rows, threshold)
    return _compute_tail_probability(rows, squared_amplitude, critical_value)


def _compute_cumulant(rows: pd.DataFrame, squared_amplitude: Array | float, j: int) -> Array:
    trace, form = (rows[f"{name}{2 * j}"].to_numpy() for name in ("trace", "form"))
    factor = {1: 1, 2: 2, 3: 8}[j]
    return factor * rows["n"].to_numpy() * (trace + j * squared_amplitude * form.clip(0))


def _match_chi_square(
    rows: pd.DataFrame, squared_amplitude: Array | float
) -> tuple[Array, Array, Array]:
    """Return the shift, scale and degrees of freedom that match the first three cumulants."""
    mean, variance, third_cumulant = (
        _compute_cumulant(rows, squared_amplitude, j) for j in (1, 2, 3)
    )
    scale, dof = third_cumulant / (4 * variance), 8 * variance**3 / third_cumulant**2
    return mean - scale * dof, scale, dof


def _compute_critical_value(rows: pd.DataFrame, threshold: Threshold) -> Array:
    if threshold == "chebyshev":
        mean, variance = (_compute_cumulant(rows, 0.0, j) for j in (1, 2))
        return mean + np.sqrt(variance / SIGNIFICANCE_LEVEL)
    shift, scale, dof = _match_chi_square(rows, 0.0)
    return shift + scale * chdtri(dof, SIGNIFICANCE_LEVEL)


def _compute_tail_probability(
    rows: pd.DataFrame, squared_amplitude: Array | float, critical_value: Array
) -> Array:
    shift, scale, dof = _match_chi_square(rows, squared_amplitude)
    return chdtrc(dof, np.maximum(critical_value - shift, 0) / scale)


def _find_detectable_amplitude(rows: pd.DataFrame, threshold: Threshold) -> Array:
    """Find the squared amplitude at which the power is `TARGET_POWER`, by bisection."""
    critical_value = _compute_critical_value(rows, threshold)
    log_amplitudes = np.full(len(rows), -5.0)
    for step in 8 * 0.5 ** np.arange(15):
        power = _compute_tail_probability(rows, np.exp(log_amplitudes), critical_value)
        log_amplitudes += np.where(power < TARGET_POWER, step, -step)
    return np.exp(log_amplitudes)


def _find_largest_undetected_amplitude(log_detectable: Array, log_allowed: Array) -> float:
    """Return the largest squared amplitude that lies in the ball and is not detected.

    For each frequency, `log_detectable` is the log of the smallest detectable squared amplitude,
    and `log_allowed` of the largest in the ball. Both are interpolated linearly between
    frequencies.
    """
    is_finite = np.isfinite(log_detectable)
    log_detectable, log_allowed = log_detectable[is_finite], log_allowed[is_finite]
    gap = log_detectable - log_allowed
    sign_changes = np.flatnonzero(gap[:-1] * gap[1:] < 0)
    crossings = (
        log_allowed[sign_changes]
        - gap[sign_changes] * np.diff(log_allowed)[sign_changes] / np.diff(gap)[sign_changes]
    )
    return float(np.exp(max([*np.minimum(log_detectable, log_allowed), *crossings])))
