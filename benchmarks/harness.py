"""Time a sobolab job and its peers in alternating rounds, after checking that their results agree.

A job is a function of no arguments. A peer is a baseline: another job with the same result.
"""

import gc
import time
from collections.abc import Callable, Mapping
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np

Job = Callable[[], Any]
Row = dict[str, Any]  # one row of an output table, keyed by column
Patches = dict[str, Any]  # replacement objects, keyed by dotted path within the sobolab package

_ROUND_COUNT = 3
_MIN_ROUND_SECONDS = 0.15  # in each round, a job repeats until its calls total this duration
_SLOW_JOB_SECONDS = 2.5  # a slower peer runs once; a slower sobolab job also runs in round 0
_COOLDOWN_SECONDS = 0.15  # lets the previous job's threads stop spin-waiting


def compute_relative_error(actual: Any, expected: Any) -> float:
    """Return the relative error of a scalar, or of an array in the maximum norm."""
    if np.ndim(actual):
        return float(abs(actual - expected).max() / abs(expected).max())
    return abs(actual / expected - 1)


@dataclass(frozen=True)
class Case:
    """A sobolab job and its peers, on one input.

    `gap(result, peer_result)` measures their discrepancy, which must not exceed `tolerance`.
    """

    name: str
    job: Job
    peers: Mapping[str, Job] = field(default_factory=dict)
    tolerance: float = 1e-6
    gap: Callable[[Any, Any], float] = compute_relative_error


def make_patched_case(
    name: str, job: Job, patches_by_peer: dict[str, Patches], tolerance: float = 1e-5
) -> Case:
    """Return a case in which each peer is `job` itself, run with that peer's patches applied.

    A patch target omits the "sobolab." prefix, as in "linalg.factor.dispatch.factor_banded".
    """

    def run_patched(patches: Patches) -> Any:
        with ExitStack() as stack:
            for target, replacement in patches.items():
                stack.enter_context(patch(f"sobolab.{target}", replacement))
            return job()

    peers = {peer: partial(run_patched, patches) for peer, patches in patches_by_peer.items()}
    return Case(name, job, peers, tolerance)


# Compile the parallel builds at once, so that a time does not depend on the kernel cache's state.
@patch("sobolab.native.jit._MAX_SERIAL_SECONDS", -1)
def measure_case(case: Case) -> list[Row]:
    """Return a row for each peer, with the minimum time of each job over alternating rounds."""
    jobs = {"sobolab": case.job, **case.peers}
    results, seconds, extra_mb = {}, {}, {}
    for name, job in jobs.items():
        results[name], seconds[name], extra_mb[name] = _measure_first_call(job)
    gaps = {name: case.gap(results["sobolab"], results[name]) for name in case.peers}
    if mismatches := {name: gap for name, gap in gaps.items() if not gap <= case.tolerance}:
        raise AssertionError(
            f"{case.name}: the results differ by {mismatches}, above tolerance={case.tolerance:g}"
        )
    del results
    for round_index in range(_ROUND_COUNT):
        for name, job in jobs.items():
            if seconds[name] < _SLOW_JOB_SECONDS or (round_index == 0 and name == "sobolab"):
                seconds[name] = min(seconds[name], _measure_min_seconds(job))
    row = {"case": case.name, "seconds": seconds["sobolab"], "extra_mb": extra_mb["sobolab"]}
    return [
        row
        | {"peer": name, "peer_seconds": seconds[name], "peer_extra_mb": extra_mb[name]}
        | {"ratio": seconds[name] / seconds["sobolab"], "gap": gaps[name]}
        for name in case.peers
    ] or [row]


def _measure_first_call(job: Job) -> tuple[Any, float, float]:
    """Return the result of `job`, its seconds, and its increase of the peak memory in MB."""
    gc.collect()
    with suppress(OSError):
        Path("/proc/self/clear_refs").write_text("5")  # resets the peak resident set size
    initial_mb, start = read_peak_mb(), time.perf_counter()
    result = job()
    return result, time.perf_counter() - start, read_peak_mb() - initial_mb


def _measure_min_seconds(job: Job) -> float:
    time.sleep(_COOLDOWN_SECONDS)
    durations: list[float] = []
    while sum(durations) < _MIN_ROUND_SECONDS:
        start = time.perf_counter()
        job()
        durations.append(time.perf_counter() - start)
    return min(durations)


def read_peak_mb() -> float:
    """Return the peak resident set size of this process in MB, or NaN except on Linux."""
    status_path = Path("/proc/self/status")
    if not status_path.exists():
        return np.nan
    return int(status_path.read_text().split("VmHWM:")[1].split()[0]) / 1e3
