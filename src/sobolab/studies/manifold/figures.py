"""Figures of the manifold study."""

from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from sobolab.plotting import theme
from sobolab.studies.shared.worst_case.claims import ESTIMATION, TESTING
from sobolab.studies.shared.worst_case.figures import plot_worst_case_rates
from sobolab.theory.rates import compute_minimax_slope


def plot_torus_rates(table: pd.DataFrame) -> Figure:
    return plot_worst_case_rates(table, ESTIMATION, dimension_symbol="m")


def plot_torus_testing(table: pd.DataFrame) -> Figure:
    return plot_worst_case_rates(table, TESTING, dimension_symbol="m")


def plot_embeddings(table: pd.DataFrame) -> Figure:
    figure, panels = theme.panels(3, height=3.1)
    is_smoothing, is_blurred = table["estimator"] == "smoothing", table["embedding"] == "blur"
    has_knn_baseline = table["ambient"].isin(table["ambient"][~is_smoothing])
    rows_by_title = {
        "curved surfaces": table[is_smoothing & ~is_blurred],
        "control: blurred surface": table[is_blurred],
        "beside kNN averages": table[has_knn_baseline],
    }
    for axes, (title, panel_rows) in zip(panels, rows_by_title.items(), strict=True):
        curves = panel_rows.groupby(["estimator", "domain", "ambient"], sort=False)
        for colour, ((estimator, domain, D), rows) in zip(theme.PALETTE, curves, strict=False):
            label = f"{estimator if panel_rows['estimator'].nunique() > 1 else domain}, $D = {D}$"
            theme.rate(axes, rows, "n", "risk", label, colour)
        slope = compute_minimax_slope(2)
        theme.theory_slope(axes, rows["n"], rows["risk"], slope, "minimax, $m = 2$")
        axes.set(title=title, xlabel=theme.SAMPLE_SIZE_LABEL, ylabel="risk")
        theme.slope_legend(axes)
    theme.compare(panels)
    return figure


def plot_doughnut(table: pd.DataFrame) -> Figure:
    figure, panels = theme.panels(3, projection="3d", height=1.8)
    style: dict[str, Any] = {
        "cmap": theme.DIVERGING,
        "vmin": -2.5,
        "vmax": 2.5,
        "s": 3,
        "linewidths": 0,
    }
    for axes, column in zip(panels, ("signal", "response", "fit"), strict=True):
        scatter = axes.scatter(
            "x1",
            "x2",
            "x3",
            c=column,
            data=table,
            depthshade=False,
            rasterized=True,
            clip_on=False,
            **style,
        )
        axes.set_box_aspect((1.4, 1.4, 0.4), zoom=1.55)  # type: ignore[arg-type,call-arg]
        axes.view_init(elev=42)  # type: ignore[attr-defined]
        axes.set_axis_off()
        axes.set_title(column, loc="left")
    figure.colorbar(scatter, ax=panels, shrink=0.8, label="value")
    return figure


def plot_digits(table: pd.DataFrame) -> Figure:
    figure, (rate_axes, *label_panels) = theme.panels(3, height=3.1)
    curves = table[table["task"] == "rate"].groupby("side")
    for colour, (side, rows) in zip([theme.GREY, *theme.PALETTE], curves, strict=False):
        label = f"$D = {side**2:.0f}$" if side else "shuffled pixels"
        theme.rate(rate_axes, rows, "n", "error", label, colour)
    slope = compute_minimax_slope(2)
    theme.theory_slope(rate_axes, rows["n"], rows["error"], slope, "minimax, $m = 2$")
    rate_axes.set(title="every image labelled", xlabel=theme.SAMPLE_SIZE_LABEL, ylabel="risk")
    theme.slope_legend(rate_axes)

    colours = {"sobolab": theme.BLUE, "kNN": theme.GREEN}
    tasks = {"angle": "root-mean-square error", "digit": "fraction misclassified"}
    for axes, (task, ylabel) in zip(label_panels, tasks.items(), strict=True):
        for method, rows in table[table["task"] == task].groupby("method"):
            colour = colours.get(str(method), theme.RED)
            theme.band(axes, rows["labels"], rows["error"], rows["se"], str(method), colour)
        theme.log_axes(axes, y=False)
        axes.set(title=f"few labels: the {task}", xlabel="labels", ylabel=ylabel, ylim=(0, None))
        theme.slope_legend(axes, "method")
    return figure
