"""The Matplotlib style and plotting functions that all figures share.

Figures are created at their printed size, so font sizes are the sizes on paper.

Examples
--------
>>> from sobolab.studies import theme
>>> table = pd.DataFrame({"n": [100, 400], "mse": [0.4, 0.2], "se": [0.02, 0.01]})
>>> figure, (axes,) = theme.panels()
>>> theme.rate(axes, table, "n", "mse", "measured", theme.BLUE)
>>> theme.theory_slope(axes, table["n"], table["mse"], -0.5, "minimax")
>>> theme.slope_legend(axes)
"""

from collections.abc import Sequence
from itertools import pairwise
from string import ascii_lowercase
from typing import Any

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.transforms import offset_copy

from sobolab.plotting.slopes import log_slope
from sobolab.plotting.ticks import log_axes as log_axes

BLUE, ORANGE, GREEN, RED, PURPLE, BROWN, PINK, GREY, YELLOW, SKY = sns.color_palette("colorblind")
PALETTE = [BLUE, RED, GREEN, PURPLE, ORANGE, SKY, BROWN, GREY]
_MARKERS = dict(zip(PALETTE, "os^DvPXx", strict=True))
THEORY: dict[str, Any] = {"color": "0.15", "linestyle": "--", "linewidth": 0.9}
ACCEPTED: dict[str, Any] = {"color": "0.87", "linewidth": 0, "zorder": 0}
SEQUENTIAL, DIVERGING = "viridis", "RdBu_r"
SAMPLE_SIZE_LABEL = "sample size $n$"

TEXT_WIDTH, COLUMN_WIDTH = 6.5, 3.05  # in inches, for a two-column article
_RC_PARAMS = {
    **dict.fromkeys(["font.size", "axes.labelsize", "axes.titlesize"], 8),
    **dict.fromkeys(["xtick.labelsize", "ytick.labelsize"], 7),
    **dict.fromkeys(["legend.fontsize", "legend.title_fontsize"], 7),
    **dict.fromkeys(["axes.linewidth", "xtick.major.width", "ytick.major.width"], 0.6),
    **dict.fromkeys(["xtick.major.size", "ytick.major.size"], 2.5),
    **dict.fromkeys(["xtick.major.pad", "ytick.major.pad", "axes.labelpad"], 2),
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlelocation": "left",
    "axes.titlepad": 5,
    "legend.frameon": False,
    "legend.borderaxespad": 0.2,
    "legend.borderpad": 0.2,
    "legend.columnspacing": 1.2,
    "legend.handlelength": 1.8,
    "legend.handletextpad": 0.5,
    "legend.labelspacing": 0.25,
    "lines.linewidth": 1,
    "lines.markersize": 3.2,
}
_LEGEND_OFFSET_POINTS = 23  # below the axes, to clear the x label


def panels(
    count: int = 1, columns: int = 3, height: float | None = None, **options: Any
) -> tuple[Figure, list[Axes]]:
    """Create a themed figure with `count` panels, lettered if there are several.

    A figure with one panel has the width `COLUMN_WIDTH`, and any other has `TEXT_WIDTH`. The last
    panel spans the rest of its row.

    Parameters
    ----------
    count
        The number of panels.
    columns
        The maximum number of panels in a row.
    height
        The figure's height in inches. By default it grows with the number of rows.
    **options
        Passed to `Figure.add_subplot`, except `figsize`, which overrides the figure's size.

    Returns
    -------
    figure : Figure
        The new figure.
    panels : list of Axes
        Its panels, in row-major order.

    Examples
    --------
    >>> figure, (left, right) = panels(2, height=2.5)
    >>> figure.get_size_inches().tolist()
    [6.5, 2.5]
    """
    sns.set_theme(
        context="paper", style="ticks", palette=PALETTE, font="DejaVu Sans", rc=_RC_PARAMS
    )
    columns = min(count, columns)
    row_count = -(-count // columns)
    height = height or 0.5 + row_count * (2.0 if columns < 3 else 1.9)
    figure_size = options.pop("figsize", (COLUMN_WIDTH if count == 1 else TEXT_WIDTH, height))
    figure = Figure(figsize=figure_size, layout="constrained")
    grid = figure.add_gridspec(row_count, columns)
    cells = [*(grid[i] for i in range(count - 1)), grid[count - 1 :]]
    all_axes = [figure.add_subplot(cell, **options) for cell in cells]
    for letter, axes in zip(ascii_lowercase if count > 1 else "", all_axes, strict=False):
        letter_offset: dict[str, Any] = {"xytext": (-3, 5), "textcoords": "offset points"}
        axes.annotate(
            f"({letter})",
            (0, 1),
            xycoords="axes fraction",
            ha="right",
            weight="bold",
            **letter_offset,
        )
    return figure, all_axes


def compare(compared: Sequence[Axes]) -> None:
    """Share the y axis between panels, and label it only in the first panel of each row.

    Parameters
    ----------
    compared
        The panels, after their data are plotted.
    """
    for previous, axes in pairwise(compared):
        axes.sharey(compared[0])
        if axes.get_position().x0 > previous.get_position().x0:
            axes.set_ylabel("")
            axes.tick_params(labelleft=False)
    for axes in compared:
        if axes.get_autoscaley_on():
            axes.autoscale_view(scalex=False)


def marked(color: Any) -> dict[str, Any]:
    """Pair a palette colour with its marker, so that series are distinguishable in greyscale.

    Parameters
    ----------
    color
        A Matplotlib colour. A colour outside `PALETTE` gets a circle.

    Returns
    -------
    dict
        The keyword arguments `color` and `marker` for `Axes.plot`.

    Examples
    --------
    >>> marked(RED)["marker"]
    's'
    """
    return {"color": color, "marker": _MARKERS.get(color, "o") if type(color) is tuple else "o"}


def band(axes: Axes, x: Any, y: Any, se: Any, label: str, color: Any, **style: Any) -> None:
    """Plot a line with a band of two standard errors on each side.

    Parameters
    ----------
    axes
        The panel to plot on.
    x, y, se
        The coordinates, and the standard errors of `y`.
    label, color
        The legend label and the colour.
    **style
        Passed to `Axes.plot`.
    """
    axes.plot(x, y, label=label, **marked(color) | style)
    axes.fill_between(x, y - 2 * se, y + 2 * se, color=color, alpha=0.18, linewidth=0)


def rate(
    axes: Axes, table: pd.DataFrame, x: str, y: str, label: str, color: Any, **style: Any
) -> None:
    """Plot a line on logarithmic axes, and append its fitted slope to its label.

    The band is two standard errors of log y on each side, so it is always positive.

    Parameters
    ----------
    axes
        The panel to plot on.
    table
        The data, with the standard errors of `y` in the column `se`.
    x, y
        The names of the columns to plot.
    label, color
        The legend label and the colour.
    **style
        Passed to `Axes.plot`.
    """
    slope = format_slope(log_slope(table[x], table[y]).value)
    axes.plot(table[x], table[y], label=f"{label}: {slope}", **marked(color) | style)
    band_factor = np.exp(2 * table["se"] / table[y])
    bounds = table[y] / band_factor, table[y] * band_factor
    axes.fill_between(table[x], *bounds, color=color, alpha=0.18, linewidth=0)
    log_axes(axes)


def theory_slope(axes: Axes, x: Any, y: Any, slope: float, label: str = "theory") -> None:
    """Plot a reference line of a given log-log slope through the geometric mean of the data.

    Parameters
    ----------
    axes
        The panel to plot on.
    x, y
        The data. They set the line's intercept, which is not a theoretical prediction.
    slope
        The theoretical slope.
    label
        The legend label, to which the slope is appended.
    """
    x = np.asarray(x, dtype=float)
    line = x**slope * np.exp(np.mean(np.log(y) - slope * np.log(x)))
    axes.plot(x, line, label=f"{label}: {format_slope(slope)}", **THEORY)


def accepted_slopes(axes: Axes, x: Any, y: Any, low: float, high: float, expected: float) -> None:
    """Plot the theoretical log-log slope, and shade the range of slopes that a claim accepts.

    Parameters
    ----------
    axes
        The panel to plot on.
    x, y
        The data. All lines start on their least-squares line, at the first `x`.
    low, high
        The bounds of the accepted slopes.
    expected
        The theoretical slope.
    """
    x, y = np.asarray(x, dtype=float), np.asarray(y, dtype=float)
    relative_x = x / x[0]
    initial_y = np.exp(np.mean(np.log(y) - log_slope(x, y).value * np.log(relative_x)))
    axes.plot(
        x, initial_y * relative_x**expected, label=f"theory: {format_slope(expected)}", **THEORY
    )
    bounds = initial_y * relative_x**low, initial_y * relative_x**high
    axes.fill_between(x, *bounds, label="accepted slopes", **ACCEPTED)


def slope_legend(axes: Axes, title: str = "slope", columns: int = 1) -> None:
    """Add a legend below one panel, where it does not overlap the data.

    Parameters
    ----------
    axes
        The panel.
    title
        The legend's title.
    columns
        The number of legend columns.
    """
    figure: Any = axes.figure
    below_axes = offset_copy(axes.transAxes, figure, y=-_LEGEND_OFFSET_POINTS, units="points")
    anchor: dict[str, Any] = {"bbox_to_anchor": (0, 0), "bbox_transform": below_axes}
    axes.legend(title=title, loc="upper left", alignment="left", ncols=columns, **anchor)


def shared_legend(figure: Figure, sharing: Sequence[Axes], columns: int = 6) -> None:
    """Add one legend of series names below the figure, and a legend of slopes to each panel.

    Parameters
    ----------
    figure
        The figure.
    sharing
        The panels. A label "name: slope" is split between the two legends.
    columns
        The number of columns in the figure's legend.
    """
    handles_by_name: dict[str, Any] = {}
    for axes in sharing:
        slopes = {}
        for handle, label in zip(*axes.get_legend_handles_labels(), strict=True):
            name, _, slope = label.partition(": ")
            handles_by_name.setdefault(name, handle)
            if slope:
                slopes[handle] = slope
        if slopes:
            axes.legend(slopes, slopes.values(), loc="best", handlelength=1.4, labelspacing=0.15)
    has_slopes = any(axes.get_legend() for axes in sharing)
    title = "Numbers in the panels are slopes." if has_slopes else None
    figure.legend(
        handles_by_name.values(),
        handles_by_name,
        loc="outside lower center",
        ncols=columns,
        title=title,
    )


def format_slope(value: float) -> str:
    return f"{value:z.2f}".replace("-", "\N{MINUS SIGN}")
