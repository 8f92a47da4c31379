"""Wall-clock times of whole processes: start-up, compilation, the commands and the workflow."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd

from benchmarks.harness import Row, read_peak_mb
from benchmarks.inputs import Problem
from sobolab.estimators.limits import MAX_ROWS

_ALL_KERNELS_SCRIPT = """
import numpy as np, sobolab
X, y = np.random.default_rng(0).random((12000, 2)), np.random.default_rng(1).normal(size=12000)
graph = sobolab.radius_graph(X, 0.03)
sobolab.smooth(graph, y, [0.1, 0.2, 0.3, 1e8]), sobolab.eigenvalues(graph, 3)
sobolab.signal_test(graph, y, 0.1), sobolab.signal_test(sobolab.knn_graph(X[:, 0], 9), y, 1e4)
sobolab.LaplacianRegressor().fit(X[:2000], y[:2000]).fitted_values_
sobolab.eigenvalues(sobolab.knn_graph(X, 4), 20)
for k, p, d in (1, 1.25, 1), (1, 2.5, 2), (2, 2, 1), (2, 2, 3):
    f = sobolab.interpolate(sites := np.random.default_rng(2).random((30, d)), y[:30], k, p)
    f(sites), f.gamma
"""
_SOBOLAB = "-m", "sobolab"


def measure_process(
    case_name: str,
    directory: str,
    *arguments: str,
    expected_exit_code: int = 0,
    environment: dict[str, str] | None = None,
) -> Row:
    """Run Python with `arguments` in `directory`, and return its seconds and peak memory."""
    start = time.perf_counter()
    process = subprocess.Popen(
        [sys.executable, *arguments],
        cwd=directory,
        env=os.environ | (environment or {}),
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
    _, wait_status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(wait_status)
    if process.returncode != expected_exit_code:
        raise RuntimeError(
            f"{case_name}: exit code {process.returncode}, expected {expected_exit_code}"
        )
    # A child inherits its parent's ru_maxrss, so only a higher value measures the child.
    peak_mb = usage.ru_maxrss / 1e3 if usage.ru_maxrss / 1e3 > read_peak_mb() else None
    return {"case": case_name, "seconds": time.perf_counter() - start, "peak_mb": peak_mb}


def measure_commands() -> list[Row]:
    with tempfile.TemporaryDirectory() as directory:
        environment = {"NUMBA_CACHE_DIR": str(Path(directory, "cache"))}
        rows = [
            measure_process("sobolab --help", directory, *_SOBOLAB, "--help"),
            measure_process("importing smooth", directory, "-c", "from sobolab import smooth"),
        ]
        for name in "every kernel, compiling", "every kernel, cached":
            rows.append(
                measure_process(name, directory, "-c", _ALL_KERNELS_SCRIPT, environment=environment)
            )
        for n, d in (100, 2), (2000, 2), (2000, 10), (2000, 64), (10**6, 2):
            problem = Problem(n, d)
            rows.append(_measure_fit(problem, directory, environment))
            name, arguments = f"sobolab predict, {problem}", (*_SOBOLAB, "predict", "fit", "t.csv")
            rows.append(measure_process(name, directory, *arguments, environment=environment))
    return rows


def measure_size_limits() -> list[Row]:
    """Measure `sobolab fit` on the largest tables that it accepts."""
    with tempfile.TemporaryDirectory() as directory:
        return [_measure_fit(Problem(n, d), directory) for d, n in MAX_ROWS]


def _measure_fit(
    problem: Problem, directory: str, environment: dict[str, str] | None = None
) -> Row:
    table = pd.DataFrame(problem.X).add_prefix("x").assign(y=problem.y).round(6)
    table.to_csv(Path(directory, "t.csv"), index=False)
    name = f"sobolab fit, {problem}"
    arguments = *_SOBOLAB, "fit", "t.csv", "--target", "y", "--out", "fit"
    return measure_process(name, directory, *arguments, environment=environment)


def measure_workflow() -> list[Row]:
    """Measure a default run, its longest job and its audit, and then one study."""
    run_arguments = *_SOBOLAB, "run", "--cores", "2"
    with tempfile.TemporaryDirectory() as directory:
        run_row = measure_process("every study", directory, *run_arguments)
        jobs = pd.concat(pd.read_csv(x, sep="\t") for x in Path(directory).glob("logs/**/*.tsv"))
        options = "--config", "run=alone", "studies=figure1"
        return [
            run_row,
            {"case": "the longest job", "seconds": jobs["s"].max()},
            measure_process("sobolab audit", directory, *_SOBOLAB, "audit"),
            measure_process("Figure 1 alone", directory, *run_arguments, *options),
        ]
