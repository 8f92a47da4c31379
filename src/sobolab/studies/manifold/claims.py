"""Claims that the intrinsic dimension m determines the rates."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from sobolab.plotting.slopes import log_slope
from sobolab.studies.shared.claims import Claim, claims_table, has_enough_sizes, shown_in
from sobolab.studies.shared.worst_case.claims import (
    ESTIMATION,
    TESTING,
    group_fit_rows_by_dimension,
    judge_oracle_rate,
    judge_smoothing_gain,
    judge_theorem_rate,
)
from sobolab.studies.shared.worst_case.grid import MIN_FIT_SIZE, select_fit_rows


def judge_manifold(
    torus_rates: pd.DataFrame,
    torus_testing: pd.DataFrame,
    embeddings: pd.DataFrame,
    digits: pd.DataFrame,
    in_regime: bool,
) -> pd.DataFrame:
    return claims_table(
        [
            *shown_in("torus_rates", *judge_torus_estimation(torus_rates, in_regime)),
            *shown_in("torus_testing", *judge_torus_testing(torus_testing, in_regime)),
            *shown_in(
                "torus_rates", *judge_torus_oracle_rates(torus_rates, "estimation", in_regime)
            ),
            *shown_in(
                "torus_testing", *judge_torus_oracle_rates(torus_testing, "testing", in_regime)
            ),
            *shown_in("embeddings", *judge_embeddings(embeddings), judge_tuned_knn(embeddings)),
            *shown_in("digits", *judge_digits(digits)),
        ]
    )


def judge_torus_estimation(risks: pd.DataFrame, in_regime: bool) -> Iterator[Claim]:
    for m, rows in group_fit_rows_by_dimension(risks):
        claim_id, source = f"manifold.estimation.theorem.m{m}", "Theorem 4" if m < 4 else "Table 1"
        # For m >= 3 the local slopes converge slowly, so a verdict requires a larger n.
        is_large_enough = m < 3 or rows["n"].max() >= 32_000
        yield judge_theorem_rate(
            rows, ESTIMATION, claim_id, source, f"For m = {m}", in_regime and is_large_enough
        )


def judge_torus_testing(radii: pd.DataFrame, in_regime: bool) -> Iterator[Claim]:
    for m, rows in group_fit_rows_by_dimension(radii[radii["d"] < 4]):
        claim_id, context = f"manifold.testing.theorem.m{m}", f"For m = {m}"
        yield judge_theorem_rate(rows, TESTING, claim_id, "Theorem 5", context, in_regime)
        yield judge_smoothing_gain(
            rows, f"manifold.testing.gain.m{m}", "Theorem 5", context, in_regime
        )


def judge_torus_oracle_rates(
    table: pd.DataFrame, task_name: str, in_regime: bool
) -> Iterator[Claim]:
    task = {"estimation": ESTIMATION, "testing": TESTING}[task_name]
    for m, rows in group_fit_rows_by_dimension(table[table["d"] < 4]):
        yield judge_oracle_rate(rows, task, f"manifold.{task_name}.m{m}", f"For m = {m}", in_regime)


def judge_embeddings(table: pd.DataFrame) -> Iterator[Claim]:
    """Yield checks that the risk decays on each embedded surface, but not on the blurred one.

    They use the oracle rho for one smooth signal, so they do not test Theorem 4.
    """
    table = select_fit_rows(table)
    surfaces = table[table["estimator"] == "smoothing"].groupby(["embedding", "ambient"])
    slopes = surfaces[["n", "risk"]].apply(lambda rows: log_slope(rows["n"], rows["risk"]).value)
    conclusive = has_enough_sizes(table, min_size=MIN_FIT_SIZE, required_size=8000)
    yield Claim(
        "manifold.ambient",
        "sobolab",
        "Over curved embeddings of a surface with D up to 50, even the flattest slope is steep",
        slopes.drop("blur").max(),
        low=-1,
        high=-0.45,
        conclusive=conclusive,
        control="points that are blurred off the surface",
        control_measured=slopes["blur"].item(),
    )
    yield Claim(
        "manifold.control",
        "smoothing (P3)",
        "Once noise takes the points off the manifold, the risk stops falling",
        slopes["blur"].item(),
        low=-0.15,
        high=0.15,
        conclusive=conclusive,
    )


def compute_smoother_risk_ratios(table: pd.DataFrame) -> pd.Series:
    """Return each row's risk over the smoother's, on the same surface and at the same n."""
    smoother_risks = table["risk"].where(table["estimator"] == "smoothing")
    surfaces = [table[name] for name in ("embedding", "ambient", "n")]
    return table["risk"] / smoother_risks.groupby(surfaces).transform("max")


def judge_tuned_knn(table: pd.DataFrame) -> Claim:
    """Check a limit of the theory: a minimax estimator need not be the best for one signal."""
    is_selected = (table["estimator"] == "tuned k") & (table["n"] == table["n"].max())
    return Claim(
        "manifold.knn",
        "sobolab",
        "For one smooth signal on the torus, tuned kNN regression has a lower risk than the tuned "
        "smoother",
        compute_smoother_risk_ratios(table)[is_selected].max(),
        low=0,
        high=1,
        conclusive=has_enough_sizes(table, min_size=MIN_FIT_SIZE, required_size=8000),
    )


def compute_digit_slopes(table: pd.DataFrame) -> pd.Series:
    """Return the slope of the risk in n, by image side. Side 0 is the control."""
    curves = table[table["task"] == "rate"].groupby("side")[["n", "error"]]
    return curves.apply(lambda rows: log_slope(rows["n"], rows["error"]).value)


def compute_digit_error_ratios(table: pd.DataFrame) -> pd.Series:
    """Return, by task, the geometric mean over label counts of our error over the best peer's."""
    errors = table.pivot_table("error", ["task", "labels"], "method")
    ratios = errors["sobolab"] / errors.drop(columns="sobolab").min(axis=1)
    return np.exp(np.log(ratios).groupby("task").mean())


def judge_digits(table: pd.DataFrame) -> Iterator[Claim]:
    """Yield checks on real images: the rate at each image size, and the gain from few labels."""
    slopes, ratios = compute_digit_slopes(table), compute_digit_error_ratios(table)
    is_large = has_enough_sizes(table, min_size=500, required_size=4000)
    yield Claim(
        "manifold.digits.rate",
        "sobolab",
        "On rotated and shifted digits, at each image size, the risk falls as fast as for m = 2",
        slopes.drop(0).max(),
        low=-1,
        high=-0.45,
        conclusive=is_large,
        control="each pixel shuffled among the images",
        control_measured=slopes[0],
    )
    for task, high, statement in (
        ("angle", 0.6, "the regressor has at most 0.6 of the error of kernel ridge and kNN"),
        ("digit", 1.0, "the classifier errs less than LabelSpreading and the nearest neighbour"),
    ):
        yield Claim(
            f"manifold.digits.{task}",
            "sobolab",
            f"With few labelled images, on average over their number, {statement}",
            ratios[task],
            low=0,
            high=high,
            conclusive=is_large,
        )
