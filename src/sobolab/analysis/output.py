"""CSV encoding, and output directories in which only files written by sobolab are overwritten."""

import csv
import hashlib
import io
import json
from collections.abc import Iterable, Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from sobolab.artifacts.atomic import write_bytes, write_text
from sobolab.checks import Array
from sobolab.io.cell_parsing import NUMBER_PATTERN
from sobolab.io.table import Table

MANIFEST_FILE = ".sobolab-fit.json"
_MANIFEST_FORMAT = 1
_BATCH_CELLS = 200_000


def encode_csv(table: Table, added_columns: Mapping[str, Array]) -> bytes:
    """Return `table` as CSV with `added_columns` appended.

    An input column whose name collides with an added one gets the suffix `_input`.
    """
    names = list(table.names)
    for column, name in enumerate(names):
        while name in added_columns and names[column] in [*added_columns, *table.names]:
            names[column] += "_input"
    # The writer quotes cells that contain a character of `lineterminator`: here both CR and LF.
    writer = csv.writer(buffer := io.StringIO(), lineterminator="\r\n")
    writer.writerow(escape_formulas(pd.Series([*names, *added_columns], dtype="string[pyarrow]")))
    width, chunks = len(table.names), []
    batch_rows = 1 + _BATCH_CELLS // width
    for rows in (slice(start, start + batch_rows) for start in range(0, len(table), batch_rows)):
        cells = escape_formulas(table.get_cells(rows)).to_numpy(object).reshape(-1, width).copy()
        for column, normalised in table.normalised_columns.items():
            cells[:, column] = normalised.iloc[rows].to_numpy(object)
        added_cells = [
            np.where(pd.isna(values[rows]), "", _escape_cells(values[rows]))
            for values in added_columns.values()
        ]
        writer.writerows(np.column_stack([cells, *added_cells]).tolist())
        chunks.append(buffer.getvalue().encode())
        buffer.seek(0)
        buffer.truncate()
    return b"".join(chunks)


def _escape_cells(values: Array) -> Array:
    """Return `values` as objects, with any formulas escaped: a class is the user's text."""
    if values.dtype != object:
        return values.astype(object)
    return escape_formulas(pd.Series(values, dtype="string[pyarrow]").fillna("")).to_numpy(object)


def escape_formulas(cells: pd.Series) -> pd.Series:
    """Prefix an apostrophe to each cell that a spreadsheet would evaluate as a formula."""
    # Most cells are plain numbers, and this pattern is several times quicker than the others.
    is_formula = ~cells.str.fullmatch(r"-?[0-9]+(?:\.[0-9]+)?").to_numpy(bool, na_value=True)
    is_formula[is_formula] = cells[is_formula].str.match(r"\s*(?:[=@]|[+-][\s\S]*[^\s-])")
    if not is_formula.any():
        return cells
    return cells.mask(is_formula & ~cells.str.strip().str.fullmatch(NUMBER_PATTERN), "'" + cells)


def validate_output_directory(directory: Path, names: Iterable[str]) -> dict[str, list[str]]:
    """Return the manifest's hashes. Raise ValueError if a file in `names` has another hash."""
    if directory.exists() and not directory.is_dir():
        raise ValueError(f"--out must be a directory, but {directory} is a file")
    hashes = _read_manifest(directory / MANIFEST_FILE)
    for path in (directory / name for name in names):
        if path.exists() and _compute_sha256(path.read_bytes()) not in hashes.get(path.name, []):
            raise ValueError(
                f"{path} was not written by sobolab fit, or has been edited since: "
                "move it, or change --out"
            )
    return hashes


def write_output_files(directory: Path, files: Mapping[str, bytes]) -> None:
    old_hashes = validate_output_directory(directory, files)
    new_hashes = {name: [_compute_sha256(data)] for name, data in files.items()}
    # Record both old and new hashes until every file is written, so an interrupted run can retry.
    _write_manifest(
        directory, {name: old_hashes.get(name, []) + new_hashes[name] for name in files}
    )
    for name, data in files.items():
        write_bytes(directory / name, data)
    _write_manifest(directory, new_hashes)


def _write_manifest(directory: Path, hashes: dict[str, list[str]]) -> None:
    write_text(
        directory / MANIFEST_FILE,
        json.dumps({"format": _MANIFEST_FORMAT, "sha256": hashes}, indent=2) + "\n",
    )


def _read_manifest(path: Path) -> dict[str, list[str]]:
    try:
        return json.loads(path.read_bytes())["sha256"] if path.exists() else {}
    except ValueError, KeyError, TypeError:
        raise ValueError(f"{path} is corrupt: empty its directory, or change --out") from None


def _compute_sha256(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()
