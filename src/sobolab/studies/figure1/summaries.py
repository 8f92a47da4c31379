"""Summary tables of the figure1 study's exhibits, for the report page and LaTeX."""

import pandas as pd

from sobolab.studies.figure1.claims import compute_error_gap
from sobolab.studies.figure1.published import PANELS
from sobolab.studies.shared.summary import fit_rounded_slope


def summarise_figure1(table: pd.DataFrame) -> pd.DataFrame:
    return summarise_figure1_varied(table).assign(
        Published=lambda summary: [PANELS[d].slope for d in summary["$d$"]],
        Gap=[round(compute_error_gap(rows), 3) for _, rows in table.groupby("d")],
    )


def summarise_figure1_varied(table: pd.DataFrame) -> pd.DataFrame:
    """Return the fitted slopes without the published ones, for settings that differ from those."""
    rows = [
        (
            d,
            round(-2 / (2 + d), 3),
            fit_rounded_slope(rows, "mse_radius"),
            fit_rounded_slope(rows, "mse"),
        )
        for d, rows in table.groupby("d")
    ]
    return pd.DataFrame(rows, columns=["$d$", "Minimax", "Radius", "kNN"])
