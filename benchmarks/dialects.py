"""Our detection of a text file's separator and header, against DuckDB's."""

import tempfile
from collections.abc import Callable, Iterator
from itertools import product
from pathlib import Path

from benchmarks.harness import Row
from sobolab.io.read import ReadOptions, read_table

_HEADER, _BODY = "x,y,site\n", "".join(f"{i}.5,{2 * i},fen\n" for i in range(30))
_LAYOUTS = {
    "plain": _HEADER + _BODY,
    "title": "Cores of 2020\n\n" + _HEADER + _BODY,
    "title padded by a spreadsheet": "Cores,,\n,,\n" + _HEADER + _BODY,
    "key-value preamble": "logger,7\ninterval,10\n" + _HEADER + _BODY,
    "comment": "# dry cores\n" + _HEADER + _BODY,
    "commented header": "# " + _HEADER + _BODY,
    "units": _HEADER + "m,g,-\n" + _BODY,
    "blank rows": _HEADER + _BODY.replace("\n", "\n\n", 3),
}


def _read_with_sobolab(path: Path) -> list[str]:
    table = read_table(path, ["y"], ReadOptions())
    return list(table.get_column(table.find_column("y")))


def _read_with_duckdb(path: Path) -> list[str]:
    import duckdb

    try:
        return [row[0] for row in duckdb.read_csv(path, all_varchar=True).select("y").fetchall()]
    except duckdb.Error as error:
        raise ValueError(error) from None


def count_dialect_failures() -> Iterator[Row]:
    """Count the files whose column y is refused or misread, over layouts and separators."""

    def count_failures(read: Callable[[Path], list[str]], separators: str) -> int:
        count = 0
        for text, separator in product(_LAYOUTS.values(), separators):
            path.write_text(text.replace(",", separator))
            try:
                count += read(path) != [str(2 * i) for i in range(30)]
            except ValueError:
                count += 1
        return count

    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "table.txt")
        for name, separators in {"commas, semicolons, tabs, bars": ",;\t|", "spaces": " "}.items():
            yield {
                "case": f"Dialects: {name}",
                "inputs": len(_LAYOUTS) * len(separators),
                "failures": count_failures(_read_with_sobolab, separators),
                "peer": "DuckDB",
                "peer_failures": count_failures(_read_with_duckdb, separators),
            }
