"""The feature columns of a table, as validated numeric codes."""

from collections.abc import Sequence

import numpy as np

from sobolab.analysis.column_roles import (
    ColumnRoles,
    build_table_features,
    encode_columns,
    encode_groups,
    validate_no_sentinels,
)
from sobolab.checks import Array
from sobolab.io.features import FeatureSet
from sobolab.io.table import Table

MIN_GROUPS = 3  # one for validation and two for tuning


def read_features(
    table: Table, roles: ColumnRoles, missing: Sequence[str], y: Array
) -> tuple[Table, FeatureSet, Array]:
    """Return `table` with its numbers normalised, the features, and their codes.

    A missing cell has the code NaN. Category levels come from the rows where `y` is not NaN.
    """
    features = build_table_features(table, roles.feature_kinds, missing, y)
    table, codes = encode_columns(table, roles.features, features, missing)
    is_numeric = [feature.is_numeric for feature in features.members]
    validate_no_sentinels(
        table, np.compress(is_numeric, roles.features), codes[:, is_numeric], missing
    )
    return table, features, codes


def read_groups(table: Table, roles: ColumnRoles, is_used: Array) -> Array | None:
    if roles.group is None:
        return None
    groups = encode_groups(table, roles.group, is_used)
    if (group_count := len(np.unique(groups[is_used]))) < MIN_GROUPS:
        raise ValueError(
            f"cross-validation needs {MIN_GROUPS} groups, but --group column "
            f"{table.names[roles.group]!r} has {group_count}"
        )
    return groups
