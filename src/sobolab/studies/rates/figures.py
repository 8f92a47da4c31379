"""Figures of the rates study."""

import pandas as pd
from matplotlib.figure import Figure

from sobolab.plotting import theme
from sobolab.studies.shared.worst_case.claims import ESTIMATION, TESTING
from sobolab.studies.shared.worst_case.figures import (
    plot_radius_dependence,
    plot_rate_panel,
    plot_worst_case_rates,
)
from sobolab.theory.rates import compute_minimax_slope


def plot_estimation_rates(table: pd.DataFrame) -> Figure:
    return plot_worst_case_rates(table, ESTIMATION)


def plot_estimation_radius(table: pd.DataFrame) -> Figure:
    return plot_radius_dependence(table, ESTIMATION)


def plot_bias_variance(table: pd.DataFrame) -> Figure:
    figure, (axes,) = theme.panels()
    rho = table["rho"]
    axes.plot(rho, table["bound"], label="Lemma 5's bound", **theme.THEORY)
    for column, label, colour in (
        ("mse", "simulated error", theme.BLUE),
        ("bias", "squared bias", theme.RED),
        ("variance", "variance", theme.GREEN),
    ):
        axes.plot(rho, table[column], label=label, markevery=2, **theme.marked(colour))
    axes.fill_between(rho, table["least"], table["greatest"], color=theme.BLUE, alpha=0.2, lw=0)
    theme.log_axes(axes)
    title = f"$n$ = {table['n'].iloc[0]:,}, {table['draws'].iloc[0]} draws of the noise"
    axes.set(title=title, xlabel=r"$\rho$", ylabel="mean squared error")
    theme.shared_legend(figure, [axes], columns=2)
    return figure


def plot_line_spline(table: pd.DataFrame) -> Figure:
    figure, panels = theme.panels(2, height=2.9)
    tasks = {"estimate": (ESTIMATION, "estimation"), "test": (TESTING, "testing")}
    for axes, (name, (task, title)) in zip(panels, tasks.items(), strict=True):
        plot_rate_panel(axes, table[table["task"] == name], task, f"{title}, $d = 1$")
        theme.slope_legend(axes)
    return figure


def plot_refined_spline(table: pd.DataFrame) -> Figure:
    figure, panels = theme.panels(2)
    max_size_rows = table[table["n"] == table["n"].max()]
    colours = theme.RED, theme.BLUE, theme.GREEN
    labels = {"objective": "objective", "risk": "error"}
    for axes, (column, quantity) in zip(panels, labels.items(), strict=True):
        for colour, (d, rows) in zip(colours, max_size_rows.groupby("d"), strict=True):
            label = "$d = 1$, the control" if d == 1 else f"$d = {d}$"
            axes.plot(rows["depth"], rows[column], label=label, **theme.marked(colour))
        theme.log_axes(axes)
        axes.set_title(f"the spline's {quantity}, $n$ = {table['n'].max():,}")
        axes.set(xlabel="log(coarsest / finest width of the mesh)", ylabel=f"{quantity} per point")
    panels[1].axhline(1, label="noise variance", **theme.THEORY)
    theme.shared_legend(figure, panels)
    return figure


def plot_voronoi_errors(table: pd.DataFrame) -> Figure:
    figure, (axes,) = theme.panels(height=2.7)
    for column, label, colour in (
        ("inside", "at the design", theme.BLUE),
        ("outside", "at new points", theme.RED),
    ):
        theme.rate(axes, table.assign(se=table[f"se_{column}"]), "n", column, label, colour)
    theme.theory_slope(axes, table["n"], table["inside"], compute_minimax_slope(2), "minimax")
    axes.set(
        title="one smooth signal, $d = 2$",
        xlabel=theme.SAMPLE_SIZE_LABEL,
        ylabel="mean squared error",
    )
    theme.slope_legend(axes)
    return figure


def plot_tilted_density(table: pd.DataFrame) -> Figure:
    figure, (axes,) = theme.panels(height=3.3)
    plot_rate_panel(axes, table, ESTIMATION, "tilted density, $d = 2$")
    bracket = {"color": theme.BLUE, "linewidth": 2.5, "alpha": 0.4, "label": "bracket"}
    axes.vlines(table["n"], table["risk_lower"], table["risk_upper"], **bracket)
    family = {"linestyle": "-.", "label": "family of cosines", **theme.marked(theme.PURPLE)}
    axes.plot(table["n"], table["risk_family"], **family)
    theme.slope_legend(axes)
    return figure
