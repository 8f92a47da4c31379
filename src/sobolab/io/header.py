"""Detection of a table's header row and separator.

One rule determines both. The header is a row that contains the *key*, a column name that the user
requested, and is *aligned* with the first data row: that row has the same number of cells, and for
a numeric key, a number or a missing value in its column. Rows above the header are a preamble.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile

import numpy as np
import pyarrow as pa

from sobolab.io.cell_parsing import format_names, is_missing, is_number, normalise_name
from sobolab.io.rows import WHITESPACE, Rows, split_rows
from sobolab.io.text import Sheet

# Prefix lengths, in characters, that are searched in turn until an aligned header is found.
_HEAD_SIZES = (20_000, 500_000, 10_000_000)
_MAX_UNIT_ROWS = 2  # between the header and the first data row
# Rows searched after an aligned header for a wider one, which may follow a key-value preamble.
_LOOKAHEAD_ROWS = 100


@dataclass(frozen=True)
class Header:
    separator: str
    number: int  # 0 if the names come from --names
    cells: list[str]
    key_index: int
    is_commented: bool = False
    is_aligned: bool = False
    has_numeric_data: bool = False  # two or more numbers in the first data row: not key-value pairs
    unit_row_numbers: tuple[int, ...] = ()

    @property
    def names(self) -> list[str]:
        """The column names, without trailing blanks or a comment's marker."""
        names = [cell.strip() for cell in self.cells]
        names[0] = names[0].lstrip("#") if self.is_commented else names[0]
        return names[: max(i + 1 for i, name in enumerate(names) if name)]

    @property
    def rank(self) -> tuple[bool, int, bool, int]:
        # Whitespace also splits multi-word names, which inflates the width.
        width = min(len(self.names), 2) if self.separator == WHITESPACE else len(self.names)
        return self.is_aligned, width, not self.is_commented, -self.number


def find_header(
    sheet: Sheet, key: str, is_numeric_key: bool, names: Sequence[str] | None
) -> Header | None:
    """Return the best candidate, even an unaligned one. Raise ValueError if it is ambiguous."""
    for size in _HEAD_SIZES:
        head = sheet.get_head(size)
        candidates = [
            candidate
            for separator in sheet.separators
            for candidate in _iter_candidates(head, separator, key, is_numeric_key, names)
        ]
        if any(header.is_aligned for header in candidates) or len(head) == len(sheet.lines):
            break
    if not candidates:
        return None
    best = max(candidates, key=lambda header: header.rank)
    for other in candidates:
        if not other.is_aligned or other.names == best.names or other.number == best.number:
            continue
        rows = " and ".join(map(str, sorted([other.number, best.number])))
        if best.is_commented and other.rank[:3] == best.rank[:3]:
            raise ValueError(
                f"the comments in rows {rows} could each be the header: remove the # from the "
                "header row, or pass --names"
            )
        if other.has_numeric_data and not other.is_commented and other.number < best.number:
            raise ValueError(
                f"rows {rows} each start a table with {key!r}: save one table per file"
            )
    return best


def describe_missing_header(sheet: Sheet, key: str) -> str:
    """Return the reason that no header was found, as a clause to append to the file name."""
    head = sheet.get_head(_HEAD_SIZES[1])
    splits = [split_rows(head, separator, strict=False) for separator in sheet.separators]
    splits = [rows[~rows.is_commented][:_LOOKAHEAD_ROWS] for rows in splits]
    rows = next((rows for rows in splits if len(rows) and rows.lengths[-1] > 1), splits[0])
    if not len(rows):
        return "is empty"
    index = np.argmax(rows.lengths >= rows.filled_lengths[-1])
    cells = [cell.strip() for cell in rows.cells[index].as_py()]
    if any(map(is_number, cells)):
        return (
            f"has no header that names {key!r}: its row {rows.numbers[index]} holds "
            f"{format_names(cells)}. Name its {len(cells)} columns with --names"
        )
    return f"has no column {key!r}; it has {format_names(cells)}"


def _iter_candidates(
    head: pa.Array, separator: str, key: str, is_numeric_key: bool, names: Sequence[str] | None
) -> Iterator[Header]:
    rows, key = split_rows(head, separator, strict=False), normalise_name(key)

    def align_header(header: Header) -> Header:
        # Every data row may start with #, for example in an identifier column.
        is_below = rows.numbers > header.number
        indices = np.flatnonzero(is_below & ~rows.is_commented)[: _MAX_UNIT_ROWS + 1]
        following_rows = rows[indices if len(indices) else np.flatnonzero(is_below)[:1]]
        return (
            _align_with_rows(header, following_rows, is_numeric_key) if is_below.any() else header
        )

    if names is not None:
        key_index = list(map(normalise_name, names)).index(key)
        yield align_header(Header(separator, 0, list(names), key_index))
        return
    last_index = len(rows)
    for index, cells in enumerate(rows.cells.to_pylist()):
        if index > last_index:
            return
        if key in normalise_name(" ".join(cells)) and key in (
            keys := [*map(normalise_name, cells)]
        ):
            number, is_commented = int(rows.numbers[index]), bool(rows.is_commented[index])
            yield (
                header := align_header(
                    Header(separator, number, cells, keys.index(key), is_commented)
                )
            )
            if header.is_aligned:
                last_index = min(last_index, index + _LOOKAHEAD_ROWS)


def _align_with_rows(header: Header, rows: Rows, is_numeric_key: bool) -> Header:
    """Return `header` with its alignment and unit rows set from the `rows` that follow it."""
    row_cells = rows.cells.to_pylist()
    index = next((i for i, cells in enumerate(row_cells) if any(map(is_number, cells))), 0)
    cells, filled_count = row_cells[index], rows.filled_lengths[index]

    def is_unit_row(units: list[str]) -> bool:
        pairs = zip(units, cells, strict=False)
        has_word = any(is_number(cell) and not is_missing(unit) for unit, cell in pairs)
        return has_word or not "".join(units).strip("- ")

    # Only above a numeric key can a row of words be told from data.
    unit_rows = list(takewhile(is_unit_row, row_cells[:index])) if is_numeric_key else []
    shift = int(filled_count == len(header.cells) + 1 and has_row_name(rows[index:], header))
    is_aligned = len(header.names) <= len(cells) and filled_count <= len(header.cells) + shift
    # If an apparent unit row contains the key, it is the header, below a title.
    key = normalise_name(header.cells[header.key_index])
    is_aligned &= not header.number or all(key not in map(normalise_name, row) for row in unit_rows)
    if is_aligned and is_numeric_key:
        is_aligned = is_number(cell := cells[header.key_index + shift]) or is_missing(cell)
    return replace(
        header,
        is_aligned=bool(is_aligned),
        has_numeric_data=sum(map(is_number, cells)) > 1,
        unit_row_numbers=tuple(rows.numbers[: len(unit_rows)]),
    )


def has_row_name(rows: Rows, header: Header) -> bool:
    """Return whether an extra leading cell in the first of `rows` could be a row name.

    It must be quoted, as R writes it, or start a counter. With a comma separator, an unquoted 0 or
    1 could be the integer part of a decimal number.
    """
    is_counter = rows.cells[0][0].as_py().strip() in ("0", "1") and header.separator != ","
    return bool(header.number and (rows.starts_with_quote[0] or is_counter))
