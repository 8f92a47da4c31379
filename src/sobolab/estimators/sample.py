"""Training rows in a canonical order, merged into sites and split into cross-validation folds.

A site is a distinct row of X. A row is labelled if it has a response, that is, a positive weight.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sobolab.checks import Array, require_scale_in_range

_ROUNDING_TOLERANCE = 4 * np.finfo(float).eps
_MIN_RELATIVE_WEIGHT = 1e-30  # relative to the largest weight
_MAX_TIE_PROBABILITY, _MAX_COPY_COUNT = 0.05, 5  # between two sites; the mean of rows per site


@dataclass(frozen=True)
class Sites:
    """Distinct points, each with the total weight and the weighted mean response of its rows."""

    points: Array
    weights: Array
    values: Array

    @cached_property
    def mean(self) -> float:
        return float(self.weights @ self.values / self.weights.sum())


@dataclass(frozen=True)
class PureError:
    """The variation among repeated measurements, which estimates the noise without a model."""

    sum_of_squares: float = 0.0
    degrees_of_freedom: int = 0


@dataclass(frozen=True)
class Sample:
    """Rows sorted by value, so that the caller's row order affects no fold and no probe vector."""

    points: Array  # the distinct rows of X
    site_indices: Array  # each row's index into `points`
    y: Array
    weights: Array  # 0 for an unlabelled row
    groups: Array | None
    original_indices: Array  # each row's index in the caller's order

    @classmethod
    def from_rows(cls, X: Array, y: Array, weights: Array, groups: Array | None = None) -> Sample:
        X = np.column_stack([_merge_close_values(column) for column in X.T])
        y = np.where(weights > 0, y, 0.0)
        require_scale_in_range(weights.max(), "the largest weight", 50)
        require_scale_in_range(float(abs(y).max()) or 1.0, "the largest response", 100)
        min_weight = _MIN_RELATIVE_WEIGHT * weights.max()
        weights = np.where(weights > 0, np.maximum(weights, min_weight), 0.0)
        # Within a site, the primary sort key (the last) is invariant to the sign of y.
        within_site_keys = [weights, y, abs(y - np.median(y[weights > 0]))]
        order = np.lexsort([*([] if groups is None else [groups]), *within_site_keys, *X.T[::-1]])
        X, y, weights = X[order], y[order], weights[order]
        is_new_site = np.append(True, (X[1:] != X[:-1]).any(axis=1))
        groups = None if groups is None else groups[order]
        return cls(X[is_new_site], np.cumsum(is_new_site) - 1, y, weights, groups, order)

    def select_rows(self, mask: Array) -> Sample:
        """Return the rows where `mask` is true, and only their sites."""
        site_indices = self.site_indices[mask]
        is_new_site = np.append(True, site_indices[1:] != site_indices[:-1])
        return Sample(
            self.points[site_indices[is_new_site]],
            np.cumsum(is_new_site) - 1,
            self.y[mask],
            self.weights[mask],
            None if self.groups is None else self.groups[mask],
            self.original_indices[mask],
        )

    def get_row_points(self, row_indices: Array) -> Array:
        return self.points[self.site_indices[row_indices]]

    @cached_property
    def labelled(self) -> Sample:
        return self.select_rows(self.weights > 0)

    @cached_property
    def sites(self) -> Sites:
        return Sites(self.points, *_aggregate_by_index(self.site_indices, self.y, self.weights))

    @cached_property
    def is_duplicate(self) -> Array:
        """Whether each row is a copy of the previous one, and not a replicate that agrees with it.

        Copies are assumed only if agreement by chance is implausible: the response has many values,
        yet nine in ten repeated sites do not vary, and a site has few rows.
        """
        is_repeat = np.append(False, self.site_indices[1:] == self.site_indices[:-1])
        is_varying = is_repeat & (self.y != np.roll(self.y, 1))
        repeated_sites, varying_sites = map(
            np.unique, (self.site_indices[is_repeat], self.site_indices[is_varying])
        )
        frequencies = np.unique_counts(self.y[~is_repeat]).counts / len(self.points)
        has_copies = (
            frequencies @ frequencies < _MAX_TIE_PROBABILITY
            and len(varying_sites) <= len(repeated_sites) / 10
            and len(self.y) < _MAX_COPY_COUNT * len(self.points)
        )
        return has_copies & is_repeat & np.isin(self.site_indices, varying_sites, invert=True)

    @property
    def duplicate_count(self) -> int:
        return int(self.is_duplicate.sum())

    @cached_property
    def pure_error(self) -> PureError:
        """The variation of y within each stratum: the rows of one site and one group."""
        if self.groups is None:
            strata, means = self.site_indices, self.sites.values
        else:
            strata = np.unique_inverse(self.site_indices * (self.groups.max() + 1) + self.groups)[1]
            means = _aggregate_by_index(strata, self.y, self.weights)[1]
        dof = max(len(self.y) - len(means) - self.duplicate_count, 0)
        return PureError(float(self.weights @ (self.y - means[strata]) ** 2) if dof else 0.0, dof)

    @cached_property
    def bounds(self) -> Array:
        """Bounds on the mean: [0, 1] for binary y, and [0, inf] for counts or a mass at 0."""
        y = self.y[self.weights > 0]
        is_integer = not (y % 1).any()
        if y.min() < 0 or not (is_integer or np.count_nonzero(y == 0) > 1):
            return np.array([-np.inf, np.inf])
        return np.array([0, 1 if is_integer and y.max() <= 1 else np.inf])

    @property
    def has_many_duplicates(self) -> bool:
        """Whether over 5% of the rows are duplicates, enough for noise to be fitted as signal."""
        return self.duplicate_count > 0.05 * len(self.y)

    def broadcast_to_rows(self, site_values: Array) -> Array:
        """Return the value of each row's site, in the caller's row order."""
        values = np.empty(len(self.original_indices), site_values.dtype)
        values[self.original_indices] = site_values[self.site_indices]
        return values

    def iter_folds(
        self, fold_count: int, max_scored_rows: int, seed: int
    ) -> Iterator[tuple[Sample, Array]]:
        """Yield (training sample, test row indices) for shuffled folds.

        No group is split across folds, nor, if `has_many_duplicates`, a row and its duplicates.
        Stop after `max_scored_rows` test rows in total, so a large table needs only one fold.
        """
        n, rng = len(self.y), np.random.default_rng(seed)
        sampling_units = np.arange(n)
        if self.groups is not None:
            sampling_units = np.unique_inverse(self.groups)[1]
        elif self.has_many_duplicates and n - self.duplicate_count >= fold_count:
            sampling_units = np.cumsum(~self.is_duplicate) - 1
        if not sampling_units.any():
            raise ValueError(
                "cross-validation needs responses in at least two rows, and two groups"
            )
        row_folds = rng.permutation(sampling_units.max() + 1)[sampling_units] % fold_count
        remaining_count = max_scored_rows
        for fold in range(row_folds.max() + 1):
            test_indices = np.flatnonzero(row_folds == fold)
            if len(test_indices) > remaining_count:
                test_indices = np.sort(rng.choice(test_indices, remaining_count, replace=False))
            yield self.select_rows(row_folds != fold), test_indices
            remaining_count -= len(test_indices)
            if remaining_count <= 0:
                return


@dataclass(frozen=True)
class Folds:
    """Cross-validation folds. Lists have an entry per fold; arrays concatenate the test rows."""

    training_samples: list[Sample]
    queries: list[Array]  # the points of the test rows
    y: Array
    weights: Array
    groups: Array | None

    @classmethod
    def from_sample(cls, sample: Sample, fold_count: int, max_scored_rows: int, seed: int) -> Folds:
        folds = sample.iter_folds(fold_count, max_scored_rows, seed)
        training_samples, test_indices = zip(*folds, strict=True)
        queries = [sample.get_row_points(indices) for indices in test_indices]
        rows = np.concatenate(test_indices)
        groups = None if sample.groups is None else sample.groups[rows]
        return cls(list(training_samples), queries, sample.y[rows], sample.weights[rows], groups)

    @cached_property
    def sqrt_weights(self) -> Array:
        """Factors for the errors. They are capped, since a weight does not reduce a fit's error."""
        return np.sqrt(np.minimum(self.weights, 4 * np.quantile(self.weights, 0.75)))


def _aggregate_by_index(indices: Array, y: Array, weights: Array) -> tuple[Array, Array]:
    """Return the total weight and the weighted mean of `y` for each value of `indices`."""
    totals = np.bincount(indices, weights)
    centre = y[weights.argmax()]  # keeps a constant response exactly constant
    centred_sums = np.bincount(indices, weights * (y - centre))
    return totals, centre + centred_sums / np.where(totals > 0, totals, 1)


def _merge_close_values(column: Array) -> Array:
    """Equalise values that differ only by rounding error, such as 0.1 + 0.2 and 0.3."""
    values, inverse = np.unique(column, return_inverse=True)
    is_new_value = np.append(True, np.diff(values) > _ROUNDING_TOLERANCE * abs(values[1:]))
    return values[is_new_value][np.cumsum(is_new_value) - 1][inverse]
