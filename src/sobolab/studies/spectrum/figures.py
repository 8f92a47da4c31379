"""Figures of the spectrum study."""

import pandas as pd
from matplotlib.figure import Figure

from sobolab.plotting import theme
from sobolab.studies.shared.claims import around
from sobolab.studies.spectrum.claims import (
    MIN_WEYL_INDEX,
    SPACE_LABELS,
    WEYL_MARGIN,
    fit_bound_constants,
)

EIGENVALUE_LABEL = r"eigenvalue $\lambda_k$"


def plot_weyl_exponent(table: pd.DataFrame) -> Figure:
    figure, panels = theme.panels(table["d"].nunique())
    spectra = table[table["k"] >= MIN_WEYL_INDEX].groupby(["d", "n"])
    for axes, ((d, n), rows) in zip(panels, spectra, strict=True):
        k, values = rows["k"], rows["eigenvalue"]
        theme.rate(axes, rows.assign(se=0), "k", "eigenvalue", "graph", theme.BLUE, marker="")
        slopes = (2 / d * ratio for ratio in around(1, WEYL_MARGIN))
        theme.accepted_slopes(axes, k, values, *slopes)
        axes.set(title=f"$d = {d}$, $n$ = {n:,}", xlabel="index $k$", ylabel=EIGENVALUE_LABEL)
    theme.shared_legend(figure, panels)
    return figure


def plot_weyl_bounds(table: pd.DataFrame) -> Figure:
    figure, panels = theme.panels(table["d"].nunique())
    for axes, (d, spectra) in zip(panels, table.groupby("d"), strict=True):
        rows = spectra[(spectra["n"] == spectra["n"].max()) & (spectra["eigenvalue"] > 0)]
        k, A, (low, high) = rows["k"], rows["A"], fit_bound_constants(spectra)
        label = f"bounds fitted at $n$ = {spectra['n'].min():,}"
        axes.fill_between(k, low * A, high * A, label=label, **theme.ACCEPTED)
        axes.plot(k, rows["eigenvalue"], color=theme.BLUE, label=f"$n$ = {spectra['n'].max():,}")
        axes.axvline(rows["radius"].iloc[0] ** -d, label="knee", **theme.THEORY)
        theme.log_axes(axes)
        axes.set(title=f"cube, $d = {d}$", xlabel="index $k$", ylabel=EIGENVALUE_LABEL)
    theme.compare(panels)
    theme.shared_legend(figure, panels)
    return figure


def plot_weyl_limit(table: pd.DataFrame) -> Figure:
    figure, panels = theme.panels(table["space"].nunique())
    spaces = table.groupby(["space", "n"], sort=False)
    for axes, ((space, n), rows) in zip(panels, spaces, strict=True):
        axes.step(rows["k"], rows["continuum"], where="mid", label="continuum", **theme.THEORY)
        axes.plot(rows["k"], rows["rescaled"], "o", color=theme.BLUE, label="graph")
        title = f"{SPACE_LABELS.get(space, space)}, $n$ = {n:,}"
        axes.set(title=title, xlabel="index $k$", ylabel=r"rescaled $\lambda_k$")
        axes.locator_params(axis="x", integer=True)
    theme.shared_legend(figure, panels)
    return figure


def plot_energy(table: pd.DataFrame) -> Figure:
    figure, panels = theme.panels(table["d"].nunique())
    for axes, (d, rows) in zip(panels, table.groupby("d"), strict=True):
        for limit, colour in (("corrected", theme.BLUE), ("printed", theme.RED)):
            ratio = rows["energy"] / rows[limit]
            axes.plot(rows["n"], ratio, label=f"over the {limit} limit", **theme.marked(colour))
        axes.axhline(1, **theme.THEORY)
        theme.log_axes(axes, y=False)
        axes.set(
            title=f"$d = {d}$", xlabel=theme.SAMPLE_SIZE_LABEL, ylabel="energy ratio", ylim=(0, 1.2)
        )
    theme.compare(panels)
    theme.shared_legend(figure, panels)
    return figure


def plot_degrees(table: pd.DataFrame) -> Figure:
    figure, (axes,) = theme.panels(height=1.9)
    axes.plot(
        table["ratio"], table["space"].replace(SPACE_LABELS), "o", color=theme.BLUE, markersize=4
    )
    axes.axvline(2, label="Lemma 19's bound", **theme.THEORY)
    axes.axvline(1, color=theme.GREY, label="typical degree")
    axes.set(xlabel="largest degree over $p n r^d$")
    axes.invert_yaxis()
    theme.shared_legend(figure, [axes])
    return figure
