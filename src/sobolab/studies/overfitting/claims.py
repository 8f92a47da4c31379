"""Claims that interpolants of nearly minimal norm overfit as Theorem 3.7 states."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import pandas as pd

from sobolab.studies.overfitting.cases import SPACES, build_settings
from sobolab.studies.overfitting.flatness import (
    MAX_MARGIN,
    SMOOTHER_CONTROL,
    drop_transient,
    fit_asymptotic_slope,
    has_enough_data,
    judge_flatness,
)
from sobolab.studies.overfitting.proof_claims import judge_proof_steps
from sobolab.studies.overfitting.spaces.claims import judge_spaces
from sobolab.studies.shared.claims import Claim, claims_table, shown_in


class _PlateauBounds(NamedTuple):
    """Empirical bounds on the limiting risk and on gamma in one dimension, from earlier runs."""

    low: float
    high: float
    limit: float
    max_gamma: float


# The limit is known only in d = 1: the minimiser tends to linear interpolation, with risk 2/3.
_PLATEAU_BOUNDS = {
    1: _PlateauBounds(0.6, 0.73, limit=round(2 / 3, 3), max_gamma=1.01),
    2: _PlateauBounds(0.08, 0.2, limit=math.nan, max_gamma=1.07),
    3: _PlateauBounds(0.25, 0.42, limit=math.nan, max_gamma=1.2),
}
_MIN_MATERN_SIZE = 500  # for smaller n, the Matern Hilbert norm differs more from the paper's norm
_MIN_DECILE_REPLICATES = 20


def judge_overfitting(
    risks: pd.DataFrame,
    settings: pd.DataFrame,
    proof: pd.DataFrame,
    edges: pd.DataFrame,
    spaces: pd.DataFrame,
    losses: list[str],
) -> pd.DataFrame:
    return claims_table(
        [
            *shown_in("overfitting", *judge_risk_slopes(risks)),
            *shown_in("overfitting_settings", *judge_settings(settings, losses)),
            *shown_in("overfitting_edges", judge_least_risk(edges)),
            *shown_in("overfitting", *judge_plateaus(risks)),
            *shown_in("overfitting_edges", judge_benign_interpolation(edges)),
            *shown_in("overfitting_proof", *judge_proof_steps(proof)),
            *shown_in("overfitting_spaces", *judge_spaces(spaces)),
        ]
    )


def judge_risk_slopes(risks: pd.DataFrame) -> Iterator[Claim]:
    """Judge, for each d, that neither the mean risk nor its lowest decile decreases with n."""
    for d, rows in risks.groupby("d"):
        context = f"At (k, p, d) = {SPACES[d]}"
        control = SMOOTHER_CONTROL, fit_asymptotic_slope(rows, "risk_smoother")
        statement = f"{context}, on the ball, log risk against log n is flat"
        yield judge_flatness(f"overfit.flat.d{d}", "Theorem 3.7", statement, rows, "risk", control)
        yield Claim(
            f"overfit.decile.d{d}",
            "interpolation Theorem 3.7",
            f"{context}, the lowest decile of the risk over samples does not fall with n",
            fit_asymptotic_slope(rows, "decile"),
            low=-MAX_MARGIN,  # a decile's standard error is 1.7 times a mean's
            high=math.inf,  # the decile increases to the plateau as the risk concentrates
            conclusive=has_enough_data(rows, min_replicates=_MIN_DECILE_REPLICATES),
            control=SMOOTHER_CONTROL,
            control_measured=fit_asymptotic_slope(rows, "decile_smoother"),
        )


def judge_settings(table: pd.DataFrame, losses: list[str]) -> Iterator[Claim]:
    """Judge that the regret is flat in n under each alternative loss, noise and design.

    Only unequal variance is evidence. The losses reread the main fits, and on the line, linear
    interpolation has 2/3 of the noise variance as its risk under any noise and density.
    """
    for id_suffix, setting in build_settings(losses).items():
        rows = table.query(setting.query)
        statement = f"At {SPACES[rows['d'].iloc[0]]}, with {setting.label}, the regret is flat in n"
        control = SMOOTHER_CONTROL, fit_asymptotic_slope(rows, "risk_smoother")
        claim_id = f"overfit.{id_suffix}"
        claim = judge_flatness(claim_id, setting.source, statement, rows, "risk", control)
        yield claim if id_suffix == "heteroskedastic" else replace(claim, kind="check")


def judge_least_risk(edges: pd.DataFrame) -> Claim:
    rows = edges.query("panel == 'risk' and interpolant == 'least_risk'")
    in_range, out_of_range = (rows[rows["p"] == p] for p in (SPACES[1].p, rows["p"].max()))
    return judge_flatness(
        "overfit.least_risk",
        "Theorem 3.7",
        f"At {SPACES[1]}, the least risk that a search finds at gamma = 2 is flat in n",
        in_range,
        "value",
        control=(
            "the same search at p = 3, outside the range",
            fit_asymptotic_slope(out_of_range, "value"),
        ),
    )


def judge_plateaus(risks: pd.DataFrame) -> Iterator[Claim]:
    """Check the risk at the largest n, the certified gamma, and the risk's concentration."""
    for d, rows in risks.groupby("d"):
        context, bounds = f"At (k, p, d) = {SPACES[d]}", _PLATEAU_BOUNDS[d]
        certified = rows[rows["n"] >= (_MIN_MATERN_SIZE if d == 3 else 0)]
        yield Claim(
            f"overfit.plateau.d{d}",
            "sobolab",
            f"{context}, the risk at the largest n is the share of the noise variance seen before",
            rows["risk"].iloc[-1],
            low=bounds.low,
            high=bounds.high,
            expected=bounds.limit,
            conclusive=has_enough_data(rows),
        )
        yield Claim(
            f"overfit.certificate.d{d}",
            "interpolation (1)",
            f"{context}, gamma is near 1 for the first {rows['certified'].min()} fit(s) at every n",
            certified["gamma"].max(skipna=False),
            low=1,
            high=bounds.max_gamma,
            expected=1,
            conclusive=len(certified) > 0,
        )
    by_dimension = [drop_transient(rows) for _, rows in risks.groupby("d")]
    yield Claim(
        "overfit.concentration",
        "sobolab",
        "The risk's relative spread over samples falls like 1 / sqrt(n), on average over d",
        sum(fit_spread_slope(rows) for rows in by_dimension) / len(by_dimension),
        low=-0.7,  # three standard errors, from 20 replicates
        high=-0.2,  # also allows for the test points' sampling error, which is constant in n
        expected=-0.5,
        conclusive=all(
            has_enough_data(rows, min_replicates=_MIN_DECILE_REPLICATES) for rows in by_dimension
        ),
    )


def fit_spread_slope(rows: pd.DataFrame) -> float:
    """Return the slope against n of the risk's relative standard deviation over replicates."""
    spreads = rows["se"] * rows["replicates"] ** 0.5 / rows["risk"]
    return fit_asymptotic_slope(rows.assign(spread=spreads), "spread")


def judge_benign_interpolation(edges: pd.DataFrame) -> Claim:
    rows = edges.query("panel == 'risk' and interpolant == 'singular_kernel'")
    return Claim(
        "overfit.benign",
        "interpolation Section 2",
        "Beyond the paper: the risk of a singular-kernel interpolant falls with n",
        fit_asymptotic_slope(rows, "value"),
        low=-1,
        high=-0.3,
        conclusive=has_enough_data(rows, required_size=4000),
    )
