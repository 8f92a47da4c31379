"""The claims about the table. Fix each range before you run."""

import pandas as pd

from sobolab.studies import Claim, claims_table, log_slope, spans


def judge(table: pd.DataFrame) -> pd.DataFrame:
    rate = Claim(
        "my_study.rate",
        source="smoothing Theorem 1",
        statement="The error falls at the minimax rate or faster, though no faster than 1 / n",
        measured=log_slope(table["n"], table["mse"]).value,
        low=-1,
        high=-0.4,
        expected=-0.5,
        conclusive=spans(table["n"], largest=8000, ratio=8),
        # A theorem's claim holds only if its negative control is outside the range.
        kind="theorem",
        control="no smoothing",
        control_measured=log_slope(table["n"], table["unsmoothed"]).value,
    )
    return claims_table([rate])
