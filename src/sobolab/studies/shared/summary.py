"""Helpers for summaries: short tables with human-readable headers, which may contain $TeX$."""

import pandas as pd

from sobolab.plotting.slopes import log_slope


def fit_rounded_slope(rows: pd.DataFrame, y: str, x: str = "n") -> float:
    """Return the log-log slope of column `y` against column `x`, rounded to three decimals."""
    return round(log_slope(rows[x], rows[y]).value, 3)


def select_and_rename_columns(table: pd.DataFrame, **headers: str) -> pd.DataFrame:
    """Select the columns named by the keys of `headers`, and rename them to its values."""
    return table[list(headers)].rename(columns=headers)
