"""A table, as CSV that round-trips losslessly."""

import csv
import io
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd


def encode_table(table: pd.DataFrame) -> bytes:
    if not isinstance(table, pd.DataFrame):
        raise ValueError(f"a table must be a data frame, not a {type(table).__name__}")
    if any(table.index.names):  # keep the keys of a groupby as columns
        table = table.reset_index()
    # Text such as 007 would be parsed as a number. If a column has only such text, quote all text.
    text_columns = (column.dropna() for _, column in table.items() if column.dtype.kind == "O")
    has_numeric_text = any(
        len(column) and pd.to_numeric(column, errors="coerce").notna().all()
        for column in text_columns
    )
    quoting = csv.QUOTE_NONNUMERIC if has_numeric_text else csv.QUOTE_MINIMAL
    table = table.astype(
        {name: str for name in table if has_numeric_text and table[name].dtype.kind == "b"}
    )
    return table.to_csv(index=False, lineterminator="\n", quoting=quoting).encode()


def decode_table(content: bytes) -> pd.DataFrame:
    options = {"keep_default_na": False, "na_values": [""], "low_memory": False}
    return pd.read_csv(
        io.BytesIO(content), dtype=dict.fromkeys(_find_quoted_columns(content), str), **options
    )


def _find_quoted_columns(content: bytes) -> list[str]:
    """Return the text columns of a file written with QUOTE_NONNUMERIC, or [] for any other."""
    if content.startswith(b'"'):
        with suppress(ValueError):  # raised on unquoted text
            rows = csv.reader(io.StringIO(content.decode()), quoting=csv.QUOTE_NONNUMERIC)
            return [
                str(name)
                for name, *cells in zip(*rows, strict=True)
                if any(
                    isinstance(cell, str) and cell not in ("", "True", "False") for cell in cells
                )
            ]
    return []


def concatenate_rows(cells: Iterable[dict[str, Any]]) -> pd.DataFrame:
    """Stack dicts of columns into one table. Broadcast scalars, and fill gaps with NaN or ""."""
    cells = list(cells)
    lengths = [np.broadcast_shapes((1,), *map(np.shape, cell.values())) for cell in cells]

    def build_column(name: str) -> Any:
        is_text = any(np.asarray(cell[name]).dtype.kind == "U" for cell in cells if name in cell)
        segments = (cell.get(name, "" if is_text else np.nan) for cell in cells)
        return np.concatenate(
            [np.full(n, segment) for segment, n in zip(segments, lengths, strict=True)]
        )

    names = dict.fromkeys(name for cell in cells for name in cell)
    return pd.DataFrame({name: build_column(name) for name in names})
