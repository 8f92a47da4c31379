"""The typing step for files and data frames: a column's kind, its feature, and its codes.

`values` is a column without its missing cells. It holds text, or numbers, timestamps, durations or
categories in their own dtype. Its index labels the rows in error messages.
"""

import numpy as np
import pandas as pd
from scipy.special import fdtrc

from sobolab.checks import Array
from sobolab.io.cell_parsing import NUMBER_PATTERN, UNICODE_MINUS, is_identifier_name
from sobolab.io.dates import (
    COMPACT_DATE_PATTERN,
    convert_to_days,
    infer_temporal_kind,
    parse_dates,
    parse_durations,
)
from sobolab.io.features import Feature, FeatureKind
from sobolab.io.labels import CASE_STAGE, EXACT_STAGE, LAST_STAGE, LabelIndex, normalise_labels
from sobolab.io.numbers import parse_numbers

MAX_LEVELS, _MAX_MIXED_LEVELS = 40, 12
AMOUNT_PATTERN = r"-?[$€£¥] ?-?[0-9][0-9., ]*|-?[0-9][0-9., ]*[^0-9\s]{1,4}"
_GENOTYPE_PATTERN = r"(?:([a-z])\1)+"
_CASE_TEST_LEVEL = 0.001
_KIND_SAMPLE_SIZE = 50_000
_KINDS_BY_DTYPE: dict[str, FeatureKind] = dict.fromkeys("biufc", "number")
_KINDS_BY_DTYPE |= {"M": "date", "m": "duration"}


def infer_kind(values: pd.Series) -> FeatureKind:
    """Classify `values` by their majority. `encode_values` reports the others as errors."""
    if values.empty:
        return "number"
    may_be_date = values.dtype.kind in "iu" and values.between(19e6, 21e6).all()
    if values.dtype.kind in _KINDS_BY_DTYPE and not may_be_date:
        return _KINDS_BY_DTYPE[values.dtype.kind]
    # A large sample is enough to show the majority.
    sample = values.iloc[:: len(values) // _KIND_SAMPLE_SIZE + 1]
    text = sample.astype(str).str.strip().str.replace(UNICODE_MINUS, "-")
    if isinstance(values.dtype, pd.CategoricalDtype):
        is_numeric = text.str.fullmatch(NUMBER_PATTERN).any()  # 1.10 is a level, not a clock time
        return (not is_numeric and infer_temporal_kind(text)) or "category"
    if (number_fraction := text.str.fullmatch(NUMBER_PATTERN).mean()) <= 0.5:
        return infer_temporal_kind(text) or "category"
    if text.str.fullmatch(COMPACT_DATE_PATTERN).all():
        return "date"
    # Text among numbers is a level, as in 1, 2, 3+, only if it is too frequent for a typo.
    is_mixed = number_fraction <= 0.9 and len(text) >= 20 and text.nunique() <= _MAX_MIXED_LEVELS
    return "category" if is_mixed else "number"


def get_rejection_reason(name: str, kind: FeatureKind, values: pd.Series) -> str | None:
    """Return why `values` look like an identifier, or cannot be a category, or else None."""
    if kind != "category":
        is_identifier = (
            is_identifier_name(name) and values.is_unique and values.astype(str).str.isdigit().all()
        )
        return "by its name and its values, it is an identifier" if is_identifier else None
    spellings = pd.Series(values.astype(str).unique())
    level_count = normalise_labels(spellings, _select_stage(spellings)).nunique()
    if level_count < 2:
        return "it is constant"
    if level_count <= min(len(values) / 2, MAX_LEVELS):
        return None
    if spellings.str.fullmatch(AMOUNT_PATTERN).mean() > 0.5:
        return f"its numbers have a symbol or a unit, as {spellings[0][:60]!r} does: remove those"
    if spellings.str.fullmatch(r"\[[-+0-9.e,\s]+\]").mean() > 0.5:
        return "it holds lists as text: give each number a column, or save the lists as Parquet"
    if level_count > len(values) / 2:
        return (
            f"with {level_count:,} values in {len(values):,} rows, it is an identifier or free text"
        )
    return f"it has {level_count:,} levels, over the limit of {MAX_LEVELS}; it may suit as a group"


def build_feature(name: str, kind: FeatureKind, values: pd.Series, y: Array) -> Feature:
    """Record the decisions that encode `values`. Levels come from the rows where `y` is not NaN."""
    if kind == "date" and values.dtype.kind != "M":
        return Feature(name, kind, day_first=parse_dates(values.astype(str), name)[1])
    if kind != "category":
        return Feature(name, kind)
    labels, y = values[~np.isnan(y)].astype(str), y[~np.isnan(y)]
    inverse, spellings = pd.factorize(labels, sort=True)
    spellings = pd.Series(spellings).str.strip()
    stage = _select_stage(spellings)
    groupings = [
        pd.factorize(normalise_labels(spellings, x))[0][inverse] for x in (stage, EXACT_STAGE)
    ]
    stage = EXACT_STAGE if _has_different_means(y, *groupings) else stage
    return Feature(name, kind, tuple(spellings.groupby(normalise_labels(spellings, stage)).first()))


def _select_stage(spellings: pd.Series) -> int:
    """Return the stage at which spellings are one level. In genotypes such as Aa, case counts."""
    lowercase = normalise_labels(spellings, CASE_STAGE).astype(object)
    return EXACT_STAGE if lowercase.str.fullmatch(_GENOTYPE_PATTERN).all() else LAST_STAGE


def _has_different_means(y: Array, levels: Array, spellings: Array) -> bool:
    """F-test whether the spellings of a level differ in their mean of `y`, so are not one level."""
    added_df = (spelling_count := spellings.max(initial=0) + 1) - levels.max(initial=0) - 1
    residual_df = len(y) - spelling_count
    if not added_df or not residual_df:
        return False
    merged, split = (
        np.sum((y - pd.Series(y).groupby(codes).transform("mean")) ** 2)
        for codes in (levels, spellings)
    )
    with np.errstate(divide="ignore", invalid="ignore"):
        return (
            fdtrc(added_df, residual_df, (merged / split - 1) * residual_df / added_df)
            < _CASE_TEST_LEVEL
        )


def encode_values(feature: Feature, values: pd.Series) -> Array:
    """Return the codes of `values` under the decisions stored in `feature`."""
    if feature.kind == "category":
        return LabelIndex(feature.levels).find(values.astype(str)).astype(float)
    if values.dtype.kind in _KINDS_BY_DTYPE and (kind := _KINDS_BY_DTYPE[values.dtype.kind]) == (
        "number" if feature.is_numeric else feature.kind
    ):
        return values.to_numpy() if kind == "number" else convert_to_days(values)
    if feature.is_numeric and values.dtype.kind in "Mm":
        raise ValueError(f"column {feature.name!r} must hold numbers, not dates or durations")
    text = values.astype(str)
    if feature.kind == "date":
        return parse_dates(text, feature.name, feature.day_first)[0]
    if feature.kind == "duration":
        return parse_durations(text, feature.name)
    return parse_numbers(text, feature.name)[1]


def decode_column(feature: Feature, codes: Array) -> Array:
    """Convert `codes` back to dates, labels or numbers. A duration stays in days."""
    if feature.kind == "date":
        return np.datetime64(0, "ms") + np.round(codes * 86_400_000).astype("timedelta64[ms]")
    if feature.kind == "category":
        return np.array([*feature.levels, None], object)[np.nan_to_num(codes, nan=-1).astype(int)]
    return codes
