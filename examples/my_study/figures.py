"""The figure. An edit here only draws it again."""

import pandas as pd
from matplotlib.figure import Figure

from sobolab.studies import theme


def errors(table: pd.DataFrame) -> Figure:
    figure, (axes,) = theme.panels()
    theme.rate(axes, table, "n", "mse", "measured", theme.BLUE)
    theme.theory_slope(axes, table["n"], table["mse"], -0.5, "minimax")
    axes.set(xlabel="sample size $n$", ylabel="mean squared error")
    theme.slope_legend(axes)
    return figure
