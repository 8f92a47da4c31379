"""Rendering of a fit's report as one self-contained HTML page."""

import base64
import io
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from jinja2 import Environment, FileSystemLoader, StrictUndefined, Template
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from sobolab.analysis.class_figures import plot_classes
from sobolab.analysis.figures import plot_diagnostics, plot_fit
from sobolab.analysis.fit_result import FitResult
from sobolab.analysis.model_figures import find_coordinate_indices, plot_effects, plot_surface
from sobolab.analysis.model_file import NetworkModel
from sobolab.analysis.network_figure import plot_network
from sobolab.analysis.output_names import format_edge_columns, format_features, format_pvalue


def render_class_page(summary: dict[str, Any], plot_data: pd.DataFrame) -> str:
    image = _encode_data_uri(plot_classes(plot_data, summary["classes"]))
    return _load_template("page_classes.html").render(summary, image=image)


def render_page(summary: dict[str, Any], plot_data: pd.DataFrame, result: FitResult) -> str:
    return _load_template("page_regression.html").render(
        summary,
        images={
            name: _encode_data_uri(figure)
            for name, figure in _build_fit_figures(summary, plot_data, result).items()
        },
        diagnostics_image=_encode_data_uri(
            plot_diagnostics(plot_data, summary["target"], result.tuning_curves, result.test)
        ),
        extreme_nodes=result.network_model and _list_extreme_nodes(result.network_model),
        pvalue_text=result.test and format_pvalue(result.test.pvalue, summary["test"]["resamples"]),
    )


def _load_template(name: str) -> Template:
    loader = FileSystemLoader(Path(__file__).parent)
    environment = Environment(
        loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )
    environment.filters |= {
        "significant": _format_significant,
        "thousands": "{:,}".format,
        "percent": _format_percent,
        "format_edge_columns": format_edge_columns,
        "format_features": format_features,
    }
    return environment.get_template(name)


def _build_fit_figures(
    summary: dict[str, Any], plot_data: pd.DataFrame, result: FitResult
) -> dict[str, Figure]:
    """Plot a surface if there are two coordinates, and the effects of any other features.

    A network, or the graph of a wide fit, is drawn instead. One feature gets only its fitted curve.
    """
    features, target, predictor = summary["features"], summary["target"], result.predictor
    if result.node_values is not None:
        return {"network": plot_network(result.graph, result.node_values, target)}
    if predictor is None or result.codes is None or len(features) < 2:
        return {"fit": plot_fit(plot_data, features, target)}
    figures, codes = {}, result.codes[result.weights > 0]
    if coordinate_indices := find_coordinate_indices(predictor.features):
        figures["surface"] = plot_surface(predictor, codes, coordinate_indices, target)
    if len(features) > len(coordinate_indices or ()):
        figures["effects"] = plot_effects(predictor, codes, summary["importance"], target)
    return figures


def _list_extreme_nodes(model: NetworkModel) -> dict[str, list[tuple[str, float, float]]]:
    """Return the name, value and standard error of the five highest and five lowest nodes."""
    order = np.argsort(model.values, stable=True)[: np.count_nonzero(~np.isnan(model.values))]
    return {
        title: [(model.node_names[i], model.values[i], model.standard_errors[i]) for i in nodes]
        for title, nodes in {"Highest": order[::-1][:5], "Lowest": order[:5]}.items()
    }


def _format_significant(value: float) -> str:
    """Format `value` to three significant figures, or as an integer if 1e3 <= |value| < 1e9."""
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e9 else f"{value:.3g}"


def _format_percent(fraction: float) -> str:
    return "under 0.1%" if fraction < 0.001 else f"{fraction:.1%}"


def _encode_data_uri(figure: Figure) -> str:
    file = io.BytesIO()
    with warnings.catch_warnings():
        # The font lacks glyphs for some scripts. The HTML text shows every column name in full.
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure.set_dpi(220)  # `savefig` would draw twice
        FigureCanvasAgg(figure).print_png(file, metadata={"Software": None})
    return "data:image/png;base64," + base64.b64encode(file.getvalue()).decode()
