"""Parquet reader. It reads one column at a time, so it can skip an unreadable or oversized one."""

from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow.parquet import ParquetFile

from sobolab.io.cell_parsing import normalise_name
from sobolab.io.limits import MAX_BYTES, MAX_CELLS, validate_table_size
from sobolab.io.table import MIN_VECTOR_LENGTH, Table

# Unused text columns are only copied to the output. Together they may expand to the larger of
# _UNUSED_TEXT_BYTES and _UNUSED_TEXT_RATIO times the file size.
_UNUSED_TEXT_BYTES, _UNUSED_TEXT_RATIO = 100_000_000, 20
# This encoding can repeat long values without a dictionary, so its decoded size is not known.
_PREFIX_ENCODING = "DELTA_BYTE_ARRAY"
_BATCH_ROWS, _PREFIX_ENCODED_BATCH_ROWS = 65_536, 256
_VECTOR_ELEMENT_TYPES = pa.float16(), pa.float32(), pa.float64(), pa.int8(), pa.uint8()
_TOO_LARGE_REASON = "its text expands to far more than the file's own size"


class _UnreadableColumnError(Exception):
    """A column must be skipped. The message gives the reason."""


def read_parquet(path: Path, used_names: Collection[str]) -> Table:
    """Read the Parquet file at `path`.

    Non-text columns and those in `used_names` must satisfy the size limits. Any other text column
    is skipped if it exceeds the budget for unused text.
    """
    try:
        return _read_parquet_columns(path, set(map(normalise_name, used_names)))
    except (pa.ArrowException, OSError, UnicodeError) as error:
        raise ValueError(f"{path.name} is not a readable Parquet file: {error}") from None


def _read_parquet_columns(path: Path, used_names: set[str]) -> Table:
    with ParquetFile(path) as file:
        metadata, fields = file.metadata, list(file.schema_arrow)
    n, byte_count = metadata.num_rows, path.stat().st_size
    validate_table_size(path.name, n, len(fields), byte_count)
    if len({field.name for field in fields}) < len(fields):
        raise ValueError(f"{path.name} has duplicate column names: make them unique")
    prefix_encoded, uncompressed_sizes = _scan_metadata(metadata)
    dictionary_columns = [
        field.name
        for field in fields
        if _is_text_type(field.type) and field.name not in prefix_encoded
    ]

    unused_text_budget = min(MAX_BYTES, max(_UNUSED_TEXT_BYTES, _UNUSED_TEXT_RATIO * byte_count))
    columns: dict[str, pa.Array] = {}
    unread_columns = {}
    with ParquetFile(path, metadata=metadata, read_dictionary=dictionary_columns) as file:
        for field in fields:
            is_unused_text = (
                _is_text_type(field.type) and normalise_name(field.name) not in used_names
            )
            max_bytes = unused_text_budget if is_unused_text else MAX_BYTES
            try:
                if uncompressed_sizes.get(field.name, 0) > max_bytes:
                    raise _UnreadableColumnError(_TOO_LARGE_REASON)
                if _is_vector_type(field.type):
                    elements = _read_vector_elements(file, field, len(fields) + len(columns))
                    columns |= elements
                    byte_count += sum(cells.nbytes for cells in elements.values())
                    validate_table_size(path.name, n, len(columns), byte_count)
                    continue
                batch_rows = (
                    _PREFIX_ENCODED_BATCH_ROWS if field.name in prefix_encoded else _BATCH_ROWS
                )
                columns[field.name] = cells = _read_column_as_text(
                    file, field, max_bytes, batch_rows
                )
            except _UnreadableColumnError as reason:
                unread_columns[field.name.strip()] = str(reason)
                continue
            unused_text_budget -= is_unused_text * cells.nbytes
            byte_count += cells.nbytes
            validate_table_size(path.name, n, len(fields), byte_count)
    if not n or any(len(cells) != n for cells in columns.values()):
        raise ValueError(f"{path.name} has no rows, or not the {n:,} that its metadata declares")
    return replace(Table.from_columns(columns), unread_columns=unread_columns)


def _scan_metadata(metadata: pa.parquet.FileMetaData) -> tuple[set[str], dict[str, int]]:
    """Return the prefix-encoded columns, and each column's uncompressed size before decoding."""
    prefix_encoded: set[str] = set()
    uncompressed_sizes: dict[str, int] = {}
    for group in map(metadata.row_group, range(metadata.num_row_groups)):
        for chunk in map(group.column, range(group.num_columns)):
            name = chunk.path_in_schema
            uncompressed_sizes[name] = (
                uncompressed_sizes.get(name, 0) + chunk.total_uncompressed_size
            )
            prefix_encoded |= {name} if _PREFIX_ENCODING in chunk.encodings else set()
    return prefix_encoded, uncompressed_sizes


def _is_text_type(data_type: pa.DataType) -> bool:
    data_type = data_type.value_type if pa.types.is_dictionary(data_type) else data_type
    return any(word in str(data_type) for word in ("string", "binary")) and not pa.types.is_nested(
        data_type
    )


def _is_vector_type(data_type: pa.DataType) -> bool:
    is_list = isinstance(data_type, pa.ListType | pa.LargeListType | pa.FixedSizeListType)
    return is_list and data_type.value_type in _VECTOR_ELEMENT_TYPES


def _read_vector_elements(
    file: ParquetFile, field: pa.Field, other_column_count: int
) -> dict[str, pa.Array]:
    """Split a column of embeddings into the text columns `name[0]`, `name[1]`, ..."""
    batches, lengths = [], set()
    for batch in file.iter_batches(_PREFIX_ENCODED_BATCH_ROWS, columns=[field.name]):
        batches.append(vectors := batch.column(field.name))
        lengths |= set(pc.list_value_length(vectors).drop_null().unique().to_pylist())
        if len(lengths) > 1 or max(lengths, default=0) * file.metadata.num_rows > MAX_CELLS:
            break
    if len(lengths) != 1 or (length := lengths.pop()) < MIN_VECTOR_LENGTH:
        raise _UnreadableColumnError(
            f"it holds {field.type}, and not vectors of one length from {MIN_VECTOR_LENGTH}"
        )
    validate_table_size(repr(field.name), file.metadata.num_rows, other_column_count + length)
    vectors = pa.concat_arrays(batches)
    return {
        f"{field.name}[{index}]": pc.list_element(vectors, index).cast(pa.large_string())
        for index in range(length)
    }


def _read_column_as_text(
    file: ParquetFile, field: pa.Field, remaining_bytes: int, batch_rows: int
) -> pa.Array:
    if pa.types.is_nested(field.type) or pa.types.is_fixed_size_binary(field.type):
        raise _UnreadableColumnError(f"it holds {field.type}, and not numbers or text")
    chunks = [pa.array([], pa.large_string())]
    for batch in file.iter_batches(batch_rows, columns=[field.name]):
        cells = batch.column(field.name)
        values, indices = (
            (cells.dictionary, cells.indices)
            if pa.types.is_dictionary(cells.type)
            else (cells, None)
        )
        if pa.types.is_duration(values.type):  # a cast would drop the unit
            values = pa.array(values.to_pandas().map(str, na_action="ignore"), pa.string())
        try:
            values = values.cast(pa.large_string())
        except pa.ArrowInvalid, pa.ArrowNotImplementedError:
            raise _UnreadableColumnError("it holds binary data, and not numbers or text") from None
        # Check the decoded size of a dictionary array before materialising it.
        lengths = pc.binary_length(values)
        remaining_bytes -= (
            pc.sum(lengths if indices is None else lengths.take(indices)).as_py() or 0
        )
        if remaining_bytes < 0:
            raise _UnreadableColumnError(_TOO_LARGE_REASON)
        chunks.append(values if indices is None else values.take(indices))
    return pa.concat_arrays(chunks)
