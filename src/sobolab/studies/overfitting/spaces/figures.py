"""Figures of each space's risk against n, and of the risk against kp/d and gamma."""

import math
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from sobolab.plotting import theme
from sobolab.studies.overfitting.cases import group_by_space
from sobolab.studies.overfitting.panels import RISK_LABEL, plot_risk_comparison
from sobolab.studies.overfitting.summaries import compute_gamma_bound


def plot_spaces(table: pd.DataFrame) -> Figure:
    """Plot one panel of risks for each space, and a final panel with all their norms."""
    spaces = group_by_space(table)
    figure, (*panels, norm_axes) = theme.panels(
        len(spaces) + 1, height=0.7 + 1.7 * math.ceil((len(spaces) + 1) / 3)
    )
    for axes, (space, rows) in zip(panels, spaces, strict=True):
        plot_risk_comparison(axes, rows)
        axes.set_title(rf"{space}, $\gamma \leq {compute_gamma_bound(rows):.2f}$")
        scaled = rows["least_norm"] / rows["n"] ** space.norm_exponent
        norm_axes.plot(rows["n"], scaled, label=str(space), **_get_space_style(space.k, space.d))
    theme.compare(panels)
    theme.shared_legend(figure, panels)
    theme.log_axes(norm_axes)
    norm_axes.set(
        title="the norm's growth", xlabel=theme.SAMPLE_SIZE_LABEL, ylabel=r"norm$^p$ / $n^{kp/d}$"
    )
    norm_axes.legend(title="$(k, p, d)$", loc="center left", bbox_to_anchor=(1, 0.5))
    return figure


def plot_risk_map(table: pd.DataFrame) -> Figure:
    figure, (ratio_axes, gamma_axes) = theme.panels(2, height=3.4)
    _plot_risk_by_ratio(ratio_axes, table[table["panel"] == "ratio"])
    _plot_risk_by_gamma(gamma_axes, table[table["panel"] == "gamma"])
    return figure


def _plot_risk_by_ratio(axes: Axes, table: pd.DataFrame) -> None:
    axes.axvspan(1, 1.5, label="the theorem's range", **theme.ACCEPTED)
    for (d, k), rows in table.groupby(["d", "k"]):
        style, label = _get_space_style(k, d), f"$k = {k}$, $d = {d}$"
        axes.plot(rows["ratio"], rows["value"], label=label, **style)
    theme.log_axes(axes, x=False)
    axes.set(
        title=f"the plateau at $n$ = {table['n'].iloc[0]}", xlabel="$kp / d$", ylabel=RISK_LABEL
    )
    theme.slope_legend(axes, title="", columns=2)


def _plot_risk_by_gamma(axes: Axes, table: pd.DataFrame) -> None:
    for space, rows in group_by_space(table):
        style, rows = _get_space_style(space.k, space.d), rows.sort_values("stretch")
        axes.plot(
            rows["gamma"],
            rows["value"],
            label=f"{space}: {theme.format_slope(space.gamma_exponent)}",
            **style,
        )
        gammas, last_row = rows["gamma"].iloc[1:], rows.iloc[-1]
        bound = last_row["value"] * (gammas / last_row["gamma"]) ** space.gamma_exponent
        axes.plot(gammas, bound, **theme.THEORY | {"color": style["color"]})
    theme.log_axes(axes)
    axes.set(title="what a lower risk costs in norm", xlabel=r"$\gamma$", ylabel=RISK_LABEL)
    theme.slope_legend(axes, title="$(k, p, d)$: the bound's exponent", columns=2)


def _get_space_style(k: int, d: int) -> dict[str, Any]:
    """Encode d in the colour and marker shape, and k in the marker's fill style."""
    fill_style = ("full", "none", "left", "bottom")[k - 1]
    return {**theme.marked(theme.PALETTE[d - 1]), "fillstyle": fill_style, "markersize": 4.5}
