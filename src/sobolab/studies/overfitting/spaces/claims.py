"""Claims that each space's interpolant overfits, and that its norm is nearly minimal."""

import math
from collections.abc import Iterator

import pandas as pd

from sobolab.interpolation.methods import select_default_method
from sobolab.plotting.slopes import compute_slope_standard_error, log_slope
from sobolab.studies.overfitting.cases import Space, group_by_space
from sobolab.studies.overfitting.flatness import (
    MAX_MARGIN,
    MIN_MARGIN,
    SMOOTHER_CONTROL,
)
from sobolab.studies.overfitting.proof_claims import MIN_EXCESS_SLOPE
from sobolab.studies.shared.claims import Claim, around, spans

MIN_STALL_SLOPE = round(-1 / 6, 4)  # half of the slowest minimax rate, -2 / (2 + d), for d up to 4
_MIN_REPLICATES = 3
_MAX_GROWTH_MARGIN = 0.25  # a quarter of the excess slope at (1, 3, 1), outside the range


def judge_spaces(table: pd.DataFrame) -> Iterator[Claim]:
    for space, rows in group_by_space(table):
        yield judge_risk_flatness(space, rows)
        yield judge_risk_stall(space, rows)
        yield judge_norm_growth(space, rows)
        yield judge_certificate(space, rows)


def judge_risk_stall(space: Space, rows: pd.DataFrame) -> Claim:
    """Check that the risk decreases at under half of the slowest minimax rate, if at all.

    This is no evidence of harmful overfitting, since a slowly consistent estimator passes too.
    """
    slope = log_slope(rows["n"], rows["risk"]).value
    slope_se = compute_slope_standard_error(rows["n"], rows["risk"], rows["se"])
    is_within_error = MIN_STALL_SLOPE - 3 * slope_se < slope < MIN_STALL_SLOPE
    return Claim(
        f"overfit.stall.{space.name}",
        "interpolation Theorem 3.7",
        f"At (k, p, d) = {space}, the risk falls at under half of any minimax rate, if at all",
        slope,
        low=MIN_STALL_SLOPE,
        high=math.inf,
        expected=0,
        conclusive=_can_judge(space, rows) and not is_within_error,
        control=SMOOTHER_CONTROL,
        control_measured=log_slope(rows["n"], rows["risk_smoother"]).value,
    )


def judge_risk_flatness(space: Space, rows: pd.DataFrame) -> Claim:
    margin = max(MIN_MARGIN, 3 * compute_slope_standard_error(rows["n"], rows["risk"], rows["se"]))
    return Claim(
        f"overfit.flat.{space.name}",
        "interpolation Theorem 3.7",
        f"At (k, p, d) = {space}, on pure noise, the risk is flat in n",
        log_slope(rows["n"], rows["risk"]).value,
        *around(0, margin),
        conclusive=_can_judge(space, rows) and margin <= MAX_MARGIN,
        kind="theorem",
        control=SMOOTHER_CONTROL,
        control_measured=log_slope(rows["n"], rows["risk_smoother"]).value,
    )


def judge_norm_growth(space: Space, rows: pd.DataFrame) -> Claim:
    slope_se = compute_slope_standard_error(rows["n"], rows["least_norm"], rows["least_norm_se"])
    margin = max(MIN_MARGIN, 3 * slope_se)
    return Claim(
        f"overfit.least_norm.{space.name}",
        "interpolation Corollary 4.3",
        f"At (k, p, d) = {space}, the slope of the near-minimiser's norm to the power p, less "
        "kp/d, is not above 0",
        log_slope(rows["n"], rows["least_norm"]).value - space.norm_exponent,
        low=min(MIN_EXCESS_SLOPE, -round(margin, 4)),
        high=round(margin, 4),
        expected=0,
        conclusive=_can_judge(space, rows) and margin <= _MAX_GROWTH_MARGIN,
    )


def judge_certificate(space: Space, rows: pd.DataFrame) -> Claim:
    """Check gamma against the solver's target accuracy.

    The Matern interpolant minimises a different norm, so it has the widest bound.
    """
    general_bound = 1.2 if space.k <= 3 and space.p >= 1.5 else 1.5
    max_gammas = {"minimiser": 1.07, "matern": 1.5, "general": general_bound}
    return Claim(
        f"overfit.certificate.{space.name}",
        "interpolation (1)",
        f"At (k, p, d) = {space}, gamma is near 1 for one fit at every n",
        rows["gamma"].max(skipna=False),
        low=1,
        high=max_gammas[str(select_default_method(*space))],
        expected=1,
        conclusive=space.is_in_range and space.norm_exponent >= 1.1 and space.p >= 1.25,
    )


def _can_judge(space: Space, rows: pd.DataFrame) -> bool:
    has_data = spans(rows["n"], 320, ratio=8) and rows["replicates"].min() >= _MIN_REPLICATES
    return space.is_in_range and has_data
