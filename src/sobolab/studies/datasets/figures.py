"""The figure of a dataset's fit."""

import pandas as pd
from matplotlib.figure import Figure

from sobolab.analysis.class_figures import plot_classes
from sobolab.analysis.figures import plot_fit
from sobolab.analysis.output_names import FITTED_CLASS_COLUMNS
from sobolab.io.dates import infer_temporal_kind


def plot_dataset_fit(table: pd.DataFrame) -> Figure:
    if table.columns[-1] == FITTED_CLASS_COLUMNS[1]:
        classes = table["observed"].dropna().drop_duplicates().sort_values()
        return plot_classes(table, classes.tolist())
    *features, target, _, _ = table.columns
    text_columns = (name for name in features if table[name].dtype.kind == "O")
    date_columns = [
        name for name in text_columns if infer_temporal_kind(table[name].dropna()) == "date"
    ]
    table = table.astype(dict.fromkeys(date_columns, "datetime64[ms]"))
    return plot_fit(table, features, target)
