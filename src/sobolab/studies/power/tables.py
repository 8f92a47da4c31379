"""Tables of the power study."""

import numpy as np
import pandas as pd

from sobolab.studies.shared.worst_case.claims import (
    TESTING,
    group_fit_rows_by_dimension,
    tabulate_rate_slopes,
)
from sobolab.studies.shared.worst_case.detection import compute_power

_Z = 1.959964  # the 97.5% quantile of the standard normal distribution


def tabulate_power_curves(rows: pd.DataFrame) -> pd.DataFrame:
    squared_amplitude, computed = rows["amplitude"].to_numpy() ** 2, np.full(len(rows), np.nan)
    for threshold in ("gaussian", "chebyshev"):
        computed = np.where(
            rows["calibration"] == threshold,
            compute_power(rows, squared_amplitude, threshold),
            computed,
        )
    table = _add_wilson_interval(rows[["d", "n", "calibration", "amplitude", "rejected", "trials"]])
    return table.assign(computed=computed)


def tabulate_levels(rows: pd.DataFrame) -> pd.DataFrame:
    table = _add_wilson_interval(rows[["n", "noise", "mean", "calibration", "rejected", "trials"]])
    return table.assign(rate_control=rows["rejected_control"] / rows["trials"])


def tabulate_type_two_errors(rows: pd.DataFrame) -> pd.DataFrame:
    return rows[["sweep", "n", "trials", "b", "alpha", "bound", "missed", "missed_control"]]


def tabulate_table2(radii: pd.DataFrame) -> pd.DataFrame:
    unsmoothed = [
        TESTING.fit_slope(rows, "_unsmoothed") for _, rows in group_fit_rows_by_dimension(radii)
    ]
    table = tabulate_rate_slopes(radii, TESTING)
    return table.assign(unsmoothed_theory=-0.5, unsmoothed_measured=unsmoothed).round(3)


def _add_wilson_interval(table: pd.DataFrame) -> pd.DataFrame:
    """Add the rejection rate `rate`, and its 95% Wilson interval as `low` and `high`."""
    rejection_count, trials = table["rejected"], table["trials"]
    centre = (rejection_count + _Z**2 / 2) / (trials + _Z**2)
    half_width = (
        _Z
        * np.sqrt(rejection_count * (1 - rejection_count / trials) + _Z**2 / 4)
        / (trials + _Z**2)
    )
    return table.assign(
        rate=rejection_count / trials, low=centre - half_width, high=centre + half_width
    )
