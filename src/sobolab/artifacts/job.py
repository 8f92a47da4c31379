"""The command that each job runs: it reads a rule's params, runs the step, and reports errors."""

import json
import os
import sys
import time
import traceback
from argparse import ArgumentParser
from pathlib import Path
from typing import Any, TextIO

from sobolab.artifacts.call import Call
from sobolab.artifacts.provenance import (
    PROVENANCE_DIRECTORY,
    Artifact,
    flatten_inputs,
    normalise_path,
)
from sobolab.artifacts.step import run_step
from sobolab.home import METADATA_MARKER
from sobolab.source.modules import is_user_module

ERROR_PREFIX = "sobolab: rule "


def main(argv: list[str], stdin: TextIO) -> int:
    """Run one job and return its exit status.

    `stdin` has two lines of JSON, the params `call` and `files`, which can be too long for argv.
    """
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--log", required=True, type=Path)
    parser.add_argument("--memory-mb")
    arguments = parser.parse_args(argv)
    # Slurm's job step unsets SLURM_MEM_PER_NODE, from which sobolab.memory reads the limit.
    if "SLURM_JOB_ID" in os.environ and "SLURM_MEM_PER_CPU" not in os.environ:
        os.environ.setdefault("SLURM_MEM_PER_NODE", arguments.memory_mb or "0")

    call_json, files_json = stdin
    files = json.loads(files_json)
    rule = parse_rule_name(arguments.log, files["log_directory"])
    start = time.perf_counter()
    try:
        artifact = run_job(rule, Call.from_json(call_json), files, monitor_reads=True)
    except Exception as error:
        summary = _summarise_error(rule, error)
        print(summary, file=sys.stderr)
        arguments.log.write_text(f"{traceback.format_exc()}\n{summary}\n", "utf-8")
        return 1
    call_count, seconds = len(artifact.cells) or 1, time.perf_counter() - start
    summary = f"{artifact.call.function}: {call_count} calls in {seconds:.1f} s"
    arguments.log.write_text("\n".join([summary, *map(str, artifact.paths), ""]), "utf-8")
    return 0


def parse_rule_name(log_path: Path, log_directory: str) -> str:
    """Return RULE from a `log_path` of the form `<logs>/RULE.log` or `<logs>/RULE/...`."""
    is_inside = log_path.is_relative_to(log_directory)
    name = log_path.relative_to(log_directory).parts[0] if is_inside else log_path.name
    return name.removesuffix(".log")


def run_job(
    rule: str, call: Call, files: dict[str, Any], *, monitor_reads: bool = False
) -> Artifact:
    inputs = {
        name: list(map(normalise_path, value)) if isinstance(value, list) else normalise_path(value)
        for name, value in files["inputs"].items()
    }
    unnamed_paths = [
        path for path in (*files["unnamed_inputs"], *call.declared_files) if path != METADATA_MARKER
    ]
    outputs = list(map(normalise_path, files["outputs"]))
    report_directory = files["report_directory"]
    if any(path.is_relative_to(report_directory) for path in outputs):
        Path(report_directory, PROVENANCE_DIRECTORY).mkdir(parents=True, exist_ok=True)
    return run_step(
        rule,
        call,
        inputs,
        [*flatten_inputs(inputs), *map(normalise_path, unnamed_paths)],
        outputs,
        requires_source=METADATA_MARKER not in files["unnamed_inputs"],
        monitor_reads=monitor_reads,
    )


def _summarise_error(rule: str, error: Exception) -> str:
    """Format `error` with only the frames from the first to the last in a user module."""
    frames = list(traceback.walk_tb(error.__traceback__))
    user_indices = [
        index
        for index, (frame, _) in enumerate(frames)
        if is_user_module(frame.f_globals.get("__name__", ""))
    ]
    if user_indices:
        frames = frames[user_indices[0] : user_indices[-1] + 1]
    elif isinstance(error, ValueError | OSError | ArithmeticError | SyntaxError):
        frames = []  # the message names the cause
    lines = [
        *traceback.StackSummary.extract(frames).format(),
        *traceback.format_exception_only(error),
    ]
    return f"{ERROR_PREFIX}{rule} failed:\n{''.join(lines).rstrip()}"
