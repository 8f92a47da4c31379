"""The estimators' limits on the number of rows and features."""

import math

from sobolab.checks import require_memory

MAX_FEATURES = 64  # of the default regression estimate; a wider table gets the wide fit
# Pairs of (max features, max rows). Neighbour search approaches O(n^2) as the dimension grows.
MAX_ROWS = ((4, 5_000_000), (8, 500_000), (MAX_FEATURES, 50_000))
# An exhaustive search takes rows^2 * features operations, and costs no less below 100 features.
_MAX_SEARCH_OPERATIONS, _MIN_SEARCH_FEATURES, _SPARSE_SEARCH_FEATURES = 5e13, 100, 5000
_MAX_TREE_FEATURES, _BYTES_PER_CELL = 8, 24
_REMEDY = "subsample the rows, or select fewer features"


def get_max_features(row_count: int) -> int:
    return max((features for features, max_rows in MAX_ROWS if row_count <= max_rows), default=0)


def validate_problem_size(row_count: int, feature_count: int) -> None:
    """Raise ValueError if a regression would exceed the limit on rows."""
    if feature_count > MAX_FEATURES:
        validate_search_size(row_count, feature_count)
    else:
        max_rows = next(rows for max_features, rows in MAX_ROWS if feature_count <= max_features)
        _validate_row_count(row_count, max_rows, feature_count)


def validate_search_size(row_count: int, feature_count: int, is_sparse: bool = False) -> None:
    """Raise ValueError if the neighbour search would exceed the limit on rows or on memory."""
    cost = _SPARSE_SEARCH_FEATURES if is_sparse else max(feature_count, _MIN_SEARCH_FEATURES)
    max_rows = int(float(f"{math.sqrt(_MAX_SEARCH_OPERATIONS / cost):.2g}"))
    max_rows = MAX_ROWS[0][1] if feature_count <= _MAX_TREE_FEATURES else max_rows
    _validate_row_count(row_count, max_rows, feature_count)
    if not is_sparse:
        description = f"A search among {row_count:,} rows of {feature_count:,} features"
        require_memory(_BYTES_PER_CELL * row_count * feature_count, description, _REMEDY)


def _validate_row_count(row_count: int, max_rows: int, feature_count: int) -> None:
    if row_count > max_rows:
        raise ValueError(
            f"{row_count:,} rows exceed the limit of {max_rows:,} for {feature_count} features: "
            + _REMEDY
        )
