"""Tables formatted for display, shared by the HTML page and the LaTeX files."""

from typing import NamedTuple

import pandas as pd

from sobolab.report.number_format import format_column, format_significant

MAX_ROWS = 40  # the rows that fit one column of a printed page


class Column(NamedTuple):
    header: str
    cells: list[str]
    is_numeric: bool


class DisplayTable(NamedTuple):
    columns: list[Column]
    has_formulas: bool  # whether the headers may contain TeX
    note: str = ""


def build_display_table(table: pd.DataFrame, is_summary: bool) -> DisplayTable:
    """Format `table`, or only its column statistics if it exceeds `MAX_ROWS` and is no summary."""
    if not is_summary:
        table = table.rename(columns=lambda name: str(name).replace("_", " "))
    if len(table) > MAX_ROWS and not is_summary:
        return _describe_columns(table)
    return DisplayTable(
        [_build_column(str(name), values) for name, values in table.items()], is_summary
    )


def _build_column(header: str, values: pd.Series) -> Column:
    if values.dtype.kind in "iuf":
        return Column(header, format_column(values), is_numeric=True)
    return Column(
        header, ["" if pd.isna(value) else str(value) for value in values], is_numeric=False
    )


def _describe_columns(table: pd.DataFrame) -> DisplayTable:
    numbers = table.select_dtypes("number")
    statistics = {"Least": numbers.min(), "Median": numbers.median(), "Greatest": numbers.max()}
    columns = [Column("Column", list(table), is_numeric=False)] + [
        Column(
            name,
            [format_significant(values.get(column, float("nan"))) for column in table],
            is_numeric=True,
        )
        for name, values in statistics.items()
    ]
    return DisplayTable(
        columns, has_formulas=False, note=f"The CSV file has all {len(table):,} rows."
    )
