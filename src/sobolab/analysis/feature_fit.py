"""Regression of a table's target on its feature columns."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from sobolab.analysis.column_roles import ColumnRoles
from sobolab.analysis.fit_result import (
    FitResult,
    mask_incomplete_rows,
    read_responses,
    summarise_model,
)
from sobolab.analysis.model_file import serialise_predictor, serialise_wide_predictor
from sobolab.analysis.table_features import read_features, read_groups
from sobolab.checks import Array
from sobolab.estimators.assessment import (
    compute_held_out_errors,
    compute_wide_held_out_errors,
    run_dependence_test,
    run_node_test,
)
from sobolab.estimators.effects import compute_permutation_importances
from sobolab.estimators.geometry import estimate_intrinsic_dimension
from sobolab.estimators.graph.nodes import NodeSet
from sobolab.estimators.graph.replicates import build_node_sample
from sobolab.estimators.limits import MAX_FEATURES, validate_problem_size
from sobolab.estimators.model import DefaultFit, FitSettings
from sobolab.estimators.sample import Sample
from sobolab.estimators.wide.model import WideFit
from sobolab.io.cell_parsing import format_names
from sobolab.io.features import FeatureSet
from sobolab.io.table import Table
from sobolab.native.progress import rename_step
from sobolab.smoothing.signal import MIN_GROUPS

_TIME_NAME_PATTERN = re.compile(
    r"(?i)(?<![a-z])(t|time(stamp)?|date(time)?|year|month|week|day|hour|minute|second)s?(?![a-z])"
)


def fit_features(
    table: Table,
    roles: ColumnRoles,
    missing: Sequence[str],
    null: float | str,
    seed: int,
) -> FitResult:
    """Fit the default estimator, test for a signal against `null`, and cross-validate."""
    validate_problem_size(len(table), len(roles.features))
    table, y, weights = read_responses(table, roles, missing)
    table, features, codes = read_features(table, roles, missing, np.where(weights > 0, y, np.nan))
    validate_problem_size(len(table), features.coordinate_count)
    is_complete: Array = np.all(~np.isnan(codes), axis=1)
    weights = mask_incomplete_rows(table, weights, is_complete)
    groups = read_groups(table, roles, weights > 0)
    rows = y[is_complete], weights[is_complete], None if groups is None else groups[is_complete]
    settings = FitSettings(seed=seed)
    fitted, standard_errors = np.full((2, len(y)), np.nan)

    rename_step("tuning")
    fit: DefaultFit | WideFit
    details: dict[str, Any]
    if features.coordinate_count > MAX_FEATURES:
        nodes, row_nodes = NodeSet.from_codes(codes[is_complete], features)
        sample = build_node_sample(row_nodes, *rows)
        fit = WideFit(nodes, settings.graph_builder(nodes.points), sample, settings)
        rename_step("fitting")
        fitted[is_complete], standard_errors[is_complete] = fit.values, fit.standard_errors
        rename_step("testing")
        test, tested_row_count = run_node_test(fit.graph, fit.used_sample, null, seed)
        rename_step("cross-validating")
        held_out_rmse, importances, support = compute_wide_held_out_errors(fit), {}, nodes.support
        serialised_model = serialise_wide_predictor(fit.probabilistic_predictor)
        details = {"node_values": np.where(fit.is_undetermined, np.nan, fit.node_values)}
    else:
        sample = Sample.from_rows(features.expand_codes(codes[is_complete]), *rows)
        fit = DefaultFit(sample, features, settings)
        rename_step("fitting")
        fitted[is_complete], standard_errors[is_complete] = fit.values_and_standard_errors
        values = compute_permutation_importances(fit.predictor, codes[weights > 0])
        importances = dict(zip(features.names, values.tolist(), strict=True))
        used = sample.labelled.select_rows(~fit.is_outlier[sample.labelled.original_indices])
        rename_step("testing")
        test, tested_row_count = run_dependence_test(used, features, null, seed)
        rename_step("cross-validating")
        held_out_rmse = compute_held_out_errors(used, features, settings)
        serialised_model, support = serialise_predictor(fit.predictor), fit.predictor.support
        details = {"predictor": fit.predictor, "codes": codes}

    is_outlier = np.zeros(len(y), bool)
    is_outlier[is_complete] = fit.is_outlier
    return FitResult(
        table=table,
        y=y,
        weights=weights,
        is_complete=is_complete,
        is_outlier=is_outlier,
        fitted=fitted,
        standard_errors=standard_errors,
        graph=fit.graph,
        tuning_curves=fit.curves,
        test=test,
        tested_row_count=tested_row_count,
        test_caveat=_get_test_caveat(
            features, codes[is_complete], groups is not None, test is not None
        ),
        held_out_rmse=held_out_rmse,
        model_summary=summarise_model(fit, fit.variance_fractions, importances),
        warnings=[
            *_list_duplicate_warnings(sample.labelled),
            *_list_singleton_level_warnings(features, codes[weights > 0]),
        ],
        serialised_model=serialised_model,
        intrinsic_dimension=estimate_intrinsic_dimension(support.neighbour_index),
        **details,
    )


def _list_duplicate_warnings(labelled: Sample) -> list[str]:
    if not labelled.has_many_duplicates:
        return []
    return [
        f"{labelled.duplicate_count:,} rows repeat both the features and the response of another: "
        "if they are copies, the p-value and the standard errors are too small"
    ]


def _list_singleton_level_warnings(features: FeatureSet, codes: Array) -> list[str]:
    warnings = []
    for feature, column in zip(features.members, codes.T, strict=True):
        if singletons := [
            level for code, level in enumerate(feature.levels) if (column == code).sum() == 1
        ]:
            warnings.append(
                f"in {feature.name!r}, only one row has {format_names(singletons)}: "
                "check the spelling"
            )
    return warnings


def _get_test_caveat(
    features: FeatureSet, codes: Array, has_groups: bool, is_tested: bool
) -> str | None:
    """Return a caveat if the signal test was skipped, or if the noise may be autocorrelated."""
    if not is_tested:
        return (
            f"Groups are the unit of evidence, and fewer than {MIN_GROUPS} are too few to "
            "say anything about a signal."
        )
    if has_groups:
        return None
    for feature, column in zip(features.members, codes.T, strict=True):
        differences = np.diff(column)
        is_monotonic = differences.any() and ((differences >= 0).all() or (differences <= 0).all())
        is_time = feature.kind == "date" or _TIME_NAME_PATTERN.search(feature.name)
        if feature.kind != "category" and (is_monotonic or is_time):
            cause = "orders the rows" if is_monotonic else "looks like time"
            return (
                f"The feature {feature.name} {cause}. If neighbouring rows share their noise, as "
                "in most series, no test can tell that from a signal, and p is too small. Label "
                "blocks of rows in a column, and name it with --group."
            )
    return None
