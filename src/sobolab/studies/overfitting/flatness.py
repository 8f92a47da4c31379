"""The criterion for a quantity to be flat in n: a log-log slope within a margin of 0.

Sizes at which the risk has a boundary transient are dropped, and the limit depends on d.
"""

import pandas as pd

from sobolab.plotting.slopes import compute_slope_standard_error, log_slope
from sobolab.studies.shared.claims import Claim, around, drop_small_sizes, has_enough_sizes

# A slope of -0.06 is a decrease of under 25% from n = 100 to 10,000. The slowest rate that either
# paper proves is -0.24, or twice `MAX_MARGIN`, so it cannot be judged flat.
MIN_MARGIN, MAX_MARGIN = 0.06, 0.12
# (min_size, required_size) by dimension. Below min_size, boundary effects inflate the risk.
_FIT_SIZE_LIMITS = {1: (100, 1000), 2: (100, 400), 3: (500, 1000)}
_MIN_REPLICATES = 10
SMOOTHER_CONTROL = "Laplacian smoothing of the same samples"


def drop_transient(rows: pd.DataFrame) -> pd.DataFrame:
    return drop_small_sizes(rows, _FIT_SIZE_LIMITS[rows["d"].iloc[0]][0])


def has_enough_data(
    rows: pd.DataFrame,
    required_size: int = 0,
    min_replicates: int = _MIN_REPLICATES,
) -> bool:
    """Return whether `rows` has enough sizes and replicates for a conclusive slope."""
    min_size, default_size = _FIT_SIZE_LIMITS[rows["d"].iloc[0]]
    has_sizes = has_enough_sizes(rows, min_size, required_size or default_size)
    return has_sizes and rows["replicates"].min() >= min_replicates


def fit_asymptotic_slope(rows: pd.DataFrame, column: str) -> float:
    """Return the log-log slope of `column` against n, without the transient."""
    rows = drop_transient(rows)
    return log_slope(rows["n"], rows[column]).value


def compute_flatness_margin(rows: pd.DataFrame, column: str) -> float:
    """Return three standard errors of the slope over replicates, but at least `MIN_MARGIN`."""
    rows = drop_transient(rows)
    return max(MIN_MARGIN, 3 * compute_slope_standard_error(rows["n"], rows[column], rows["se"]))


def judge_flatness(
    claim_id: str,
    source: str,
    statement: str,
    rows: pd.DataFrame,
    column: str,
    control: tuple[str, float],
) -> Claim:
    """Judge that `column` is flat in n. `control` is the control's label and slope."""
    margin = compute_flatness_margin(rows, column)
    return Claim(
        claim_id,
        f"interpolation {source}",
        statement,
        fit_asymptotic_slope(rows, column),
        *around(0, margin),
        conclusive=has_enough_data(rows) and margin <= MAX_MARGIN,
        kind="theorem",
        control=control[0],
        control_measured=control[1],
    )
