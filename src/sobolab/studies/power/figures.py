"""Figures of the power study."""

from itertools import cycle
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from sobolab.plotting import theme
from sobolab.studies.power.summaries import CALIBRATION_LABELS
from sobolab.studies.shared.level import SIGNIFICANCE_LEVEL
from sobolab.studies.shared.worst_case.claims import TESTING
from sobolab.studies.shared.worst_case.figures import plot_radius_dependence, plot_worst_case_rates

_BUILT_IN_STYLES = {
    "signflip": (theme.BLUE, "o"),
    "adaptive": (theme.SKY, "D"),
    "permutation": (theme.GREEN, "s"),
    "gaussian": (theme.RED, "^"),
    "chebyshev": (theme.PURPLE, "v"),
}
_COMPETITOR_STYLES = [(theme.ORANGE, "P"), (theme.BROWN, "X"), (theme.GREY, "*"), (theme.PINK, "<")]


def _assign_styles(table: pd.DataFrame) -> dict[str, tuple[str, Any, str]]:
    """Return the label, colour and marker of each test, with the built-in tests first."""
    competitors = [name for name in table["calibration"].unique() if name not in _BUILT_IN_STYLES]
    competitor_styles = dict(zip(competitors, cycle(_COMPETITOR_STYLES)))
    styles: dict[str, tuple[Any, str]] = _BUILT_IN_STYLES | competitor_styles
    return {name: (CALIBRATION_LABELS.get(name, name), *style) for name, style in styles.items()}


def plot_power_curves(table: pd.DataFrame) -> Figure:
    designs = table.groupby(["n", "d"])
    figure, panels = theme.panels(designs.ngroups)
    for axes, ((n, d), design) in zip(panels, designs, strict=True):
        for name, (label, colour, marker) in _assign_styles(table).items():
            rows = design[design["calibration"] == name]
            axes.plot(rows["amplitude"], rows["rate"], marker=marker, color=colour, label=label)
            axes.fill_between(
                rows["amplitude"], rows["low"], rows["high"], color=colour, alpha=0.15, lw=0
            )
        computed_power = design.pivot(index="amplitude", columns="calibration", values="computed")
        axes.plot(computed_power["gaussian"], label="computed", **theme.THEORY)
        axes.plot(computed_power["chebyshev"], **theme.THEORY)
        axes.set_title(f"$d = {d}$, $n$ = {n:,}")
        axes.set(xlabel="signal's root mean square", ylabel="power")
    theme.compare(panels)
    theme.shared_legend(figure, panels, columns=2 if len(panels) == 1 else 6)
    return figure


def plot_levels(table: pd.DataFrame) -> Figure:
    cases = table.groupby(["noise", "mean"], sort=False)
    figure, panels = theme.panels(cases.ngroups, columns=2, height=3.2)
    for axes, ((noise, mean), rows) in zip(panels, cases, strict=True):
        for name, (label, colour, marker) in _assign_styles(table).items():
            row = rows.set_index("calibration").loc[name]
            axes.plot([row["low"], row["high"]], [label] * 2, color=colour)
            axes.plot([row["rate"]], [label], marker=marker, color=colour, markersize=4)
        axes.axvline(SIGNIFICANCE_LEVEL, **theme.THEORY)
        axes.set(title=f"$f_0 = {mean}$, {noise} noise", xlabel="share rejected", ymargin=0.1)
        axes.set_xlim(
            -0.03 if mean else -0.005,
            None if mean else 1.05 * table["high"][table["mean"] == 0].max(),
        )
        axes.invert_yaxis()
    theme.compare(panels)
    return figure


def plot_critical_radius(table: pd.DataFrame) -> Figure:
    return plot_worst_case_rates(table, TESTING)


def plot_testing_radius(table: pd.DataFrame) -> Figure:
    return plot_radius_dependence(table, TESTING)
