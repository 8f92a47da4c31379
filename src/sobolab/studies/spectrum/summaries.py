"""Summary tables of the spectrum study's exhibits, for the report page and LaTeX."""

import pandas as pd

from sobolab.plotting.slopes import log_slope
from sobolab.studies.shared.summary import select_and_rename_columns
from sobolab.studies.spectrum.claims import (
    MIN_WEYL_INDEX,
    SPACE_LABELS,
    compute_bound_violation,
    fit_bound_constants,
)
from sobolab.theory.continuum import compute_weyl_lower_constant


def summarise_weyl_exponent(table: pd.DataFrame) -> pd.DataFrame:
    rows = [
        (d, n, 2 / d, log_slope(rows["k"], rows["eigenvalue"]).value)
        for (d, n), rows in table[table["k"] >= MIN_WEYL_INDEX].groupby(["d", "n"])
    ]
    summary = pd.DataFrame(rows, columns=["$d$", "$n$", "$2/d$", "Measured"])
    return summary.assign(Ratio=summary["Measured"] / summary["$2/d$"]).round(3)


def summarise_weyl_bounds(table: pd.DataFrame, kernel: str) -> pd.DataFrame:
    records = []
    for d, rows in table.groupby("d"):
        lower, upper = fit_bound_constants(rows[rows["n"] == rows["n"].max()])
        ratios = lower / compute_weyl_lower_constant(d, kernel), upper * 2**d
        records.append((d, compute_bound_violation(rows), *ratios))
    headers = ["$d$", "Violation", "$c_3$ over its limit", "$C_3 / p$"]
    return pd.DataFrame(records, columns=headers).round(3)


def summarise_weyl_limit(table: pd.DataFrame) -> pd.DataFrame:
    errors = (table["rescaled"] / table["continuum"] - 1).abs()
    by_space = errors.groupby([table["space"].replace(SPACE_LABELS), table["n"]], sort=False)
    summary = by_space.agg(["mean", "max"]).reset_index().round(3)
    return select_and_rename_columns(
        summary, space="Space", n="$n$", mean="Mean error", max="Largest error"
    )


def summarise_energy(table: pd.DataFrame) -> pd.DataFrame:
    rows = table.drop_duplicates("d", keep="last")
    ratios = {name: (rows["energy"] / rows[name]).round(3) for name in ("corrected", "printed")}
    headers = {"energy": "Energy", "corrected": "Over corrected", "printed": "Over printed"}
    return select_and_rename_columns(rows.assign(**ratios), d="$d$", n="$n$", **headers)


def summarise_degrees(table: pd.DataFrame) -> pd.DataFrame:
    table = table.assign(space=table["space"].replace(SPACE_LABELS))
    return select_and_rename_columns(
        table, space="Space", n="$n$", degree="Largest degree", ratio="Over $p n r^d$"
    )
