"""The `sobolab fit` pipeline: read a table, fit it, and build the output files."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from sobolab.analysis.class_fit import fit_classes, has_text_target
from sobolab.analysis.column_roles import ColumnRequest, read_columns
from sobolab.analysis.feature_fit import fit_features
from sobolab.analysis.network_fit import fit_network
from sobolab.analysis.output import validate_output_directory, write_output_files
from sobolab.analysis.output_names import (
    OUTPUT_FILES,
)
from sobolab.analysis.report import Analysis, report_classes, report_regression
from sobolab.io.edges import read_network
from sobolab.io.read import ReadOptions
from sobolab.native.progress import rename_step, show_progress

_SUMMARY_FORMAT = 1


def fit_table(
    path: str | Path,
    target: str,
    features: Sequence[str] | None,
    output_directory: str | Path,
    **options: Any,
) -> dict[str, Any]:
    """Write `OUTPUT_FILES` to `output_directory`, and return the summary.

    `options` are passed to `analyse_table`.
    """
    path, output_directory = Path(path), Path(output_directory)
    for input_path in filter(None, [path, options.get("edges")]):
        if input_path.resolve() in [(output_directory / name).resolve() for name in OUTPUT_FILES]:
            raise ValueError(f"the output would overwrite the input {input_path}: change --out")
    validate_output_directory(output_directory, OUTPUT_FILES)
    analysis = analyse_table(path, target, features, **options)
    write_output_files(output_directory, analysis.files)
    return analysis.summary


def analyse_table(
    path: Path,
    target: str,
    features: Sequence[str] | None,
    *,
    classify: bool = False,
    weight: str | None = None,
    group: str | None = None,
    lonlat: Sequence[str] | None = None,
    edges: Path | None = None,
    node: str | None = None,
    edge_columns: Sequence[str] | None = None,
    merge_edges: str | None = None,
    null: float | str = "constant",
    seed: int = 0,
    encoding: str = "utf-8-sig",
    names: Sequence[str] | None = None,
    missing: Sequence[str] = (),
) -> Analysis:
    """Fit the table at `path`, and return the outputs in memory. The result is deterministic.

    The keyword arguments are the options of `sobolab fit`.
    """
    null = _parse_null_hypothesis(null)
    request = ColumnRequest(target, features, weight, group, lonlat, node)
    if (edges is None) != (node is None):
        raise ValueError("a fit on a network needs both --edges and --node")
    if edges is None and (edge_columns or merge_edges):
        raise ValueError("--edge-columns and --merge-edges apply only with --edges")
    if seed < 0:
        raise ValueError(f"--seed must be non-negative, but is {seed}")
    with show_progress("reading"):
        read_options = ReadOptions(encoding, names, missing)
        table, roles = read_columns(path, request, read_options)
        network = None
        if edges is not None and roles.node is not None:
            row_names = table.get_column(roles.node)
            network = read_network(edges, row_names, encoding, edge_columns, merge_edges)
        summary = {
            "format": _SUMMARY_FORMAT,
            "table": path.name,
            "edges": edges and edges.name,
            "edge_columns": network and network.columns,
        }
        if classify or has_text_target(table, roles, missing):
            if weight is not None or null != "constant":
                raise ValueError(f"--weight and --null do not apply to the classes in {target!r}")
            classes = fit_classes(table, roles, network, missing, seed)
            rename_step("writing")
            return report_classes(classes, roles, summary, seed)
        if network is None:
            result = fit_features(table, roles, missing, null, seed)
        else:
            result = fit_network(table, roles, network, missing, null, seed)
        rename_step("writing")
        return report_regression(result, roles, summary, null, seed)


def _parse_null_hypothesis(null: float | str) -> float | str:
    if null == "constant":
        return null
    if not math.isfinite(value := float(pd.to_numeric(null, errors="coerce"))):
        raise ValueError(f'--null must be "constant" or a finite number, but is {null!r}')
    return value
