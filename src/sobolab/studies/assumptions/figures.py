"""Figures of the assumptions study."""

import pandas as pd
from matplotlib.figure import Figure

from sobolab.plotting import theme
from sobolab.studies.assumptions.claims import CONDITIONS, MAX_WORST_CASE_RATIO
from sobolab.studies.assumptions.summaries import DOMAIN_LABELS, SIGNAL_LABELS
from sobolab.studies.shared.worst_case.claims import ESTIMATION, TASKS
from sobolab.studies.shared.worst_case.figures import plot_rate_panel

_SIGNAL_COLOURS = {
    "cosines": theme.GREY,
    "kink": theme.BLUE,
    "lacunary": theme.GREEN,
    "jump": theme.RED,
}


def plot_graph_radius(table: pd.DataFrame) -> Figure:
    figure, panels = theme.panels(2, height=2.7)
    colours = {"cube": theme.BLUE, "torus": theme.GREEN}
    for axes, (task_name, task_rows) in zip(panels, table.groupby("task"), strict=True):
        for domain, rows in task_rows.groupby("domain"):
            condition, task = CONDITIONS[domain, task_name], TASKS[task_name]
            label = f"{DOMAIN_LABELS[domain]}, ({condition})"
            axes.plot(rows["radius"], rows["ratio"], label=label, **theme.marked(colours[domain]))
        radius_range = task_rows[["lowest", "highest"]].iloc[0]
        label = "allowed radii, accepted ratios"
        axes.fill_between(
            radius_range,
            1 / MAX_WORST_CASE_RATIO,
            MAX_WORST_CASE_RATIO,
            label=label,
            **theme.ACCEPTED,
        )
        theme.log_axes(axes)
        axes.set_title(f"{task.quantity_name}, $n$ = {task_rows['n'].iloc[0]:,}")
        axes.set_xlabel("radius $r$")
        axes.set_ylabel("ratio to the least allowed $r$")
        theme.slope_legend(axes, title="")
    theme.compare(panels)
    return figure


def plot_kernel_rates(table: pd.DataFrame) -> Figure:
    figure, panels = theme.panels(table["case"].nunique())
    for axes, (kernel, rows) in zip(panels, table.groupby("case"), strict=True):
        plot_rate_panel(axes, rows, ESTIMATION, f"{kernel} kernel, $d = 2$")
    theme.compare(panels)
    theme.shared_legend(figure, panels)
    return figure


def plot_rough_signals(table: pd.DataFrame) -> Figure:
    figure, (axes,) = theme.panels(height=3.0)
    for case, colour in _SIGNAL_COLOURS.items():
        theme.rate(axes, table[table["case"] == case], "n", "risk", SIGNAL_LABELS[case], colour)
    cosines = table[table["case"] == "cosines"]
    slope = ESTIMATION.compute_theoretical_slope(cosines)
    theme.theory_slope(axes, cosines["n"], cosines["risk"], slope)
    axes.set(title=r"at the paper's $\rho$, $d = 2$", xlabel=theme.SAMPLE_SIZE_LABEL, ylabel="risk")
    theme.slope_legend(axes)
    return figure
