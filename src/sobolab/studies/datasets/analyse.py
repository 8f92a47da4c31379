"""Run the analysis of `sobolab fit` on a dataset, as a workflow step."""

from pathlib import Path
from typing import Any

import pandas as pd

from sobolab.analysis.fit import analyse_table
from sobolab.analysis.output import escape_formulas
from sobolab.analysis.output_names import FITTED_CLASS_COLUMNS, PLOT_DATA_FILE
from sobolab.artifacts.formats.table import encode_table


def fit_dataset(
    table: Path, options: dict[str, Any], content_hashes: list[str], edges: Path | None = None
) -> dict[str, bytes]:
    """Analyse the file `table`, and return the contents of the output files by name.

    `content_hashes` is not read. It makes the step rerun when an input file is replaced by one with
    an older modification time.
    """
    analysis = analyse_table(table, edges=edges, **options)
    headers = escape_formulas(analysis.plot_data.columns.to_series())
    plot_data = analysis.plot_data.set_axis(headers, axis=1)
    for name, column in plot_data.items():
        if column.dtype.kind == "O":
            plot_data[name] = escape_formulas(column.astype("string").fillna(""))
    content = encode_table(plot_data)
    return analysis.files | {PLOT_DATA_FILE: content, ".csv": content}


def summarise_fit(table: pd.DataFrame) -> pd.DataFrame:
    if table.columns[-1] == FITTED_CLASS_COLUMNS[1]:
        scored = table.dropna(subset="held_out")
        counts = {
            "Rows fitted": table["fitted"].count(),
            "Rows labelled": table["observed"].count(),
            "Rows held out": len(scored),
            "Correct": (scored["observed"] == scored["held_out"]).sum(),
        }
        return pd.DataFrame([counts])
    observed, fitted, standard_errors = (table.iloc[:, index] for index in (-3, -2, -1))
    summary = {
        "Rows fitted": fitted.count(),
        "Spread of the response": observed.std(),
        "Spread of the residuals": (observed - fitted).std(),
        "Median standard error": standard_errors.median(),
    }
    return pd.DataFrame([summary])
