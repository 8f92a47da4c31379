"""Claims about the estimation rates, and the errata on Lemmas 3 and 14."""

import math
from collections.abc import Iterator

import numpy as np
import pandas as pd

from sobolab.studies.shared.claims import Claim, around, claims_table, shown_in
from sobolab.studies.shared.worst_case.claims import (
    ESTIMATION,
    TESTING,
    THEOREM_1,
    can_judge_rate,
    group_fit_rows_by_dimension,
    judge_oracle_rate,
    judge_sobolev_radius_rates,
    judge_theorem_rate,
)
from sobolab.studies.shared.worst_case.grid import select_fit_rows


def judge_rates(
    rates: pd.DataFrame,
    sobolev_radius: pd.DataFrame,
    density: pd.DataFrame,
    exact_risk: pd.DataFrame,
    bias_variance: pd.DataFrame,
    spline: pd.DataFrame,
    spline_refined: pd.DataFrame,
    voronoi: pd.DataFrame,
    radius_ranges: pd.DataFrame,
    in_regime: bool,
) -> pd.DataFrame:
    context = "Over the whole ball, with a tilted density in d = 2"
    conclusive = in_regime and can_judge_rate(rates)
    radius_claims = judge_sobolev_radius_rates(
        sobolev_radius, ESTIMATION, "estimation.M.d", "Theorem 1", conclusive
    )
    tilted_claim = judge_theorem_rate(
        density, ESTIMATION, "estimation.tilted", "(P2)", context, in_regime, THEOREM_1
    )
    return claims_table(
        [
            *shown_in("rates", *judge_estimation_rates(rates, in_regime)),
            *shown_in("sobolev_radius", *radius_claims),
            *shown_in("density", tilted_claim),
            *shown_in("exact_risk", judge_cosine_family(exact_risk, in_regime)),
            *shown_in("spline", *judge_line_spline(spline, in_regime)),
            *shown_in("spline_refined", *judge_refined_spline(spline_refined)),
            *shown_in("rates", *judge_oracle_risks(rates, in_regime)),
            *shown_in("bias_variance", judge_risk_bound(bias_variance)),
            *shown_in("spline_refined", *judge_spike_interpolation(spline_refined)),
            *shown_in("voronoi", judge_voronoi_extension(voronoi)),
            *shown_in("radius_ranges", judge_empty_ranges(radius_ranges)),
            judge_lemma3_erratum(),
            judge_lemma14_erratum(),
        ]
    )


def judge_estimation_rates(rates: pd.DataFrame, in_regime: bool) -> Iterator[Claim]:
    for d, rows in group_fit_rows_by_dimension(rates):
        claim_id, source = f"estimation.theorem.d{d}", "Theorem 1" if d < 4 else "Theorem 2"
        yield judge_theorem_rate(rows, ESTIMATION, claim_id, source, f"In d = {d}", in_regime)


def judge_oracle_risks(rates: pd.DataFrame, in_regime: bool) -> Iterator[Claim]:
    for d, rows in group_fit_rows_by_dimension(rates):
        yield judge_oracle_rate(rows, ESTIMATION, f"estimation.rate.d{d}", f"In d = {d}", in_regime)
    for d, rows in group_fit_rows_by_dimension(rates[rates["d"] < 4]):
        yield Claim(
            f"estimation.constant.d{d}",
            "sobolab",
            f"In d = {d}, the least worst-case risk at the largest n is near the continuum's",
            rows["risk"].iloc[-1] / rows["continuum"].iloc[-1],
            low=0.9,
            high=1.5,
            expected=1,
            conclusive=in_regime and can_judge_rate(rows),
        )


def judge_cosine_family(table: pd.DataFrame, in_regime: bool) -> Claim:
    """Check that the family of cosines suffices on a uniform design, where the rates use it."""
    ratios = table.set_index("domain")["ratio"]
    return Claim(
        "estimation.family",
        "sobolab",
        "On a uniform design in d = 2, the exact worst-case risk is near the family of cosines'",
        ratios["cube"],
        low=0.95,
        high=1.15,
        expected=1,
        conclusive=in_regime and table["n"].min() >= 4000,
        control="the tilted density",
        control_measured=ratios["tilted"],
    )


def judge_empty_ranges(table: pd.DataFrame) -> Claim:
    row = table[table["d"] == 3].iloc[-1]
    return Claim(
        "radius.empty",
        "smoothing (R1)",
        f"In d = 3, with constants 1, the smallest allowed radius exceeds the largest even at "
        f"n = {row['n']:,.0f}",
        row["lower"] / row["upper_R1"],
        low=1,
        high=math.inf,
        conclusive=row["M"] >= 1,  # a smaller ball allows a larger radius
    )


def judge_line_spline(spline: pd.DataFrame, in_regime: bool) -> list[Claim]:
    estimate, test = (spline[spline["task"] == task] for task in ("estimate", "test"))
    context = "For the spline in d = 1"
    return [
        judge_theorem_rate(
            estimate, ESTIMATION, "spline.estimation.d1", "Table 1", context, in_regime
        ),
        judge_theorem_rate(test, TESTING, "spline.testing.d1", "Table 2", context, in_regime),
        judge_oracle_rate(estimate, ESTIMATION, "spline.rate.d1", context, in_regime, margin=0.1),
    ]


def judge_refined_spline(table: pd.DataFrame) -> Iterator[Claim]:
    """Yield checks that for d > 1 mesh refinement makes the spline interpolate the noise.

    The control is the same refinement in d = 1, where a point has positive capacity.
    """
    by_dimension = table[table["n"] == table["n"].max()].groupby("d")
    objective_ratio = by_dimension["objective"].last() / by_dimension["objective"].first()
    risk, control = by_dimension["risk"].last(), "the same refinement in d = 1"
    for d in objective_ratio.index.drop(1):
        yield Claim(
            f"spline.objective.d{d}",
            "smoothing Section 2",
            f"In d = {d}, refining the mesh takes the spline's least objective to under 1% of "
            "what it was",
            objective_ratio[d],
            low=0,
            high=0.01,
            expected=0,
            conclusive=can_judge_rate(table),
            control=control,
            control_measured=objective_ratio[1],
        )
        yield Claim(
            f"spline.refined.d{d}",
            "smoothing Table 1",
            f"In d = {d}, the error of the spline on the finest mesh is the noise variance",
            risk[d],
            *around(1, 0.05),  # over four standard errors of the mean square at n = 16,000
            conclusive=can_judge_rate(table),
            control=control,
            control_measured=risk[1],
        )


def judge_spike_interpolation(table: pd.DataFrame) -> Iterator[Claim]:
    for d, rows in table[(table["d"] > 1) & (table["n"] == table["n"].max())].groupby("d"):
        penalty = rows["interpolating_penalty"]
        yield Claim(
            f"spline.inconsistent.d{d}",
            "smoothing Table 1",
            f"In d = {d}, spikes that interpolate have a vanishing penalty; their error is the "
            "noise's mean square by construction",
            rows["noise"].iloc[-1] if penalty.iloc[-1] < penalty.iloc[0] / 100 else math.nan,
            *around(1, 0.1),
            conclusive=can_judge_rate(table),
        )


def judge_risk_bound(table: pd.DataFrame) -> Claim:
    bound_ratio = table["bound"] / table["greatest"]
    return Claim(
        "estimation.bound",
        "smoothing Lemma 5",
        f"Nearly all simulated fits have an error within the bound, which is "
        f"{bound_ratio.min():.0f} to {bound_ratio.max():.0f} times the worst of them",
        table["share_within"].mean(),
        low=0.95,
        high=1,
        expected=1,
        conclusive=table["draws"].min() >= 100,
    )


def judge_voronoi_extension(table: pd.DataFrame) -> Claim:
    table = select_fit_rows(table)
    return Claim(
        "voronoi.ratio",
        "smoothing Proposition 9",
        "In d = 2, the Voronoi extension's error is a small multiple of the in-sample error",
        (table["outside"] / table["inside"]).max(),
        low=0.8,
        high=3,
        conclusive=can_judge_rate(table),
    )


def judge_lemma3_erratum(S: float = 0.01) -> Claim:
    """Evaluate the counterexample n = 1, f = 0: the error S^2 e^2 exceeds 10 S^2 if e^2 > 10."""
    return Claim(
        "erratum.lemma3",
        "smoothing Lemma 3",
        "The probability that the bound fails, in the counterexample",
        math.erfc(math.sqrt(10 / 2)),
        low=0,
        high=-math.expm1(-(S**2)),
        expected=math.exp(-(S**2)),
        kind="erratum",
    )


def judge_lemma14_erratum(d: int = 5, t: float = 1.0, n: int = 1000) -> Claim:
    """Compare the sum of (t k^(2/d) + 1)^-2 over k = 2..n with its printed and corrected bounds."""
    tail = n ** (1 - 4 / d) / t**2
    return Claim(
        "erratum.lemma14",
        "smoothing Lemma 14",
        "The sum, in the counterexample",
        float(np.sum((t * np.arange(2, n + 1) ** (2 / d) + 1) ** -2.0)),
        low=0,
        high=t ** (-d / 2) + tail,
        expected=t ** (-d / 2) + tail * d / (d - 4),
        kind="erratum",
    )
