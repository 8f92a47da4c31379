"""The worst-case risk over a family of signals, at the best, theorem's and control's rho."""

import pandas as pd

from sobolab.plotting.slopes import best_of, mean_over_replicates
from sobolab.studies.shared.worst_case import grid
from sobolab.studies.shared.worst_case.grid import DESIGN_COLUMNS, RhoFormula
from sobolab.theory.rates import compute_estimation_rho, compute_minimax_slope


def compute_tuned_family_risk(rows: pd.DataFrame, by: list[str] = DESIGN_COLUMNS) -> pd.DataFrame:
    """Compute the minimum over rho of the maximum risk over signals, for each group of `by`.

    Each signal has the amplitude M / omega, which puts it on the Sobolev ball's boundary.
    """
    squared_amplitude = (rows["M"] / rows["omega"]) ** 2
    risks = rows.assign(risk=squared_amplitude * rows["bias"] + rows["trace2"])
    means = mean_over_replicates(risks, [*by, "rho", "omega"], "risk")
    worst_cases = means.loc[means.groupby([*by, "rho"])["risk"].idxmax()]
    return best_of(worst_cases, by, "risk")


def fit_estimation_constants(
    rows: pd.DataFrame, formula: RhoFormula = compute_estimation_rho
) -> pd.Series:
    """Return, by d, the constant of `formula` that is optimal at the calibration size."""
    optimum = compute_tuned_family_risk(grid.refine_at_calibration_size(rows))
    return grid.fit_rho_constants(rows, optimum, formula)


def compute_risk_at_rho(rows: pd.DataFrame, rho: pd.DataFrame) -> pd.DataFrame:
    """Compute the worst-case risk at each design's `rho`."""
    by = [name for name in rho if name != "rho"]
    return compute_tuned_family_risk(grid.interpolate_at_rho(rows, rho), by)


def tabulate_worst_case_risks(
    rows: pd.DataFrame, formula: RhoFormula = compute_estimation_rho
) -> pd.DataFrame:
    """Tabulate `risk` at the best rho, `risk_theorem` and `risk_control`, for each d and n.

    The control's smoothing scale has half the theorem's exponent. For d >= 4, where that exponent
    is already small, the control is rho = 0.
    """
    constants = fit_estimation_constants(rows, formula)
    theorem_rho = grid.compute_theorem_rho(rows, formula, constants)
    control_rho = grid.perturb_rho_exponent(
        theorem_rho, -compute_minimax_slope(theorem_rho["d"]) / 2
    )
    control_rho.loc[control_rho["d"] >= 4, "rho"] = 0
    table = grid.merge_with_suffixes(
        compute_tuned_family_risk(rows, [*DESIGN_COLUMNS, "M"]),
        on=DESIGN_COLUMNS,
        theorem=compute_risk_at_rho(rows, theorem_rho),
        control=compute_risk_at_rho(rows, control_rho),
    )
    return table.assign(constant=table["d"].map(constants))
