"""The summary table of each exhibit."""

import numpy as np
import pandas as pd

from sobolab.plotting.slopes import log_slope
from sobolab.studies.overfitting.cases import Space, build_settings, group_by_space
from sobolab.studies.overfitting.claims import fit_spread_slope
from sobolab.studies.overfitting.flatness import drop_transient
from sobolab.studies.overfitting.proof_claims import judge_proof_steps
from sobolab.studies.shared.summary import fit_rounded_slope, select_and_rename_columns

SPACE_HEADER = "$(k, p, d)$"
INTERPOLANT_LABELS = {
    "least_norm": "Matérn",
    "singular_kernel": "singular kernel",
    "least_risk": "least risk",
}
_TREND_HEADERS = ["Risk", "Slope", "Slope, smoothed"]


def compute_gamma_bound(rows: pd.DataFrame) -> float:
    """Return the maximum gamma, rounded up to two decimals so that it remains a bound."""
    return float(np.ceil(100 * rows["gamma"].max() - 1e-4) / 100)


def _compute_trends(rows: pd.DataFrame) -> tuple[float, float, float]:
    """Return the risk at the largest n, its slope, and the smoother's slope."""
    return (
        round(rows["risk"].iloc[-1], 3),
        fit_rounded_slope(rows, "risk"),
        fit_rounded_slope(rows, "risk_smoother"),
    )


def summarise_risks(table: pd.DataFrame) -> pd.DataFrame:
    """Return one column for each space. The last row is the spread's slope, averaged over them."""
    columns = {}
    for space, all_rows in group_by_space(table):
        rows = drop_transient(all_rows)
        slopes = fit_rounded_slope(rows, "decile"), fit_spread_slope(rows)
        columns[str(space)] = *_compute_trends(rows), *slopes, rows["gamma"].max()
    names = [*_TREND_HEADERS, "Slope, decile", "Slope, spread", "Largest gamma"]
    summary = pd.DataFrame(columns, index=pd.Index(names, name=SPACE_HEADER))
    summary.loc["Spread, mean"] = summary.loc["Slope, spread"].mean()
    return summary.round(3)


def summarise_spaces(table: pd.DataFrame) -> pd.DataFrame:
    records = [
        (
            str(space),
            *_compute_trends(rows)[:2],
            log_slope(rows["n"], rows["least_norm"]).value - space.norm_exponent,
            rows["gamma"].max(),
        )
        for space, rows in group_by_space(table)
    ]
    headers = [SPACE_HEADER, "Risk", "Slope", "Slope, norm", r"$\gamma$"]
    return pd.DataFrame(records, columns=headers).round(3)


def summarise_example_fits(table: pd.DataFrame) -> pd.DataFrame:
    grid = table[~table["is_site"]]
    squared_errors = grid[["interpolant", "smoother"]].sub(grid["target"], axis=0).pow(2)
    mean_errors = squared_errors.groupby(grid["d"]).mean().reset_index()
    return select_and_rename_columns(
        mean_errors, d="$d$", interpolant="Interpolant", smoother="Smoother"
    )


def summarise_settings(table: pd.DataFrame, losses: list[str]) -> pd.DataFrame:
    records = [
        (setting.label, *_compute_trends(drop_transient(table.query(setting.query))))
        for setting in build_settings(losses).values()
    ]
    return pd.DataFrame(records, columns=["Setting", *_TREND_HEADERS])


def summarise_risk_map(table: pd.DataFrame) -> pd.DataFrame:
    risks = table[table["panel"] == "ratio"].round({"ratio": 2, "value": 3})
    wide = risks.pivot(index=["d", "k"], columns="ratio", values="value")
    return wide.rename(columns="$kp/d$ {:g}".format).rename_axis(["$d$", "$k$"])


def summarise_plateaus(table: pd.DataFrame) -> pd.DataFrame:
    table = table.assign(
        space=[str(Space(*row)) for row in table[["k", "p", "d"]].to_numpy(object)]
    )
    headers = {"value": "Risk", "se": "Standard error"}
    return select_and_rename_columns(
        table.round(3), space=SPACE_HEADER, sigma=r"$\sigma$", **headers
    )


def summarise_proof_steps(table: pd.DataFrame) -> pd.DataFrame:
    claims = judge_proof_steps(table)
    records = [
        (
            claim.id.partition(".")[2].replace("4_", " 4.").replace("_", " "),
            claim.expected,
            claim.measured,
        )
        for claim in claims
    ]
    return pd.DataFrame(records, columns=["Claim", "Theory", "Measured"]).round(3)


def summarise_edge_cases(table: pd.DataFrame) -> pd.DataFrame:
    records = []
    for (name, *space), rows in table.groupby(["interpolant", "k", "p", "d"]):
        slopes = {
            panel: fit_rounded_slope(group, "value") for panel, group in rows.groupby("panel")
        }
        records.append(
            (INTERPOLANT_LABELS[name], str(Space(*space)), slopes["risk"], slopes["gamma"])
        )
    return pd.DataFrame(
        records, columns=["Interpolant", SPACE_HEADER, "Slope of risk", r"Slope of $\gamma$"]
    )
