"""What a user waits for, as ratios to a baseline that is measured in the same run."""

import os
import re
import signal
import subprocess
import sys
import tempfile
import time
import timeit
from collections.abc import Callable, Iterator
from itertools import zip_longest
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.datasets import make_blobs

import sobolab
from benchmarks import families
from benchmarks.harness import Job, Row

_ROOT = Path(__file__).parents[1]
_BASELINE_COMMIT = "0457406"
_TIME_SLICE_SECONDS = 2
_SMALL_CALLS_SCRIPT = """
import time, numpy as np, sobolab
X, y = np.random.default_rng(0).random((2000, 2)), np.random.default_rng(1).normal(size=2000)
for _ in range(2):
    start = time.perf_counter()
    for _ in range(10):
        graph = sobolab.knn_graph(X, 10)
        sobolab.smooth(graph, y, 3), sobolab.signal_test(graph, y, 3), sobolab.eigenvalues(graph, 5)
print(time.perf_counter() - start)
"""
_LARGE_CALLS_SCRIPT = """
import time, numpy as np, sobolab
X, y = np.random.default_rng(0).random((50_000, 3)), np.random.default_rng(1).normal(size=50_000)
for _ in range(2):
    start = time.perf_counter()
    for _ in range(30):
        sobolab.smooth(sobolab.knn_graph(X, 10), y, 3)
print(time.perf_counter() - start)
"""


def _build_row(case: str, seconds: float, baseline: str, baseline_seconds: float) -> Row:
    times = {"seconds": seconds, "baseline": baseline, "baseline_seconds": baseline_seconds}
    return {"case": case, **times, "relative_time": seconds / baseline_seconds}


class _Clone:
    """A fresh clone of one commit, with its environment installed and its own kernel cache."""

    def __init__(self, commit: str, directory: Path) -> None:
        ignored = ("PYTHONDONTWRITEBYTECODE", "VIRTUAL_ENV")
        environment = {name: value for name, value in os.environ.items() if name not in ignored}
        environment["NUMBA_CACHE_DIR"] = f"{directory}.cache"
        self.options: dict[str, Any] = {"shell": True, "cwd": directory, "env": environment}
        subprocess.run(["git", "clone", "--quiet", _ROOT, directory], check=True)
        self.time_command(f"git checkout --quiet {commit}")
        readme = (directory / "README.md").read_text()
        self.workflow, self.tests = re.findall(r"^python3 -m venv .*", readme, re.MULTILINE)[:2]
        example = re.findall(r"```python\n(.*?)```", readme, re.S)[0]
        (directory.parent / f"{directory.name}.py").write_text(example)
        self.example = f".venv/bin/python ../{directory.name}.py"
        self.time_command(f"{self.workflow} --dry-run")  # installs the environment

    def time_command(self, command: str, repeat_count: int = 1) -> float:
        def run_command() -> None:
            result = subprocess.run(command, capture_output=True, **self.options)
            if result.returncode:
                output = (result.stdout + result.stderr)[-9000:].decode()
                raise RuntimeError(f"{command}:\n{output}")

        return min(timeit.repeat(run_command, number=1, repeat=repeat_count))

    def iter_workflow_slices(self) -> Iterator[float]:
        """Run the workflow for one time slice per iteration, and yield each slice's seconds."""
        streams = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        process = subprocess.Popen(self.workflow, start_new_session=True, **streams, **self.options)
        while process.returncode is None:
            start = time.perf_counter()
            os.killpg(process.pid, signal.SIGCONT)
            try:
                process.wait(_TIME_SLICE_SECONDS)
            except subprocess.TimeoutExpired:
                os.killpg(process.pid, signal.SIGSTOP)
            yield time.perf_counter() - start
        if process.returncode:
            raise subprocess.CalledProcessError(process.returncode, self.workflow)


def _time_interleaved_workflows(clones: list[_Clone]) -> list[float]:
    """Time the default runs in alternating time slices, which cancels drift in the host's speed."""
    slices = zip_longest(*map(_Clone.iter_workflow_slices, clones), fillvalue=0.0)
    return list(np.sum(list(slices), axis=0))


def measure_command_waits() -> Iterator[Row]:
    """Run the README's commands alternately in clones of HEAD and of the baseline commit."""
    fit = ".venv/bin/sobolab fit examples/hillside.csv --target moisture --out build/fit"
    rerun = ".venv/bin/snakemake --cores 2"
    with tempfile.TemporaryDirectory() as directory:
        clones = [_Clone(commit, Path(directory, commit)) for commit in ("HEAD", _BASELINE_COMMIT)]
        timers: dict[str, Callable[[], list[float]]] = {
            "Python example, nothing compiled": lambda: [x.time_command(x.example) for x in clones],
            "Python example": lambda: [x.time_command(x.example, 3) for x in clones],
            "sobolab fit, 400 rows": lambda: [x.time_command(fit, 4) for x in clones],
            "default run": lambda: _time_interleaved_workflows(clones),
            "nothing to do": lambda: [x.time_command(rerun, 3) for x in clones],
            "tests": lambda: [x.time_command(x.tests) for x in clones],
        }
        for case, timer in timers.items():
            seconds, baseline_seconds = timer()
            row = _build_row(case, seconds, _BASELINE_COMMIT, baseline_seconds)
            print(row, flush=True)  # so that a later failure loses no timing
            yield row


def measure_call_waits() -> Iterator[Row]:
    def time_job(job: Job, repeat_count: int = 2) -> float:
        return min(timeit.repeat(job, number=1, repeat=repeat_count))

    for case, script in {
        "small calls, every core busy": _SMALL_CALLS_SCRIPT,
        "calls on 50,000 points, every core busy": _LARGE_CALLS_SCRIPT,
    }.items():
        default_seconds = _time_busy_calls(script, {})
        serial_seconds = _time_busy_calls(script, {"NUMBA_NUM_THREADS": "1"})
        yield _build_row(case, default_seconds, "one thread", serial_seconds)
    rng = np.random.default_rng(3)
    for name, spread in {"separate clusters": 2, "touching clusters": 6}.items():
        X = make_blobs(60_000, 50, centers=15, cluster_std=spread, random_state=3)[0]
        graph, Y = sobolab.knn_graph(X, 10), rng.normal(size=(60_000, 200))
        y = Y[:, 0].copy()
        solve_seconds = time_job(lambda: sobolab.smooth(graph, y, 3), 20)
        test_seconds = time_job(lambda: sobolab.signal_test(graph, y))
        yield _build_row(f"signal_test, {name}", test_seconds, "one solve", solve_seconds)
        column_seconds = time_job(lambda: sobolab.smooth(graph, Y, 3))
        yield _build_row(f"200 columns, {name}", column_seconds, "200 solves", 200 * solve_seconds)

    seconds = []
    for n in (20_000, 20_001):
        graph = sobolab.Graph.from_adjacency(families.build_adjacency("scale-free", n, 0))
        signal = sobolab.smooth(graph, rng.normal(size=n), 3)
        y, weights = signal / signal.std() + rng.normal(size=n), rng.random(n) < 0.1
        seconds.append(time_job(lambda: sobolab.denoise(graph, y, weights), 3))
    yield _build_row("denoise, scale-free, 20,000 nodes", seconds[0], "20,001 nodes", seconds[1])


def _time_busy_calls(script: str, variables: dict[str, str]) -> float:
    spin = [sys.executable, "-c", "while True: pass"]
    processes = [subprocess.Popen(spin) for _ in range(os.process_cpu_count() or 1)]
    try:
        command = [sys.executable, "-c", script]
        return min(
            float(subprocess.check_output(command, env=os.environ | variables)) for _ in range(3)
        )
    finally:
        for process in processes:
            process.kill()
            process.wait()
