"""The `params` of a step, which Snakemake evaluates for every job before it starts the first.

- `call`: the function, its arguments, the seed, the code fingerprint and the library versions.
- `files`: the paths of the inputs by name, and of the outputs.
- `input_state`: a hash of the named inputs, and of the token of `read_rerun_token`.
- `runner`: the command that reads `call` and `files`.

`call` and `input_state` are rerun triggers. A param whose function takes `input` or `output` is
not, so `input_state` takes its value from `files`, which is evaluated just before it.
"""

import json
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Protocol

from sobolab.artifacts.call import Call, Point, fingerprint_call, hash_json
from sobolab.artifacts.provenance import flatten_inputs
from sobolab.pipeline.environment import format_job_command
from sobolab.pipeline.grid import GridRegistry
from sobolab.pipeline.points import Arguments
from sobolab.pipeline.triggers import read_rerun_token
from sobolab.report.directory import require_replaceable
from sobolab.source.references import is_user_function
from sobolab.source.signatures import read_signature

type Params = dict[str, Callable[..., str]]


class RunContext(Protocol):
    """The members of `Run` that a step uses."""

    config: Any
    grids: GridRegistry
    report_directory: Path
    log_directory: Path

    @property
    def declared_files(self) -> dict[str, str]: ...

    def get_settings(self, study: str) -> Mapping[str, Any]: ...


@dataclass
class StepParams:
    run: RunContext
    function: str
    study: str
    arguments: Arguments
    stream: str | None
    paths: dict[str, str]  # inputs that are given as arguments
    _input_states: dict[str, str] = field(default_factory=dict, init=False)  # by wildcards

    def __post_init__(self) -> None:
        self._argument_names = [*self.arguments.names, *self.arguments.values]
        self._supplied_names = self._argument_names + ["rng"] * (self.stream is not None)
        _require_parameters(self.function, self._supplied_names)

    def as_dict(self) -> Params:
        return {
            "call": self._serialise_call,
            "files": self._serialise_files,
            "input_state": self._get_input_state,
            "runner": format_job_command,
        }

    def _serialise_call(self, wildcards: Any) -> str:
        grid = self.run.grids.find(wildcards.grid) if wildcards.get("grid") else None
        settings = self.run.get_settings(self.study)
        points = list(self.arguments.list_points(dict(wildcards.items()), grid, settings))
        constants, points = _extract_constants(points)
        seed = None if self.stream is None else self.run.config.seed
        call = Call(self.function, self._argument_names, constants, points, self.stream, seed)
        if any(map(is_user_function, call.addresses)):
            call = replace(call, declared_files=self.run.declared_files)
        code, libraries = fingerprint_call(call)
        return replace(call, code=code, libraries=libraries).to_json()

    def _serialise_files(self, wildcards: Any, input: Any, output: Any) -> str:
        inputs = {
            name: value if isinstance(value, str) else list(value) for name, value in input.items()
        }
        inputs |= self.paths
        _require_parameters(self.function, [*inputs, *self._supplied_names], is_complete=True)
        report_directory = self.run.report_directory
        for path in map(Path, output):
            if path.is_relative_to(report_directory):
                require_replaceable(report_directory, path)
        # Keep the first evaluation: later ones would see the files that this run has changed.
        if (key := repr(list(wildcards))) not in self._input_states:
            token = read_rerun_token([*input, *self.paths.values()], output)
            self._input_states[key] = hash_json([inputs, token])
        named_paths = set(flatten_inputs(inputs))
        files = {
            "inputs": inputs,
            "unnamed_inputs": [path for path in input if path not in named_paths],
            "outputs": list(output),
            "report_directory": str(report_directory),
            "log_directory": str(self.run.log_directory),
        }
        return json.dumps(files, separators=(",", ":"))

    def _get_input_state(self, wildcards: Any) -> str:
        return self._input_states[repr(list(wildcards))]


def select_call(select: Callable[[Any], Params]) -> Params:
    """Return the `params` of a rule whose function depends on its wildcards."""
    return {
        "call": lambda wildcards: select(wildcards)["call"](wildcards),
        "files": lambda wildcards, input, output: select(wildcards)["files"](
            wildcards, input, output
        ),
        "input_state": lambda wildcards: select(wildcards)["input_state"](wildcards),
        "runner": format_job_command,
    }


def _require_parameters(
    function: str, argument_names: list[str], is_complete: bool = False
) -> None:
    signature = read_signature(function)
    declaration = f"{function}({', '.join(signature.parameters)})"
    if repeated := [name for name, count in Counter(argument_names).items() if count > 1]:
        raise ValueError(f"{declaration} is given {repeated[0]!r} twice")
    unknown = [name for name in argument_names if name not in signature.parameters]
    if unknown and not signature.accepts_any_keyword:
        raise ValueError(f"{declaration} has no parameter {unknown[0]!r}")
    if is_complete and (
        missing := [name for name in signature.required if name not in argument_names]
    ):
        remedy = 'pass stream="NAME"' if missing[0] == "rng" else "name it as an input, or pass it"
        raise ValueError(f"{declaration} is not given {missing[0]!r}: {remedy} to describe_call")


def _extract_constants(points: list[Point]) -> tuple[dict[str, Any], list[Point]]:
    """Separate the values that all points share, which keeps a job's command short."""
    constants = {
        name: value
        for name, value in (points[0].values.items() if points else ())
        if all(
            name in point.values and repr(point.values[name]) == repr(value) for point in points[1:]
        )
    }
    return constants, [
        point._replace(
            values={name: value for name, value in point.values.items() if name not in constants}
        )
        for point in points
    ]
