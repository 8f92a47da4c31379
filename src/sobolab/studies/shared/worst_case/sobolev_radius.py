"""Worst-case risks and critical radii against the Sobolev radius M, at the largest n.

The forms are quadratic in the signal's amplitude, so one profile suffices for all nearby M.
"""

import numpy as np
import pandas as pd

from sobolab.studies.shared.worst_case import grid
from sobolab.studies.shared.worst_case.grid import DESIGN_COLUMNS
from sobolab.studies.shared.worst_case.tuning_rules import (
    ESTIMATION_TUNING,
    TESTING_TUNING,
    TuningRule,
)

_RADIUS_FACTORS = 2.0 ** np.arange(-1, 1.1, 0.5)
_KEY_COLUMNS = [*DESIGN_COLUMNS, "M"]


def tabulate_risk_by_radius(rows: pd.DataFrame) -> pd.DataFrame:
    return _sweep_sobolev_radius(rows, rows["M"].iloc[0] * _RADIUS_FACTORS, ESTIMATION_TUNING)


def tabulate_detection_by_radius(rows: pd.DataFrame) -> pd.DataFrame:
    """Sweep only up to the configured M, because Theorem 3 requires M below a small power of n."""
    return _sweep_sobolev_radius(rows, rows["M"].iloc[0] * _RADIUS_FACTORS / 2, TESTING_TUNING)


def _sweep_sobolev_radius(
    rows: pd.DataFrame, radii: np.ndarray, tuning: TuningRule
) -> pd.DataFrame:
    """Compute the worst case for each M in `radii`, at the theorem's rho and at a control's.

    The control uses the theorem's rho for the smallest M throughout.
    """
    rows = rows[rows["d"] <= max(3, rows["d"].min())]
    largest_size_rows = rows[rows["n"] == rows["n"].max()]
    profiles = pd.concat([largest_size_rows.assign(M=M) for M in radii], ignore_index=True)
    theorem_rho = grid.compute_theorem_rho(
        profiles, tuning.rho_formula, tuning.fit_constants(rows), _KEY_COLUMNS
    )
    control_rho = theorem_rho.assign(rho=theorem_rho.groupby("d")["rho"].transform("first"))
    at_theorem, at_control = (
        tuning.compute_worst_case(profiles, rho) for rho in (theorem_rho, control_rho)
    )
    return grid.merge_with_suffixes(at_theorem, _KEY_COLUMNS, control=at_control)
