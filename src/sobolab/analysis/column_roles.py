"""Assignment of a table's columns to roles: target, feature, weight, group, node or excluded."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from sobolab.analysis.output_names import FITTED_CLASS_COLUMNS, FITTED_COLUMNS
from sobolab.checks import Array
from sobolab.estimators.limits import MAX_FEATURES, get_max_features
from sobolab.io.cell_parsing import is_identifier_name
from sobolab.io.column_types import build_feature, encode_values, get_rejection_reason, infer_kind
from sobolab.io.features import Feature, FeatureKind, FeatureSet
from sobolab.io.numbers import (
    drop_missing_cells,
    extract_labels,
    has_decimal_commas,
    parse_numeric_columns,
    parse_plain_column,
)
from sobolab.io.read import ReadOptions, read_table
from sobolab.io.sentinels import NO_SENTINELS, find_column_sentinels, format_sentinel
from sobolab.io.table import Table, count_vector_elements

_CONSTANT = "it is constant"


@dataclass(frozen=True)
class ColumnRequest:
    """The column names that the user passed for each role."""

    target: str
    features: Sequence[str] | None = None
    weight: str | None = None
    group: str | None = None
    lonlat: Sequence[str] | None = None
    node: str | None = None

    def __post_init__(self) -> None:
        if self.node is not None and (self.features or self.lonlat or self.group):
            raise ValueError("--node cannot be combined with --features, --lonlat or --group")


@dataclass(frozen=True)
class ColumnRoles:
    """The column indices for each role."""

    target: int
    feature_kinds: dict[int, FeatureKind]
    weight: int | None
    group: int | None
    node: int | None
    excluded: dict[int, str]  # the reason for each excluded column

    @property
    def features(self) -> list[int]:
        return list(self.feature_kinds)


def read_columns(
    path: Path, request: ColumnRequest, read_options: ReadOptions
) -> tuple[Table, ColumnRoles]:
    feature_names = *(request.features or ()), *(request.lonlat or ())
    used_names = request.target, *feature_names, request.weight, request.group, request.node
    table = read_table(path, [name for name in used_names if name is not None], read_options)
    return table, assign_column_roles(table, request, read_options.missing)


def assign_column_roles(
    table: Table, request: ColumnRequest, missing: Sequence[str] = ()
) -> ColumnRoles:
    """Resolve `request` to column indices. Features default to all usable, unassigned columns."""
    role_names = request.weight, request.group, request.node
    target = table.find_column(request.target)
    weight, group, node = (None if name is None else table.find_column(name) for name in role_names)
    lonlat_columns = [table.find_column(name) for name in request.lonlat or ()]
    requested_features = lonlat_columns + [
        column
        for name in request.features or ()
        for column in table.find_feature_columns(name)
        if column not in lonlat_columns
    ]
    assigned_columns = [
        column
        for column in (target, weight, group, node, *requested_features)
        if column is not None
    ]
    role_counts = Counter(assigned_columns)
    if duplicates := [column for column, count in role_counts.items() if count > 1]:
        raise ValueError(
            f"column {table.names[duplicates[0]]!r} is passed more than once among --target, "
            "--features, --lonlat, --weight, --group and --node"
        )

    kinds: dict[int, FeatureKind] = dict(
        zip(lonlat_columns, ("longitude", "latitude"), strict=False)
    )
    kinds |= {
        j: _infer_requested_kind(table, j, missing)
        for j in requested_features
        if j not in lonlat_columns
    }
    excluded, is_class_output = {}, {*FITTED_CLASS_COLUMNS} <= {*table.names}
    name_counts, vectors = Counter(table.names), count_vector_elements(table.names)
    for column, name in enumerate(table.names):
        if column in role_counts:
            continue
        if not table.is_named(column):
            excluded[column] = "it has no name, like a column of row numbers"
        elif request.features or node is not None:
            excluded[column] = "it was not chosen"
        elif name in FITTED_COLUMNS or (name in FITTED_CLASS_COLUMNS and is_class_output):
            excluded[column] = "it is the output of an earlier fit"
        else:
            kind, reason = _assess_column(table, column, missing)
            # A vector keeps its constant elements, so that `predict` can check its length.
            if reason and not (reason == _CONSTANT and name.rpartition("[")[0] in vectors):
                excluded[column] = reason
                continue
            kinds[table.find_column(name) if name_counts[name] > 1 else column] = kind
    if not request.features:
        excluded |= _find_oversized_categories(table, kinds, missing)
    kinds = {column: kind for column, kind in kinds.items() if column not in excluded}
    if not kinds and node is None:
        reasons = "".join(
            f"; {table.names[i]!r}: {reason}" for i, reason in list(excluded.items())[:30]
        )
        raise ValueError(f"no column is usable as a feature{reasons}")
    if reserved_names := {table.names[i] for i in [*kinds, target]} & {*FITTED_COLUMNS}:
        raise ValueError(
            f"column name {min(reserved_names)!r} is reserved for the output: rename it"
        )
    return ColumnRoles(target, kinds, weight, group, node, dict(sorted(excluded.items())))


def _get_values(
    table: Table, column: int, kind: FeatureKind, missing: Sequence[str], levels: Sequence[str] = ()
) -> pd.Series:
    cells = table.get_column(column)
    return (
        extract_labels(cells, missing, levels)
        if kind == "category"
        else drop_missing_cells(cells, missing)
    )


def _infer_column_kind(
    table: Table, column: int, missing: Sequence[str]
) -> tuple[FeatureKind, pd.Series]:
    """Return the kind of `column`, and its values that are not missing."""
    kind = infer_kind(values := drop_missing_cells(table.get_column(column), missing))
    return kind, _get_values(table, column, kind, missing) if kind == "category" else values


def _assess_column(
    table: Table, column: int, missing: Sequence[str]
) -> tuple[FeatureKind, str | None]:
    """Return the kind of `column`, and why automatic feature selection excludes it, if it does."""
    name, numbers = table.names[column], parse_plain_column(table, column, missing)
    if numbers is not None and not is_identifier_name(name):
        return "number", None if np.ptp(numbers) else _CONSTANT
    kind, values = _infer_column_kind(table, column, missing)
    if len(values) < len(table) / 2:
        return kind, "most of its cells are missing" if len(values) else "it is empty"
    if (values == values.iloc[0]).all():
        return kind, _CONSTANT
    return kind, get_rejection_reason(name, kind, values)


def _infer_requested_kind(table: Table, column: int, missing: Sequence[str]) -> FeatureKind:
    if parse_plain_column(table, column, missing) is not None:
        return "number"
    kind, values = _infer_column_kind(table, column, missing)
    if kind == "category" and (reason := get_rejection_reason(table.names[column], kind, values)):
        raise ValueError(f"column {table.names[column]!r} cannot be a feature: {reason}")
    return kind


def build_table_features(
    table: Table, kinds: dict[int, FeatureKind], missing: Sequence[str], y: Array
) -> FeatureSet:
    """Build a feature for each column index in `kinds`. `y` is NaN in rows with no response."""
    features = []
    for column, kind in kinds.items():
        if kind in ("date", "category"):
            values = _get_values(table, column, kind, missing)
            responses = y[np.searchsorted(table.row_numbers, values.index)]
            features.append(build_feature(table.names[column], kind, values, responses))
        else:
            has_comma = has_decimal_commas(table.get_column(column))
            features.append(Feature(table.names[column], kind, has_decimal_comma=has_comma))
    return FeatureSet(tuple(features))


def encode_columns(
    table: Table, columns: Sequence[int], features: FeatureSet, missing: Sequence[str]
) -> tuple[Table, Array]:
    """Return `table` with its numeric `columns` normalised, and the codes (NaN where missing)."""
    codes = np.full((len(table), len(columns)), np.nan)
    for index, (column, feature) in enumerate(zip(columns, features.members, strict=True)):
        if feature.is_numeric and (plain := parse_plain_column(table, column, missing)) is not None:
            codes[:, index] = plain
        elif feature.is_numeric:
            table, codes[:, [index]] = parse_numeric_columns(
                table, [column], missing, feature.has_decimal_comma
            )
        elif len(values := _get_values(table, column, feature.kind, missing, feature.levels)):
            rows = np.searchsorted(table.row_numbers, values.index)
            codes[rows, index] = encode_values(feature, values)
    return table, codes


def _find_oversized_categories(
    table: Table, kinds: dict[int, FeatureKind], missing: Sequence[str]
) -> dict[int, str]:
    """Return the categorical columns to exclude, with reasons, to satisfy `get_max_features`.

    Columns with the most levels are excluded first.
    """
    if sum(kind != "category" for kind in kinds.values()) > MAX_FEATURES:
        return {}  # the table is wide in any case
    # Only a category's size depends on its values, so do not parse the dates here.
    kinds = {column: "number" if kind == "date" else kind for column, kind in kinds.items()}
    features = build_table_features(table, kinds, missing, np.zeros(len(table)))
    largest_first = sorted(
        zip(kinds, features.members, strict=True), key=lambda pair: -pair[1].coordinate_count
    )
    coordinate_count, excluded = features.coordinate_count, {}
    for column, feature in largest_first:
        if feature.kind == "category" and coordinate_count > get_max_features(len(table)):
            coordinate_count -= feature.coordinate_count
            excluded[column] = (
                f"each of its {len(feature.levels)} levels counts as a feature, and a table of "
                f"this length may have {get_max_features(len(table))} in all"
            )
    return excluded


def validate_no_sentinels(
    table: Table,
    columns: Iterable[int],
    values: Array,
    missing: Sequence[str],
    row_mask: Array | bool = True,
) -> None:
    """Raise ValueError if a row in `row_mask` has an undeclared missing-value sentinel."""
    if NO_SENTINELS in (marker.lower() for marker in missing):
        return
    for column, column_values, sentinels in zip(
        columns, values.T, find_column_sentinels(values), strict=True
    ):
        for sentinel in sentinels:
            if (is_sentinel := row_mask & (column_values == sentinel)).any():
                raise ValueError(
                    f"column {table.names[column]!r} has {format_sentinel(sentinel)} in "
                    f"{table.format_rows(is_sentinel)}, far outside its other values. "
                    f"If it marks a missing value, add --missing {format_sentinel(sentinel)}. "
                    f"If it is data, add --missing {NO_SENTINELS}"
                )


def encode_groups(table: Table, column: int, is_required: Array) -> Array:
    """Return an integer group code for each row. Rows where `is_required` must have a label."""
    labels = table.get_column(column).str.strip()
    if (is_blank := is_required & (labels == "").to_numpy(bool)).any():
        raise ValueError(
            f"row {labels.index[is_blank][0]} is blank in --group column {table.names[column]!r}"
        )
    return pd.factorize(labels, sort=True)[0]
