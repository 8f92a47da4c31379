"""Export of a workbook's sheets to CSV files, in a child process with a memory limit.

calamine stores a sheet as a dense array, so a single distant cell can require gigabytes, and the
size is not known before loading. If the child exceeds its limit, only that sheet is skipped.
"""

import csv
import json
import re
import subprocess
import sys
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

_BASE_MEMORY, _MEMORY_PER_BYTE = 600 * 2**20, 60  # a dense sheet needs about 20 times the file size
_EXIT_UNREADABLE = 3  # the child's exit status
_MAX_OVERSIZED_SHEETS = 10
UNCACHED_FORMULA = "#UNCACHED!"  # replaces a formula whose value the workbook does not store
_UNCACHED_FORMULA_XML = re.compile(rb"</f>(?:<v ?/>|<v></v>)?</c>")


@contextmanager
def export_sheets(path: Path) -> Iterator[dict[str, Path | None]]:
    """Yield each visible sheet's CSV path by name, or None for a sheet over the memory limit."""
    with tempfile.TemporaryDirectory() as directory:
        yield _run_export(path, Path(directory))


def _run_export(path: Path, directory: Path) -> dict[str, Path | None]:
    sheets: dict[str, Path | None] = {}
    while True:
        # -P keeps this directory off sys.path, where numbers.py would shadow the standard module.
        arguments = map(str, (path.absolute(), directory, len(sheets)))
        command = [sys.executable, "-P", __file__, *arguments]
        child = subprocess.run(command, capture_output=True, text=True, check=False)
        if child.returncode == _EXIT_UNREADABLE:
            raise ValueError(
                f"{path.name} is not a readable workbook: {child.stderr.strip()[-200:]}"
            )
        started_sheets = [json.loads(line) for line in child.stdout.splitlines()]
        sheets |= {name: directory / f"{index}.csv" for index, name in started_sheets}
        if child.returncode == 0:
            return sheets
        if not started_sheets or list(sheets.values()).count(None) >= _MAX_OVERSIZED_SHEETS:
            raise ValueError(f"{path.name} expands to too many cells: save its table as CSV")
        sheets[started_sheets[-1][1]] = None


def _convert_sheets_to_csv(path: Path, directory: Path, start_index: int) -> None:
    from python_calamine import CalamineWorkbook, SheetVisibleEnum

    with suppress(ImportError, ValueError):  # no `resource` module, or a lower limit is set
        import resource

        memory_limit = _BASE_MEMORY + _MEMORY_PER_BYTE * path.stat().st_size
        resource.setrlimit(resource.RLIMIT_AS, (memory_limit, memory_limit))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    workbook = CalamineWorkbook.from_path(path)
    names = [
        sheet.name
        for sheet in workbook.sheets_metadata
        if sheet.visible == SheetVisibleEnum.Visible
    ]
    for index, name in list(enumerate(names))[start_index:]:
        print(json.dumps([index, name]), flush=True)
        sheet = workbook.get_sheet_by_name(name)
        rows = sheet.to_python(skip_empty_area=False)
        # A merged cell applies to each data row that it spans. In the header, it is one name.
        header_index = next((i for i, row in enumerate(rows) if len(row) - row.count("") > 1), 0)
        for (top, left), (bottom, _) in sheet.merged_cell_ranges or ():
            for row in rows[top + 1 : bottom + 1] if top > header_index else ():
                if left < len(row) and any(cell != "" for cell in row):
                    row[left] = rows[top][left]
        _mark_uncached_formulas(path, name, rows)
        with (directory / f"{index}.csv").open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows(
                map(_format_cell, row) if row.count("") < len(row) else () for row in rows
            )
        del sheet, rows


def _mark_uncached_formulas(path: Path, sheet_name: str, rows: list[list[Any]]) -> None:
    """calamine reads such formulas as blanks. openpyxl finds them, but is slow, so search first."""
    if path.suffix.lower() not in (".xlsx", ".xlsm"):
        return
    with zipfile.ZipFile(path) as archive:
        names = (name for name in archive.namelist() if "worksheets/" in name)
        if not any(_UNCACHED_FORMULA_XML.search(archive.read(name)) for name in names):
            return
    from openpyxl import load_workbook

    for row, cells in zip(rows, load_workbook(path, read_only=True)[sheet_name].rows, strict=False):
        for index, cell in enumerate(cells[: len(row)]):
            if cell.data_type == "f" and row[index] == "":
                row[index] = UNCACHED_FORMULA


def _format_cell(cell: object) -> str:
    return str(cell).removesuffix(".0") if isinstance(cell, float) else str(cell)


if __name__ == "__main__":
    try:
        _convert_sheets_to_csv(Path(sys.argv[1]), Path(sys.argv[2]), int(sys.argv[3]))
    except MemoryError:
        sys.exit(1)
    except BaseException as error:  # a Rust panic in calamine does not derive from Exception
        print(error, file=sys.stderr)
        sys.exit(_EXIT_UNREADABLE)
