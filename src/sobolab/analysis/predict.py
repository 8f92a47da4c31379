"""The `sobolab predict` pipeline: apply a saved model to a new table."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from scipy.special import ndtri

from sobolab.analysis.column_roles import encode_columns, validate_no_sentinels
from sobolab.analysis.model_file import ClassModel, NetworkModel, NodeNames, load_model
from sobolab.analysis.output import encode_csv
from sobolab.analysis.output_names import (
    CLASS_PREDICTION_COLUMNS,
    MISSING_FEATURE,
    PREDICTION_COLUMNS,
    UNLABELLED_COMPONENT,
)
from sobolab.checks import Array
from sobolab.estimators.class_model import complete_scores
from sobolab.estimators.predictor import Predictor, ProbabilisticPredictor
from sobolab.estimators.propagation import UNLABELLED
from sobolab.estimators.wide.predictor import WidePredictor
from sobolab.io.features import FeatureSet
from sobolab.io.labels import LabelIndex
from sobolab.io.read import ReadOptions, read_table
from sobolab.io.table import Table, count_vector_elements
from sobolab.native.progress import rename_step, show_progress

OUTSIDE_DATA, UNKNOWN_NODE = "outside the data", "not in the network"
_INTERVAL_LEVEL = 0.95
_BATCH_ROWS = 50_000  # rows per update of the status line


@show_progress("predicting")
def predict_table(
    model_directory: Path, path: Path, read_options: ReadOptions
) -> tuple[bytes, list[str]]:
    """Return the table at `path` as CSV with the predictions appended, and any warnings."""
    model = load_model(model_directory)
    names: tuple[str, ...] = PREDICTION_COLUMNS
    if isinstance(model, ClassModel):
        names = CLASS_PREDICTION_COLUMNS
        table, predictions, notes = _predict_classes(model, path, read_options)
    elif isinstance(model, NetworkModel):
        table, predictions, notes = _predict_at_nodes(model, path, read_options)
    else:
        table, predictions, notes = _predict_from_features(model, path, read_options)
    warnings = table.warnings + [
        f"{note}: {table.format_rows(notes == note)}" for note in sorted(set(notes) - {""})
    ]
    if type(model) is Predictor:
        warnings.append(
            "this model has format 2, which holds no uncertainty: "
            "run sobolab fit again to get standard errors and intervals"
        )
    columns = predictions[0], notes, *predictions[1:]
    return encode_csv(table, dict(zip(names, columns, strict=True))), warnings


def _predict_from_features(
    model: Predictor | WidePredictor, path: Path, read_options: ReadOptions
) -> tuple[Table, Array, Array]:
    """Return the table, the predictions and a note for each row.

    The predictions have shape (4, n): mean, standard error, lower bound and upper bound.
    """

    def predict_batch(codes: Array) -> tuple[Any, Array]:
        values: Any
        if isinstance(model, ProbabilisticPredictor | WidePredictor):
            batch = model.predict_with_uncertainty(codes)
            interval = model.compute_interval(batch, _INTERVAL_LEVEL)
            values = batch.mean, batch.standard_error, *interval
        else:
            values = model(codes), *np.full((3, len(codes)), np.nan)
        return values, np.where(model.is_outside(codes), OUTSIDE_DATA, "")

    return _apply_to_rows(predict_batch, 4, model.features, path, read_options)


def _predict_classes(
    model: ClassModel, path: Path, read_options: ReadOptions
) -> tuple[Table, Array, Array]:
    """Return the table, the classes and their probabilities as two rows, and the notes."""
    if isinstance(nodes := model.nodes, NodeNames):
        table, row_nodes = _read_nodes(*nodes, path, read_options)
        scores = np.where(row_nodes[:, None] < 0, np.nan, model.scores[row_nodes])
        codes, probabilities = model.classify(scores)
        notes = _list_node_notes(row_nodes, probabilities)
    else:
        node_scores, is_reached = (
            complete_scores(nodes, model.scores),
            ~np.isnan(model.scores[:, 0]),
        )

        def predict_batch(codes: Array) -> tuple[Any, Array]:
            weights, distances = nodes.find_neighbourhoods(nodes.transform_codes(codes))
            is_outside = (distances > nodes.support.radius) | nodes.features.has_unseen_level(codes)
            conditions = [weights @ is_reached == 0, is_outside]
            notes = np.select(conditions, [UNLABELLED_COMPONENT, OUTSIDE_DATA], "")
            return model.classify(weights @ node_scores), notes

        table, values, notes = _apply_to_rows(predict_batch, 2, nodes.features, path, read_options)
        codes, probabilities = np.nan_to_num(values[0], nan=UNLABELLED).astype(int), values[1]
    return table, np.array([model.decode_classes(codes), probabilities], object), notes


def _apply_to_rows(
    predict_batch: Callable[[Array], tuple[Any, Array]],
    output_count: int,
    features: FeatureSet,
    path: Path,
    read_options: ReadOptions,
) -> tuple[Table, Array, Array]:
    """Read the table, and collect the outputs and notes of its rows that have every feature."""
    is_numeric = np.array([feature.is_numeric for feature in features.members])
    # Header detection expects a number below the first name, so list the numeric features first.
    names = np.array(features.names, object)[np.argsort(~is_numeric, stable=True)].tolist()
    table = read_table(path, names, read_options, is_numeric_key=bool(is_numeric.any()))
    lengths = count_vector_elements(table.names)
    for name, length in count_vector_elements(features.names).items():
        if lengths.get(name, length) != length:
            raise ValueError(f"{name!r} has {lengths[name]} elements, but the model has {length}")
    columns = [table.find_column(name) for name in features.names]
    table, codes = encode_columns(table, columns, features, read_options.missing)
    complete_rows = np.flatnonzero(~np.isnan(codes).any(axis=1))
    predictions = np.full((output_count, len(table)), np.nan)
    notes = np.full(len(table), MISSING_FEATURE, object)
    for start in range(0, len(complete_rows), _BATCH_ROWS):
        rename_step(f"predicting row {start + 1:,} of {len(complete_rows):,}")
        rows = complete_rows[start : start + _BATCH_ROWS]
        predictions[:, rows], notes[rows] = predict_batch(codes[rows])
    # A few new rows give an unreliable range, so check only the rows outside the training data.
    numeric_data = np.compress(is_numeric, columns), codes[:, is_numeric]
    validate_no_sentinels(
        table, *numeric_data, read_options.missing, row_mask=notes == OUTSIDE_DATA
    )
    return table, predictions, notes


def _read_nodes(
    column: str, node_names: Array, path: Path, read_options: ReadOptions
) -> tuple[Table, Array]:
    """Return the table, and the index of each row's node or -1."""
    table = read_table(path, [column], read_options, is_numeric_key=False)
    return table, LabelIndex(node_names).find(table.get_column(table.find_column(column)))


def _list_node_notes(row_nodes: Array, values: Array) -> Array:
    notes = np.array([UNKNOWN_NODE, UNLABELLED_COMPONENT], object)
    return np.select([row_nodes < 0, np.isnan(values)], notes, "")


def _predict_at_nodes(
    model: NetworkModel, path: Path, read_options: ReadOptions
) -> tuple[Table, Array, Array]:
    table, node_indices = _read_nodes(model.column, model.node_names, path, read_options)
    mean, standard_error = (
        np.append(array, np.nan)[node_indices] for array in (model.values, model.standard_errors)
    )
    half_width = ndtri((1 + _INTERVAL_LEVEL) / 2) * np.hypot(standard_error, model.noise_std)
    notes = _list_node_notes(node_indices, mean)
    interval = np.clip([mean - half_width, mean + half_width], *model.bounds)
    return table, np.array([mean, standard_error, *interval]), notes
