"""Plots that evaluate a fitted model: its surface, and the partial dependence on each feature."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from sobolab.analysis.figures import format_x_ticks, label_axes, truncate_label
from sobolab.checks import Array
from sobolab.estimators.effects import PartialDependence
from sobolab.estimators.geometry import subsample_indices
from sobolab.estimators.predictor import ProbabilisticPredictor
from sobolab.io.column_types import decode_column
from sobolab.io.features import FeatureSet
from sobolab.plotting.theme import BLUE, GREY, SEQUENTIAL, compare, panels

_SURFACE_GRID_SIZE = 12_000
_MAX_ASPECT_RATIO = 30  # above this, assume that the two coordinates have different units
_MAX_EFFECT_PANELS = 8


def find_coordinate_indices(features: FeatureSet) -> list[int] | None:
    """Return the indices of longitude and latitude, else of exactly two numeric features."""
    kinds = [feature.kind for feature in features.members]
    if "longitude" in kinds:
        return [kinds.index("longitude"), kinds.index("latitude")]
    numeric_indices = [index for index, kind in enumerate(kinds) if kind == "number"]
    return numeric_indices if len(numeric_indices) == 2 else None


def plot_surface(
    predictor: ProbabilisticPredictor, codes: Array, coordinate_indices: list[int], target: str
) -> Figure:
    """Map the prediction and its standard error over the two features in `coordinate_indices`.

    Other features are fixed at their median, or at their most frequent level.
    """
    features, sites = predictor.features.members, codes[:, coordinate_indices].copy()
    is_lonlat = features[coordinate_indices[0]].kind == "longitude"
    if is_lonlat:
        sites[:, 0] = _unwrap_longitudes(sites[:, 0])
    margin = np.where((span := np.ptp(sites, axis=0)) > 0, 0.03 * span, 0.5)
    low, high = sites.min(axis=0) - margin, sites.max(axis=0) + margin
    aspect = 1.0
    if is_lonlat:
        low[1], high[1] = max(low[1], -90), min(high[1], 90)
        aspect = 1 / max(np.cos(np.radians((low[1] + high[1]) / 2)), 0.1)
    height_ratio = aspect * (high - low)[1] / (high - low)[0]
    if not 1 / _MAX_ASPECT_RATIO <= height_ratio <= _MAX_ASPECT_RATIO:
        aspect, height_ratio = aspect * 0.75 / height_ratio, 0.75

    grid_shape = np.sqrt(
        [_SURFACE_GRID_SIZE / height_ratio, _SURFACE_GRID_SIZE * height_ratio]
    ).astype(int)
    grid = np.meshgrid(*map(np.linspace, low, high, grid_shape, strict=True))
    typical_codes = [
        _compute_typical_value(column, feature.kind == "category")
        for column, feature in zip(codes.T, features, strict=True)
    ]
    queries = np.tile(typical_codes, (grid[0].size, 1))
    queries[:, coordinate_indices] = np.column_stack(
        [grid[0].ravel() % 360 if is_lonlat else grid[0].ravel(), grid[1].ravel()]
    )
    prediction = predictor.predict_with_uncertainty(queries)

    is_wide = height_ratio < 0.45
    height = 2 * (5.4 * height_ratio + 0.7) if is_wide else min(2.4 * height_ratio + 0.7, 4.3)
    figure, all_axes = panels(2, columns=1 if is_wide else 2, height=height)
    layers = (
        ("Estimate", prediction.mean, SEQUENTIAL),
        ("Its standard error", prediction.standard_error, "magma"),
    )
    for axes, (title, values, colourmap) in zip(all_axes, layers, strict=True):
        image = axes.pcolormesh(
            *grid, values.reshape(grid[0].shape), cmap=colourmap, rasterized=True
        )
        x, y = sites[subsample_indices(len(sites))].T
        axes.scatter(x, y, np.clip(700 / len(x), 0.2, 4), "white", linewidths=0, alpha=0.8)
        axes.set(aspect=aspect, xlim=(low[0], high[0]), ylim=(low[1], high[1]))
        label_axes(
            axes, features[coordinate_indices[0]].name, features[coordinate_indices[1]].name, title
        )
        colourbar = figure.colorbar(
            image, cax=axes.inset_axes((1.02, 0, 0.02 if is_wide else 0.04, 1))
        )
        colourbar.set_label(truncate_label(target), parse_math=False)
    return figure


def plot_effects(
    predictor: ProbabilisticPredictor, codes: Array, importances: dict[str, float], target: str
) -> Figure:
    """Plot the feature importances, and the partial dependence on the most important features."""
    features, importance_values = predictor.features.members, np.array(list(importances.values()))
    ranking = np.argsort(-importance_values, stable=True)
    candidates = [i for i in ranking if features[i].kind not in ("longitude", "latitude")]
    plotted_indices = candidates[:_MAX_EFFECT_PANELS]
    figure, (importance_axes, *effect_axes) = panels(
        1 + len(plotted_indices), columns=2 if len(plotted_indices) == 3 else 3
    )
    _plot_importances(
        importance_axes, [features[i].name for i in ranking], importance_values[ranking]
    )
    for axes, feature_index in zip(effect_axes, plotted_indices, strict=True):
        effect = PartialDependence.from_predictor(predictor, codes, feature_index)
        feature = features[feature_index]
        grid_values = decode_column(feature, effect.codes)
        if feature.kind == "category":
            axes.plot(effect.means, "o", color=BLUE)
            axes.set_xticks(
                range(len(grid_values)), [truncate_label(level, 16) for level in grid_values]
            )
            axes.set_xlim(-0.5, len(grid_values) - 0.5)
        else:
            axes.plot(
                grid_values, effect.means, color=BLUE, marker="o" if len(grid_values) < 10 else ""
            )
        label_axes(axes, feature.name, target)
        format_x_ticks(axes, grid_values)
    compare(effect_axes)
    return figure


def _plot_importances(axes: Axes, names: list[str], importances: Array) -> None:
    names, importances = names[:15], importances[:15]
    axes.barh(range(len(names)), importances, color=GREY)
    axes.set_yticks(
        range(len(names)), [truncate_label(name, 20) for name in names], parse_math=False
    )
    axes.invert_yaxis()
    label_axes(axes, "standard deviation that it adds", "", "Importance")


def _compute_typical_value(column: Array, is_category: bool) -> float:
    return float(np.bincount(column.astype(int)).argmax() if is_category else np.median(column))


def _unwrap_longitudes(longitudes: Array) -> Array:
    """Move the branch cut to the widest gap, so that data across 180 degrees stays contiguous."""
    angles = np.sort(longitudes % 360)
    start = angles[(np.diff(angles, append=angles[0] + 360).argmax() + 1) % len(angles)]
    return (longitudes % 360 - start) % 360 + (start + 180) % 360 - 180
