"""Classification of a table's rows, from their features or on a network."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from sobolab.analysis.column_roles import ColumnRoles
from sobolab.analysis.fit_result import parse_boolean_column
from sobolab.analysis.model_file import ClassModel, NodeNames
from sobolab.analysis.table_features import read_features, read_groups
from sobolab.checks import Array
from sobolab.estimators.class_model import ClassFit
from sobolab.estimators.graph.nodes import NodeSet
from sobolab.estimators.limits import validate_search_size
from sobolab.estimators.propagation import UNLABELLED
from sobolab.graphs.graph import Graph
from sobolab.io.cell_parsing import NUMBER_PATTERN, format_names
from sobolab.io.column_types import AMOUNT_PATTERN, build_feature, encode_values, infer_kind
from sobolab.io.edges import Network
from sobolab.io.numbers import drop_missing_cells, extract_labels
from sobolab.io.sentinels import NO_SENTINELS
from sobolab.io.table import Table
from sobolab.native.progress import rename_step

MAX_CLASSES = 1000


@dataclass(frozen=True, kw_only=True)
class ClassResult:
    """The result of a classification. Arrays have an entry per table row. -1 is no class."""

    table: Table
    model: ClassModel
    graph: Graph
    is_complete: Array  # whether the row has every feature, or its node
    observed: Array
    fitted: Array
    probabilities: Array  # of the fitted class
    is_scored: Array  # whether the row was held out in cross-validation
    held_out: Array
    warnings: list[str]

    def summarise(self) -> dict[str, Any]:
        """Return the entries of summary.json that describe the classes and their accuracy."""
        class_count = len(self.model.classes)
        labels = _count_classes(self.observed[self.is_complete], class_count)
        observed, predicted = self.observed[self.is_scored], self.held_out[self.is_scored]
        confusion = np.zeros((class_count, class_count + 1), int)  # the last column is for -1
        np.add.at(confusion, (observed, predicted), 1)
        return {
            "classes": self.model.classes.tolist(),
            "label_counts": labels.tolist(),
            "fitted_counts": _count_classes(self.fitted, class_count).tolist(),
            "held_out": {
                "rows": len(observed),
                "accuracy": float(np.mean(observed == predicted)) if observed.size else None,
                "commonest_class_accuracy": (
                    float(np.mean(observed == labels.argmax())) if observed.size else None
                ),
                "unreachable": int(confusion[:, -1].sum()),
                "confusion": confusion[:, :-1].tolist(),
            },
        }


def has_text_target(table: Table, roles: ColumnRoles, missing: Sequence[str]) -> bool:
    """Return whether the target is mostly text other than yes and no, dates, and amounts."""
    cells = drop_missing_cells(table.get_column(roles.target), missing)
    cells = cells[cells != str(UNLABELLED)]
    return bool(
        cells.str.fullmatch(f"{NUMBER_PATTERN}|{AMOUNT_PATTERN}").mean() < 0.5
        and infer_kind(cells) == "category"
        and parse_boolean_column(table, roles.target, missing) is None
    )


def fit_classes(
    table: Table,
    roles: ColumnRoles,
    network: Network | None,
    missing: Sequence[str],
    seed: int,
) -> ClassResult:
    classes, observed = _read_classes(table, roles.target, missing)
    nodes: NodeSet | NodeNames
    if network and roles.node is not None:
        nodes, graph = NodeNames(table.names[roles.node], network.node_names), network.graph
        is_complete, warnings = network.row_nodes >= 0, network.warnings
        row_nodes = network.row_nodes[is_complete]
    else:
        validate_search_size(len(table), len(roles.features))
        table, features, codes = read_features(table, roles, missing, np.zeros(len(table)))
        is_complete, warnings = np.all(~np.isnan(codes), axis=1), []
    label_counts = _count_classes(observed[is_complete], len(classes))
    if not label_counts.all():
        raise ValueError(
            f"every row of the class {classes[label_counts.argmin()]!r} lacks a feature or a node: "
            "complete one of them, or leave their class empty"
        )
    groups = read_groups(table, roles, is_complete & (observed != UNLABELLED))
    if network is None:
        rename_step("finding neighbours")
        nodes, row_nodes = NodeSet.from_codes(codes[is_complete], features)
        graph = nodes.build_weighted_graph()

    rename_step("propagating")
    groups = None if groups is None else groups[is_complete]
    fit = ClassFit(graph, row_nodes, observed[is_complete], len(classes), groups, seed)
    model = ClassModel(nodes, np.array(classes, object), fit.scores, fit.inverse_temperature)
    fitted, held_out = np.full((2, len(table)), UNLABELLED)
    probabilities = np.full(len(table), np.nan)
    fitted[is_complete], probabilities[is_complete] = model.classify(fit.scores[row_nodes])
    scored_rows = np.flatnonzero(is_complete)[fit.held_out[0]]
    held_out[scored_rows] = model.classify(fit.held_out[1])[0]
    if np.median(label_counts) > 2 and (rare := np.compress(label_counts == 1, classes).tolist()):
        warnings = [
            *warnings,
            f"only one row has the class {format_names(rare)}: check the spelling",
        ]
    return ClassResult(
        table=table,
        model=model,
        graph=graph,
        is_complete=is_complete,
        observed=observed,
        fitted=fitted,
        probabilities=probabilities,
        is_scored=np.isin(np.arange(len(table)), scored_rows),
        held_out=held_out,
        warnings=warnings,
    )


def _count_classes(codes: Array, class_count: int) -> Array:
    return np.bincount(codes[codes != UNLABELLED], minlength=class_count)


def _read_classes(table: Table, column: int, missing: Sequence[str]) -> tuple[list[str], Array]:
    """Return the classes, in numeric or else alphabetical order, and each row's class code."""
    name, labels = table.names[column], extract_labels(table.get_column(column), missing)
    feature = build_feature(name, "category", labels, np.zeros(len(labels)))
    numbers = pd.to_numeric(pd.Series(feature.levels, dtype=object), errors="coerce").to_numpy(
        float
    )
    is_markers_disabled = NO_SENTINELS in map(str.lower, missing)
    if len(numbers) > 2 and (numbers == UNLABELLED).any() and not is_markers_disabled:
        raise ValueError(
            f"column {name!r} has -1 among its classes. If it marks an unlabelled row, add "
            f"--missing -1. If it is a class, add --missing {NO_SENTINELS}"
        )
    # A table with one label for each class is valid if most of its rows are unlabelled.
    max_classes = min(MAX_CLASSES, max(len(table) // 2, 2))
    if not 2 <= len(numbers) <= max_classes:
        raise ValueError(
            f"a classification of {len(table):,} rows needs 2 to {max_classes:,} classes, "
            f"but column {name!r} has {len(numbers):,}"
        )
    order, codes = np.argsort(numbers, stable=True), np.full(len(table), UNLABELLED)
    rows = np.searchsorted(table.row_numbers, labels.index)
    codes[rows] = np.argsort(order)[encode_values(feature, labels).astype(int)]
    return [feature.levels[index] for index in order], codes
