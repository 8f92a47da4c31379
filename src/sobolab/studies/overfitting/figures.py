"""Figures of the risk against n, p and the noise level, of example fits, and of edge cases."""

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from sobolab.plotting import theme
from sobolab.studies.overfitting.cases import SPACES, Space, build_settings
from sobolab.studies.overfitting.flatness import compute_flatness_margin, drop_transient
from sobolab.studies.overfitting.panels import (
    DIMENSION_COLOURS,
    RISK_LABEL,
    format_space,
    group_panel_by_dimension,
    plot_rates_by_dimension,
    plot_risk_comparison,
)
from sobolab.studies.overfitting.summaries import INTERPOLANT_LABELS
from sobolab.studies.shared.claims import around


def plot_risks(table: pd.DataFrame) -> Figure:
    figure, panels = theme.panels(3, height=2.6)
    for axes, (d, all_rows) in zip(panels, table.groupby("d"), strict=True):
        _plot_flatness_panel(axes, rows := drop_transient(all_rows))
        style = {"marker": "", "linestyle": ":"}
        theme.rate(axes, rows.assign(se=0), "n", "decile", "lowest decile", theme.RED, **style)
        axes.set(title=format_space(SPACES[d]), ylabel=f"{RISK_LABEL} / noise variance")
    theme.compare(panels)
    theme.shared_legend(figure, panels)
    return figure


def plot_settings(table: pd.DataFrame, losses: list[str]) -> Figure:
    """Plot one panel per setting, with separate scales because the losses' units differ."""
    settings = build_settings(losses).values()
    figure, panels = theme.panels(len(settings), columns=4)
    for axes, setting in zip(panels, settings, strict=True):
        _plot_flatness_panel(axes, rows := drop_transient(table.query(setting.query)))
        axes.set_title(f"{setting.label}\n$d = {rows['d'].iloc[0]}$")
        if not axes.get_subplotspec().is_first_col():  # type: ignore[union-attr]
            axes.set_ylabel("")
    theme.shared_legend(figure, panels)
    return figure


def _plot_flatness_panel(axes: Axes, rows: pd.DataFrame) -> None:
    plot_risk_comparison(axes, rows)
    margin = compute_flatness_margin(rows, "risk")
    theme.accepted_slopes(axes, rows["n"], rows["risk"], *around(0, margin))


def plot_example_fits(table: pd.DataFrame) -> Figure:
    figure, (line_axes, *image_panels) = theme.panels(3, height=2.2)
    rows = table[table["d"] == 1].sort_values("x1")
    line_axes.plot(
        rows["x1"], rows["interpolant"], color=theme.RED, linewidth=0.5, label="interpolant"
    )
    line_axes.plot(rows["x1"], rows["smoother"], color=theme.BLUE, linewidth=1.5, label="smoother")
    line_axes.plot(rows["x1"], rows["target"], label="target", **theme.THEORY)
    line_axes.plot(
        "x1", "interpolant", "k.", data=rows[rows["is_site"]], markersize=2, label="data"
    )
    line_axes.set(title="$d = 1$", xlabel="$x$", ylabel="$y$")
    theme.shared_legend(figure, [line_axes])

    sites, grid = (
        table[(table["d"] == 2) & (table["is_site"] == is_site)] for is_site in (True, False)
    )
    low, high = grid["interpolant"].quantile([0.002, 0.998])
    for axes, column in zip(image_panels, ["interpolant", "smoother"], strict=True):
        values = grid.pivot(index="x2", columns="x1", values=column)
        image = axes.imshow(
            values, theme.SEQUENTIAL, vmin=low, vmax=high, origin="lower", extent=(-1, 1, -1, 1)
        )
        axes.plot(sites["x1"], sites["x2"], "w.", markersize=1.2, markeredgewidth=0)
        axes.set(title=f"$d = 2$, {column}", xlabel="$x_1$", ylabel="$x_2$")
        axes.set(xticks=[-1, 0, 1], yticks=[-1, 0, 1])
    theme.compare(image_panels)
    figure.colorbar(image, ax=image_panels, label="fitted value", shrink=0.8, extend="both")
    return figure


def plot_plateaus(table: pd.DataFrame) -> Figure:
    """Plot the risk at a fixed n against the exponent p and against the noise level."""
    figure, (exponent_axes, noise_axes) = theme.panels(2, height=2.9)
    for d, rows in group_panel_by_dimension(table, "p"):
        label = f"$d = {d}$, $n$ = {rows['n'].iloc[0]}"
        theme.band(exponent_axes, rows["p"], rows["value"], rows["se"], label, DIMENSION_COLOURS[d])
        out_of_range = rows[[not Space(1, p, d).is_in_range for p in rows["p"]]]
        exponent_axes.plot(
            out_of_range["p"],
            out_of_range["value"],
            ls="",
            mfc="w",
            **theme.marked(DIMENSION_COLOURS[d]),
        )
    exponent_axes.plot(
        [], [], "o", color="0.3", markerfacecolor="w", label="beyond the paper's range"
    )
    exponent_axes.set(title="against $p$, for $k = 1$", xlabel="exponent $p$", ylabel=RISK_LABEL)
    exponent_axes.set_ylim(bottom=0)
    theme.slope_legend(exponent_axes, title="")

    plot_rates_by_dimension(noise_axes, table, "noise", "sigma")
    min_risks = table.query("panel == 'noise'").groupby("sigma")["value"].min()
    theme.theory_slope(noise_axes, min_risks.index, min_risks / 2, 2, "noise variance")
    noise_axes.set(
        title="against the noise level", xlabel=r"noise level $\sigma$", ylabel=RISK_LABEL
    )
    theme.slope_legend(noise_axes)
    return figure


def plot_edge_cases(table: pd.DataFrame) -> Figure:
    figure, (risk_axes, gamma_axes, overshoot_axes) = theme.panels(3, height=2.7)
    groups = table.groupby(["interpolant", "k", "p", "d"])
    for ((name, k, p, d), rows), colour in zip(groups, theme.PALETTE, strict=False):
        label = f"{INTERPOLANT_LABELS[name]} {Space(k, p, d)}"
        panels = (
            {"risk": overshoot_axes}
            if name == "least_norm"
            else {"risk": risk_axes, "gamma": gamma_axes}
        )
        for panel, axes in panels.items():
            theme.rate(axes, rows[rows["panel"] == panel], "n", "value", label, colour)
    risk_axes.set(
        title="can the risk fall?", xlabel=theme.SAMPLE_SIZE_LABEL, ylabel=f"median {RISK_LABEL}"
    )
    gamma_axes.set(
        title="what they pay in norm", xlabel=theme.SAMPLE_SIZE_LABEL, ylabel=r"median $\gamma$"
    )
    overshoot_axes.set(
        title="too much smoothness", xlabel=theme.SAMPLE_SIZE_LABEL, ylabel=f"median {RISK_LABEL}"
    )
    theme.shared_legend(figure, [risk_axes, gamma_axes, overshoot_axes], columns=2)
    return figure
