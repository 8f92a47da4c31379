"""Least-squares slopes on logarithmic axes, and means over replicates with standard errors."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike


class Slope(NamedTuple):
    value: float
    error: float  # standard error, from the residuals of the fit; NaN for two points


def log_slope(x: ArrayLike, y: ArrayLike) -> Slope:
    """Fit the least-squares slope of log y against log x.

    Parameters
    ----------
    x, y
        Positive values, of equal length.

    Returns
    -------
    Slope
        A named tuple of the slope `value` and its standard error `error`. The standard error is
        estimated from the residuals, and is NaN for two points.

    Examples
    --------
    >>> round(log_slope([1, 10, 100], [5, 0.05, 0.0005]).value, 9)
    -2.0
    """
    log_x, log_y = np.log(np.asarray(x, dtype=float)), np.log(np.asarray(y, dtype=float))
    u, v = log_x - log_x.mean(), log_y - log_y.mean()
    slope = u @ v / (u @ u)
    residual_variance = np.sum((v - slope * u) ** 2) / (len(u) - 2) if len(u) > 2 else np.nan
    return Slope(float(slope), float(np.sqrt(residual_variance / (u @ u))))


def compute_slope_standard_error(x: ArrayLike, y: ArrayLike, se: ArrayLike) -> float:
    """Propagate the standard errors `se` of independent `y` values to `log_slope(x, y)`."""
    u = np.log(np.asarray(x, dtype=float))
    u -= u.mean()
    return float(np.linalg.norm(u * np.divide(se, y)) / (u @ u))


def mean_over_replicates(rows: pd.DataFrame, by: list[str], column: str) -> pd.DataFrame:
    """Average `column` over the replicates of each group.

    Parameters
    ----------
    rows
        The measurements, with a row for each replicate of each group.
    by
        The columns that define the groups.
    column
        The column to average.

    Returns
    -------
    pandas.DataFrame
        A row for each group, with the columns `by`, the mean as `column`, and its standard error
        as `se`.

    Raises
    ------
    ValueError
        If a column of `by` differs between replicates, as a data-dependent rho does. Its groups
        would contain different replicates, and `best_of` would select on their sampling noise.

    Examples
    --------
    >>> rows = pd.DataFrame({"n": [10, 10], "replicate": [0, 1], "mse": [1.0, 3.0]})
    >>> mean_over_replicates(rows, ["n"], "mse")
        n  mse   se
    0  10  2.0  1.0
    """
    if "replicate" in rows and "replicate" not in by:
        _validate_replicate_groups(rows, [by] if isinstance(by, str) else by)
    summary = rows.groupby(by)[column].agg(["mean", "sem"])
    return summary.set_axis([column, "se"], axis=1).reset_index()


def _validate_replicate_groups(rows: pd.DataFrame, by: list[str]) -> None:
    """Raise ValueError if a column of `by` differs between replicates.

    With the preceding columns fixed, some replicate must take every value of the next column. This
    allows different sample sizes to have different replicate counts.
    """
    combinations = rows[[*by, "replicate"]].dropna().drop_duplicates().assign(_all=0)
    if (combinations.value_counts(by) == combinations["replicate"].nunique()).all():
        return  # every group has every replicate
    for index, name in enumerate(by):
        fixed_columns = ["_all", *by[:index]]
        value_counts = combinations.groupby(fixed_columns)[name].nunique()
        counts_by_replicate = combinations.groupby([*fixed_columns, "replicate"])[name].nunique()
        if (counts_by_replicate.groupby(fixed_columns).max() < value_counts).any():
            raise ValueError(
                f"column {name!r} differs between replicates, so its groups would not average the "
                f"same replicates: remove it from by={by}, or group by its index in the grid"
            )


def best_of(table: pd.DataFrame, by: list[str], column: str) -> pd.DataFrame:
    """Select the row of each group that minimises `column`.

    Parameters
    ----------
    table
        The candidate rows.
    by
        The columns that define the groups.
    column
        The column to minimise. Ties go to the first row.

    Returns
    -------
    pandas.DataFrame
        A row for each group, with all the columns of `table`.

    Examples
    --------
    >>> table = pd.DataFrame({"n": [10, 10], "rho": [0.1, 1.0], "mse": [0.5, 0.2]})
    >>> best_of(table, ["n"], "mse")
        n  rho  mse
    0  10  1.0  0.2
    """
    return table.loc[table.groupby(by)[column].idxmin()].reset_index(drop=True)
