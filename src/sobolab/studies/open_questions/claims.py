"""Our own predictions for the papers' open questions. docs/open-questions.md derives them."""

import math
from collections.abc import Iterator
from dataclasses import replace

import pandas as pd

from sobolab.plotting.slopes import log_slope
from sobolab.studies.open_questions.extrapolation import compute_tuned_risk, predict_tuned_risk
from sobolab.studies.open_questions.settings import CONTROL_DIMENSION, EXTRAPOLATION_DIMENSION
from sobolab.studies.shared.claims import Claim, around, claims_table, shown_in, spans
from sobolab.studies.shared.worst_case.claims import TASKS, judge_theorem_rate

MIN_FIT_U = 64  # below it, even (1 + u)^-2 is far from the slope -2
MIN_PLATEAU_DIMENSION = 9  # below it, Gaussian equivalence is inaccurate
_VARIANCE_QUESTION = "Theorem 2 is tight for d >= 5"
_KNN_QUESTION = "The results carry over to kNN graphs"


def judge_open_questions(
    open_variance: pd.DataFrame,
    open_boundary: pd.DataFrame,
    open_questions: pd.DataFrame,
    open_density: pd.DataFrame,
    open_plateau: pd.DataFrame,
    variance_size: int,
    in_regime: bool,
) -> pd.DataFrame:
    calibration = open_variance[open_variance["n"] == variance_size]
    direct = open_variance[open_variance["n"] != variance_size]
    return claims_table(
        [
            *shown_in("open_variance", *judge_variance_exponents(calibration)),
            *shown_in("open_variance", *judge_extrapolation(calibration, direct)),
            *shown_in("open_boundary", judge_boundary_bias(open_boundary)),
            *shown_in("open_questions", *judge_knn_rates(open_questions, in_regime)),
            *shown_in("open_density", judge_knn_density(open_density)),
            *shown_in("open_plateau", *judge_plateaus(open_plateau)),
            *shown_in("open_plateau", *judge_classification(open_plateau)),
        ]
    )


def fit_variance_exponent(rows: pd.DataFrame) -> float:
    rows = rows[rows["u"] >= MIN_FIT_U]
    return log_slope(rows["u"], rows["variance"]).value


def judge_variance_exponents(table: pd.DataFrame) -> Iterator[Claim]:
    for d, rows in table[table["d"] >= 5].groupby("d"):
        yield Claim(
            f"open.variance_exponent.d{d}",
            "sobolab",
            f"In d = {d}, the variance falls with the exponent -2 in rho, where the minimax rate "
            f"needs {-d / 2:g}",
            fit_variance_exponent(rows),
            low=-2.05,
            high=-1.9,
            expected=-2,
            conclusive=rows["n"].min() >= 32_000,
            kind="open",
            control=f"the same degree in d = {CONTROL_DIMENSION}",
            control_measured=fit_variance_exponent(table[table["d"] == CONTROL_DIMENSION]),
            proposition=_VARIANCE_QUESTION,
        )


def judge_extrapolation(calibration: pd.DataFrame, direct: pd.DataFrame) -> Iterator[Claim]:
    """Judge the model's prediction for the graph in `direct`, if the config asks for one."""
    rows = calibration[calibration["d"] == EXTRAPOLATION_DIMENSION]
    for n, direct_rows in direct.groupby("n"):
        prediction = predict_tuned_risk(rows, n)
        yield Claim(
            f"open.extrapolation.d{EXTRAPOLATION_DIMENSION}",
            "sobolab",
            f"In d = {EXTRAPOLATION_DIMENSION}, the tuned risk at n = {n:,} is within 5% of the "
            f"prediction from n = {rows['n'].iloc[0]:,}",
            compute_tuned_risk(direct_rows) / prediction,
            *around(1, 0.05),
            conclusive=min(n, rows["n"].iloc[0]) >= 32_000,
            kind="open",
            control="the tuned risk at the smaller size, over the same prediction",
            control_measured=compute_tuned_risk(rows) / prediction,
            proposition=_VARIANCE_QUESTION,
        )


def judge_boundary_bias(table: pd.DataFrame) -> Claim:
    return Claim(
        "open.boundary_bias",
        "sobolab",
        "With the penalty of order 2, a ramp's squared bias has the exponent 3 in the bandwidth, "
        "where the minimax rate needs 4",
        log_slope(table["h"], table["ramp"]).value,
        low=2.7,
        high=3.2,
        expected=3,
        conclusive=table["n"].min() >= 64_000,
        kind="open",
        control="the worst cosine, which meets the Neumann condition",
        control_measured=log_slope(table["h"], table["cosine"]).value,
        proposition="The penalty of order 2 is not minimax at a boundary",
    )


def judge_knn_rates(table: pd.DataFrame, in_regime: bool) -> Iterator[Claim]:
    for (task_name, d), rows in table[table["d"] < 4].groupby(["task", "d"]):
        claim_id = f"open.knn_{'estimation' if task_name == 'estimate' else 'testing'}.d{d}"
        context = f"On kNN graphs in d = {d}"
        claim = judge_theorem_rate(rows, TASKS[task_name], claim_id, "", context, in_regime)
        yield replace(claim, source="sobolab", kind="open", proposition=_KNN_QUESTION)


def judge_knn_density(table: pd.DataFrame) -> Claim:
    ratios = table.set_index("graph")["ratio"]
    return Claim(
        "open.knn_density",
        "sobolab",
        "On a kNN graph in d = 2, a tilted density leaves the exact worst bias near the worst "
        "single cosine's",
        ratios["knn"],
        low=0.95,
        high=1.35,
        expected=1,
        conclusive=table["n"].min() >= 4000 and table["replicates"].min() >= 24,
        kind="open",
        control="the radius graph on the same samples",
        control_measured=ratios["radius"],
        proposition=_KNN_QUESTION,
    )


def judge_plateaus(table: pd.DataFrame) -> Iterator[Claim]:
    for d, rows in table[table["d"] >= MIN_PLATEAU_DIMENSION].groupby("d"):
        smallest, largest = rows.iloc[0], rows.iloc[-1]
        yield Claim(
            f"open.plateau.d{d}",
            "sobolab",
            f"On the sphere of dimension {d}, the interpolant's risk at n = {largest['n']:,.0f} "
            "is within 3% of the prediction",
            largest["risk"] / largest["predicted"],
            *around(1, 0.03),
            conclusive=largest["n"] >= 2000,
            kind="open",
            control=f"the risk at n = {smallest['n']:,.0f}, over the same prediction",
            control_measured=smallest["risk"] / largest["predicted"],
            proposition="One formula gives the risk between fixed and high dimension",
        )


def fit_error_slope(rows: pd.DataFrame) -> float:
    """Return the slope of the classification error against n, or NaN if an error is 0."""
    return log_slope(rows["n"], rows["error"]).value if rows["error"].all() else math.nan


def judge_classification(table: pd.DataFrame) -> Iterator[Claim]:
    highest = table[table["d"] == table["d"].max()]
    for d, rows in table[table["d"] == 3].groupby("d"):
        yield Claim(
            f"open.classification.d{d}",
            "sobolab",
            f"On the sphere of dimension {d}, with 20% of labels flipped, the probability of a "
            "wrong sign is flat in n",
            fit_error_slope(rows),
            *around(0, 0.06),
            conclusive=spans(rows["n"], 2000, ratio=8),
            kind="open",
            control=f"the same in d = {table['d'].max()}",
            control_measured=fit_error_slope(highest),
            proposition="Interpolation also overfits harmfully in classification",
        )
