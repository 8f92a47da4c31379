"""The in-memory table: column names, and every cell as unparsed text."""

import re
from collections import Counter
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import pyarrow as pa

from sobolab.checks import Array
from sobolab.io.cell_parsing import format_names, normalise_name

# The names that pandas gives to unnamed columns, in CSV and in Parquet.
_PLACEHOLDER_NAME_PATTERN = re.compile(r"Unnamed: \d+|__index_level_\d+__")
_VECTOR_ELEMENT_PATTERN = re.compile(r"(.*)\[\d+\]")
MIN_VECTOR_LENGTH = 8  # a shorter list is unlikely to be an embedding


def count_vector_elements(names: list[str]) -> dict[str, int]:
    """Return the length of each vector whose elements `name[0]`, `name[1]`, ... are in `names`."""
    matches = map(_VECTOR_ELEMENT_PATTERN.fullmatch, names)
    counts = Counter(match[1] for match in matches if match)
    return {name: count for name, count in counts.items() if count >= MIN_VECTOR_LENGTH}


@dataclass(frozen=True)
class Table:
    """A table of text cells, stored in one flat array so that wide and long tables are both fast.

    Cell (i, j) is `cells[row_starts[i] + column_offsets[j]]`. It is blank, and not stored, if
    `column_offsets[j] >= row_lengths[i]`.
    """

    names: list[str]
    row_numbers: Array  # 1-based, as in a spreadsheet
    cells: pa.Array
    row_starts: Array
    row_lengths: Array
    column_offsets: Array
    normalised_columns: dict[int, pd.Series] = field(default_factory=dict)  # override `cells`
    unread_columns: dict[str, str] = field(default_factory=dict)  # name -> reason it was skipped
    skip_warnings: list[str] = field(default_factory=list)  # about skipped rows and sheets

    @classmethod
    def from_columns(cls, columns: dict[str, pa.Array]) -> Table:
        cells = pa.concat_arrays([pa.array([], pa.large_string()), *columns.values()])
        rows = np.arange(n := len(cells) // max(len(columns), 1))
        names, offsets = [name.strip() for name in columns], n * np.arange(len(columns))
        return cls(names, rows + 1, cells, rows, np.full(n, len(cells)), offsets)

    def __len__(self) -> int:
        return len(self.row_numbers)

    @property
    def warnings(self) -> list[str]:
        """Messages about the rows, sheets and columns of the file that were skipped."""
        return self.skip_warnings + [
            f"column {name!r} was not read: {reason}"
            for name, reason in self.unread_columns.items()
        ]

    def get_column(self, column: int) -> pd.Series:
        """Return the cells of `column`, normalised if available, indexed by row number."""
        if column in self.normalised_columns:
            return self.normalised_columns[column]
        return self.get_cells(slice(None), [column]).set_axis(self.row_numbers)

    def get_cells(self, rows: slice, columns: slice | list[int] = slice(None)) -> pd.Series:
        """Return the original cells of `rows` and `columns`, flattened in row-major order."""
        return self.take_cells(rows, columns).to_pandas()

    def take_cells(self, rows: slice, columns: slice | list[int]) -> pa.Array:
        offsets = self.column_offsets[columns]
        indices = self.row_starts[rows, None] + offsets
        is_blank = offsets >= self.row_lengths[rows, None]
        return self.cells.take(pa.array(indices.ravel(), mask=is_blank.ravel())).fill_null("")

    def find_column(self, name: str) -> int:
        """Return the index of column `name`. Without an exact match, ignore case and whitespace."""
        exact_matches = [i for i, other in enumerate(self.names) if other == name.strip()]
        key = normalise_name(name)
        matches = exact_matches or [
            i for i, other in enumerate(self.names) if normalise_name(other) == key
        ]
        if not matches or not self.is_named(matches[0]):
            if reasons := [
                reason
                for other, reason in self.unread_columns.items()
                if normalise_name(other) == key
            ]:
                raise ValueError(f"column {name!r} cannot be used: {reasons[0]}")
            raise ValueError(
                f"there is no column {name!r}; the columns are {format_names(self.names)}"
            )
        if len(matches) > 1:
            raise ValueError(f"{len(matches)} columns are named {name!r}: rename all but one")
        return matches[0]

    def find_feature_columns(self, name: str) -> list[int]:
        """Return the column `name`, or else the columns `name[0]`, `name[1]`, ... of a vector."""
        pattern = re.compile(rf"{re.escape(name.strip())}\[\d+\]", re.IGNORECASE)
        elements = [i for i, other in enumerate(self.names) if pattern.fullmatch(other)]
        return elements if elements and name not in self.names else [self.find_column(name)]

    def is_named(self, column: int) -> bool:
        name = self.names[column]
        return bool(name) and not _PLACEHOLDER_NAME_PATTERN.fullmatch(name)

    def format_rows(self, mask: Array) -> str:
        """Format the row numbers that `mask` selects: "row 7", or the first ten and a count."""
        rows = self.row_numbers[np.asarray(mask)]
        suffix = f" and {len(rows) - 10:,} more" if len(rows) > 10 else ""
        return f"row{'s' * (len(rows) > 1)} {', '.join(map(str, rows[:10]))}{suffix}"
