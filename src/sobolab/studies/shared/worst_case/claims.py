"""Claims that a worst-case risk or critical radius decreases at the theoretical rate.

The theorems are upper bounds, so the tolerance for a steeper slope is wider than for a flatter one.
The flatter tolerance must exclude wrong exponents: -2/(3 + d) differs from Theorem 1's by 0.067 in
d = 3, and the unsmoothed test's -1/2 differs from Theorem 3's by 0.071.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from sobolab.plotting.slopes import compute_slope_standard_error, log_slope
from sobolab.studies.shared.claims import Claim, around, has_enough_sizes
from sobolab.studies.shared.worst_case.grid import MIN_FIT_SIZE, select_fit_rows
from sobolab.theory.rates import compute_estimation_slope, compute_testing_slope

STEEPER_TOLERANCE = 0.06
THEOREM_1 = "smoothing Theorem 1"


@dataclass(frozen=True)
class InferenceTask:
    """Estimation or testing: the measured quantity, its theoretical rate and its controls."""

    column: str
    quantity_name: str
    theorem_label: str  # of the method as the paper specifies it
    oracle_label: str  # of the method with the best rho at each n
    flatter_tolerance: float
    rate_exponent: Callable[[int, float], float]  # (d, n) -> exponent of n
    controls: tuple[tuple[str, str], ...]  # (column suffix, label), for d < 4 and for d >= 4

    def compute_theoretical_slope(self, rows: pd.DataFrame) -> float:
        """Evaluate `rate_exponent` at the geometric mean of the sizes in `rows`."""
        return self.rate_exponent(rows["d"].iloc[0], np.exp(np.log(rows["n"]).mean()))

    def compute_slope_range(self, slope: float, scale: float = 1) -> tuple[float, float, float]:
        """Return a claim's `low`, `high` and `expected`, with the tolerances times `scale`."""
        bounds = slope - scale * STEEPER_TOLERANCE, slope + scale * self.flatter_tolerance
        return round(bounds[0], 4), round(bounds[1], 4), round(slope, 4)

    def get_control(self, d: int) -> tuple[str, str]:
        """Return the column suffix and the label of the control in dimension `d`."""
        return self.controls[int(d >= 4)]

    def fit_slope(self, rows: pd.DataFrame, suffix: str = "", x_column: str = "n") -> float:
        """Return the log-log slope of the column `column + suffix` against `x_column`."""
        return log_slope(rows[x_column], rows[self.column + suffix]).value


ESTIMATION = InferenceTask(
    "risk",
    "worst-case risk",
    theorem_label="paper's rho",
    oracle_label="best rho",
    flatter_tolerance=0.04,
    rate_exponent=compute_estimation_slope,
    controls=(("_control", "half the exponent in rho"), ("_control", "no smoothing")),
)
TESTING = InferenceTask(
    "radius2",
    "squared critical radius",
    theorem_label="paper's test",
    oracle_label="our test, best rho",
    flatter_tolerance=0.03,
    rate_exponent=lambda d, _: compute_testing_slope(d),
    controls=(("_unsmoothed", "no smoothing"), ("_fixed", "a fixed smoothing scale")),
)
TASKS = {"estimate": ESTIMATION, "test": TESTING}  # by the column `task`


def can_judge_rate(rows: pd.DataFrame) -> bool:
    return has_enough_sizes(rows, min_size=MIN_FIT_SIZE, required_size=16_000)


def group_fit_rows_by_dimension(table: pd.DataFrame) -> list[tuple[int, pd.DataFrame]]:
    """Return each d with the rows to which its rate is fitted."""
    return [(d, select_fit_rows(rows)) for d, rows in table.groupby("d")]


def judge_theorem_rate(
    rows: pd.DataFrame,
    task: InferenceTask,
    claim_id: str,
    source: str,
    context: str,
    in_regime: bool,
    proposition: str = "",
) -> Claim:
    """Judge the rate in one dimension, with the theorem's rho and threshold.

    For d >= 4 the claim is a check. The test then uses no graph, and the range for estimation
    admits both Theorem 2's rate and the minimax rate.
    """
    rows = select_fit_rows(rows)
    suffix, control = task.get_control(d := rows["d"].iloc[0])
    slope = task.fit_slope(rows, "_theorem")
    low, high, expected = task.compute_slope_range(task.compute_theoretical_slope(rows))
    # A slope outside the range by under three standard errors is inconclusive.
    standard_error = compute_slope_standard_error(
        rows["n"], rows[f"{task.column}_theorem"], rows["se_theorem"]
    )
    is_within_error = 0 < max(low - slope, slope - high) < 3 * standard_error
    return Claim(
        claim_id,
        f"smoothing {source}",
        f"{context}, with the {task.theorem_label}, the {task.quantity_name} falls with n at the "
        "stated rate",
        slope,
        low,
        high,
        expected,
        conclusive=in_regime and can_judge_rate(rows) and not is_within_error,
        kind="theorem" if d < 4 else "check",
        control=control,
        control_measured=task.fit_slope(rows, suffix),
        proposition=proposition,
    )


def judge_oracle_rate(
    rows: pd.DataFrame,
    task: InferenceTask,
    claim_id: str,
    context: str,
    in_regime: bool,
    margin: float = 0.07,
) -> Claim:
    """Check that choosing the best rho at each n leaves the rate unchanged.

    No theorem uses this oracle rho, so the claim has the kind "check".
    """
    rows = select_fit_rows(rows)
    return Claim(
        claim_id,
        "sobolab",
        f"{context}, at the best rho for each n, the {task.quantity_name} has about the "
        "theorem's rate",
        task.fit_slope(rows),
        *around(round(task.compute_theoretical_slope(rows), 3), margin),
        conclusive=in_regime and can_judge_rate(rows),
    )


def judge_smoothing_gain(
    rows: pd.DataFrame, claim_id: str, source: str, context: str, in_regime: bool
) -> Claim:
    """Check the rate of the smoothed test's critical radius relative to the unsmoothed test's.

    Both tests use the same designs, so a finite-sample bias common to their slopes cancels. This
    rereads the fits of `judge_theorem_rate`, so it is no further evidence.
    """
    rows = select_fit_rows(rows)
    unsmoothed_slope = TESTING.fit_slope(rows, "_unsmoothed")
    return Claim(
        claim_id,
        f"smoothing {source}",
        f"{context}, the {TESTING.quantity_name} over the unsmoothed test's falls at the "
        "stated rate",
        TESTING.fit_slope(rows, "_theorem") - unsmoothed_slope,
        *TESTING.compute_slope_range(TESTING.compute_theoretical_slope(rows) + 1 / 2),
        conclusive=in_regime and can_judge_rate(rows),
        control="a fixed smoothing scale",
        control_measured=TESTING.fit_slope(rows, "_fixed") - unsmoothed_slope,
    )


def compute_radius_slope_range(
    task: InferenceTask, rows: pd.DataFrame
) -> tuple[float, float, float]:
    """Return `low`, `high` and `expected` for the slope against the Sobolev radius M.

    Both bounds are M^2 times a power of M^2 n, so the slope in M is 2 plus twice the slope in n.
    """
    return task.compute_slope_range(2 + 2 * task.compute_theoretical_slope(rows), scale=2)


def judge_sobolev_radius_rates(
    table: pd.DataFrame, task: InferenceTask, id_prefix: str, source: str, conclusive: bool
) -> Iterator[Claim]:
    """Check the slope against the Sobolev radius M, for each d < 4. It rereads the rate's fits."""
    for d, rows in table[table["d"] < 4].groupby("d"):
        yield Claim(
            f"{id_prefix}{d}",
            f"smoothing {source}",
            f"In d = {d}, with the {task.theorem_label}, the {task.quantity_name} grows as the "
            "stated power of M",
            task.fit_slope(rows, x_column="M"),
            *compute_radius_slope_range(task, rows),
            # The sweep includes M above the configured value, which require a larger n.
            conclusive=conclusive and rows["n"].min() >= 32_000,
            control="a rho that ignores M",
            control_measured=task.fit_slope(rows, "_control", x_column="M"),
        )


def tabulate_rate_slopes(table: pd.DataFrame, task: InferenceTask) -> pd.DataFrame:
    """Tabulate by d the accepted range and the slopes of the theorem, control and best rho."""
    slopes = [
        (
            d,
            *task.compute_slope_range(task.compute_theoretical_slope(rows)),
            *(task.fit_slope(rows, suffix) for suffix in ("_theorem", task.get_control(d)[0], "")),
        )
        for d, rows in group_fit_rows_by_dimension(table)
    ]
    columns = ["d", "low", "high", "theory", "measured", "control", "best_rho"]
    return pd.DataFrame(slopes, columns=columns)[["d", "theory", "low", "high", *columns[4:]]]
