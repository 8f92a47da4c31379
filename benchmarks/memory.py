"""Peak process memory, and the fraction of the memory bandwidth that the sparse product uses."""

import multiprocessing
import timeit
from concurrent.futures import ProcessPoolExecutor

import numba
import numpy as np

from benchmarks.harness import Row, read_peak_mb
from benchmarks.inputs import Problem
from sobolab import radius_graph, smooth
from sobolab.checks import Array
from sobolab.linalg.products import apply_laplacian
from sobolab.linalg.tiles import get_tiles


def measure_peak_memory() -> list[Row]:
    """Build a graph and smooth in a new process. The peak includes the interpreter and imports."""
    rows = []
    for library, problem in (
        ("sobolab", Problem(10**6, 2, 1.08)),
        ("SciPy", Problem(10**6, 2, 1.08)),
        ("sobolab", Problem(10**7, 2, 2.6)),
    ):
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            seconds, peak_mb = pool.submit(_measure_fit, library, problem).result()
        rows.append({"case": f"{library}, {problem}", "seconds": seconds, "peak_mb": peak_mb})
    return rows


def _measure_fit(library: str, problem: Problem) -> tuple[float, float]:
    """Return the seconds of one fit, and the peak memory of this process in MB."""
    X, y, rho = problem.X, problem.y, problem.rho
    if library == "sobolab":
        seconds = timeit.timeit(lambda: smooth(radius_graph(X, problem.radius), y, rho), number=1)
    else:
        from benchmarks.peers import smooth_points  # its imports must not count against sobolab

        seconds = timeit.timeit(lambda: smooth_points(X, problem.radius, y, rho), number=1)
    return seconds, read_peak_mb()


def measure_bandwidth() -> list[Row]:
    """Compare the bytes per second of a Laplacian product with those of a parallel sum."""
    problem = Problem(10**6, 2)
    L, x, out = problem.build_graph().inner, problem.y, np.empty(problem.n)
    buffer = np.ones(10**8)
    sum_seconds = min(timeit.repeat(lambda: _sum_in_parallel(buffer), number=1, repeat=8))
    sum_bandwidth = buffer.nbytes / sum_seconds
    seconds = min(timeit.repeat(lambda: apply_laplacian(L, 1, x, out), number=1, repeat=20))
    ranges = get_tiles(L).ranges
    bandwidth = (6 * np.diff(ranges).sum() + ranges.nbytes + 3 * x.nbytes) / seconds
    return [
        {
            "case": str(problem),
            "seconds": seconds,
            "gb_per_s": bandwidth / 1e9,
            "share": bandwidth / sum_bandwidth,
        }
    ]


@numba.njit(parallel=True, fastmath=True)
def _sum_in_parallel(values: Array) -> float:
    return values.sum()
