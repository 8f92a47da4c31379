"""Size limits for tables. They apply to the decompressed content, not to the file size."""

from sobolab.checks import require_memory

MAX_ROWS, MAX_CELLS, MAX_BYTES = 5_000_000, 100_000_000, 1_000_000_000
MAX_LINE_LENGTH = 10_000_000  # characters
_HINT = "take a sample of its rows, or drop columns"
_TEXT_COPY_COUNT = 3  # peak copies in memory: the cells, and the output during concatenation
_OFFSET_BYTES = 8  # per cell


def validate_table_size(
    file_name: str, row_count: int, column_count: int = 1, byte_count: int = 0
) -> None:
    """Raise if the table exceeds a size or memory limit. `byte_count` is the size of its text."""
    if row_count > MAX_ROWS or row_count * column_count > MAX_CELLS:
        raise ValueError(
            f"{file_name} exceeds the limit of {MAX_ROWS:,} rows or {MAX_CELLS:,} cells: {_HINT}"
        )
    if byte_count > MAX_BYTES:
        raise ValueError(f"{file_name} exceeds the limit of {MAX_BYTES:,} bytes: {_HINT}")
    require_memory(
        _TEXT_COPY_COUNT * byte_count + _OFFSET_BYTES * row_count * column_count,
        f"reading {file_name}",
        _HINT,
    )
