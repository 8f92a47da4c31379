"""Claims that the run reproduces the published slopes and errors of Figure 1."""

import numpy as np
import pandas as pd

from sobolab.plotting.slopes import log_slope
from sobolab.studies.figure1.published import MAX_SIZE, MIN_SIZE, PANELS
from sobolab.studies.shared.claims import Claim, around, claims_table, shown_in

SOURCE = "smoothing Figure 1"


def compute_error_gap(rows: pd.DataFrame) -> float:
    """Return the larger relative deviation from the two published errors of one dimension."""
    errors = rows.set_index("n")["mse"].reindex([MIN_SIZE, MAX_SIZE]).to_numpy()
    return np.abs(errors / PANELS[rows["d"].iloc[0]].errors - 1).max()


def judge_figure1(table: pd.DataFrame, as_published: bool) -> pd.DataFrame:
    """Compare the slope and the endpoint errors in each dimension with the published values.

    A verdict requires `as_published`, the sizes `MIN_SIZE` and `MAX_SIZE`, and three replicates.
    """
    claims = []
    for d, rows in table.groupby("d"):
        panel = PANELS[d]
        error_gap = compute_error_gap(rows)
        conclusive = as_published and not np.isnan(error_gap) and rows["replicates"].min() >= 3
        if conclusive:
            rows = rows[rows["n"].between(MIN_SIZE, MAX_SIZE)]
        claims += [
            Claim(
                f"figure1.slope.d{d}",
                SOURCE,
                f"In d = {d}, log error against log n has the published slope",
                log_slope(rows["n"], rows["mse"]).value,
                *around(panel.slope, 0.06),
                conclusive=conclusive,
                kind="reproduction",
            ),
            Claim(
                f"figure1.error.d{d}",
                SOURCE,
                f"In d = {d}, the errors at n = 1,000 and 10,000 are within 15% of the published",
                error_gap,
                low=0,
                high=0.15,
                expected=0,
                conclusive=conclusive,
                kind="reproduction",
            ),
        ]
    return claims_table(shown_in("figure1", *claims))
