"""A file's missing cells, and parsing of numbers with a decimal point or a decimal comma.

A *normalised* cell has a decimal point and no thousands separator, and is empty if missing.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import chain

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from sobolab.checks import Array
from sobolab.io.cell_parsing import (
    DECIMAL_COMMA_PATTERN,
    DECIMAL_POINT_PATTERN,
    MISSING_PATTERN,
    MISSING_PUNCTUATION,
    SPACES,
    UNICODE_MINUS,
    describe_first_cell,
    is_number,
)
from sobolab.io.sentinels import NO_SENTINELS
from sobolab.io.table import Table

_MAX_MAGNITUDE = 1e100
# Eight digits could be a date, and a larger exponent could exceed _MAX_MAGNITUDE.
_PLAIN_PATTERN = r"^-?[0-9]{1,7}(\.[0-9]+)?(e(-[0-9]{1,2}|\+?[0-8]?[0-9]))?$"
_THOUSANDS_PATTERN = r"^[^.]*(\.[0-9]{3}(e.*)?)?$"  # the point could separate thousands


def drop_missing_cells(column: pd.Series, missing: Sequence[str] = ()) -> pd.Series:
    """Return the stripped cells of `column` that match neither `MISSING_PATTERN` nor `missing`."""
    text = column.str.strip().str.replace(UNICODE_MINUS, "-")
    pattern = "|".join([MISSING_PATTERN, *(re.escape(marker.strip()) for marker in missing)])
    is_missing = text.str.fullmatch(f"(?:{pattern})", case=False)
    return text[~is_missing] if is_missing.any() else text


def extract_labels(
    column: pd.Series, missing: Sequence[str], levels: Sequence[str] = ()
) -> pd.Series:
    """Return the non-missing cells of a categorical `column`, some of which resemble markers.

    A cell that matches one of a fitted model's `levels` is missing only if `missing` lists it.
    """
    text, non_missing = column.str.strip(), drop_missing_cells(column, missing)
    lowercase, markers = text.str.lower(), {marker.strip().lower() for marker in missing}
    label_words = {"none", "nil", *map(str.lower, levels)}
    if not levels and len(non_missing) and non_missing.str.fullmatch("[A-Z]{2}").all():
        label_words.add("na")  # among two-letter codes, NA is North America or Namibia
    if NO_SENTINELS in markers or (len(non_missing) and non_missing.str.fullmatch(r"\W+").all()):
        label_words |= set(text[text.str.fullmatch(MISSING_PUNCTUATION)].unique()) - {""}
    is_label = lowercase.isin(label_words - (markers - {NO_SENTINELS}))
    return text[text.index.isin(non_missing.index) | is_label]


def parse_plain_column(table: Table, column: int, missing: Sequence[str]) -> Array | None:
    """Return the values of a column that needs no normalisation or interpretation, or else None.

    This is about twenty times as fast as the general path, which matters for a wide table.
    """
    cells = table.take_cells(slice(None), [column])
    if missing or not pc.all(pc.match_substring_regex(cells, _PLAIN_PATTERN)).as_py():
        return None
    has_point = pc.any(pc.match_substring(cells, ".")).as_py()
    if has_point and pc.all(pc.match_substring_regex(cells, _THOUSANDS_PATTERN)).as_py():
        return None
    return cells.cast(pa.float64()).to_numpy()


def parse_numeric_columns(
    table: Table,
    columns: Sequence[int],
    missing: Sequence[str] = (),
    has_decimal_comma: bool = False,
) -> tuple[Table, Array]:
    """Return `table` with `columns` normalised, and their float values (NaN where missing)."""
    results = (parse_numeric_column(table, j, missing, has_decimal_comma) for j in columns)
    normalised, values = zip(*results, strict=True)
    normalised_columns = table.normalised_columns | dict(zip(columns, normalised, strict=True))
    return replace(table, normalised_columns=normalised_columns), np.column_stack(values)


def parse_numeric_column(
    table: Table,
    column: int,
    missing: Sequence[str] = (),
    has_decimal_comma: bool = False,
    remedy: str = "correct that cell, or pass its value to --missing",
) -> tuple[pd.Series, Array]:
    """Return the normalised cells of `column`, and their float values (NaN where missing)."""
    text = drop_missing_cells(table.get_column(column), missing)
    name = table.names[column] or str(column + 1)
    columns = map(table.get_column, range(len(table.names)))
    comma_evidence = chain([has_decimal_comma], map(has_decimal_commas, columns))
    normalised, values = parse_numbers(text, name, comma_evidence, remedy)
    # Compare by value, so that -99 matches -99.0 and -99.99 matches its float32 rounding.
    sentinels = [
        float(marker.replace(UNICODE_MINUS, "-").replace(",", "."))
        for marker in missing
        if is_number(marker) and marker.count(",") + marker.count(".") <= 1
    ]
    with np.errstate(over="ignore"):
        sentinels += np.array(sentinels, np.float32).tolist()
    is_sentinel = np.isin(values, sentinels) & np.isfinite(values)
    if (is_too_large := (abs(values) > _MAX_MAGNITUDE) & ~is_sentinel).any():
        raise ValueError(
            f"in column {name!r}, {describe_first_cell(normalised, is_too_large)}, which exceeds "
            f"the limit of {_MAX_MAGNITUDE:g}: rescale the column, {remedy}"
        )
    all_values = pd.Series(values, text.index)[~is_sentinel].reindex(table.row_numbers)
    return normalised[~is_sentinel].reindex(table.row_numbers, fill_value=""), all_values.to_numpy()


def parse_numbers(
    cells: pd.Series, name: str, comma_evidence: Iterable[bool] = (), remedy: str = "correct it"
) -> tuple[pd.Series, Array]:
    """Return `cells` normalised, and their values.

    If three digits follow every mark, the comma is decimal if any of `comma_evidence` is true.
    """
    text = cells.str.strip().str.replace(UNICODE_MINUS, "-")
    is_point_format = text.str.fullmatch(DECIMAL_POINT_PATTERN)
    is_comma_format = text.str.fullmatch(DECIMAL_COMMA_PATTERN)
    if (is_invalid := ~(is_point_format | is_comma_format)).any():
        raise ValueError(
            f"column {name!r} must hold numbers, but "
            f"{describe_first_cell(text, is_invalid)}: {remedy}"
        )
    if not (is_point_format.all() or is_comma_format.all()):
        raise ValueError(
            f"column {name!r} mixes decimal points and commas: "
            f"{describe_first_cell(text, ~is_comma_format)}, "
            f"and {describe_first_cell(text, ~is_point_format)}"
        )
    has_decimal_comma = not is_point_format.all()
    if (is_point_format & is_comma_format).all() and (has_mark := text.str.contains("[.,]")).any():
        has_decimal_comma = any(comma_evidence)
        if has_decimal_comma != text.str.contains(",").any():
            raise ValueError(
                f"in column {name!r}, {describe_first_cell(text, has_mark)}, which could be "
                "thousands or decimals: use decimal points and no thousands separators"
            )
    thousands_pattern = f"[{SPACES}{'.' if has_decimal_comma else ','}]"
    if text.str.contains(thousands_pattern).any():
        text = text.str.replace(thousands_pattern, "", regex=True)
    text = text.str.replace(",", ".") if has_decimal_comma else text
    return text, text.astype("float64[pyarrow]").to_numpy(float)


def has_decimal_commas(column: pd.Series) -> bool:
    if not column.str.contains(",", regex=False).any():
        return False
    text = drop_missing_cells(column)
    return bool(
        text.str.fullmatch(DECIMAL_COMMA_PATTERN).all()
        and not text.str.fullmatch(DECIMAL_POINT_PATTERN).all()
    )
