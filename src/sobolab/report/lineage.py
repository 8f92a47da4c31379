"""The lineage of an exhibit: the steps that produced it, as listed on the page."""

import json
import os
from collections import defaultdict
from functools import cache
from pathlib import Path
from textwrap import shorten
from typing import Any

from sobolab.artifacts.provenance import Artifact, locate_provenance, read_provenance

_MAX_LISTED_VALUES = 6
_MAX_VALUE_LENGTH = 300  # the arguments of write_page contain all of the report's text


class LineageReader:
    """Reads each provenance file once. Links are relative to `report_directory`."""

    def __init__(self, report_directory: Path) -> None:
        self._report_directory = report_directory
        self._read_provenance = cache(read_provenance)

    def list_steps(self, paths: list[Path]) -> list[dict[str, Any]]:
        """Return the code and artifacts of each function upstream of `paths`, ancestors first."""
        artifacts: dict[Path, Artifact] = {}
        for path in paths:
            self._collect_ancestors(path, artifacts)
        artifacts_by_function = defaultdict(list)
        for artifact in artifacts.values():
            artifacts_by_function[", ".join(artifact.call.addresses)].append(artifact)
        return [
            {
                "function": function,
                "code": group[0].call.code,
                "libraries": group[0].call.libraries,
                "parameters": format_parameters(group),
                "files": [self._build_links(artifact.path) for artifact in group],
            }
            for function, group in artifacts_by_function.items()
        ]

    def _build_links(self, path: Path) -> list[str]:
        targets = path, locate_provenance(path)
        return [os.path.relpath(target, self._report_directory) for target in targets]

    def _collect_ancestors(self, path: Path, artifacts: dict[Path, Artifact]) -> None:
        artifact = self._read_provenance(path)
        if artifact.path not in artifacts:
            for source in artifact.source_paths:
                self._collect_ancestors(source, artifacts)
            artifacts[artifact.path] = artifact


def format_parameters(artifacts: list[Artifact]) -> str:
    """List the distinct values of each argument with which `artifacts` were computed."""
    parameters = defaultdict(list)
    for call in (artifact.call for artifact in artifacts):
        for point in call.points:
            for name, value in (call.constants | point.values).items():
                parameters[name].append(value)
            if call.seed is not None:
                parameters["seed"].append(call.seed)
            if point.replicates:
                parameters["replicate"] += range(*point.replicates)
    return "; ".join(f"{name} = {_format_values(values)}" for name, values in parameters.items())


def _format_values(values: list[Any]) -> str:
    distinct = dict.fromkeys(
        json.dumps(value, default=lambda reference: reference.address) for value in values
    )
    if len(distinct) > _MAX_LISTED_VALUES and all(
        isinstance(value, int | float) for value in values
    ):
        return f"{min(values)} to {max(values)}"
    return ", ".join(shorten(text, _MAX_VALUE_LENGTH, placeholder=" ...") for text in distinct)
