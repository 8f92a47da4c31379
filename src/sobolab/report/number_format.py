"""ASCII number formatting, such as -0.528, 32,000 or 2.1e-08. A missing value becomes ""."""

import math
from typing import Any

import numpy as np
import pandas as pd

_MAX_DECIMALS = 5
_MAX_FIXED_POINT = 1e10
_FLOAT_DIGITS = 17  # significant digits that round-trip a float64
_CLAIM_FIELDS = "low", "high", "measured", "control_measured"


def format_significant(value: float, digits: int = 3) -> str:
    """Format `value` with `digits` significant digits, or with its entire integer part.

    Trailing zeros are dropped if the result is exact.

    >>> [format_significant(x) for x in (0.5, 0.50004, 1234.5, -math.inf)]
    ['0.5', '0.500', '1,234', '-inf']
    """
    if pd.isna(value):
        return ""
    if 10 ** (digits - 1) - 0.5 <= abs(value) < _MAX_FIXED_POINT:
        return f"{value:,.0f}"
    shortest = f"{value:z.{digits}g}"
    return (
        shortest if math.isclose(float(shortest), value, rel_tol=1e-14) else f"{value:#.{digits}g}"
    )


def count_required_digits(claim: dict[str, Any], min_digits: int = 3) -> int:
    """Return the fewest digits at which rounding moves no measurement or control across a bound.

    >>> claim = {"measured": 1000.4, "control_measured": math.nan, "low": 0, "high": 1000}
    >>> count_required_digits(claim)
    5
    """

    def check_bounds(digits: int) -> list[bool]:
        low, high, *values = (float(f"{claim[name]:.{digits}g}") for name in _CLAIM_FIELDS)
        return [low <= value <= high for value in values]

    return next(
        digits
        for digits in range(min_digits, _FLOAT_DIGITS + 1)
        if check_bounds(digits) == check_bounds(_FLOAT_DIGITS)
    )


def format_column(column: pd.Series) -> list[str]:
    """Format all numbers of `column` alike, so that their decimal points align.

    A column that is already rounded keeps its decimals. Otherwise the largest magnitude gets at
    least three significant digits, and the smallest at least two.

    >>> format_column(pd.Series([-0.52813, 0.04, math.nan]))
    ['-0.528', '0.040', '']
    >>> format_column(pd.Series([1.5, 1000]))
    ['1.5', '1000.0']
    >>> format_column(pd.Series([0.25, 3e-8]))
    ['2.5e-01', '3.0e-08']
    """
    values = column.to_numpy(float, na_value=np.nan)
    magnitudes = np.abs(values[np.isfinite(values) & (values != 0)])
    if not len(magnitudes):
        format_spec = "z.0f"
    else:
        required_decimals = max(
            2 - _compute_decimal_exponent(magnitudes.max()),
            1 - _compute_decimal_exponent(magnitudes.min()),
            0,
        )
        decimals = next(
            (
                count
                for count in range(max(required_decimals, _MAX_DECIMALS))
                if _is_exact(magnitudes, count)
            ),
            required_decimals,
        )
        is_fixed_point = decimals <= _MAX_DECIMALS and magnitudes.max() < _MAX_FIXED_POINT
        grouping = "," * bool(magnitudes.max() >= 10_000)  # no thousands separator in years
        format_spec = f"z{grouping}.{decimals}f" if is_fixed_point else "z.1e"
    return ["" if math.isnan(value) else format(value, format_spec) for value in values]


def _compute_decimal_exponent(magnitude: float) -> int:
    return math.floor(math.log10(magnitude))


def _is_exact(magnitudes: np.ndarray, decimals: int) -> bool:
    return all(math.isclose(round(float(x), decimals), x, rel_tol=1e-12) for x in magnitudes)
