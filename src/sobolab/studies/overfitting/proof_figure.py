"""The figure of the proof's steps. Each step's function plots one panel and returns its title."""

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from sobolab.plotting import theme
from sobolab.plotting.slopes import log_slope
from sobolab.studies.overfitting.cases import (
    KISSING_NUMBERS,
    MAX_CHANGED_RADII,
    SPACES,
    Space,
    group_by_space,
)
from sobolab.studies.overfitting.panels import (
    DIMENSION_COLOURS,
    RISK_LABEL,
    format_space,
    group_panel_by_dimension,
    plot_rates_by_dimension,
)
from sobolab.studies.overfitting.subset import LIMITING_FRACTION

_CONTROL_STYLE = "control", theme.GREY


def plot_proof_steps(table: pd.DataFrame) -> Figure:
    plot_functions = (
        _plot_least_norms,
        _plot_bump_norms,
        _plot_weighted_sums,
        _plot_in_degrees,
        _plot_changed_radii,
        _plot_subset_fraction,
        _plot_oscillation_ratio,
        _plot_risk_in_balls,
        _plot_shrinking_bumps,
    )
    figure, panels = theme.panels(len(plot_functions), height=6.4)
    for axes, plot_panel in zip(panels, plot_functions, strict=True):
        axes.set_xlabel(theme.SAMPLE_SIZE_LABEL)
        axes.set_title(plot_panel(axes, table))
    theme.shared_legend(figure, panels, columns=3)
    return figure


def _plot_least_norms(axes: Axes, table: pd.DataFrame) -> str:
    for space, rows in group_by_space(table.query("panel in ['least_norm', 'close_pairs']")):
        normaliser = rows["n"].astype(float) ** space.norm_exponent
        normaliser *= (rows["value"] / normaliser).iloc[0]
        scaled = rows.assign(value=rows["value"] / normaliser, se=rows["se"] / normaliser)
        style = (
            (format_space(space), DIMENSION_COLOURS[space.d])
            if space.is_in_range
            else _CONTROL_STYLE
        )
        theme.rate(axes, scaled, "n", "value", *style)
    axes.set_ylabel("norm$^p$ / $n^{kp/d}$, from 1")
    return "the least norm"


def _plot_bump_norms(axes: Axes, table: pd.DataFrame) -> str:
    for d, rows in group_panel_by_dimension(table, "norm"):
        initial_value = rows["value"].iloc[0]
        scaled = rows.assign(value=rows["value"] / initial_value, se=rows["se"] / initial_value)
        _plot_with_theoretical_slope(axes, scaled, "n", SPACES[d], SPACES[d].norm_exponent)
    axes.set_ylabel("leading term, from 1")
    return "the bumps' norm"


def _plot_weighted_sums(axes: Axes, table: pd.DataFrame) -> str:
    rows = table.query("panel == 'sums' and d == 2").assign(se=0)
    theme.rate(axes, rows, "n", "value", format_space(SPACES[2]), DIMENSION_COLOURS[2])
    theme.rate(axes, rows, "n", "control", *_CONTROL_STYLE)
    axes.set_ylabel(r"top decile / $n^{1 + \beta/d}$")
    return "its sum concentrates"


def _plot_in_degrees(axes: Axes, table: pd.DataFrame) -> str:
    for d, rows in group_panel_by_dimension(table, "indegree"):
        axes.plot(rows["n"], rows["value"], **theme.marked(DIMENSION_COLOURS[d]))
        axes.axhline(KISSING_NUMBERS[d], **theme.THEORY | {"color": DIMENSION_COLOURS[d]})
    axes.set(ylabel="largest in-degree", ylim=(0, 13), yticks=[0, *KISSING_NUMBERS.values()])
    theme.log_axes(axes, y=False)
    return "bounded in-degrees"


def _plot_changed_radii(axes: Axes, table: pd.DataFrame) -> str:
    rows = table.query("panel == 'moved'")
    axes.plot(rows["n"], rows["value"], **theme.marked(DIMENSION_COLOURS[2]))
    axes.plot(rows["n"], rows["control"], **theme.marked(theme.GREY))
    axes.axhline(MAX_CHANGED_RADII, label="theory, bound or limit", **theme.THEORY)
    axes.set(ylabel="most distances changed", ylim=(0, None))
    theme.log_axes(axes, y=False)
    return "moving one point"


def _plot_subset_fraction(axes: Axes, table: pd.DataFrame) -> str:
    for d, rows in group_panel_by_dimension(table, "subset"):
        theme.band(axes, rows["n"], rows["value"], rows["se"], "", DIMENSION_COLOURS[d])
    axes.axhline(LIMITING_FRACTION, **theme.THEORY)
    axes.set(ylabel="share of the sample", ylim=(0, 1.5 * LIMITING_FRACTION))
    theme.log_axes(axes, y=False)
    return "noisy, separated points"


def _plot_oscillation_ratio(axes: Axes, table: pd.DataFrame) -> str:
    for space, rows in group_by_space(table.query("panel == 'oscillation'")):
        _plot_with_theoretical_slope(axes, rows, "delta", space, space.p - space.k * space.p)
    axes.set(xlabel=r"radius $\delta$", ylabel="left side / right side")
    return "Corollary 4.5"


def _plot_risk_in_balls(axes: Axes, table: pd.DataFrame) -> str:
    plot_rates_by_dimension(axes, table, "balls", "n")
    axes.set_ylabel(f"{RISK_LABEL} in their balls")
    return "risk around those points"


def _plot_shrinking_bumps(axes: Axes, table: pd.DataFrame) -> str:
    for d, rows in group_panel_by_dimension(table, "gamma"):
        _plot_with_theoretical_slope(axes, rows, "gamma", SPACES[d], SPACES[d].gamma_exponent)
    axes.set(xlabel=r"certified $\gamma$", ylabel=RISK_LABEL)
    return "shrinking the bumps"


def _plot_with_theoretical_slope(
    axes: Axes, rows: pd.DataFrame, x: str, space: Space, theoretical_slope: float
) -> None:
    measured_slope = theme.format_slope(log_slope(rows[x], rows["value"]).value)
    label = f"{format_space(space)}: {measured_slope} ({theme.format_slope(theoretical_slope)})"
    theme.band(
        axes, rows[x], rows["value"], rows["se"], label, DIMENSION_COLOURS[space.d], linestyle=""
    )
    theme.theory_slope(axes, rows[x], rows["value"], theoretical_slope, label="_unlisted")
    theme.log_axes(axes)
