"""Encoding of numeric, date, categorical and geographic features as Euclidean coordinates.

A table is first encoded as *codes*, one number per feature: a date or duration in days, and a
category as the index of its level, or `UNSEEN_LEVEL_CODE`. `FeatureSet.expand_codes` then maps a
category to indicators, and a longitude and latitude to a point on the unit sphere.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from sobolab.checks import Array

FeatureKind = Literal["number", "date", "duration", "category", "longitude", "latitude", "unused"]
UNSEEN_LEVEL_CODE = -1


@dataclass(frozen=True)
class Feature:
    name: str
    kind: FeatureKind = "number"
    levels: tuple[str, ...] = ()  # of a category, each in its lexicographically first spelling
    day_first: bool | None = None  # of a date such as 01/02/2024, if the training data showed it
    has_decimal_comma: bool = False  # decides a number such as 1,250

    @property
    def coordinate_count(self) -> int:
        """The number of expanded columns. A longitude has two of the three on the sphere."""
        if self.kind == "category":
            return len(self.levels) if len(self.levels) > 2 else 1
        return 2 if self.kind == "longitude" else 1

    @property
    def is_numeric(self) -> bool:
        """Whether the feature's codes are the table's values, unchanged."""
        return self.kind in ("number", "longitude", "latitude")


@dataclass(frozen=True)
class FeatureSet:
    """The features of a model, in the order of the columns of its codes."""

    members: tuple[Feature, ...]

    @property
    def names(self) -> list[str]:
        return [feature.name for feature in self.members]

    @property
    def coordinate_count(self) -> int:
        return sum(feature.coordinate_count for feature in self.members)

    @property
    def has_only_numbers(self) -> bool:
        return all(feature.kind in ("number", "unused") for feature in self.members)

    @property
    def primary_indices(self) -> Array:
        """Each feature's own index, except that a latitude has the index of the longitude."""
        kinds = [feature.kind for feature in self.members]
        return np.array(
            [kinds.index("longitude") if kind == "latitude" else i for i, kind in enumerate(kinds)]
        )

    @property
    def scale_indices(self) -> Array:
        """Each coordinate's primary feature index. Coordinates with equal indices share a scale."""
        coordinate_counts = [feature.coordinate_count for feature in self.members]
        return np.repeat(self.primary_indices, coordinate_counts)

    def expand_codes(self, codes: Array) -> Array:
        """Map `codes` of shape (row, feature) to points of shape (row, coordinate)."""
        if self.has_only_numbers:
            return codes
        return np.column_stack(
            [self._compute_coordinates(i, codes) for i in range(len(self.members))]
        )

    def has_unseen_level(self, codes: Array) -> Array:
        is_category = [feature.kind == "category" for feature in self.members]
        return (codes[:, is_category] == UNSEEN_LEVEL_CODE).any(axis=1)

    def _compute_coordinates(self, feature_index: int, codes: Array) -> Array:
        feature, column = self.members[feature_index], codes[:, feature_index]
        if feature.kind == "category":
            indicators = 1.0 * (column[:, None] == np.arange(len(feature.levels)))
            return indicators @ [1, -1] if len(feature.levels) == 2 else indicators
        if feature.kind == "latitude":
            return np.sin(_convert_to_radians(feature, column, 90))
        if feature.kind == "longitude":
            latitudes = codes[:, [member.kind for member in self.members].index("latitude")]
            angles, radii = _convert_to_radians(feature, column, 360), np.cos(np.radians(latitudes))
            return radii[:, None] * np.column_stack([np.cos(angles), np.sin(angles)])
        return column


def _convert_to_radians(feature: Feature, degrees: Array, limit: int) -> Array:
    if (is_invalid := abs(degrees) > limit).any():
        raise ValueError(
            f"the {feature.kind} {feature.name!r} must be in degrees from -{limit} to {limit}, but "
            f"it has {degrees[is_invalid][0]:g}: name the longitude first, and then the latitude"
        )
    return np.radians(degrees % 360)
