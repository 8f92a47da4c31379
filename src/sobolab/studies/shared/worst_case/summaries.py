"""Summary tables of the slopes of a worst-case quantity."""

import pandas as pd

from sobolab.studies.shared.worst_case.claims import (
    TESTING,
    InferenceTask,
    compute_radius_slope_range,
    group_fit_rows_by_dimension,
    tabulate_rate_slopes,
)

HEADERS = {
    "theory": "Theory",
    "measured": "Measured",
    "control": "Control",
    "best_rho": r"Best $\rho$",
}


def summarise_rate_slopes(
    table: pd.DataFrame, task: InferenceTask, dimension_symbol: str = "d"
) -> pd.DataFrame:
    headers = {"d": f"${dimension_symbol}$"} | HEADERS
    return tabulate_rate_slopes(table, task)[list(headers)].round(3).rename(columns=headers)


def summarise_testing_slopes(table: pd.DataFrame, dimension_symbol: str = "d") -> pd.DataFrame:
    """Add the gain: the paper's test's slope minus the unsmoothed test's."""
    gains = [
        round(TESTING.fit_slope(rows, "_theorem") - TESTING.fit_slope(rows, "_unsmoothed"), 3)
        for _, rows in group_fit_rows_by_dimension(table)
    ]
    return summarise_rate_slopes(table, TESTING, dimension_symbol).assign(Gain=gains)


def summarise_slopes_by_case(
    cases: dict[str, tuple[pd.DataFrame, InferenceTask]], header: str
) -> pd.DataFrame:
    """Return one row of slopes for each case. Each case's table must have a single dimension."""
    rows = {name: summarise_rate_slopes(*case).iloc[0, 1:] for name, case in cases.items()}
    return pd.DataFrame(rows).T.rename_axis(header)


def summarise_radius_slopes(table: pd.DataFrame, task: InferenceTask) -> pd.DataFrame:
    records = [
        (
            d,
            compute_radius_slope_range(task, rows)[-1],
            task.fit_slope(rows, x_column="M"),
            task.fit_slope(rows, "_control", x_column="M"),
        )
        for d, rows in table.groupby("d")
    ]
    return pd.DataFrame(records, columns=["$d$", "Theory", "Measured", "Control"]).round(3)
