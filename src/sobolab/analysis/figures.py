"""Plots of fitted values and of fit diagnostics."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import dates
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from sobolab.estimators.graph.selection import TuningCurve, select_best_curve
from sobolab.plotting.theme import (
    BLUE,
    GREY,
    PALETTE,
    RED,
    SEQUENTIAL,
    TEXT_WIDTH,
    THEORY,
    log_axes,
    panels,
)
from sobolab.smoothing.signal import SignalTestResult

_MAX_PLOTTED_ROWS = 10_000
_MAX_PLOTTED_FEATURES = 5


def plot_fit(table: pd.DataFrame, features: Sequence[str], target: str) -> Figure:
    """Plot a curve for one numeric or date feature, a map for two numeric ones, or else panels.

    `table` must have the columns `features`, `target` and "fitted". If it has "fitted_se", the
    curve gets a band of two standard errors.
    """
    table = _select_plotted_rows(table)
    dtype_kinds = "".join(table[feature].dtype.kind for feature in features).replace("i", "f")
    if dtype_kinds in ("f", "M"):
        return _plot_fitted_curve(table.sort_values(features[0]), features[0], target)
    if dtype_kinds == "ff":
        return _plot_fitted_map(table, features, target)
    return _plot_feature_panels(table, features, target)


def plot_diagnostics(
    table: pd.DataFrame, target: str, curves: Sequence[TuningCurve], test: SignalTestResult | None
) -> Figure:
    """Plot the residuals, the tuning curves and, if there is a `test`, its null distribution."""
    figure, (residual_axes, tuning_axes, *test_axes) = panels(2 if test is None else 3)
    table = _select_plotted_rows(table)
    _plot_scatter(residual_axes, table["fitted"], table[target] - table["fitted"], BLUE)
    residual_axes.axhline(0, **THEORY)
    label_axes(residual_axes, "fitted", "observed less fitted", "Residuals")

    best = select_best_curve(curves)
    if best.rho.any():
        for curve, colour in zip(curves, PALETTE, strict=False):
            tuning_axes.plot(
                curve.rho, curve.risk, "-" * curve.order, color=colour, label=f"order {curve.order}"
            )
        tuning_axes.plot(
            best.rho[best.selected_index], best.risk[best.selected_index], "ko", label="chosen"
        )
        log_axes(tuning_axes, y=False)
        # Span at least 1% on the y axis, so that a nearly constant risk is drawn flat.
        low, high = tuning_axes.get_ylim()
        tuning_axes.set_ylim(min(low, 0.99 * high), max(high, 1.01 * low))
        tuning_axes.legend()
    else:
        tuning_axes.text(
            0.5, 0.5, "no noise to remove", ha="center", transform=tuning_axes.transAxes
        )
    label_axes(tuning_axes, "\N{GREEK SMALL LETTER RHO}", "estimated squared error", "Tuning curve")
    if test is not None:
        _plot_null_distribution(test_axes[0], test)
    return figure


def _plot_null_distribution(axes: Axes, test: SignalTestResult) -> None:
    null_statistics = test.null_distribution
    bin_edges = np.linspace(0, 1.05 * max(null_statistics.max(), test.statistic) or 1.0, 61)
    counts = np.histogram(null_statistics, bin_edges)[0]
    axes.stairs(counts, bin_edges, fill=True, color=GREY, label="under the null")
    axes.axvline(test.statistic, color=RED, label="observed")
    axes.set_ylim(0, 1.3 * counts.max())
    axes.legend(loc="upper center")
    label_axes(axes, "statistic", "resamples", "Test")


def _plot_fitted_curve(table: pd.DataFrame, feature: str, target: str) -> Figure:
    figure, (axes,) = panels(figsize=(TEXT_WIDTH, 2.9))
    x, fitted = table[feature], table["fitted"]
    _plot_scatter(axes, x, table[target], GREY, label="observed")
    axes.plot(x, fitted, color=BLUE, label="fitted")
    if "fitted_se" in table:
        low, high = fitted - 2 * table["fitted_se"], fitted + 2 * table["fitted_se"]
        label = "two standard errors"
        axes.fill_between(x, low, high, color=BLUE, alpha=0.2, linewidth=0, label=label)
    figure.legend(loc="outside upper center", ncols=3)
    label_axes(axes, feature, target)
    format_x_ticks(axes, x)
    return figure


def _plot_fitted_map(table: pd.DataFrame, features: Sequence[str], target: str) -> Figure:
    figure, all_axes = panels(2, height=2.7)
    low, high = table[target].quantile([0.01, 0.99])
    style = {"cmap": SEQUENTIAL, "vmin": low, "vmax": high, "linewidths": 0, "rasterized": True}
    marker_size = np.clip(7000 / len(table), 2, 22)
    for axes, column, title in zip(
        all_axes, (target, "fitted"), ("Observed", "Fitted"), strict=True
    ):
        scatter = axes.scatter(
            table[features[0]], table[features[1]], marker_size, table[column], **style
        )
        label_axes(axes, features[0], features[1], title)
    figure.colorbar(scatter, ax=all_axes, extend="both").set_label(
        truncate_label(target), parse_math=False
    )
    return figure


def _plot_feature_panels(table: pd.DataFrame, features: Sequence[str], target: str) -> Figure:
    """Plot `target` against the fitted values, and against the features that explain them best."""

    def compute_explained_variance(feature: str) -> float:
        deciles = np.ceil(10 * table[feature].rank(pct=True))
        return float(table["fitted"].groupby(deciles).transform("mean").var())

    ranked_features = sorted(features, key=compute_explained_variance, reverse=True)
    top_features = ranked_features[:_MAX_PLOTTED_FEATURES]
    figure, (overview_axes, *feature_axes) = panels(
        1 + len(top_features), columns=2 if len(top_features) == 3 else 3
    )
    _plot_scatter(overview_axes, table["fitted"], table[target], GREY)
    overview_axes.axline((table["fitted"].mean(),) * 2, slope=1, **THEORY)
    label_axes(overview_axes, "fitted", target)
    for axes, feature in zip(feature_axes, top_features, strict=True):
        _plot_scatter(axes, table[feature], table[target], GREY, label="observed")
        _plot_scatter(axes, table[feature], table["fitted"], BLUE, label="fitted")
        label_axes(axes, feature, target)
        format_x_ticks(axes, table[feature])
    if feature_axes:
        figure.legend(handles=feature_axes[0].collections, loc="outside upper center", ncols=2)
    return figure


def _select_plotted_rows(table: pd.DataFrame) -> pd.DataFrame:
    table = table[table["fitted"].notna()]
    table = table.fillna(dict.fromkeys(table.select_dtypes(["object", "string"]), "(new level)"))
    return (
        table.sample(_MAX_PLOTTED_ROWS, random_state=0) if len(table) > _MAX_PLOTTED_ROWS else table
    )


def _plot_scatter(axes: Axes, x: pd.Series, y: pd.Series, colour: object, label: str = "") -> None:
    marker_size = np.clip(2200 / len(x), 1.5, 8)
    axes.scatter(
        x, y, marker_size, color=colour, alpha=0.7, linewidths=0, label=label, rasterized=True
    )


def label_axes(axes: Axes, xlabel: str, ylabel: str, title: str = "") -> None:
    # Column names may contain dollar signs, which must not be parsed as mathtext.
    axes.set_xlabel(truncate_label(xlabel), parse_math=False)
    axes.set_ylabel(truncate_label(ylabel), parse_math=False)
    axes.set_title(title)


def format_x_ticks(axes: Axes, values: Any) -> None:
    """Format the x ticks if `values` are dates or category labels. Labels are never mathtext."""
    if values.dtype.kind == "M":
        locator = dates.AutoDateLocator(minticks=3, maxticks=7)
        axes.xaxis.set(major_locator=locator, major_formatter=dates.ConciseDateFormatter(locator))
    elif values.dtype.kind == "O":
        ticks = axes.get_xticklabels()
        is_crowded = sum(len(tick.get_text()) + 2 for tick in ticks) > 28
        for tick in ticks:
            tick.set(parse_math=False, rotation=90 * is_crowded)


def truncate_label(label: str, max_length: int = 45) -> str:
    label = " ".join(label.split())
    return (
        label if len(label) <= max_length else label[: max_length - 1] + "\N{HORIZONTAL ELLIPSIS}"
    )
