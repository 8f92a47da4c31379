"""Property tests: every supported layout round-trips, and a malformed row is rejected."""

import csv
import gzip
import io
from dataclasses import dataclass

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sobolab.io.numbers import parse_numeric_columns
from sobolab.io.read import ReadOptions, read_table

NAMES = ["x", "Depth (m)", "mass", "é", "v2", "t_0"]
PREAMBLE_LINES = [
    "",
    "Survey of 2020",
    "mass",
    "dry mass, in g; checked",
    "a|b",
    '5" cores',
    "n = 12",
]
NUMBERS = st.one_of(st.none(), st.integers(-50, 5000), st.floats(-1e9, 1e9))


@dataclass
class GeneratedTable:
    names: list
    values: np.ndarray
    lines: list
    first_data_index: int  # index into `lines`
    separator: str
    read_options: ReadOptions


@st.composite
def generate_tables(draw):
    names = draw(st.permutations(NAMES))[: draw(st.integers(2, 5))]
    rows = draw(st.lists(st.tuples(*[NUMBERS] * len(names)), min_size=1, max_size=6))
    rows[0] = tuple(value or 7 for value in rows[0])
    separator = draw(st.sampled_from(",;\t| "))
    decimal = draw(st.sampled_from("." if separator == "," else ".,"))
    missing_marker = draw(
        st.sampled_from(["NA", "---", "#N/A", *([""] if separator != " " else [])])
    )
    header_style = draw(st.sampled_from(["plain", "plain", "commented", "absent", "row names"]))
    quoting = draw(st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]))

    def format_line(cells):
        writer = csv.writer(buffer := io.StringIO(), delimiter=separator, quoting=quoting)
        writer.writerow(cells)
        return buffer.getvalue().rstrip("\r\n")

    comment_prefix = (
        "# " if header_style in ("commented", "absent") else draw(st.sampled_from(["", "# "]))
    )
    lines = [
        comment_prefix + remark
        for remark in draw(st.lists(st.sampled_from(PREAMBLE_LINES), max_size=3))
    ]
    lines += {"absent": [], "commented": ["# " + format_line(names)]}.get(
        header_style, [format_line(names)]
    )
    if header_style == "plain" and draw(st.booleans()):
        lines.append(format_line(["mm"] * len(names)))
    first_data_index = len(lines)
    for row_index, row in enumerate(rows):
        cells = [
            missing_marker if value is None else f"{value:.17e}".replace(".", decimal)
            for value in row
        ]
        lines.append(
            f'"r{row_index}"{separator}' * (header_style == "row names") + format_line(cells)
        )
        lines += draw(st.lists(st.sampled_from(["", "# checked"]), max_size=1))
    values = np.array(rows, float)
    if missing_marker == "" and header_style != "row names":  # the reader skips blank rows
        values = values[~np.isnan(values).all(axis=1)]
    read_options = ReadOptions(names=names if header_style == "absent" else None)
    return GeneratedTable(names, values, lines, first_data_index, separator, read_options)


def write_and_read(generated, path, target_index, line_ending="\n"):
    content = line_ending.join(generated.lines).encode()
    path.write_bytes(gzip.compress(content) if path.suffix == ".gz" else content)
    table = read_table(
        path, [generated.names[target_index % len(generated.names)]], generated.read_options
    )
    return parse_numeric_columns(table, [table.find_column(name) for name in generated.names])[1]


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    return tmp_path_factory.mktemp("layouts")


@given(generate_tables(), st.integers(0, 4), st.sampled_from(["\n", "\r\n", "\r"]), st.booleans())
def test_table_round_trips(directory, generated, target_index, line_ending, is_compressed):
    path = directory / ("table.gz" if is_compressed else "table.txt")
    np.testing.assert_array_equal(
        write_and_read(generated, path, target_index, line_ending), generated.values
    )


@given(generate_tables(), st.integers(0, 4), st.booleans())
def test_row_with_wrong_cell_count_is_rejected(directory, generated, target_index, is_longer):
    valid_line = generated.lines[generated.first_data_index]
    longer, shorter = (
        f"{valid_line}{generated.separator}5",
        valid_line.rpartition(generated.separator)[0],
    )
    generated.lines += [valid_line, longer if is_longer else shorter]
    with pytest.raises(ValueError, match="cell"):
        write_and_read(generated, directory / "table.txt", target_index)
