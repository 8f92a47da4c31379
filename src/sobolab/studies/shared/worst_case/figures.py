"""Plots of a worst-case quantity against n or M, with the range of accepted slopes."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from sobolab.plotting import theme
from sobolab.studies.shared.worst_case.claims import (
    STEEPER_TOLERANCE,
    InferenceTask,
    compute_radius_slope_range,
)
from sobolab.studies.shared.worst_case.grid import select_fit_rows


def plot_worst_case_rates(
    table: pd.DataFrame, task: InferenceTask, dimension_symbol: str = "d"
) -> Figure:
    """Plot one panel for each d, and a final panel of local slopes."""
    dimension_count = table["d"].nunique()
    column_count = 2 if dimension_count == 3 else 3
    height = 2.8 if dimension_count < 3 else 5.0
    figure, (*panels, slope_axes) = theme.panels(dimension_count + 1, column_count, height)
    for axes, (d, rows) in zip(panels, table.groupby("d"), strict=True):
        plot_rate_panel(axes, rows, task, f"${dimension_symbol} = {d}$")
    # The controls for d < 4 and d >= 4 differ by orders of magnitude, so each group has its scale.
    low_dimension_count = table["d"][table["d"] < 4].nunique()
    theme.compare(panels[:low_dimension_count])
    theme.compare(panels[low_dimension_count:])
    theme.shared_legend(figure, panels, columns=3)
    _plot_local_slopes(slope_axes, table, task, dimension_symbol)
    return figure


def plot_rate_panel(axes: Axes, rows: pd.DataFrame, task: InferenceTask, title: str) -> None:
    """Plot the worst case against n in one dimension, for the theorem, control and best rho."""
    rows = select_fit_rows(rows)
    suffix, control_label = task.get_control(d := rows["d"].iloc[0])
    _plot_curve(axes, rows, "n", task, "_theorem", task.theorem_label, theme.BLUE)
    _plot_curve(
        axes, rows, "n", task, suffix, control_label, theme.RED, marker="s" if d < 4 else "D"
    )
    _plot_curve(
        axes, rows, "n", task, "", task.oracle_label, theme.GREEN, marker="x", linestyle=":"
    )
    slope_range = task.compute_slope_range(task.compute_theoretical_slope(rows))
    theme.accepted_slopes(axes, rows["n"], rows[f"{task.column}_theorem"], *slope_range)
    axes.set(title=title, xlabel=theme.SAMPLE_SIZE_LABEL)


def _plot_local_slopes(
    axes: Axes, table: pd.DataFrame, task: InferenceTask, dimension_symbol: str
) -> None:
    """Plot measured minus theoretical slopes over a factor of about 4 in n.

    The error bars are two standard errors.
    """
    for colour, (d, rows) in zip(theme.PALETTE, table.groupby("d"), strict=False):
        n, value, se = (
            rows[column].to_numpy() for column in ("n", f"{task.column}_theorem", "se_theorem")
        )
        lag = min(2, len(n) - 1)
        lower, upper = slice(None, -lag), slice(lag, None)
        log_ratios, midpoints = np.log(n[upper] / n[lower]), np.sqrt(n[lower] * n[upper])
        theoretical_slopes = [task.rate_exponent(d, midpoint) for midpoint in midpoints]
        deviations = np.log(value[upper] / value[lower]) / log_ratios - theoretical_slopes
        slope_se = np.hypot((se / value)[lower], (se / value)[upper]) / log_ratios
        style: dict[str, Any] = {"elinewidth": 0.6, "label": str(d), **theme.marked(colour)}
        axes.errorbar(midpoints * 1.03 ** (d - 3), deviations, 2 * slope_se, **style)
    axes.axhspan(-STEEPER_TOLERANCE, task.flatter_tolerance, **theme.ACCEPTED)
    axes.axhline(0, **theme.THEORY)
    theme.log_axes(axes, y=False)
    axes.set(title="local slopes", xlabel=theme.SAMPLE_SIZE_LABEL, ylabel="measured less theory")
    axes.legend(
        title=f"${dimension_symbol}$", loc="center left", bbox_to_anchor=(1, 0.5), handlelength=0.8
    )


def plot_radius_dependence(table: pd.DataFrame, task: InferenceTask) -> Figure:
    """Plot the worst case against the Sobolev radius M, with one panel for each d."""
    figure, panels = theme.panels(table["d"].nunique())
    for axes, (d, rows) in zip(panels, table.groupby("d"), strict=True):
        _plot_curve(axes, rows, "M", task, "", task.theorem_label, theme.BLUE)
        _plot_curve(axes, rows, "M", task, "_control", "a rho that ignores $M$", theme.RED)
        theme.accepted_slopes(
            axes, rows["M"], rows[task.column], *compute_radius_slope_range(task, rows)
        )
        axes.set(title=f"$d = {d}$, $n$ = {rows['n'].iloc[0]:,}", xlabel="radius $M$ of the ball")
    theme.compare(panels)
    theme.shared_legend(figure, panels, columns=2 * len(panels))
    return figure


def _plot_curve(
    axes: Axes,
    rows: pd.DataFrame,
    x: str,
    task: InferenceTask,
    suffix: str,
    label: str,
    colour: Any,
    **style: Any,
) -> None:
    """Plot the column `task.column + suffix` against `x`, with "rho" in `label` typeset."""
    curve, label = rows.assign(se=rows[f"se{suffix}"]), label.replace("rho", r"$\rho$")
    theme.rate(axes, curve, x, task.column + suffix, label, colour, **style)
    axes.set_ylabel(task.quantity_name)
