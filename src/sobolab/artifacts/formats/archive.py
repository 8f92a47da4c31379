"""A sequence of values in one .npz file, without pickles.

The arrays of the first value have their plain names, and those of value i are under `i/`.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import Any
from zipfile import ZipFile

import numpy as np

from sobolab.artifacts.measurement import Measurement

ARCHIVE_FORMATS = ("arrays", "graph", "measurement")


def write_archive(path: Path, values: Iterator[Any], scipy_layout: bool) -> str:
    """Write each value as it is produced, so that only one is in memory. Return the format."""
    formats = set()
    with ZipFile(path, "w") as archive:
        for index, value in enumerate(values):
            formats.add(format := _detect_format(value))
            if len(formats) > 1:
                raise ValueError(f"a step must return one type of value, got {sorted(formats)}")
            module = import_module(f"{__package__}.{format}")
            is_scipy_graph = format == "graph" and scipy_layout
            arrays = module.to_scipy_arrays(value) if is_scipy_graph else module.to_arrays(value)
            for name, array in arrays.items():
                if (array := np.asarray(array)).dtype.hasobject:
                    raise ValueError(
                        f"{name} must hold numbers or text, not Python objects or None"
                    )
                member = f"{index}/{name}" if index else name
                with archive.open(f"{member}.npy", "w", force_zip64=True) as file:
                    np.lib.format.write_array(file, array)
    return formats.pop()


class ArchiveReader:
    """A lazy decoder of an archive. Each read returns a new copy, which the caller may modify."""

    def __init__(self, archive: Mapping[str, Any], format: str) -> None:
        self._archive, self._module = archive, import_module(f"{__package__}.{format}")
        self._members: dict[int, dict[str, str]] = defaultdict(dict)
        for member in archive:
            prefix, slash, name = member.partition("/")
            index, name = (int(prefix), name) if slash and prefix.isdecimal() else (0, member)
            self._members[index][name] = member

    def read_value(self, index: int, prefix: str = "") -> Any:
        """Decode value `index` from those of its arrays whose names start with `prefix`."""
        members = self._members[index].items()
        arrays = {
            name: self._archive[member] for name, member in members if name.startswith(prefix)
        }
        return self._module.from_arrays(arrays)


@contextmanager
def open_archive(path: Path, format: str) -> Iterator[ArchiveReader]:
    with np.load(path, allow_pickle=False) as archive:
        yield ArchiveReader(archive, format)


def _detect_format(value: Any) -> str:
    if isinstance(value, Measurement):
        return "measurement"
    if isinstance(value, Mapping):
        return "arrays"
    # An isinstance check would import numba into the jobs that only draw samples.
    if type(value).__module__ == "sobolab.graphs.graph":
        return "graph"
    raise ValueError(
        "a step with an .npz output must return a Measurement, a Graph or a dict of arrays, "
        f"got {type(value).__name__}"
    )
