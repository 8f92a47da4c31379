"""The reproduction of Figure 1, with the published values overlaid."""

import pandas as pd
from matplotlib.figure import Figure

from sobolab.plotting import theme
from sobolab.studies.figure1.published import MAX_SIZE, MIN_SIZE, PANELS


def plot_figure1(table: pd.DataFrame, as_published: bool) -> Figure:
    figure, panels = theme.panels(table["d"].nunique(), columns=2)
    for axes, (d, rows) in zip(panels, table.groupby("d"), strict=True):
        theme.rate(axes, rows, "n", "mse", "kNN graph", theme.BLUE)
        radius_rows = rows.assign(se=rows["se_radius"])
        theme.rate(axes, radius_rows, "n", "mse_radius", "radius graph", theme.RED)
        theme.theory_slope(axes, rows["n"], rows["mse"], -2 / (2 + d), "minimax")
        if as_published:
            label = f"published: {theme.format_slope(PANELS[d].slope)}"
            axes.plot([MIN_SIZE, MAX_SIZE], PANELS[d].errors, "k*", markersize=7, label=label)
        axes.set(
            title=f"$d = {d}$",
            xlabel=theme.SAMPLE_SIZE_LABEL,
            ylabel="in-sample mean squared error",
        )
    theme.compare(panels)
    theme.shared_legend(figure, panels)
    return figure
