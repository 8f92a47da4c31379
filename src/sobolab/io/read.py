"""The entry point for reading a file in any supported format, as a table or as an edge list."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pyarrow.compute as pc

from sobolab.io.cell_parsing import (
    format_names,
    is_identifier_name,
    is_missing,
    is_number,
    normalise_name,
)
from sobolab.io.header import Header, describe_missing_header, find_header, has_row_name
from sobolab.io.limits import validate_table_size
from sobolab.io.rows import Rows, split_rows
from sobolab.io.sheets import UNCACHED_FORMULA, export_sheets
from sobolab.io.table import Table
from sobolab.io.text import Sheet, read_lines


@dataclass(frozen=True)
class ReadOptions:
    """The values of --encoding, --names and --missing."""

    encoding: str = "utf-8-sig"
    names: Sequence[str] | None = None  # column names, for a file with no header
    missing: Sequence[str] = ()  # additional missing-value markers


def open_file(
    path: Path, encoding: str, used_names: Sequence[str] = ()
) -> Table | dict[str, Sheet | None]:
    """Return a Parquet file's table, or else the sheets by name. An oversized sheet is None."""
    validate_table_size(path.name, 0, byte_count=path.stat().st_size)
    if path.suffix.lower() in (".parquet", ".pq"):
        from sobolab.io.parquet import read_parquet

        return read_parquet(path, used_names)
    if path.suffix.lower() in (".xlsx", ".xlsm", ".xls", ".ods"):
        with export_sheets(path) as csv_paths:
            return {
                name: Sheet(read_lines(csv_path, "utf-8", path.name), [","]) if csv_path else None
                for name, csv_path in csv_paths.items()
            }
    return {path.name: Sheet(read_lines(path, encoding, path.name))}


def read_table(
    path: Path, used_names: Sequence[str], options: ReadOptions, is_numeric_key: bool = True
) -> Table:
    """Read the table whose header has `used_names[0]`, a column of numbers if `is_numeric_key`."""
    key, names = used_names[0], options.names
    if not normalise_name(key):
        raise ValueError(f"a column name cannot be blank, but got {key!r}")
    if names is not None and normalise_name(key) not in map(normalise_name, names):
        raise ValueError(f"there is no column {key!r}; --names gives {format_names(names)}")
    if isinstance(content := open_file(path, options.encoding, used_names), Table):
        if names is not None:
            raise ValueError(f"{path.name} stores its column names: omit --names")
        return content

    sheets = {name: sheet for name, sheet in content.items() if sheet}
    warnings = [
        f"the sheet {name!r} spans too many cells to read" for name in content if name not in sheets
    ]
    headers = {
        name: header
        for name, sheet in sheets.items()
        if (header := find_header(sheet, key, is_numeric_key, names))
    }
    matches = [name for name, header in headers.items() if header.is_aligned] or list(headers)[:1]
    if len(matches) > 1:
        raise ValueError(
            f"the sheets {format_names(matches)} all have a column {key!r}: "
            "save one sheet as a separate file"
        )
    if not matches and (warnings or not sheets):
        cause = warnings[0] if warnings else "there is no visible sheet"
        raise ValueError(
            f"in {path.name}, {cause}: delete cells outside the table, or save it as CSV"
        )
    if not matches:
        largest_sheet = max(sheets.values(), key=lambda sheet: sheet.lines.nbytes)
        raise ValueError(f"{path.name} {describe_missing_header(largest_sheet, key)}")
    header = headers[matches[0]]
    rows = split_rows(sheets[matches[0]].lines, header.separator)
    table = _build_table(rows, header, is_numeric_key, path.name)
    warnings += [
        f"row {number} was taken for units, and left out" for number in header.unit_row_numbers
    ]
    return drop_unusable_columns(replace(table, skip_warnings=warnings + table.skip_warnings))


def drop_unusable_columns(table: Table) -> Table:
    """Drop the columns with neither a name nor a value, and those with uncomputed formulas."""
    indices, unread_columns = [], dict(table.unread_columns)
    has_formulas = pc.any(pc.equal(table.cells, UNCACHED_FORMULA)).as_py()
    for index, name in enumerate(table.names):
        if has_formulas and (is_formula := table.get_column(index) == UNCACHED_FORMULA).any():
            unread_columns[name] = (
                f"the formula in {table.format_rows(is_formula)} has no stored value: open the "
                "workbook in a spreadsheet program, and save it"
            )
        elif name or (table.get_column(index).str.strip() != "").any():
            indices.append(index)
    names, offsets = [table.names[i] for i in indices], table.column_offsets[indices]
    return replace(table, names=names, column_offsets=offsets, unread_columns=unread_columns)


def _build_table(rows: Rows, header: Header, is_numeric_key: bool, file_name: str) -> Table:
    """Return the rows below `header` as a table. No row is padded or shifted to fit."""
    is_below = (rows.numbers > header.number) & ~np.isin(rows.numbers, header.unit_row_numbers)
    rows, warnings = _drop_comments(rows[is_below], header, is_numeric_key, file_name)
    if not len(rows):
        raise ValueError(f"{file_name} has a header but no rows")
    shift = int(_has_row_names(rows, header, file_name))
    names = [""] * shift + header.names
    is_short = rows.lengths < len(names)
    if (is_invalid := is_short | (rows.filled_lengths > len(header.cells) + shift)).any():
        index = is_invalid.argmax()
        count = (rows.lengths if is_short[index] else rows.filled_lengths)[index]
        source = f"the header in row {header.number} has" if header.number else "--names gives"
        remedy = (
            "quote any name that contains the separator, and write a missing value as NA"
            if is_short[index]
            else "quote any cell that contains the separator, and give every column a name"
        )
        raise ValueError(
            f"row {rows.numbers[index]} of {file_name} has {count} cell{'s' * int(count > 1)}, but "
            f"{source} {len(header.names)} names ({format_names(header.names)}): {remedy}"
        )
    width = max(len(names), rows.filled_lengths.max())
    validate_table_size(file_name, len(rows), width)
    return replace(rows.to_table(names + [""] * (width - len(names))), skip_warnings=warnings)


def _drop_comments(
    rows: Rows, header: Header, is_numeric_key: bool, file_name: str
) -> tuple[Rows, list[str]]:
    """Drop the commented rows, and return a warning about those that look like data.

    Identifiers such as #12 are data if every row has one, or if the key column holds text.
    """
    is_data = ~rows.is_commented
    first_cells = {}  # of the commented rows that look like data, by row number
    for index in np.flatnonzero(rows.is_commented & (rows.lengths == len(header.cells))):
        cells = rows.cells[index].as_py()
        first_cell, key_cell = cells[0].lstrip(), cells[header.key_index].lstrip(" #")
        is_valid = not is_numeric_key or is_number(key_cell) or is_missing(key_cell)
        if first_cell[:1] == "#" and is_valid:
            first_cells[index] = first_cell[1:]
    if not (is_data.any() and is_numeric_key):
        is_data[list(first_cells)] = True
        return rows[is_data], []
    for index, cell in first_cells.items():
        if not (is_number(cell) or is_missing(cell)):
            raise ValueError(
                f"in {file_name}, row {rows.numbers[index]} could be data or a comment: "
                "add a space after the # of a comment, and quote a cell that starts with #"
            )
    numbers = ", ".join(map(str, rows.numbers[list(first_cells)[:10]]))
    return rows[is_data], [f"row {numbers} starts with #, and was left out"] * bool(first_cells)


def _has_row_names(rows: Rows, header: Header, file_name: str) -> bool:
    """Return whether each row has one cell more than `header`, which is a unique name."""
    width = len(header.cells) + 1
    if rows.lengths[0] < width or not has_row_name(rows, header):
        return False
    row_names = rows.to_table([""]).get_column(0).str.strip()
    counter = np.arange(len(rows)) + (row_names.iloc[0] == "1")
    if not (
        row_names.is_unique
        if rows.starts_with_quote[0]
        else (row_names == counter.astype(str)).all()
    ):
        return False
    if (rows.filled_lengths >= width).any():
        return True
    first_name = header.cells[0].strip()
    if first_name and not is_identifier_name(first_name) and len(rows) > 1:
        raise ValueError(
            f"the rows of {file_name} have one more cell than the header, and end in a blank. "
            f"Their first cell could be a row name or {first_name!r}: give every column a name"
        )
    return False
