"""An edge list as a table: detection of its separator, comments and optional header."""

import io
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from sobolab.checks import Array
from sobolab.io.cell_parsing import NUMBER_PATTERN, format_names, is_number, normalise_name
from sobolab.io.labels import LabelIndex
from sobolab.io.limits import validate_table_size
from sobolab.io.read import drop_unusable_columns, open_file
from sobolab.io.rows import Rows, split_rows
from sobolab.io.table import Table

SOURCE_PATTERN = r"(.*[\W_])?(source|from|src|node ?_?1)([\W_].*)?"
TARGET_PATTERN = r"(.*[\W_])?(target|to|dst|node ?_?2)([\W_].*)?"
WEIGHT_PATTERN = r"(edge[ _])?weights?( ?[(\[].*)?"
STANDARD_NAME_PAIRS = ({"source", "target"}, {"from", "to"}, {"src", "dst"})
_ROLE_PATTERN = re.compile(f"{SOURCE_PATTERN}|{TARGET_PATTERN}|{WEIGHT_PATTERN}")
_HEAD_SIZE, _MAX_HEADER_ROWS = 20_000, 20
_ATTRIBUTES_PATTERN = r"([\s,;|])\{(?:'.*)?\}\s*$"  # the dict that networkx writes
_WEIGHT_ATTRIBUTE_PATTERN = r"([\s,;|])\{.*'weight': (?:np\.\w+\()?([^,)}]+).*\}\s*$"


def read_edge_table(path: Path, encoding: str, nodes: LabelIndex, requested: list[str]) -> Table:
    """Return the edges' rows. With no header, every name is "". `requested` is --edge-columns."""
    if isinstance(content := open_file(path, encoding), Table):
        return content
    sheets = {name: sheet for name, sheet in content.items() if sheet}
    if len(sheets) == 1 and (sheet := next(iter(sheets.values()))):
        if sheet.lines[0].as_py().lower().startswith("%%matrixmarket"):
            return _read_matrix_market(sheet.lines, nodes, path.name)
        if pc.any(pc.match_substring_regex(sheet.get_head(0), _ATTRIBUTES_PATTERN)).as_py():
            return _read_networkx_list(sheet.lines)
    scores = {
        (name, separator): _score_rows(
            split_rows(sheet.get_head(_HEAD_SIZE), separator, "#%", False), nodes
        )
        for name, sheet in sheets.items()
        for separator in sheet.separators
    }
    if not any(is_tabular for is_tabular, _ in scores.values()):
        raise ValueError(f"{path.name} needs two columns, with the two nodes of each edge")
    if len(matches := {name for (name, _), score in scores.items() if all(score)}) > 1:
        raise ValueError(
            f"the sheets {format_names(sorted(matches))} of {path.name} all name nodes: save the "
            "edges as a separate file"
        )
    name, separator = max(scores, key=scores.__getitem__)
    rows = split_rows(sheets[name].lines, separator, "#%")
    return drop_unusable_columns(_build_edge_table(rows, nodes, requested, path.name))


def _score_rows(rows: Rows, nodes: LabelIndex) -> tuple[bool, int]:
    """Return whether most rows have several cells, and how many cells name a node."""
    rows = rows if rows.is_commented.all() else rows[~rows.is_commented]
    if not len(rows) or np.mean(rows.filled_lengths > 1) < 0.5:
        return False, 0
    return True, int(np.sum(nodes.find(rows.cells.flatten().to_pandas()) >= 0))


def _build_edge_table(rows: Rows, nodes: LabelIndex, requested: list[str], file_name: str) -> Table:
    rows, comments, warnings = _separate_comments(rows, nodes)
    width = int(np.bincount(rows.filled_lengths).argmax())
    keys = set(map(normalise_name, requested))
    # A comment is the header only if it names the columns' roles.
    candidates = [
        (number, cells)
        for number, cells in zip(comments.numbers, comments.cells.to_pylist(), strict=True)
        if number < rows.numbers[0] and len(cells) == width and _count_roles(cells, keys) > 1
    ]
    may_be_default = not (len(comments) and comments.numbers[0] < rows.numbers[0])
    is_default = may_be_default and _has_default_header(rows, width, requested, file_name)
    start = 1 if is_default else _find_first_edge(rows, width, nodes, keys, file_name)
    leading_rows = list(zip(rows.numbers[:start], rows.cells[:start].to_pylist(), strict=True))
    rows = rows[start:]
    # R quotes its row names, and gives them no header cell.
    has_row_names = rows.starts_with_quote[0] and rows.to_table([""]).get_column(0).is_unique
    headers = [
        (_count_roles(cells, keys), filled_count, number, cells)
        for number, cells in candidates + leading_rows
        if (filled_count := sum(map(bool, map(str.strip, cells)))) > 1
        and width - has_row_names <= len(cells)
        and (len(cells) <= rows.lengths.max() or _count_roles(cells, keys) > 1)
    ]
    role_count, _, header_number, names = max(headers, default=(0, 0, 0, [""] * width))
    names = [""] * (width - len(names)) + [name.strip(" #") for name in names]
    if skipped := [str(number) for number, _ in leading_rows if number != header_number]:
        warnings.append(f"row {', '.join(skipped)} was taken for a title or units, and left out")
    if header_number and not (role_count or is_default):
        if any(map(is_number, names)):
            raise ValueError(
                f"row {header_number} of {file_name} could be an edge or a header: add the header "
                "source,target above the first edge"
            )
        if not all(map(is_number, rows.cells[0].as_py()[:2])):
            warnings.append(f"row {header_number} names no node, and was taken for the header")

    # Words past the last column are a remark. A number or a node there means that cells shifted.
    long_rows = rows[rows.filled_lengths > len(names)]
    extra_cells = pc.list_slice(long_rows.cells, len(names))
    text = extra_cells.flatten().to_pandas().str.strip()
    if (is_data := text.str.fullmatch(NUMBER_PATTERN) | (nodes.find(text) >= 0)).any():
        index = extra_cells.value_parent_indices()[is_data.argmax()].as_py()
        raise ValueError(
            f"row {long_rows.numbers[index]} of {file_name} has {long_rows.filled_lengths[index]} "
            f"cells, but there are {len(names)} columns: quote any cell that contains the separator"
        )
    return replace(rows.to_table(names), skip_warnings=warnings)


def _count_roles(cells: list[str], requested_keys: set[str]) -> int:
    keys = map(normalise_name, cells)
    return sum(bool(_ROLE_PATTERN.fullmatch(key)) or key in requested_keys for key in keys)


def _separate_comments(rows: Rows, nodes: LabelIndex) -> tuple[Rows, Rows, list[str]]:
    """Return the data rows, the comments and any warning. A row may start with a node like #tag."""
    first_cells, second_cells = map(rows.to_table(["", ""]).get_column, (0, 1))
    is_tagged = rows.is_commented & first_cells.str.match(r" *[#%][^#%]").to_numpy()
    tags = first_cells[is_tagged]
    has_tag_nodes = (nodes.find(tags) >= 0).any() or second_cells.isin(tags).any()
    is_data = ~rows.is_commented | (is_tagged & has_tag_nodes)
    if not is_data.any():
        raise ValueError("every row of the edge list is a comment")
    skipped_count = np.count_nonzero(nodes.find(second_cells[is_tagged & ~is_data]) >= 0)
    warnings = [f"{skipped_count} row(s) name a node but start with # or %, and were left out"]
    return rows[is_data], rows[~is_data], warnings[:skipped_count]


def _has_default_header(rows: Rows, width: int, requested: list[str], file_name: str) -> bool:
    """Return whether the first row is pandas' default header 0,1 or 0,1,2. It may be an edge."""
    cells = [cell.strip() for cell in rows.cells[0].as_py()]
    if width > 4 or list(filter(None, cells)) != list("0123")[: width - (not cells[0])]:
        return False
    if cells[0] and not requested:
        raise ValueError(
            f"row {rows.numbers[0]} of {file_name} could be an edge or pandas' default header. "
            f"For an edge, pass --edge-columns {' '.join('123'[:width])}; for a header, "
            f"--edge-columns {' '.join('012'[:width])}"
        )
    return not cells[0] or "0" in requested


def _find_first_edge(
    rows: Rows, width: int, nodes: LabelIndex, requested_keys: set[str], file_name: str
) -> int:
    """Return the index of the first row that is not a title, a header or units."""
    sample = rows[np.linspace(len(rows) // 2, len(rows) - 1, 50).astype(int)].to_table([""] * width)
    columns = [sample.get_column(j).str.strip() for j in range(width)]
    is_numeric = [column.str.fullmatch(NUMBER_PATTERN).all() for column in columns]
    node_columns = [j for j, column in enumerate(columns) if (nodes.find(column) >= 0).any()]
    shapes = {_get_shape(cell) for column in columns for cell in column if not cell.isalpha()}
    is_below_header = False
    for index, cells in enumerate(rows.cells[:_MAX_HEADER_ROWS].to_pylist()):
        filled = pd.Series([cell.strip() for cell in cells if cell.strip()], dtype=str)
        if len(filled) < 2:
            continue
        node_count, keys = np.sum(nodes.find(filled) >= 0), set(map(normalise_name, filled))
        has_roles = _count_roles(cells, requested_keys) > 1 and not any(map(is_number, cells))
        is_standard = any(pair <= keys for pair in STANDARD_NAME_PAIRS)
        pairs = zip(cells, is_numeric, strict=False)
        if has_roles and not is_below_header and (is_standard or not node_count):
            is_below_header = True
        elif any(numeric and cell.strip() and not is_number(cell) for cell, numeric in pairs):
            # With a word among numbers, it is an edge only if it has a node and no column name.
            if node_count > any(map(is_number, cells)) and not _count_roles(cells, requested_keys):
                return index
        elif is_below_header or node_count or set(map(_get_shape, filled)) <= shapes:
            return index
        else:
            later_cells = (
                rows[index + 1 :].to_table([""] * width).get_cells(slice(None), node_columns)
            )
            if later_cells.isin(filled).any():
                return index
    raise ValueError(f"{file_name} needs two columns that name nodes of the table")


def _get_shape(cell: str) -> str:
    """Return `cell` with each number replaced by 0, so that user7 resembles user12."""
    return re.sub(NUMBER_PATTERN, "0", cell)


def _read_networkx_list(lines: pa.Array) -> Table:
    """Read rows of two nodes and a dict of attributes. A weight that is not given is 1."""
    separator = re.findall(_ATTRIBUTES_PATTERN, "\n".join(lines[:5].to_pylist()), re.M)[0]
    has_attributes = np.asarray(pc.match_substring_regex(lines, _ATTRIBUTES_PATTERN))
    has_weights = pc.any(pc.match_substring(lines, "'weight': ")).as_py()
    lines = pc.replace_substring_regex(lines, _WEIGHT_ATTRIBUTE_PATTERN, r"\1\2")
    rows = split_rows(pc.replace_substring_regex(lines, _ATTRIBUTES_PATTERN, r"\11"), separator)
    rows = rows[has_attributes[rows.numbers - 1] | ~rows.is_commented]
    if (is_invalid := rows.lengths != 3).any():
        raise ValueError(
            f"row {rows.numbers[is_invalid][0]} of the edge list must have two nodes and their "
            f"attributes, separated by {separator!r}: write it with another delimiter"
        )
    return rows.to_table(["source", "target", "weight"][: 2 + has_weights])


def _read_matrix_market(lines: pa.Array, nodes: LabelIndex, file_name: str) -> Table:
    from scipy import sparse
    from scipy.io import mminfo, mmread

    text = "\n".join(lines.to_pylist())
    n, column_count, entry_count, _, field, symmetry = mminfo(io.StringIO(text))
    validate_table_size(file_name, entry_count)
    if n != column_count or field == "complex":
        raise ValueError(
            f"{file_name} must be real and square, but is {field}, {n} by {column_count}"
        )
    has_first, has_last = nodes.find(pd.Series(["0", str(n)])) >= 0
    if has_first == has_last:
        raise ValueError(
            f"the nodes of {file_name} could be numbered from 0 or from 1: the table needs a row "
            f"for exactly one of the nodes 0 and {n}, whose response may be missing"
        )
    matrix = sparse.coo_array(mmread(io.StringIO(text), spmatrix=False))
    matrix = matrix if symmetry == "general" else sparse.tril(matrix)
    columns: dict[str, Array] = {"source": matrix.row + has_last, "target": matrix.col + has_last}
    columns |= {} if field == "pattern" else {"weight": matrix.data}
    return Table.from_columns(
        {name: pa.array(values).cast(pa.large_string()) for name, values in columns.items()}
    )
