"""Call a step's function on its decoded inputs, and encode what it returns.

A step with an .npz output is called once for each task. Any other step is called once.
"""

import inspect
import re
from annotationlib import Format
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from copy import deepcopy
from pathlib import Path
from typing import Any, NamedTuple

from sobolab.artifacts.call import Call
from sobolab.artifacts.cells import Task, create_generator, list_step_tasks
from sobolab.artifacts.formats.archive import open_archive, write_archive
from sobolab.artifacts.provenance import Artifact, Cell, InputPaths
from sobolab.source.references import FunctionReference, import_function


class StepResult(NamedTuple):
    format: str
    cells: list[Cell]
    paths: dict[str, Path]  # the outputs, by the suffix or file name that identifies each


class StepInputs:
    """The decoder of a step's inputs. `sources` maps each input with provenance to its artifact."""

    def __init__(
        self, call: Call, paths: InputPaths, sources: Mapping[Path, Artifact], per_cell: bool
    ) -> None:
        self.call, self.sources = call, sources
        self.function = import_function(call.function)
        # A parameter that is annotated as a Path receives the path itself.
        parameters = inspect.signature(self.function, annotation_format=Format.STRING).parameters
        path_parameters = {
            name
            for name, parameter in parameters.items()
            if re.search(r"\bPath\b", str(parameter.annotation))
        }
        self.raw_paths = {name: path for name, path in paths.items() if name in path_parameters}
        self.paths = {name: path for name, path in paths.items() if name not in path_parameters}
        self.archives = {
            name: sources[path]
            for name, path in self.paths.items()
            if per_cell and isinstance(path, Path) and path in sources and sources[path].cells
        }

    @contextmanager
    def open(self) -> Iterator[Callable[[Task], dict[str, Any]]]:
        """Yield a function that returns a task's keyword arguments."""
        call = self.call
        shared_inputs = {
            name: self._read_input(path)
            for name, path in self.paths.items()
            if name not in self.archives
        }
        with ExitStack() as stack:
            readers = {
                name: stack.enter_context(open_archive(artifact.path, artifact.format))
                for name, artifact in self.archives.items()
            }

            def build_arguments(task: Task) -> dict[str, Any]:
                arguments = {
                    name: _import_references(task.values[name]) for name in call.argument_names
                }
                arguments |= deepcopy(shared_inputs) | self.raw_paths
                arguments |= {
                    name: readers[name].read_value(index)
                    for name, index in task.input_indices.items()
                }
                if call.stream is not None:
                    arguments["rng"] = create_generator(call, task.cell)
                return arguments

            yield build_arguments

    def _read_input(self, input_path: Path | list[Path]) -> Any:
        """Decode measurements as one data frame, other archives as values, and CSV as a frame."""
        paths = input_path if isinstance(input_path, list) else [input_path]
        formats = {self.sources[path].format if path in self.sources else None for path in paths}
        if formats == {"measurement"}:
            from sobolab.artifacts.formats.table import concatenate_rows

            cells = (cell for path in paths for cell in self._read_cells(path, "rows/"))
            return concatenate_rows(labels | measurement.rows for labels, measurement in cells)
        values = [value for path in paths for value in self._read_file(path)]
        return values if isinstance(input_path, list) or len(values) > 1 else values[0]

    def _read_file(self, path: Path) -> list[Any]:
        if path in self.sources and self.sources[path].cells:
            return [value for _, value in self._read_cells(path)]
        if path in self.sources and path.suffix == ".csv":
            from sobolab.artifacts.formats.table import decode_table

            return [decode_table(path.read_bytes())]
        return [path]

    def _read_cells(self, path: Path, prefix: str = "") -> Iterator[tuple[dict[str, Any], Any]]:
        with open_archive(path, self.sources[path].format) as archive:
            for index, cell in enumerate(self.sources[path].cells):
                yield cell.labels, archive.read_value(index, prefix)


def compute_outputs(
    call: Call, inputs: InputPaths, sources: Mapping[Path, Artifact], destinations: dict[Path, Path]
) -> StepResult:
    """Compute a step. `destinations` maps each output to the path at which to write it."""
    outputs = list(destinations)
    is_archive = [path.suffix for path in outputs] == [".npz"]
    step_inputs = StepInputs(call, inputs, sources, per_cell=is_archive)
    tasks = list_step_tasks(call, step_inputs.archives)
    if len(tasks) != 1 and not (is_archive and tasks):
        raise ValueError(
            f"{call.function} would be called {len(tasks)} times for {outputs[0]}: a step must be "
            "called at least once, and only an .npz output can hold several values"
        )
    with step_inputs.open() as build_arguments:

        def run_task(task: Task) -> Any:
            try:
                return step_inputs.function(**build_arguments(task))
            except Exception as error:
                if is_archive:
                    labels = ", ".join(
                        f"{name}={label!r}" for name, label in task.cell.labels.items()
                    )
                    error.add_note(f"with {labels}")
                raise

        if is_archive:
            # The SciPy layout doubles a graph's build time, so use it only for one-size paths
            # such as n4000/knn8.npz.
            scipy_layout = len(tasks) == 1 and bool(re.fullmatch(r"n\d+", outputs[0].parent.name))
            format = write_archive(destinations[outputs[0]], map(run_task, tasks), scipy_layout)
            return StepResult(format, [task.cell for task in tasks], {".npz": outputs[0]})
        value = run_task(tasks[0])
    format, contents = _encode_files(value, outputs)
    paths = {}
    for path in outputs:
        name = path.name if path.name in contents else path.suffix
        if name not in contents or name in paths:
            raise ValueError(
                f"{call.function} returned {list(contents)}, but no content for output {path}"
            )
        destinations[path].write_bytes(contents[name])
        paths[name] = path
    return StepResult(format, [], paths)


def _encode_files(value: Any, outputs: list[Path]) -> tuple[str, Mapping[str, bytes]]:
    if isinstance(value, Mapping) and all(isinstance(content, bytes) for content in value.values()):
        return "files", value
    suffixes = {path.suffix for path in outputs}
    if suffixes <= {".png", ".pdf"}:
        from sobolab.artifacts.formats.figure import encode_figure

        return "figure", encode_figure(value)
    if suffixes == {".csv"}:
        from sobolab.artifacts.formats.table import encode_table

        return "files", {".csv": encode_table(value)}
    raise ValueError(
        f"a step with outputs {sorted(suffixes)} must return a dict of bytes by suffix or file "
        f"name, got {type(value).__name__}"
    )


def _import_references(value: Any) -> Any:
    """Return a copy of a JSON value, with each function reference replaced by the function."""
    if isinstance(value, FunctionReference):
        return import_function(value.address)
    if isinstance(value, dict):
        return {name: _import_references(item) for name, item in value.items()}
    return list(map(_import_references, value)) if isinstance(value, list) else value
