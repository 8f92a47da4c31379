"""Aggregate the measurements into the figure's table."""

import pandas as pd

from sobolab.studies import mean_over_replicates


def mean_errors(rows: pd.DataFrame) -> pd.DataFrame:
    """`rows` has the measured columns, and each scalar parameter: n, replicate, rho, ..."""
    control = rows.groupby("n", as_index=False)["unsmoothed"].mean()
    return mean_over_replicates(rows, ["n", "rho"], "mse").merge(control)


def for_print(table: pd.DataFrame) -> pd.DataFrame:
    """Select the columns for the page and the LaTeX. The CSV file has the whole table."""
    headers = {"n": "$n$", "rho": r"$\rho$", "mse": "Smoothed", "unsmoothed": "Unsmoothed"}
    return table[list(headers)].rename(columns=headers)
