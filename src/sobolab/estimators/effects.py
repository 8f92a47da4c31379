"""Permutation importance and partial dependence of each feature of a fitted model."""

from dataclasses import dataclass

import numpy as np

from sobolab.checks import Array
from sobolab.estimators.predictor import Predictor

_IMPORTANCE_ROW_COUNT, _DEPENDENCE_ROW_COUNT, _GRID_SIZE = 400, 60, 25


def compute_permutation_importances(predictor: Predictor, codes: Array) -> Array:
    """Return the standard deviation of the prediction due to each feature, with the others fixed.

    That is sqrt(mean(change^2) / 2), where the change results from permuting the feature's values
    among the rows. A longitude and its latitude are permuted together and have equal importance.
    """
    rows = _subsample_rows(codes, _IMPORTANCE_ROW_COUNT)
    primary_indices = predictor.features.primary_indices
    baseline, permuted_rows = predictor(rows), np.roll(rows, 1, axis=0)
    importances = {}
    for index in np.unique(primary_indices):
        changes = predictor(np.where(primary_indices == index, permuted_rows, rows)) - baseline
        importances[index] = np.sqrt(np.mean(changes**2) / 2)
    return np.array([importances[index] for index in primary_indices])


@dataclass(frozen=True)
class PartialDependence:
    """The mean prediction over the rows, with one feature set to each value in `codes`."""

    codes: Array
    means: Array

    @classmethod
    def from_predictor(
        cls, predictor: Predictor, codes: Array, feature_index: int
    ) -> PartialDependence:
        rows, column = _subsample_rows(codes, _DEPENDENCE_ROW_COUNT), codes[:, feature_index]
        grid = np.unique(column)
        if predictor.features.members[feature_index].kind != "category" and len(grid) > _GRID_SIZE:
            low, high = np.quantile(column, [0.01, 0.99])
            grid = np.linspace(low, high, _GRID_SIZE)
        queries = np.tile(rows, (len(grid), 1))
        queries[:, feature_index] = np.repeat(grid, len(rows))
        return cls(grid, predictor(queries).reshape(len(grid), -1).mean(axis=1))


def _subsample_rows(codes: Array, row_count: int) -> Array:
    """Return up to `row_count` random rows in random order, independently of the input's order."""
    size = min(row_count, len(codes))
    indices = np.random.default_rng(0).choice(len(codes), size, replace=False)
    return codes[np.lexsort(codes.T)[indices]]
