"""Claims about the test's level, power and rates, and the erratum on permutation calibration."""

from collections.abc import Iterator

import pandas as pd

from sobolab.studies.shared.claims import Claim, claims_table, shown_in
from sobolab.studies.shared.level import SIGNIFICANCE_LEVEL
from sobolab.studies.shared.worst_case.claims import (
    TESTING,
    can_judge_rate,
    group_fit_rows_by_dimension,
    judge_oracle_rate,
    judge_smoothing_gain,
    judge_sobolev_radius_rates,
    judge_theorem_rate,
)

_MIN_TRIALS = 2000  # a rate of 5% then has a standard error of 0.5%
_MIN_SAMPLE_SIZE = 100  # below this n, the graph is too coarse to resolve the cosine signal


def judge_power(
    power_curves: pd.DataFrame,
    levels: pd.DataFrame,
    critical_radius: pd.DataFrame,
    testing_radius: pd.DataFrame,
    type_two: pd.DataFrame,
    in_regime: bool,
) -> pd.DataFrame:
    conclusive = in_regime and can_judge_rate(critical_radius)
    radius_claims = judge_sobolev_radius_rates(
        testing_radius, TESTING, "testing.M.d", "Theorem 3", conclusive
    )
    return claims_table(
        [
            *shown_in("critical_radius", *judge_testing_rates(critical_radius, in_regime)),
            *shown_in("testing_radius", *radius_claims),
            *shown_in("type_two", *judge_type_two_errors(type_two)),
            *shown_in("levels", *judge_levels(levels)),
            *shown_in("power_curves", *judge_power_agreement(power_curves)),
            *shown_in("critical_radius", *judge_testing_oracle_rates(critical_radius, in_regime)),
            *shown_in("levels", judge_permutation_erratum(levels)),
        ]
    )


def judge_testing_rates(radii: pd.DataFrame, in_regime: bool) -> Iterator[Claim]:
    for d, rows in group_fit_rows_by_dimension(radii):
        source, context = "Theorem 3" if d < 4 else "(12)", f"In d = {d}"
        yield judge_theorem_rate(rows, TESTING, f"testing.theorem.d{d}", source, context, in_regime)
        if d < 4:
            yield judge_smoothing_gain(rows, f"testing.gain.d{d}", source, context, in_regime)


def judge_testing_oracle_rates(radii: pd.DataFrame, in_regime: bool) -> Iterator[Claim]:
    for d, rows in group_fit_rows_by_dimension(radii):
        context = f"In d = {d}, with the Gaussian law's threshold"
        yield judge_oracle_rate(rows, TESTING, f"testing.rate.d{d}", context, in_regime)


def judge_type_two_errors(table: pd.DataFrame) -> Iterator[Claim]:
    for sweep, rows in table.groupby("sweep", sort=False):
        yield Claim(
            f"testing.type_two.{sweep}",
            "smoothing Lemma 6 and (11)",
            f"Along {sweep}, the share of signals of the required size that the paper's threshold "
            "misses, over its bound, is at most 1",
            (rows["missed"] / rows["bound"]).max(),
            low=0,
            high=1,
            conclusive=rows["trials"].min() >= _MIN_TRIALS and rows["n"].min() >= _MIN_SAMPLE_SIZE,
            control=f"a signal whose size ignores {sweep}",
            control_measured=(rows["missed_control"] / rows["bound"]).max(),
        )


def judge_levels(levels: pd.DataFrame) -> Iterator[Claim]:
    is_built_in = ~levels["calibration"].str.contains(":")  # a competitor is named module:function
    for row in levels[
        is_built_in & (levels["noise"] == "Gaussian") & (levels["mean"] == 0)
    ].itertuples():
        claim_id, conclusive = f"testing.level.{row.calibration}", row.trials >= _MIN_TRIALS
        if row.calibration == "chebyshev":
            yield Claim(
                claim_id,
                "smoothing Lemma 6",
                "The paper's threshold rejects at most 5% of true nulls",
                row.rate,
                low=0,
                high=SIGNIFICANCE_LEVEL,
                conclusive=conclusive,
                control="the threshold without its 1 / alpha",
                control_measured=row.rate_control,
            )
        else:
            statement = f"Our {row.calibration} calibration rejects 5% of true nulls"
            yield Claim(
                claim_id, "sobolab", statement, row.rate, 0.03, 0.07, SIGNIFICANCE_LEVEL, conclusive
            )


def judge_power_agreement(curves: pd.DataFrame) -> Iterator[Claim]:
    """Yield checks that the three-cumulant approximation matches the simulated power."""
    for suffix, threshold, threshold_label in (
        ("", "gaussian", "our"),
        (".paper", "chebyshev", "the paper's"),
    ):
        rows = curves[(curves["calibration"] == threshold) & (curves["n"] >= _MIN_SAMPLE_SIZE)]
        yield Claim(
            f"testing.power.agreement{suffix}",
            "sobolab",
            f"At {threshold_label} threshold, power from three cumulants agrees with "
            "simulated power",
            (rows["rate"] - rows["computed"]).abs().max(),
            low=0,
            high=0.06,
            expected=0,
            conclusive=rows["trials"].min() >= 1000,
        )


def judge_permutation_erratum(levels: pd.DataFrame) -> Claim:
    constant_signal_rows = levels[levels["mean"] != 0].set_index("calibration")
    return Claim(
        "erratum.permutation",
        "smoothing Section 4",
        "The permutation test's power, in the counterexample",
        constant_signal_rows.loc["permutation", "rate"],
        low=0.8,
        high=1,
        expected=constant_signal_rows.loc["signflip", "rate"],
        conclusive=constant_signal_rows["trials"].min() >= 100,
        kind="erratum",
    )
