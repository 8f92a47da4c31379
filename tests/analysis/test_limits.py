"""Small files with huge contents are read or rejected within a 1 GB memory allowance."""

import gzip
import subprocess
import sys

import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

READER_SCRIPT = """
import resource, sys
from pathlib import Path
import psutil
from sobolab.analysis.column_roles import ColumnRequest, read_columns
from sobolab.analysis.output import encode_csv
from sobolab.io.read import ReadOptions
import sobolab.io.parquet

limit = psutil.Process().memory_info().data + 10**9
resource.setrlimit(resource.RLIMIT_DATA, (limit, limit))
for path in map(Path, sys.argv[1:]):
    try:
        table, _ = read_columns(path, ColumnRequest("y"), ReadOptions())
        print(path.name, len(encode_csv(table, {}).splitlines()) - 1, "rows", *table.warnings)
    except ValueError as error:
        print(path.name, error)
"""
ROWS = "".join(f"{i},{i % 7}\n" for i in range(20_000))


def write_workbook(path, oversized_sheets):
    workbook = openpyxl.Workbook()
    for row in (["x", "y"], [1, 2], [2, 3], [3, 5]):
        workbook.active.append(row)
    for name in ("a", "b", "c"):
        workbook.create_sheet(name, 0)["A1"] = "notes"
    for name in oversized_sheets:
        workbook[name]["CV999999"] = 1
    workbook.save(path)


def write_repeated_text(path, **options):
    text = pa.DictionaryArray.from_arrays(np.zeros(100_000, np.int32), ["long" * 7500])
    numbers = np.arange(100_000)
    pq.write_table(pa.table({"x": numbers, "y": numbers % 7, "text": text}), path, **options)


CASES = {
    "commas.csv": (
        lambda path: path.write_text("x,y\n0,1" + "," * 16_000 + "\n" + ROWS),
        "20001 rows",
    ),
    "header.csv": (lambda path: path.write_text("x,y" + "," * 16_000 + "\n" + ROWS), "20000 rows"),
    "distant_cell.csv": (
        lambda path: path.write_text(
            "x,y" + "," * 16_000 + "\n" + ROWS + "0,1" + "," * 16_000 + "z\n"
        ),
        "exceeds the limit",
    ),
    "wide.csv": (
        lambda path: path.write_text(
            ",".join(["y", *(f"x{i}" for i in range(20_000))])
            + "".join("\n" + ",".join([str(i)] * 20_001) for i in range(50))
        ),
        "50 rows",
    ),
    "other_sheets.xlsx": (
        lambda path: write_workbook(path, "abc"),
        "3 rows the sheet 'c' spans too many cells",
    ),
    "data_sheet.xlsx": (
        lambda path: write_workbook(path, ["Sheet"]),
        "'Sheet' spans too many cells",
    ),
    "text.parquet": (
        lambda path: write_repeated_text(path, store_schema=False),
        "100000 rows column 'text'",
    ),
    "rows.csv.gz": (
        lambda path: path.write_bytes(
            gzip.compress(b"x,y\n") + gzip.compress(b"1,2\n" * 10**6) * 500
        ),
        "exceeds the limit of 5,000,000 rows",
    ),
    "line.csv.gz": (
        lambda path: path.write_bytes(gzip.compress(b"x,y\n") + gzip.compress(b"1" * 10**7) * 200),
        "has a line longer than",
    ),
    "cells.csv.gz": (
        lambda path: path.write_bytes(
            gzip.compress(b"x,y,z\n") + gzip.compress(b"1,2," + b"z" * 10**6 + b"\n") * 900
        ),
        "would need",
    ),
}


@pytest.fixture(scope="module")
def reader_outputs(tmp_path_factory):
    directory = tmp_path_factory.mktemp("expanding")
    for name, (write_file, _) in CASES.items():
        write_file(directory / name)
    stdout = subprocess.check_output(
        [sys.executable, "-c", READER_SCRIPT, *CASES], cwd=directory, text=True
    )
    return dict(line.split(" ", 1) for line in stdout.splitlines())


@pytest.mark.parametrize("name", CASES)
def test_expanding_file_is_read_or_rejected_within_memory_limit(name, reader_outputs):
    assert CASES[name][1] in reader_outputs[name]
