"""Expand a step into function calls, by joining its points with the cells of its inputs."""

import json
import zlib
from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from sobolab.artifacts.call import Call
from sobolab.artifacts.provenance import Artifact, Cell
from sobolab.source.references import FunctionReference


class Task(NamedTuple):
    """One call of a step's function."""

    values: dict[str, Any]
    cell: Cell  # the labels and stream identifiers of its result
    input_indices: dict[str, int]  # the index of the cell that it reads, by input name


def list_step_tasks(call: Call, inputs: dict[str, Artifact]) -> list[Task]:
    """Return a task for each point, replicate and combination of matching input cells."""
    tasks = list(_iter_replicate_tasks(call))
    for index, (name, artifact) in enumerate(inputs.items()):
        tasks = list(_join_input(tasks, name, artifact, is_first=index == 0))
    return tasks


def create_generator(call: Call, cell: Cell) -> np.random.Generator:
    """Seed a generator from the run's seed and the cell's identifiers, which no rename changes."""
    spawn_key = [
        zlib.crc32(json.dumps(identifier).encode())
        for identifier in (call.stream, *cell.identifiers)
    ]
    return np.random.default_rng(np.random.SeedSequence(call.seed, spawn_key=spawn_key))


def _iter_replicate_tasks(call: Call) -> Iterator[Task]:
    for point in call.points:
        replicates = range(*point.replicates) if point.replicates else None
        for replicate_label in (
            [{}] if replicates is None else ({"replicate": replicate} for replicate in replicates)
        ):
            values = call.constants | point.values | replicate_label
            labels = {
                name: value.address if isinstance(value, FunctionReference) else value
                for name, value in values.items()
                if isinstance(value, str | int | float | FunctionReference)
            }
            yield Task(values, Cell(labels, [*point.identifiers, *replicate_label.values()]), {})


def _join_input(tasks: list[Task], name: str, artifact: Artifact, is_first: bool) -> Iterator[Task]:
    """Join on the labels that vary within `artifact`, and also on n and replicate if `is_first`."""
    cells = artifact.cells
    join_keys = [
        key
        for key, value in cells[0].labels.items()
        if (is_first and key in ("n", "replicate"))
        or any(cell.labels.get(key) != value for cell in cells)
    ]
    lookup_tables: dict[tuple[str, ...], dict[tuple[Any, ...], list[int]]] = {}
    for task in tasks:
        join_labels = {key: task.cell.labels[key] for key in join_keys if key in task.cell.labels}
        if (lookup_table := lookup_tables.get(tuple(join_labels))) is None:
            lookup_table = lookup_tables[tuple(join_labels)] = defaultdict(list)
            for cell_index, cell in enumerate(cells):
                lookup_table[tuple(map(cell.labels.get, join_labels))].append(cell_index)
        if not (matches := lookup_table.get(tuple(join_labels.values()))):
            raise ValueError(f"input {name}={artifact.path} holds no value with {join_labels}")
        for cell_index in matches:
            labels = cells[cell_index].labels | task.cell.labels
            identifiers = [*task.cell.identifiers, *cells[cell_index].identifiers]
            yield Task(
                task.values, Cell(labels, identifiers), task.input_indices | {name: cell_index}
            )
