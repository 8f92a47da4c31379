"""The general interpolation solver, which has no peer: its gamma, and its scaling with n."""

import multiprocessing
import time

import numpy as np

from benchmarks.harness import Row, read_peak_mb
from sobolab import interpolate

_SMOOTHNESS_RATIOS = (1.1, 1.3, 1.5)  # kp / d, across the theorem's range
_SITE_COUNTS = (1, 5, 30, 200)
_SCALING_SITE_COUNTS = {  # keyed by (k, p, d)
    (2, 1.25, 2): (200, 800),
    (1, 4, 3): (200, 800),
    (3, 1.5, 4): (200, 800, 1000),
}


def measure_gamma() -> list[Row]:
    """Interpolate pure noise in each family of the theorem's range that the solver supports."""
    spaces = [
        (k, round(ratio * d / k, 3), d)
        for d in range(1, 5)
        for k in range(1, 5)
        for ratio in _SMOOTHNESS_RATIOS
        if ratio * d / k >= 1.2
    ]
    _compile_kernels()
    return [_measure_solve(*space, n) for space in spaces for n in _SITE_COUNTS]


def measure_scaling() -> list[Row]:
    """Run each case in a new process, so that the process's peak memory is that of the case."""
    cases = [(*space, n) for space, counts in _SCALING_SITE_COUNTS.items() for n in counts]
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        return pool.starmap(_measure_solve_and_memory, cases, chunksize=1)


def measure_edge_cases() -> list[Row]:
    """Measure gamma at a large p, and with two sites that are `gap` apart."""
    cases = [(1, 10.0, 2, None), (3, 1.4, 3, 1e-5)]
    return [_measure_solve(k, p, d, 30, gap) | {"gap": gap} for k, p, d, gap in cases]


def _compile_kernels() -> None:
    _measure_solve(2, 1.25, 2, 2)


def _measure_solve_and_memory(k: int, p: float, d: int, n: int) -> Row:
    _compile_kernels()
    row = _measure_solve(k, p, d, n)
    return row | {"peak_mb": read_peak_mb()}


def _measure_solve(k: int, p: float, d: int, n: int, gap: float | None = None) -> Row:
    rng = np.random.default_rng([k, d, n])
    X, y = rng.random((n, d)), rng.normal(size=n)
    if gap:
        X[1] = X[0] + gap / np.sqrt(d)
    start = time.perf_counter()
    f = interpolate(X, y, k, p, "general")
    solve_end = time.perf_counter()
    gamma = f.gamma  # computes the certificate
    seconds = {"solve_seconds": solve_end - start, "seconds": time.perf_counter() - start}
    return {"k": k, "p": p, "d": d, "n": n, "gamma": gamma} | seconds
