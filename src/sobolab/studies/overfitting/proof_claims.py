"""Claims about the individual steps in the proof of Theorem 3.7."""

import math
from collections.abc import Iterator
from dataclasses import replace

import pandas as pd

from sobolab.plotting.slopes import log_slope
from sobolab.studies.overfitting.cases import (
    KISSING_NUMBERS,
    MAX_CHANGED_RADII,
    SPACES,
    group_by_space,
)
from sobolab.studies.overfitting.flatness import (
    MAX_MARGIN,
    MIN_MARGIN,
    compute_flatness_margin,
    fit_asymptotic_slope,
    has_enough_data,
)
from sobolab.studies.overfitting.subset import LIMITING_FRACTION
from sobolab.studies.shared.claims import Claim, around

# Corollary 4.3 and Lemma C.10 are upper bounds. Their lower-order terms and variance decay with n,
# so a measured slope may be below the bound's by this much.
MIN_EXCESS_SLOPE = -0.2
_MIN_PROOF_REPLICATES = 40


def judge_proof_steps(proof: pd.DataFrame) -> list[Claim]:
    panels = dict(list(proof.groupby("panel")))
    panels_2d = {name: rows[rows["d"] == 2] for name, rows in panels.items()}
    return [
        *judge_least_norm_growth(panels["least_norm"], panels["close_pairs"]),
        judge_subset_fraction(panels_2d["subset"]),
        judge_changed_radii(panels_2d["moved"]),
        judge_weighted_sum(panels_2d["sums"]),
        *judge_bump_scaling(panels["norm"], panels["gamma"]),
        judge_in_degrees(panels["indegree"]),
        judge_oscillation_erratum(panels["oscillation"]),
    ]


def judge_least_norm_growth(norms: pd.DataFrame, close_pairs: pd.DataFrame) -> Iterator[Claim]:
    """Judge Corollary 4.3. Only d = 1 has a control, so the other dimensions are checks."""
    ((control_space, control_rows),) = group_by_space(close_pairs)
    for d, rows in norms.groupby("d"):
        margin = compute_flatness_margin(rows, "value")
        norm_name = "norm" if d < 3 else "Hilbert norm"
        claim = Claim(
            f"overfit.least_norm.d{d}",
            "interpolation Corollary 4.3",
            f"At (k, p, d) = {SPACES[d]}, the slope of the least {norm_name} to the power p, less "
            "kp/d, is not above 0",
            fit_asymptotic_slope(rows, "value") - SPACES[d].norm_exponent,
            low=MIN_EXCESS_SLOPE,
            high=round(margin, 4),
            expected=0,
            conclusive=has_enough_data(rows) and margin <= MAX_MARGIN,
        )
        if d == control_space.d:
            control_slope = fit_asymptotic_slope(control_rows, "value")
            claim = replace(
                claim,
                kind="theorem",
                control=f"the minimiser at {control_space}, where kp > 2d and close pairs dominate",
                control_measured=control_slope - control_space.norm_exponent,
            )
        yield claim


def judge_subset_fraction(rows: pd.DataFrame) -> Claim:
    return Claim(
        "overfit.subset",
        "interpolation Lemma 4.4",
        "In d = 2, a fixed share of the points is both noisy and separated",
        rows["value"].iloc[-1],
        low=0.165,
        high=0.19,
        expected=round(LIMITING_FRACTION, 4),
        conclusive=has_enough_data(rows, 2000),
        control="a separation that does not shrink with n",
        control_measured=rows["control"].iloc[-1],
    )


def judge_changed_radii(rows: pd.DataFrame) -> Claim:
    return Claim(
        "overfit.moved_point",
        "interpolation Lemma C.9",
        "In d = 2, moving one point changes at most twice the kissing number of others' radii",
        rows["value"].max(),
        low=1,
        high=MAX_CHANGED_RADII,
        conclusive=has_enough_data(rows, 2000),
        control="distances to the tenth nearest point",
        control_measured=rows["control"].max(),
    )


def judge_weighted_sum(rows: pd.DataFrame) -> Claim:
    return Claim(
        "overfit.sum",
        "interpolation Lemma C.10",
        "In d = 2, the top decile of the sum of |y|^p / delta^beta, over its bound, does not grow",
        fit_asymptotic_slope(rows, "value"),
        low=MIN_EXCESS_SLOPE,
        high=MIN_MARGIN,
        expected=0,
        conclusive=has_enough_data(rows, 4000, _MIN_PROOF_REPLICATES),
        kind="theorem",
        control="beta = 2d, beyond the lemma's d/2",
        control_measured=fit_asymptotic_slope(rows, "control"),
    )


def judge_bump_scaling(norms: pd.DataFrame, gammas: pd.DataFrame) -> Iterator[Claim]:
    for d, space in SPACES.items():
        context = f"At (k, p, d) = {space}"
        norm_rows, gamma_rows = norms[norms["d"] == d], gammas[gammas["d"] == d]
        yield Claim(
            f"overfit.norm.d{d}",
            "interpolation Lemma 4.1",
            f"{context}, the leading term of the bumps' norm to the power p grows like n^(kp/d)",
            fit_asymptotic_slope(norm_rows, "value"),
            *around(space.norm_exponent, 0.05),
            conclusive=has_enough_data(norm_rows, 4000, _MIN_PROOF_REPLICATES),
        )
        yield Claim(
            f"overfit.gamma.d{d}",
            "interpolation Theorem 3.7",
            f"{context}, shrinking bumps attain gamma^(-pd/(kp - d)), so that exponent is sharp. "
            "This is a scaling identity, true outside the range too",
            log_slope(gamma_rows["gamma"], gamma_rows["value"]).value,
            *around(space.gamma_exponent, -0.03 * space.gamma_exponent),
        )


def judge_in_degrees(rows: pd.DataFrame) -> Claim:
    return Claim(
        "overfit.indegree",
        "interpolation Lemma C.8",
        "For d <= 3, the largest nearest-neighbour in-degree is at most the kissing number, which "
        "d = 1 always reaches",
        (rows["value"] / rows["d"].map(KISSING_NUMBERS)).max(),
        low=0.3,
        high=1,
    )


def judge_oscillation_erratum(ratios: pd.DataFrame) -> Claim:
    (k, p, _), rows = SPACES[3], ratios[ratios["k"] == 2]
    return Claim(
        "erratum.corollary4_5",
        "interpolation Corollary 4.5",
        "The slope of the left side over the right against delta, in the counterexample",
        log_slope(rows["delta"], rows["value"]).value,
        low=-0.1,
        high=math.inf,
        expected=p - k * p,
        kind="erratum",
    )
