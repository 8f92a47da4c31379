"""Colours, labels and plotting helpers shared by the study's figures."""

import pandas as pd
from matplotlib.axes import Axes

from sobolab.plotting import theme
from sobolab.studies.overfitting.cases import SPACES, Space

DIMENSION_COLOURS = {1: theme.BLUE, 2: theme.RED, 3: theme.GREEN}
RISK_LABEL = "excess risk"


def format_space(space: Space) -> str:
    return f"$(k, p, d)$ = {space}"


def group_panel_by_dimension(table: pd.DataFrame, panel: str) -> list[tuple[int, pd.DataFrame]]:
    return list(table[table["panel"] == panel].groupby("d"))


def plot_rates_by_dimension(axes: Axes, table: pd.DataFrame, panel: str, x: str) -> None:
    for d, rows in group_panel_by_dimension(table, panel):
        theme.rate(axes, rows, x, "value", format_space(SPACES[d]), DIMENSION_COLOURS[d])


def plot_risk_comparison(axes: Axes, rows: pd.DataFrame) -> None:
    """Plot the risks of the interpolant and the smoother against n."""
    theme.rate(axes, rows, "n", "risk", "interpolation", theme.RED)
    smoothed = rows.assign(se=rows["se_smoother"])
    theme.rate(axes, smoothed, "n", "risk_smoother", "smoothing", theme.BLUE)
    axes.set(xlabel=theme.SAMPLE_SIZE_LABEL, ylabel=RISK_LABEL)
