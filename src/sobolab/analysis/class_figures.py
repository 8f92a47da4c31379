"""The figures of a classification."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from sobolab.analysis.figures import label_axes, truncate_label
from sobolab.plotting.theme import BLUE, TEXT_WIDTH, panels

_MAX_PLOTTED_CLASSES = 20


def plot_classes(table: pd.DataFrame, classes: Sequence[str]) -> Figure:
    """Plot the confusion matrix of the held-out rows, and the probabilities of the fitted classes.

    `table` has the columns "observed", "held_out" and "fitted_probability".
    """
    scored = table.dropna(subset=["observed", "held_out"])
    if scored.empty:
        figure, (probability_axes,) = panels(figsize=(TEXT_WIDTH, 2.2))
    else:
        figure, (axes, probability_axes) = panels(2, height=3.3)
        frequent = scored["observed"].value_counts().index[:_MAX_PLOTTED_CLASSES]
        is_complete = len(classes) <= _MAX_PLOTTED_CLASSES
        shown = [name for name in classes if is_complete or name in frequent]
        counts = pd.crosstab(scored["observed"], scored["held_out"])
        counts = counts.reindex(index=shown, columns=shown, fill_value=0).to_numpy()
        fractions = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
        axes.imshow(fractions, cmap="Blues", vmin=0, vmax=1)
        for row, column in np.argwhere(counts):
            colour = "white" if fractions[row, column] > 0.5 else "black"
            size = min(8, 66 / len(shown))
            axes.text(
                column, row, counts[row, column], ha="center", va="center", c=colour, size=size
            )
        labels = [truncate_label(str(name).removesuffix(".0"), 14) for name in shown]
        rotation = 90 * (sum(len(label) + 1 for label in labels) > 35)
        axes.set_xticks(range(len(shown)), labels, parse_math=False, rotation=rotation)
        axes.set_yticks(range(len(shown)), labels, parse_math=False)
        title = "Held-out rows" if is_complete else f"The {len(shown)} commonest classes"
        label_axes(axes, "predicted class", "observed class", title)
    is_labelled = table["observed"].notna()
    rows = table if is_labelled.all() else table[~is_labelled]
    probability_axes.hist(rows["fitted_probability"].dropna(), 25, range=(0, 1), color=BLUE)
    title = "All rows" if is_labelled.all() else "Unlabelled rows"
    label_axes(probability_axes, "probability of the fitted class", "rows", title)
    return figure
