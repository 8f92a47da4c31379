"""Input validation. Each error names the argument and the cause."""

from contextlib import suppress
from datetime import date, timedelta
from functools import cache
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from sobolab.memory import get_allowed_memory_bytes

Array = NDArray[Any]

# The fraction of a job's memory that one object may use.
_MEMORY_FRACTION = 0.5


def convert_to_pandas(values: Any) -> Any:
    """Return any library's data frame or series as pandas with NumPy dtypes, or else `values`."""
    if not hasattr(values, "__arrow_c_stream__") and not hasattr(values, "collect"):
        return values
    import narwhals
    import pandas as pd
    import pyarrow as pa

    if not isinstance(values, pd.DataFrame | pd.Series):
        wrapped = narwhals.from_native(values, allow_series=True, pass_through=True)
        if wrapped is values:
            return values
        values = (wrapped.collect() if hasattr(wrapped, "collect") else wrapped).to_pandas()

    if values.ndim == 1:
        is_arrow = isinstance(values.dtype, pd.ArrowDtype)
        return pa.array(values).to_pandas().set_axis(values.index) if is_arrow else values
    values = values.copy(deep=False)
    for index, dtype in enumerate(values.dtypes):
        if isinstance(dtype, pd.ArrowDtype):
            values.isetitem(index, convert_to_pandas(values.iloc[:, index]))
    return values


def validate_array(values: Any, name: str) -> Any:
    """Return `values`, guarded against silently wrong conversion to float.

    Masked entries become NaN. Dates and durations are rejected, since their numeric values depend
    on an implicit unit.
    """
    values = convert_to_pandas(values)
    if isinstance(values, list | tuple) and np.ma.MaskedArray in map(type, values):
        values = np.ma.array(values)
    if np.ma.isMaskedArray(values) and values.dtype.kind in "biuf":
        return np.ma.filled(values.astype(np.float64), np.nan)
    if np.ma.is_masked(values):
        raise ValueError(f"{name} has masked entries")
    if _has_dates(values):
        raise ValueError(
            f"{name} must hold real numbers, not dates or durations: convert them to one unit, "
            "such as days since a start"
        )
    return values


def _has_dates(values: Any) -> bool:
    if hasattr(values, "columns"):  # a data frame has a dtype per column
        return any(_has_dates(column) for _, column in values.items())
    kind = getattr(getattr(values, "dtype", None), "kind", "O")
    if kind != "O":
        return kind in "mM"
    with suppress(ValueError):  # ragged input, which the conversion reports later
        array = np.asarray(values)
        element_types = set(map(type, array.flat)) if array.dtype == object else {array.dtype.type}
        date_types = date | timedelta | np.datetime64 | np.timedelta64
        return any(issubclass(element_type, date_types) for element_type in element_types)
    return False


def validate_real_array(values: ArrayLike, name: str) -> Array:
    """Return `values` as a float64 array, or raise ValueError if they are not real numbers."""
    values = validate_array(values, name)
    try:
        if (array := np.asarray(values)).dtype.kind == "c":
            raise TypeError(f"its dtype is {array.dtype}")
        return array.astype(np.float64, copy=False)
    except (TypeError, ValueError, OverflowError) as error:
        raise ValueError(f"{name} must hold real numbers: {error}") from None


def require_finite(values: Array, name: str) -> None:
    if not (is_finite := np.isfinite(values)).all():
        index = tuple(np.argwhere(~is_finite)[0])
        description = "NaN" if np.isnan(values[index]) else "an infinite value"
        raise ValueError(f"{name} has {description}" + (f" in row {index[0]}" if index else ""))


def validate_points(X: ArrayLike, name: str = "X") -> Array:
    """Return finite points as a C-ordered (n, d) array. A 1-D array is read as d = 1."""
    points = validate_real_array(X, name)
    if points.ndim == 1:
        points = points[:, None]
    if points.ndim != 2 or points.size == 0:
        raise ValueError(f"{name} must have shape (n, d) with n, d >= 1, not {points.shape}")
    require_finite(points, name)
    return np.ascontiguousarray(points)


def validate_vector(values: ArrayLike, n: int, name: str, ensure_finite: bool = True) -> Array:
    """Return `values` as a float64 array of shape (n,)."""
    vector = validate_real_array(values, name)
    if vector.shape != (n,):
        raise ValueError(
            f"{name} must have length {n}, one value for each point, but has shape {vector.shape}"
        )
    if ensure_finite:
        require_finite(vector, name)
    return vector


def validate_weights(values: ArrayLike, n: int, name: str) -> Array:
    weights = validate_vector(values, n, name)
    if (weights < 0).any():
        raise ValueError(
            f"{name} must not be negative, but row {weights.argmin()} is {weights.min():g}"
        )
    return weights


def encode_labels(values: ArrayLike, n: int, name: str) -> Array:
    """Encode `n` labels of any type as integers from 0. Missing labels are rejected."""
    if np.shape(values := convert_to_pandas(values)) != (n,):
        raise ValueError(
            f"{name} must have one label for each of the {n} rows, but has shape {np.shape(values)}"
        )
    labels = np.asarray(values).astype(str)
    is_missing = np.isin(labels, ["nan", "None", "<NA>", "NaT"]) & (
        np.asarray(values).dtype.kind != "U"
    )
    if (is_missing := is_missing | np.ma.getmaskarray(np.ma.asarray(values))).any():
        raise ValueError(f"{name} has no label in row {is_missing.argmax()}")
    return np.unique(labels, return_inverse=True)[1]


def validate_count(value: Any, name: str, max_value: float = np.inf) -> int:
    """Return `value` as an int from 1 to `max_value`."""
    if (
        isinstance(value, bool)
        or not isinstance(value, Integral)
        or not 1 <= int(value) <= max_value
    ):
        allowed = "of at least 1" if max_value == np.inf else f"from 1 to {max_value}"
        raise ValueError(f"{name} must be an integer {allowed}, not {value!r}")
    return int(value)


def require_scale_in_range(scale: float, description: str, max_exponent: int) -> None:
    """Reject a `scale` whose squares and products would overflow or underflow."""
    if not 10.0**-max_exponent <= scale <= 10.0**max_exponent:
        raise ValueError(
            f"{description} is {scale:g}, outside 1e-{max_exponent} to 1e{max_exponent}: "
            "change its units"
        )


@cache
def get_memory_limit() -> float:
    """Return the maximum size in bytes of one graph, factor or dense matrix."""
    return _MEMORY_FRACTION * get_allowed_memory_bytes()


def require_memory(byte_count: float, description: str, remedy: str) -> None:
    """Reject an object of `byte_count` bytes, before allocation, if it exceeds the memory limit."""
    if byte_count > 2**26 and byte_count > (limit := get_memory_limit()):
        raise ValueError(
            f"{description} would need {byte_count / 1e9:,.1f} GB, "
            f"over the limit of {limit / 1e9:,.1f} GB "
            f"(half of the memory that this job may use): {remedy}"
        )
