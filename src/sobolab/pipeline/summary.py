"""The last lines that a run prints: its verdicts and report, or the errors of its jobs."""

import csv
import json
import sys
import threading
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from sobolab.artifacts.job import ERROR_PREFIX
from sobolab.artifacts.provenance import CorruptArtifactError, read_provenance


class RunSummary:
    """The summary of a run.

    Snakemake skips `onsuccess` if there is nothing to do; `sobolab run` then prints `pending`.
    """

    pending: RunSummary | None = None

    def __init__(
        self,
        page: str,
        config_path: str,
        config: dict[str, Any],
        claim_paths: list[str],
        log_directory: Path,
    ) -> None:
        self._page, self._config_path = Path(page).absolute(), Path(config_path).absolute()
        self._config = config
        self._claim_paths = [Path(path).absolute() for path in claim_paths]
        self._log_directory = log_directory.absolute()
        self._start_time = time.time()
        RunSummary.pending = self

    def print(self) -> None:
        RunSummary.pending = None
        for line in [*self._format_verdicts(), *self._collect_errors()]:
            print(line, file=sys.stderr)

    def _format_verdicts(self) -> Iterator[str]:
        if self._is_report_current():
            yield f"Claims: {_format_verdict_counts(self._claim_paths)}"
            yield f"Report: {self._page}"
            return
        for path in filter(self._is_from_this_run, self._claim_paths):
            yield f"Claims of {path.stem}: {_format_verdict_counts([path])}"
        state = "is out of date" if self._page.exists() else "is not written yet"
        yield f"Report: {self._page} {state}; a run with no target makes it"

    def _is_report_current(self) -> bool:
        try:
            dependencies = read_provenance(self._page).dependencies.items()
            return (
                self._page.exists()
                and json.loads(self._config_path.read_bytes()) == self._config
                and all(
                    path.exists() and read_provenance(path).key == dependency.key
                    for path, dependency in dependencies
                )
            )
        except CorruptArtifactError, OSError, ValueError:
            return False

    def _collect_errors(self) -> Iterator[str]:
        for path in filter(self._is_from_this_run, self._log_directory.rglob("*.log")):
            _, prefix, message = path.read_text("utf-8", "replace").rpartition(ERROR_PREFIX)
            if prefix:
                yield prefix + message.rstrip()

    def _is_from_this_run(self, path: Path) -> bool:
        return path.is_file() and path.stat().st_mtime >= self._start_time


def cancel_timers() -> None:
    """Cancel the timers of Snakemake's rate limiter, which delay the exit by up to 10 s."""
    for thread in threading.enumerate():
        if isinstance(thread, threading.Timer):
            thread.cancel()


def _format_verdict_counts(paths: list[Path]) -> str:
    counts: Counter[str] = Counter()
    for path in paths:
        with path.open(encoding="utf-8", newline="") as file:
            counts.update(row["verdict"] for row in csv.DictReader(file))
    return (
        f"{counts['holds']} hold, {counts['fails']} fail, {counts['inconclusive']} inconclusive; "
        f"{counts['refuted']} errata confirmed"
    )
