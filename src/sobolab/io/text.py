"""The lines of a text file, which may be compressed."""

import bz2
import gzip
import io
import lzma
import zipfile
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sobolab.io.cell_parsing import format_names
from sobolab.io.limits import MAX_LINE_LENGTH, validate_table_size
from sobolab.io.rows import SEPARATORS

_MIN_HEAD_LINES = 5
_DECOMPRESSION_ERRORS = OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile


@dataclass(frozen=True)
class Sheet:
    """A text file, or one sheet of a workbook, with the separators that it may use."""

    lines: pa.Array
    separators: Sequence[str] = SEPARATORS

    def get_head(self, character_count: int) -> pa.Array:
        ends = np.cumsum(np.asarray(pc.binary_length(self.lines)) + 1)
        return self.lines[: max(_MIN_HEAD_LINES, np.searchsorted(ends, character_count) + 1)]


def _open_single_zip_member(path: Path) -> IO[bytes]:
    with zipfile.ZipFile(path) as archive:
        names = [name for name in archive.namelist() if name[-1] != "/" and "__MACOSX/" not in name]
        if len(names) != 1:
            raise ValueError(
                f"{path.name} must contain one file, but contains {format_names(names) or 'none'}"
            )
        return archive.open(names[0])


_OPENERS: dict[str, Callable[[Path], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zip": _open_single_zip_member,
}


def read_lines(path: Path, encoding: str, file_name: str) -> pa.Array:
    """Return the lines of `path`. The size limits are checked while it is decompressed."""
    opener = _OPENERS.get(path.suffix.lower())
    batches, partial_line, line_count, character_count = [], "", 0, 0
    try:
        with io.TextIOWrapper(opener(path) if opener else path.open("rb"), encoding) as file:
            while chunk := file.read(2**20):
                chunk = chunk if character_count else chunk.removeprefix("\N{BYTE ORDER MARK}")
                *lines, partial_line = (partial_line + chunk).split("\n")
                if len(partial_line) > MAX_LINE_LENGTH:
                    raise ValueError(
                        f"{file_name} has a line longer than {MAX_LINE_LENGTH:,} characters"
                    )
                batches.append(pa.array(lines, pa.large_string()))
                line_count, character_count = line_count + len(lines), character_count + len(chunk)
                validate_table_size(file_name, line_count - _MIN_HEAD_LINES, 1, character_count)
    except (UnicodeError, LookupError) as error:
        raise ValueError(
            f"{file_name} cannot be decoded ({error}): save it as UTF-8, or pass its "
            "encoding, such as --encoding cp1252 or --encoding utf-16"
        ) from None
    except (*_DECOMPRESSION_ERRORS, RuntimeError) as error:
        if not opener:
            raise
        raise ValueError(f"{file_name} cannot be decompressed: {error}") from None
    return pa.concat_arrays([*batches, pa.array([partial_line], pa.large_string())])
