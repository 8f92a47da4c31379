"""Detection of sentinels: numbers such as -99.99 that mark missing values and would bias a fit."""

import re

import numpy as np

from sobolab.checks import Array

NO_SENTINELS = "none"  # the value of --missing that disables detection
# Runs of nines, and related survey codes: 99, -9, -999.9, 9998, -8888.
_REPEATED_DIGITS_PATTERN = re.compile(r"-9+(\.9+)?|99+(\.9+)?|-?9+[78]|-?(77+|88+)")
# Limits of integer and float types, and the fill values of well logs, netCDF and climate models.
_FILL_VALUES = (999.25, 32767, 32768, 65535, 2**31 - 1, 2**31, 1e20, 1e30, 1e35, 1e36, 1e37, 1e38)
_APPROXIMATE_FILL_VALUES = (9.96921e36, 3.402823e38)
_TAIL_VALUE_COUNT = 8  # number of smallest, and of largest, distinct values to examine
_MIN_POOLED_COLUMNS = 32
_MIN_REPEATS, _MAX_SCALE_VALUES = 3, 10  # a column with few distinct values is a scale or a design


def find_column_sentinels(values: Array) -> list[list[float]]:
    """Return the sentinels of each column.

    A sparse column of a wide table, such as a pixel at an image's border, has isolated values. So
    there, a positive value is not a sentinel if many other columns have regular values as large.
    """
    sentinels = list(map(find_sentinels, values.T))
    if len(sentinels) < _MIN_POOLED_COLUMNS or not any(sentinels):
        return sentinels
    maxima = [
        np.nanmax(column[~np.isin(column, found)], initial=0)
        for column, found in zip(values.T, sentinels, strict=True)
    ]
    limit = np.quantile(maxima, 0.75)
    return [[value for value in found if not 0 < value <= limit] for found in sentinels]


def find_sentinels(values: Array) -> list[float]:
    """Return the conventional or repeated values that lie far outside the other `values`.

    Let [low, high] be the range of the other values. A candidate must lie outside it by more than
    high - low, which excludes a top-coded maximum. Data is not censored at conventional negative
    codes, so those need only half that gap below `low`, or low >= 0.
    """
    distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    tail_values = np.unique(np.r_[distinct[:_TAIL_VALUE_COUNT], distinct[-_TAIL_VALUE_COUNT:]])
    candidates = [float(x) for x in tail_values if _is_conventional_sentinel(x)]
    regular_values = distinct[~np.isin(distinct, candidates)]
    if not regular_values.size:
        return []
    low, high = regular_values[0], regular_values[-1]
    below = [x for x in candidates if x < 0 and (low >= 0 or low - x > (high - low) / 2)]
    above = [x for x in candidates if x > 0 and x - high > high - low > 0]
    is_other = ~np.isin(distinct, below + above)
    return below + above + _find_repeated_outliers(distinct[is_other], counts[is_other])


def _find_repeated_outliers(distinct: Array, counts: Array) -> list[float]:
    """Return each end of the sorted `distinct` values that is repeated, isolated and not 0."""
    if len(distinct) <= _MAX_SCALE_VALUES:
        return []
    is_repeated = (counts[[0, -1]] >= _MIN_REPEATS) & (distinct[[0, -1]] != 0)
    gaps = np.diff(distinct)[[0, -1]]
    # If both ends are codes, neither belongs to the range of the other values.
    inner_range = distinct[-2] - distinct[1]
    is_isolated = is_repeated & (gaps > inner_range)
    if not is_isolated.all():
        is_isolated &= gaps > inner_range + gaps[::-1]
    return distinct[[0, -1]][is_isolated].tolist()


def format_sentinel(sentinel: float) -> str:
    return repr(sentinel).removesuffix(".0")


def _is_conventional_sentinel(value: float) -> bool:
    magnitude = abs(value)
    if magnitude in _FILL_VALUES or any(
        abs(magnitude / fill - 1) < 1e-4 for fill in _APPROXIMATE_FILL_VALUES
    ):
        return True
    # Also match at 7 significant digits, because float32 stores -99.99 as -99.98999786.
    return bool(
        _REPEATED_DIGITS_PATTERN.fullmatch(f"{value:.7g}")
        or _REPEATED_DIGITS_PATTERN.fullmatch(format_sentinel(float(value)))
    )
