"""The result type and the steps that the feature fit and the network fit share."""

from __future__ import annotations  # some annotations use TYPE_CHECKING imports

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from sobolab.analysis.column_roles import ColumnRoles, validate_no_sentinels
from sobolab.checks import Array
from sobolab.estimators.assessment import HeldOutErrors
from sobolab.estimators.graph.selection import TuningCurve
from sobolab.graphs.graph import Graph
from sobolab.io.numbers import drop_missing_cells, parse_numeric_columns
from sobolab.io.table import Table
from sobolab.smoothing.signal import SignalTestResult

if TYPE_CHECKING:
    from sobolab.analysis.model_file import NetworkModel
    from sobolab.estimators.predictor import ProbabilisticPredictor

MIN_ROWS = 3  # one for validation and two for tuning
_BOOLEAN_VALUES = {"yes": 1, "no": 0, "true": 1, "false": 0}


@dataclass(frozen=True, kw_only=True)
class FitResult:
    """The result of a fit. The first axis of each array indexes the rows of `table`."""

    table: Table
    y: Array
    weights: Array  # 0 for a row that was not used
    is_complete: Array  # whether the row has every feature, or its node
    is_outlier: Array  # whether the response was excluded from the fit
    fitted: Array
    standard_errors: Array
    graph: Graph
    tuning_curves: Sequence[TuningCurve]
    test: SignalTestResult | None
    tested_row_count: int
    test_caveat: str | None  # displayed with the p-value
    held_out_rmse: HeldOutErrors
    model_summary: dict[str, Any]  # from `summarise_model`
    warnings: list[str]
    serialised_model: bytes
    predictor: ProbabilisticPredictor | None = None  # None for a network or wide fit, as is `codes`
    codes: Array | None = None
    intrinsic_dimension: float | None = None
    network_model: NetworkModel | None = None
    node_values: Array | None = None  # the fit on `graph`, if that is what the page draws


def summarise_model(
    fit: Any, variance_fractions: dict[str, float], importances: dict[str, float]
) -> dict[str, Any]:
    """Return the entries of summary.json that describe `fit`, a feature fit or a network fit."""
    names = "rho", "order", "degrees_of_freedom", "noise_level"
    return {name: getattr(fit, name) for name in names} | {
        "shares": variance_fractions,
        "importance": importances,
    }


def read_responses(
    table: Table, roles: ColumnRoles, missing: Sequence[str]
) -> tuple[Table, Array, Array]:
    """Return `table` with its target and weight columns normalised, the responses and the weights.

    A missing response is NaN and has weight 0. Other weights are not rescaled, and default to 1.
    """
    y = parse_boolean_column(table, roles.target, missing)
    numeric_columns = [roles.target] * (y is None) + (
        [] if roles.weight is None else [roles.weight]
    )
    values = np.empty((len(table), 0))
    if numeric_columns:
        table, values = parse_numeric_columns(table, numeric_columns, missing)
        validate_no_sentinels(table, numeric_columns, values, missing)
    y = values[:, 0] if y is None else y
    return table, y, np.where(np.isnan(y), 0.0, 1.0 if roles.weight is None else values[:, -1])


def parse_boolean_column(table: Table, column: int, missing: Sequence[str]) -> Array | None:
    """Return yes/no or true/false cells as 1 and 0, or None if `column` has any other value."""
    text = drop_missing_cells(table.get_column(column), missing).str.lower()
    if text.empty or not text.isin(_BOOLEAN_VALUES).all():
        return None
    return text.map(_BOOLEAN_VALUES).astype(float).reindex(table.row_numbers).to_numpy()


def mask_incomplete_rows(table: Table, weights: Array, is_complete: Array) -> Array:
    """Return `weights` with 0 where not `is_complete`, and validate the remaining weights."""
    weights = np.where(is_complete, weights, 0.0)
    if (is_invalid := ~(weights >= 0)).any():
        raise ValueError(f"the weight is missing or negative in {table.format_rows(is_invalid)}")
    if (row_count := int(np.count_nonzero(weights))) < MIN_ROWS:
        raise ValueError(
            f"a fit needs {MIN_ROWS} rows with a response and every feature, "
            f"but the table has {row_count}"
        )
    return weights
