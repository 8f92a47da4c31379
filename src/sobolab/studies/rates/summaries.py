"""Summary tables of the rates study's exhibits, for the report page and LaTeX."""

import pandas as pd

from sobolab.studies.shared.summary import select_and_rename_columns
from sobolab.studies.shared.worst_case.claims import ESTIMATION, TESTING
from sobolab.studies.shared.worst_case.summaries import (
    summarise_radius_slopes,
    summarise_rate_slopes,
    summarise_slopes_by_case,
)


def summarise_estimation_rates(table: pd.DataFrame) -> pd.DataFrame:
    largest = table.drop_duplicates("d", keep="last")
    ratios = (largest["risk"] / largest["continuum"]).round(3).to_numpy()
    return summarise_rate_slopes(table, ESTIMATION).assign(Ratio=ratios)


def summarise_tilted_rate(table: pd.DataFrame) -> pd.DataFrame:
    return summarise_rate_slopes(table, ESTIMATION)


def summarise_estimation_radius(table: pd.DataFrame) -> pd.DataFrame:
    return summarise_radius_slopes(table, ESTIMATION)


def summarise_bias_variance(table: pd.DataFrame) -> pd.DataFrame:
    headers = {"bias": "Bias$^2$", "variance": "Variance", "mse": "Error", "bound": "Bound"}
    headers["share_within"] = "Within"
    return select_and_rename_columns(table.iloc[::2].round(3), rho=r"$\rho$", **headers)


def summarise_line_spline(table: pd.DataFrame) -> pd.DataFrame:
    estimate, test = (table[table["task"] == task] for task in ("estimate", "test"))
    cases = {"estimation": (estimate, ESTIMATION), "testing": (test, TESTING)}
    return summarise_slopes_by_case(cases, "Task")


def summarise_refined_spline(table: pd.DataFrame) -> pd.DataFrame:
    by_d = table[table["n"] == table["n"].max()].groupby(table["d"].rename("$d$"))
    columns = {
        "Objective, finest over coarsest": by_d["objective"].last() / by_d["objective"].first(),
        "Error, coarsest": by_d["risk"].first().round(4),
        "Error, finest": by_d["risk"].last().round(4),
        "Noise": by_d["noise"].last().round(4),
    }
    return pd.DataFrame(columns)


def summarise_voronoi_errors(table: pd.DataFrame) -> pd.DataFrame:
    table = table.assign(ratio=table["outside"] / table["inside"])
    return select_and_rename_columns(
        table, n="$n$", inside="At the design", outside="At new points", ratio="Ratio"
    )


def summarise_exact_risks(table: pd.DataFrame) -> pd.DataFrame:
    table = table.replace({"cube": "uniform"}).round(4)
    headers = {"risk_family": "Family", "risk_lower": "Lower", "risk_upper": "Upper"}
    return select_and_rename_columns(table, domain="Design", **headers, ratio="Ratio")


def summarise_table1(table: pd.DataFrame) -> pd.DataFrame:
    smoothing = {"theory": "Graph, theory", "measured": "Graph, run"}
    spline = {"spline_theory": "Spline, theory", "spline_measured": "Spline, run"}
    return select_and_rename_columns(table, d="$d$", minimax="Minimax", **smoothing, **spline)


def summarise_radius_ranges(table: pd.DataFrame) -> pd.DataFrame:
    headers = {
        "lower": "Least $r$",
        "ratio": "Over largest, (R1)",
        "ratio_R2": "Over largest, (R2)",
    }
    table = table.assign(
        ratio=(table["lower"] / table["upper_R1"]).round(3),
        ratio_R2=(table["lower"] / table["upper_R2"]).round(3),
    )
    return select_and_rename_columns(table, d="$d$", n="$n$", **headers)
