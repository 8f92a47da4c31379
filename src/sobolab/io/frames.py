"""The columns of a data frame as input to the typing step. A missing value is an error here."""

import warnings
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from sobolab.checks import Array
from sobolab.io.column_types import build_feature, encode_values, get_rejection_reason, infer_kind
from sobolab.io.features import FeatureSet
from sobolab.native.progress import WRAPPER_PATHS


def infer_features(frame: pd.DataFrame, y: Array) -> FeatureSet:
    """Return a feature per column. `y` is NaN in the rows that have no response."""
    features = []
    for index, name in enumerate(map(str, frame.columns)):
        kind = infer_kind(values := _get_values(frame, index))
        if reason := get_rejection_reason(name, kind, values):
            warnings.warn(
                f"column {name!r} is excluded: {reason}", skip_file_prefixes=WRAPPER_PATHS
            )
            kind = "unused"
        features.append(build_feature(name, kind, values, y[frame.iloc[:, index].notna()]))
    return FeatureSet(tuple(features))


def encode_frame(frame: pd.DataFrame, features: FeatureSet) -> pd.DataFrame:
    """Return a copy of `frame` with each column's codes. An unused column is 0."""
    codes = frame.copy(deep=False)
    for index, feature in enumerate(features.members):
        if feature.kind == "unused":
            codes.isetitem(index, np.zeros(len(frame)))
        elif (is_missing := frame.iloc[:, index].isna()).any():
            raise ValueError(
                f"column {feature.name!r} has no value in row {is_missing.idxmax()}, "
                "but NaN is not allowed"
            )
        else:
            codes.isetitem(index, encode_values(feature, _get_values(frame, index)))
    return codes


def mark_geographic_features(features: FeatureSet, lonlat: Any) -> FeatureSet:
    """Mark the two features that `lonlat` gives, by name or index, as longitude and latitude."""
    if lonlat is None:
        return features
    members, lonlat = list(features.members), list(lonlat)
    index_by_key = {key: i for i, name in enumerate(features.names) for key in (name, i)}
    indices = [index_by_key.get(key) for key in lonlat] if np.shape(lonlat) == (2,) else []
    if len({i for i in indices if i is not None and members[i].kind == "number"}) != 2:
        raise ValueError(f"lonlat must name two numeric columns of X, not {lonlat!r}")
    for index, kind in zip(indices, ("longitude", "latitude"), strict=True):
        members[index] = replace(members[index], kind=kind)  # type: ignore[index, arg-type]
    return FeatureSet(tuple(members))


def _get_values(frame: pd.DataFrame, index: int) -> pd.Series:
    values = frame.iloc[:, index].dropna().infer_objects()
    return values.dt.to_timestamp() if isinstance(values.dtype, pd.PeriodDtype) else values
