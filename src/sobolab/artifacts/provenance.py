"""An artifact is the set of files that one job wrote. Each has a JSON file of provenance.

The provenance of NAME is NAME.json in the same directory, or .sobolab/NAME.json in a report. Its
paths are relative to the file that it describes, so a run can be moved, or opened from anywhere.
"""

import hashlib
import json
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from sobolab.artifacts.atomic import write_text
from sobolab.artifacts.call import Call, hash_json

FORMAT_VERSION = 3
PROVENANCE_DIRECTORY = ".sobolab"
_RECORD_PREFIX = f'{{\n "format_version": {FORMAT_VERSION},'.encode()
_MAX_REPORT_DEPTH = 3  # of a report's deepest file, datasets/NAME/FILE

type InputPaths = dict[str, Path | list[Path]]


class CorruptArtifactError(ValueError):
    """A file is missing, or does not match its provenance."""

    def __init__(self, path: Path, problem: str) -> None:
        super().__init__(path, problem)
        self.path, self.problem = path, problem

    def __str__(self) -> str:
        return f"{self.path} {self.problem}; run `sobolab repair` to rebuild it"


class Cell(NamedTuple):
    """One value in an archive: the result of one call of the step's function."""

    labels: dict[str, Any]  # its scalar parameters and those of its inputs, such as n
    identifiers: list[Any]  # the spawn key of its random stream


class Output(NamedTuple):
    path: Path
    sha256: str


class Dependency(NamedTuple):
    """An input file, as it was when the job read it."""

    sha256: str
    key: str | None  # of its artifact; None for a file without provenance


@dataclass(frozen=True, eq=False)
class Artifact:
    rule: str
    call: Call
    inputs: InputPaths  # by the function's parameter names
    dependencies: dict[Path, Dependency]  # all inputs, named or not
    format: str  # "arrays", "graph", "measurement", "figure" or "files"
    cells: list[Cell]  # empty unless it is an archive
    outputs: dict[str, Output]  # by suffix or file name

    @property
    def path(self) -> Path:
        """The first output, which identifies the artifact."""
        return self.paths[0]

    @property
    def paths(self) -> list[Path]:
        return [output.path for output in self.outputs.values()]

    @property
    def hashes(self) -> dict[Path, str]:
        return dict(self.outputs.values())

    @property
    def key(self) -> str:
        """A hash of the call, the keys of the inputs and the cells, which determine the content."""
        input_keys = [
            dependency.key or dependency.sha256 for dependency in self.dependencies.values()
        ]
        return hash_json([self.call.to_json(), list(self.inputs), input_keys, self.cells])

    @property
    def source_paths(self) -> list[Path]:
        """The inputs that are artifacts."""
        return [path for path, dependency in self.dependencies.items() if dependency.key]


def hash_file(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def verify_file(path: Path, sha256: str) -> None:
    if not path.is_file():
        raise CorruptArtifactError(path, "is missing")
    if hash_file(path) != sha256:
        raise CorruptArtifactError(path, "does not match its recorded hash")


def normalise_path(path: str | os.PathLike[str]) -> Path:
    """Collapse `..` lexically, so that a symlinked results/ is not resolved."""
    return Path(os.path.normpath(path))


def flatten_inputs[T](inputs: Mapping[str, T | list[T]]) -> list[T]:
    """Return the paths of all named inputs, each of which is one path or a list."""
    return [
        path
        for value in inputs.values()
        for path in (value if isinstance(value, list) else [value])
    ]


def expand_directories(paths: list[Path]) -> list[Path]:
    """Replace each directory by the files below it, and remove duplicates."""
    expanded = (
        entry for path in paths for entry in (sorted(path.rglob("*")) if path.is_dir() else [path])
    )
    return list(dict.fromkeys(path for path in expanded if not path.is_dir()))


def locate_provenance(path: Path) -> Path:
    for depth in range(1, _MAX_REPORT_DEPTH + 1):
        directory = normalise_path(path.joinpath(*[".."] * depth))
        if (directory / PROVENANCE_DIRECTORY).is_dir():
            return directory / PROVENANCE_DIRECTORY / f"{os.path.relpath(path, directory)}.json"
    return path.with_name(f"{path.name}.json")


def has_provenance(path: Path) -> bool:
    """Return whether `path` has provenance of the current format.

    A user's JSON sidecar, such as data.csv.json, does not count. A truncated record does, so that
    reading it reports the corruption.
    """
    if not (provenance_path := locate_provenance(path)).is_file():
        return False
    with provenance_path.open("rb") as file:
        return _RECORD_PREFIX.startswith(file.read(len(_RECORD_PREFIX)))


def locate_described_file(provenance_path: Path) -> Path:
    """Invert `locate_provenance`."""
    return Path(
        *(part for part in provenance_path.with_suffix("").parts if part != PROVENANCE_DIRECTORY)
    )


def write_provenance(artifact: Artifact) -> None:
    for path, sha256 in artifact.outputs.values():

        def make_relative(target: Path, start: Path = path.parent) -> str:
            stays_absolute = target.is_absolute() and not start.is_absolute()
            return str(target) if stays_absolute else os.path.relpath(target, start)

        record = {
            "format_version": FORMAT_VERSION,
            "sha256": sha256,
            "key": artifact.key,
            "rule": artifact.rule,
            "format": artifact.format,
            "call": json.loads(artifact.call.to_json()),
            "inputs": artifact.inputs,
            "dependencies": {
                make_relative(input_path): dependency
                for input_path, dependency in artifact.dependencies.items()
            },
            "outputs": artifact.outputs,
            "cells": artifact.cells,
        }
        fields = (
            f' "{name}": {json.dumps(value, default=make_relative)}'
            for name, value in record.items()
        )
        write_text(locate_provenance(path), "{\n" + ",\n".join(fields) + "\n}\n")


def read_provenance(path: Path) -> Artifact:
    """Return the artifact that a file belongs to. The file itself is not read."""
    provenance_path = locate_provenance(path)

    def resolve_path(relative: str | list[str]) -> Any:
        if isinstance(relative, list):
            return list(map(resolve_path, relative))
        return normalise_path(path.parent / relative)

    try:
        record = json.loads(provenance_path.read_bytes())
        if (version := record["format_version"]) != FORMAT_VERSION:
            raise KeyError(version)
        artifact = Artifact(
            rule=record["rule"],
            call=Call.from_json(json.dumps(record["call"])),
            inputs={name: resolve_path(relative) for name, relative in record["inputs"].items()},
            dependencies={
                resolve_path(relative): Dependency(*fields)
                for relative, fields in record["dependencies"].items()
            },
            format=record["format"],
            cells=[Cell(*cell) for cell in record["cells"]],
            outputs={
                name: Output(resolve_path(relative), sha256)
                for name, (relative, sha256) in record["outputs"].items()
            },
        )
        is_consistent = (
            artifact.key == record["key"]
            and artifact.hashes[normalise_path(path)] == record["sha256"]
        )
    except FileNotFoundError:
        raise CorruptArtifactError(provenance_path, "is missing") from None
    except ValueError, KeyError, TypeError, AttributeError:
        problem = f"is not valid provenance of format {FORMAT_VERSION}"
        raise CorruptArtifactError(provenance_path, problem) from None
    if not is_consistent:
        raise CorruptArtifactError(provenance_path, "does not match its own checksum")
    return artifact
