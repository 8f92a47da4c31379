"""Figures of the open_questions study."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from sobolab.plotting import theme
from sobolab.studies.open_questions.claims import MIN_FIT_U, fit_variance_exponent
from sobolab.studies.open_questions.extrapolation import compute_tuned_risk, predict_tuned_risk
from sobolab.studies.open_questions.summaries import DENSITY_LIMITS, GRAPH_LABELS, TASK_LABELS
from sobolab.studies.shared.worst_case.claims import TASKS
from sobolab.studies.shared.worst_case.figures import plot_rate_panel
from sobolab.theory.kernel_risk import predict_interpolation_risk
from sobolab.theory.torus import compute_pinsker_risk


def plot_variance(table: pd.DataFrame, variance_size: int) -> Figure:
    figure, (variance_axes, risk_axes) = theme.panels(2, height=3.3)
    sizes, M = np.geomspace(variance_size, 1e12, 20), table["M"].iloc[0]
    for colour, (d, all_rows) in zip(theme.PALETTE, table.groupby("d"), strict=False):
        rows = all_rows[all_rows["n"] == variance_size]
        label = f"$d = {d}$: {theme.format_slope(fit_variance_exponent(rows))}"
        excess = rows["variance"] * (1 + rows["u"]) ** 2
        variance_axes.plot(rows["u"], excess, label=label, **theme.marked(colour))
        ratios = [predict_tuned_risk(rows, n) / compute_pinsker_risk(d, n, M) for n in sizes]
        risk_axes.plot(sizes, ratios, color=colour)
        for n, graph_rows in all_rows.groupby("n"):
            ratio = compute_tuned_risk(graph_rows) / compute_pinsker_risk(d, n, M)
            label = f"$d = {d}$" if n == variance_size else "_extrapolation"
            risk_axes.plot(n, ratio, label=label, **theme.marked(colour))
    variance_axes.axhline(1, label="Jensen's bound", **theme.THEORY)
    variance_axes.axvspan(MIN_FIT_U, table["u"].max(), **theme.ACCEPTED)
    variance_axes.set(
        title=f"the variance, $n$ = {variance_size:,}",
        xlabel=r"$u = \rho \times$ degree",
        ylabel="variance over $(1 + u)^{-2}$",
    )
    risk_axes.set(
        title="the tuned worst-case risk",
        xlabel=theme.SAMPLE_SIZE_LABEL,
        ylabel="risk over the minimax risk",
    )
    theme.log_axes(variance_axes)
    theme.log_axes(risk_axes)
    theme.slope_legend(variance_axes, "the variance's exponent in $u$", columns=2)
    theme.slope_legend(risk_axes, "model (lines) and measured (markers)", columns=3)
    return figure


def plot_boundary_bias(table: pd.DataFrame) -> Figure:
    figure, (axes,) = theme.panels(height=3.0)
    for column, label, colour in (
        ("ramp", "a ramp", theme.BLUE),
        ("cosine", "the worst cosine", theme.RED),
    ):
        theme.rate(axes, table.assign(se=table[f"se_{column}"]), "h", column, label, colour)
    axes.plot(table["h"], table["predicted"], label=r"$3 h^3 / (4 \sqrt{2})$", **theme.THEORY)
    (line,) = axes.plot(table["h"], table["h"] ** 4 / 4, label="$h^4 / 4$", **theme.THEORY)
    line.set_linestyle(":")
    title = f"penalty of order 2, $d = 1$, $n$ = {table['n'].iloc[0]:,}"
    axes.set(title=title, xlabel="bandwidth $h$", ylabel="squared bias")
    theme.slope_legend(axes, columns=2)
    return figure


def plot_knn_rates(table: pd.DataFrame) -> Figure:
    groups = table.groupby(["task", "d"])
    figure, panels = theme.panels(len(groups), columns=max(2, table["d"].nunique()), height=4.9)
    for axes, ((task, d), rows) in zip(panels, groups, strict=True):
        plot_rate_panel(axes, rows, TASKS[task], f"{TASK_LABELS[task]}, $d = {d}$")
    theme.shared_legend(figure, panels, columns=4)
    return figure


def plot_density_bias(table: pd.DataFrame) -> Figure:
    figure, (axes,) = theme.panels(height=2.0)
    labels, half_widths = table["graph"].map(GRAPH_LABELS), table["upper"] - table["ratio"]
    style = {"linestyle": "", "capsize": 3, **theme.marked(theme.BLUE)}
    axes.errorbar(table["ratio"], labels, xerr=half_widths.abs(), label="bracket", **style)
    limits = table["graph"].map(DENSITY_LIMITS)
    axes.plot(limits, labels, "|", color="0.15", markersize=12, label="limit as $n$ grows")
    axes.set(
        title=f"tilted density, $d = 2$, $n$ = {table['n'].iloc[0]:,}",
        xlabel="exact worst bias over the worst cosine's",
        ylabel="graph",
        ylim=(-0.6, 1.6),
    )
    theme.slope_legend(axes, title="", columns=2)
    return figure


def plot_plateau(table: pd.DataFrame) -> Figure:
    figure, (risk_axes, error_axes) = theme.panels(2, height=3.3)
    sizes = np.geomspace(table["n"].min(), 1e9, 120)
    for colour, (d, rows) in zip(8 * theme.PALETTE, table.groupby("d"), strict=False):
        risk_axes.plot(rows["n"], rows["risk"], linestyle="", **theme.marked(colour))
        if d > 1:  # on the circle the risk is 2/3, which the heuristic does not give
            predictions = [predict_interpolation_risk(d, n) for n in sizes]
            risk_axes.plot(sizes, predictions, color=colour, linewidth=0.8)
            risk_axes.plot([2e9, 1e10], [1 / d] * 2, **theme.THEORY | {"color": colour})
        errors = rows["error"].where(rows["error"] > 0)
        error_axes.plot(rows["n"], errors, label=f"$d = {d}$", **theme.marked(colour))
    risk_axes.set(title="regression of pure noise", ylabel="excess risk")
    error_axes.set(
        title="classification, 20% of labels flipped", ylabel="probability of a wrong sign"
    )
    for axes in (risk_axes, error_axes):
        axes.set_xlabel(theme.SAMPLE_SIZE_LABEL)
        theme.log_axes(axes)
    theme.shared_legend(figure, [error_axes])
    return figure
