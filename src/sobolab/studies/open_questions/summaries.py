"""Summary tables of the open_questions study's exhibits, for the report page and LaTeX."""

import pandas as pd

from sobolab.studies.open_questions.claims import fit_error_slope, fit_variance_exponent
from sobolab.studies.open_questions.extrapolation import compute_tuned_risk, predict_tuned_risk
from sobolab.studies.shared.summary import fit_rounded_slope, select_and_rename_columns
from sobolab.studies.shared.worst_case.claims import TASKS
from sobolab.studies.shared.worst_case.summaries import summarise_slopes_by_case

GRAPH_LABELS = {"knn": "kNN", "radius": "radius"}
TASK_LABELS = {"estimate": "risk", "test": "test"}
# Under the density 1 + x / 2, the radius graph's limit is max p^2 / mean p^2.
DENSITY_LIMITS = {"knn": 1.0, "radius": 1.5**2 / (1 + 1 / 12)}


def summarise_variance(table: pd.DataFrame, variance_size: int) -> pd.DataFrame:
    records = []
    for (d, n), rows in table.groupby(["d", "n"]):
        calibration = table[(table["d"] == d) & (table["n"] == variance_size)]
        exponent = fit_variance_exponent(rows) if n == variance_size else None
        ratio = compute_tuned_risk(rows) / predict_tuned_risk(calibration, n)
        records.append((d, n, -d / 2, exponent, ratio))
    headers = ["$d$", "$n$", "Minimax exponent", "Measured exponent", "Risk over model"]
    return pd.DataFrame(records, columns=headers).round(3)


def summarise_boundary_bias(table: pd.DataFrame) -> pd.DataFrame:
    records = [
        (label, exponent, fit_rounded_slope(table, column, "h"))
        for label, column, exponent in (("ramp", "ramp", 3), ("worst cosine", "cosine", 4))
    ]
    return pd.DataFrame(records, columns=["Signal", "Predicted exponent", "Measured exponent"])


def summarise_knn_rates(table: pd.DataFrame) -> pd.DataFrame:
    cases = {
        f"{TASK_LABELS[task]}, {d}": (rows, TASKS[task])
        for (task, d), rows in table.groupby(["task", "d"])
    }
    return summarise_slopes_by_case(cases, "Task, $d$")


def summarise_density_bias(table: pd.DataFrame) -> pd.DataFrame:
    table = table.assign(limit=table["graph"].map(DENSITY_LIMITS)).replace(GRAPH_LABELS).round(3)
    headers = {"lower": "Lower", "upper": "Upper", "ratio": "Midpoint", "limit": "Limit"}
    return select_and_rename_columns(table, graph="Graph", **headers)


def summarise_plateau(table: pd.DataFrame) -> pd.DataFrame:
    records = []
    for d, rows in table.groupby("d"):
        risk, predicted, error = rows[["risk", "predicted", "error"]].iloc[-1]
        records.append((d, risk, risk / predicted, error, fit_error_slope(rows)))
    headers = ["$d$", "Risk", "Over prediction", "Wrong sign", "Its slope"]
    return pd.DataFrame(records, columns=headers).round(3)
