"""Splitting of lines into rows of cells, by Arrow. Complex quoting uses Python's CSV reader."""

import csv
import re
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sobolab.checks import Array
from sobolab.io.cell_parsing import SPREADSHEET_ERRORS
from sobolab.io.limits import MAX_LINE_LENGTH, validate_table_size
from sobolab.io.sheets import UNCACHED_FORMULA
from sobolab.io.table import Table

WHITESPACE = " "  # as a separator, matches any run of spaces and tabs
SEPARATORS = ("\t", ";", "|", ",", WHITESPACE)  # by increasing frequency inside cells
_ERROR_VALUE_PATTERN = f"^ *(?:{'|'.join(map(re.escape, (*SPREADSHEET_ERRORS, UNCACHED_FORMULA)))})"


@dataclass(frozen=True)
class Rows:
    """Rows of any length. A comment's marker is removed only if a space follows it."""

    cells: pa.LargeListArray
    numbers: Array  # 1-based, as in a spreadsheet
    is_commented: Array
    starts_with_quote: Array

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, index: Array | slice) -> Rows:
        indices = np.arange(len(self))[index]
        masks = self.is_commented[indices], self.starts_with_quote[indices]
        return Rows(self.cells.take(indices), self.numbers[indices], *masks)

    @cached_property
    def lengths(self) -> Array:
        return np.asarray(self.cells.value_lengths())

    @cached_property
    def filled_lengths(self) -> Array:
        """The number of cells in each row, without trailing blanks."""
        starts = self.lengths.cumsum() - self.lengths
        is_filled = np.asarray(pc.not_equal(pc.utf8_trim_whitespace(self.cells.flatten()), ""))
        last_filled = np.maximum.accumulate(np.r_[0, is_filled * np.arange(1, len(is_filled) + 1)])
        return (last_filled[starts + self.lengths] - starts).clip(0)

    def to_table(self, names: list[str]) -> Table:
        starts, offsets = self.lengths.cumsum() - self.lengths, np.arange(len(names))
        return Table(names, self.numbers, self.cells.flatten(), starts, self.lengths, offsets)


def split_rows(lines: pa.Array, separator: str, markers: str = "#", strict: bool = True) -> Rows:
    """Return the non-blank rows of `lines`. A comment starts with one of `markers`."""
    if separator == WHITESPACE:
        lines = pc.utf8_trim_whitespace(pc.replace_substring(lines, "\t", " "))
    else:
        validate_table_size("the table", 1, pc.sum(pc.count_substring(lines, separator)).as_py())
    is_commented = _match_lines(lines, f"^ *[{markers}]")
    if is_commented.any():
        is_commented &= ~_match_lines(lines, _ERROR_VALUE_PATTERN)
    texts = pc.replace_substring_regex(lines, f"^ *[{markers}]+(?: +|$)", "")
    unquoted = pc.replace_substring(texts, '"', "")
    cells = (
        pc.ascii_split_whitespace(unquoted)
        if separator == WHITESPACE
        else pc.split_pattern(unquoted, separator)
    ).cast(pa.large_list(pa.large_string()))
    first_lines = np.arange(len(lines))
    # A line needs the parser unless each pair of quotes encloses one plain, non-empty cell.
    if (has_quote := _match_lines(lines, '"')).any():
        cell = f'(?:"[^"{separator}]+"|[^"{separator}]*)'
        has_quote &= ~_match_lines(texts, f"^{cell}(?:[{separator}]{cell})*$")
    if has_quote.any():
        cells, first_lines = _parse_quoted_lines(
            cells, lines, texts, has_quote, is_commented, separator, strict
        )
    masks = is_commented[first_lines], _match_lines(lines, '^ *"')[first_lines]
    rows = Rows(cells, np.arange(1, len(cells) + 1), *masks)
    return rows[rows.filled_lengths > 0]


def _match_lines(lines: pa.Array, pattern: str) -> Array:
    return np.array(pc.match_substring_regex(lines, pattern, ignore_case=True))


def _parse_quoted_lines(
    cells: pa.LargeListArray,
    lines: pa.Array,
    texts: pa.Array,
    has_quote: Array,
    is_commented: Array,
    separator: str,
    strict: bool,
) -> tuple[pa.LargeListArray, Array]:
    """Replace the `cells` of each row that has a quote. Also return each row's first line index."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_LENGTH))
    skips_space = separator == WHITESPACE or _match_lines(lines, f'[{separator}] "').any()
    dialect = csv.reader([], delimiter=separator, skipinitialspace=bool(skips_space)).dialect
    source, next_index = lines.to_pylist(), 0
    parsed: list[list[str]] = []
    positions = np.arange(len(lines))  # of each line's row in the result; -1 inside a quoted cell

    def read_line() -> str | None:
        nonlocal next_index
        next_index += 1
        return source[next_index - 1] + "\n" if next_index <= len(source) else None

    reader = csv.reader(iter(read_line, None), dialect, strict=strict)
    for index in np.flatnonzero(has_quote).tolist():
        if index < next_index:
            continue
        next_index, positions[index] = index, len(lines) + len(parsed)
        try:  # a comment is parsed alone, so that it cannot open a quote
            row_reader = (
                csv.reader([texts[index].as_py()], dialect) if is_commented[index] else reader
            )
            parsed.append(next(row_reader))
        except csv.Error as error:
            number = np.count_nonzero(positions[: index + 1] >= 0)
            raise ValueError(f"row {number} has an unexpected or unclosed quote: {error}") from None
        if next_index > index + 1:
            positions[index + 1 : next_index] = -1
    all_cells = pa.concat_arrays([cells, pa.array(parsed, cells.type)])
    return all_cells.take(positions[positions >= 0]), np.flatnonzero(positions >= 0)
