"""The output files of a fit: its rows, its summary, its page and its model."""

import json
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import pandas as pd

from sobolab.analysis.class_fit import ClassResult
from sobolab.analysis.column_roles import ColumnRoles
from sobolab.analysis.fit_result import FitResult
from sobolab.analysis.model_file import serialise_class_model
from sobolab.analysis.output import encode_csv
from sobolab.analysis.output_names import (
    FITTED_CLASS_COLUMNS,
    FITTED_COLUMNS,
    MISSING_FEATURE,
    MISSING_RESPONSE,
    OUTLIER,
    OUTPUT_FILES,
    UNLABELLED_COMPONENT,
)
from sobolab.checks import Array
from sobolab.estimators.propagation import UNLABELLED
from sobolab.graphs.graph import Graph
from sobolab.io.column_types import decode_column
from sobolab.io.table import Table


@dataclass(frozen=True)
class Analysis:
    summary: dict[str, Any]
    plot_data: pd.DataFrame  # the rows behind the figures
    files: dict[str, bytes]


def report_regression(
    result: FitResult, roles: ColumnRoles, sources: dict[str, Any], null: float | str, seed: int
) -> Analysis:
    from sobolab.analysis.page import render_page  # slow, so invalid input fails before it

    notes = _list_notes(
        result.is_complete, np.isnan(result.fitted), np.isnan(result.y), result.is_outlier
    )
    counts = int(np.count_nonzero(result.weights)), int(np.isnan(result.y).sum())
    summary = sources | _summarise_table(result.table, roles, notes, *counts, result.warnings)
    summary |= _summarise_fit(result, null) | {"seed": seed}
    plot_data = _build_plot_data(result, summary["target"])
    columns = zip(FITTED_COLUMNS, (result.fitted, result.standard_errors, notes), strict=True)
    rows, page = encode_csv(result.table, dict(columns)), render_page(summary, plot_data, result)
    return _bundle_outputs(summary, plot_data, rows, page, result.serialised_model)


def report_classes(
    result: ClassResult, roles: ColumnRoles, sources: dict[str, Any], seed: int
) -> Analysis:
    from sobolab.analysis.page import render_class_page

    model, is_unlabelled = result.model, result.observed == UNLABELLED
    notes = _list_notes(result.is_complete, result.fitted == UNLABELLED, is_unlabelled, False)
    counts = int(np.sum(~is_unlabelled & result.is_complete)), int(is_unlabelled.sum())
    summary = sources | _summarise_table(result.table, roles, notes, *counts, result.warnings)
    summary |= result.summarise() | {"graph": _summarise_graph(result.graph), "seed": seed}
    codes = {"observed": result.observed, "held_out": result.held_out, "fitted": result.fitted}
    plot_data = pd.DataFrame({name: model.decode_classes(x) for name, x in codes.items()})
    plot_data[FITTED_CLASS_COLUMNS[1]] = result.probabilities
    values = model.decode_classes(result.fitted), result.probabilities, notes
    rows = encode_csv(result.table, dict(zip(FITTED_CLASS_COLUMNS, values, strict=True)))
    page = render_class_page(summary, plot_data)
    return _bundle_outputs(summary, plot_data, rows, page, serialise_class_model(model))


def _bundle_outputs(
    summary: dict[str, Any], plot_data: pd.DataFrame, rows: bytes, page: str, model: bytes
) -> Analysis:
    text = json.dumps(summary, indent=2, ensure_ascii=False, allow_nan=False) + "\n"
    contents = rows, text.encode(), page.encode(), model
    return Analysis(summary, plot_data, dict(zip(OUTPUT_FILES, contents, strict=True)))


def _list_notes(
    is_complete: Array, is_unfitted: Array, is_unlabelled: Array, is_outlier: Array | bool
) -> Array:
    notes = np.array([MISSING_FEATURE, UNLABELLED_COMPONENT, MISSING_RESPONSE, OUTLIER], object)
    return np.select([~is_complete, is_unfitted, is_unlabelled, is_outlier], notes, "")


def _build_plot_data(result: FitResult, target: str) -> pd.DataFrame:
    features = {}
    if result.predictor and result.codes is not None:
        pairs = zip(result.predictor.features.members, result.codes.T, strict=True)
        features = {feature.name: decode_column(feature, codes) for feature, codes in pairs}
    responses = {
        target: result.y,
        FITTED_COLUMNS[0]: result.fitted,
        FITTED_COLUMNS[1]: result.standard_errors,
    }
    return pd.DataFrame(features | responses)


def _summarise_table(
    table: Table,
    roles: ColumnRoles,
    notes: Array,
    used_count: int,
    missing_response_count: int,
    fit_warnings: list[str],
) -> dict[str, Any]:
    names, is_outlier = table.names, notes == OUTLIER
    excluded = [(names[i], reason) for i, reason in roles.excluded.items()]
    excluded += table.unread_columns.items()
    optional_roles = {"weight": roles.weight, "group": roles.group, "node": roles.node}
    unfitted_warnings = [
        f"{note}, so no fitted value: {table.format_rows(notes == note)}"
        for note in (MISSING_FEATURE, UNLABELLED_COMPONENT)
        if (notes == note).any()
    ]
    outlier_warnings = [
        f"the response is an outlier in {table.format_rows(is_outlier)}, "
        "so it does not affect the other rows"
    ] * bool(is_outlier.any())
    return {
        "target": names[roles.target],
        "features": [names[column] for column in roles.features],
        "kinds": list(roles.feature_kinds.values()),
        **{
            role: None if column is None else names[column]
            for role, column in optional_roles.items()
        },
        "left_out": [{"column": name, "reason": reason} for name, reason in excluded],
        "rows": len(notes),
        "n": used_count,
        "missing_responses": missing_response_count,
        "missing_features": int((notes == MISSING_FEATURE).sum()),
        "unreachable": int((notes == UNLABELLED_COMPONENT).sum()),
        "warnings": table.skip_warnings + unfitted_warnings + fit_warnings + outlier_warnings,
    }


def _summarise_graph(graph: Graph) -> dict[str, Any]:
    return {
        "nodes": graph.n,
        "edges": graph.n_edges,
        "components": graph.n_components,
        "largest_component": int(np.bincount(graph.components).max()),
        "least_degree": float(graph.degrees.min()),
        "greatest_degree": float(graph.degrees.max()),
    }


def _summarise_fit(result: FitResult, null: float | str) -> dict[str, Any]:
    test = result.test
    quantiles = np.nanquantile(result.standard_errors, [0.5, 0.95]).tolist()
    return {
        **result.model_summary,
        "standard_error": dict(zip(["median", "95th_percentile"], quantiles, strict=True)),
        "prediction_rho": result.model_summary["rho"],
        "graph": _summarise_graph(result.graph)
        | {"intrinsic_dimension": result.intrinsic_dimension},
        "pvalue": test and test.pvalue,
        "test": {
            "null": null,
            "statistic": test and test.statistic,
            "rho": test and test.rho,
            "resamples": test and len(test.null_distribution),
            "rows": result.tested_row_count,
            "caveat": result.test_caveat,
        },
        "held_out_rmse": asdict(result.held_out_rmse),
    }
