"""Guards on Snakemake's rerun triggers, which are the only protection against stale results."""

import os
import secrets
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path

from sobolab.artifacts.atomic import write_text
from sobolab.artifacts.call import hash_json
from sobolab.artifacts.provenance import (
    Artifact,
    CorruptArtifactError,
    expand_directories,
    has_provenance,
    hash_file,
    normalise_path,
    read_provenance,
)
from sobolab.home import METADATA_MARKER

MAIN_PROCESS_VARIABLE = "SOBOLAB_MAIN_PROCESS"
_REQUIRED_TRIGGERS = {"MTIME", "PARAMS", "INPUT", "CODE", "SOFTWARE_ENV"}
_PROCESS_TOKEN = secrets.token_hex(8)
_UNSAFE_OPTIONS = ("rerun-triggers", "drop-metadata")


def create_metadata_marker() -> str:
    """Create the marker if it is missing. It is then newer than every output, so all jobs rerun."""
    if not (marker := Path(METADATA_MARKER)).exists():
        marker.parent.mkdir(parents=True, exist_ok=True)
        marker.touch()
    return METADATA_MARKER


def identify_main_process() -> None:
    """Start a run, and export the main process's token, which a cluster job inherits."""
    _get_run_token.cache_clear()  # Snakemake's API can run several workflows in one process
    os.environ.setdefault(MAIN_PROCESS_VARIABLE, _PROCESS_TOKEN)


def read_rerun_token(inputs: Iterable[str], outputs: Iterable[str]) -> str:
    """Return a token that changes when provenance shows a staleness that Snakemake would miss.

    Snakemake records the new params of a job that fails, and deletes its output. It does not
    rebuild a missing intermediate, so the next run would accept stale downstream results. It also
    misses an input that is replaced by an older file, or that changes inside a directory.
    """
    output_paths = list(map(normalise_path, outputs))
    token_path = Path(f"{METADATA_MARKER}.{hash_json(list(map(str, output_paths)))}")
    if os.environ.get(MAIN_PROCESS_VARIABLE) == _PROCESS_TOKEN:
        input_paths = [normalise_path(path) for path in inputs if path != METADATA_MARKER]
        with suppress(CorruptArtifactError):  # includes a job that has never run
            if _is_stale(read_provenance(output_paths[0]), input_paths):
                write_text(token_path, _get_run_token())
    return token_path.read_text() if token_path.exists() else ""


@cache
def _get_run_token() -> str:
    return secrets.token_hex(8)


def _is_stale(artifact: Artifact, input_paths: list[Path]) -> bool:
    recorded_inputs = artifact.dependencies.keys() & input_paths
    if not all(path.exists() for path in (*artifact.paths, *recorded_inputs)):
        return True
    # A new input that does not exist yet is left to Snakemake's own `input` trigger.
    files = set(filter(Path.exists, expand_directories(input_paths))) - set(artifact.source_paths)
    recorded_hashes = {
        path: dependency.sha256
        for path, dependency in artifact.dependencies.items()
        if dependency.key is None and any(map(path.is_relative_to, input_paths))
    }
    return {path: hash_file(path) for path in files if not has_provenance(path)} != recorded_hashes


def require_all_triggers(triggers: Iterable[str], keeps_metadata: bool) -> None:
    if keeps_metadata and set(triggers) >= _REQUIRED_TRIGGERS:
        return
    profiles = [
        str(path)
        for path in sorted(Path().glob("profiles/*/*.yaml"))
        if any(option in path.read_text("utf-8", "replace") for option in _UNSAFE_OPTIONS)
    ]
    # Snakemake ignores an ordinary exception in an input function if the rule's output exists.
    raise SystemExit(
        "sobolab: with `rerun-triggers` or `drop-metadata` set, a change would leave "
        f"stale results: remove both from {', '.join(profiles) or 'the command or its profile'}"
        ". If `sobolab run` wrote profiles/default/, delete that directory (see CHANGELOG.md)"
    )
