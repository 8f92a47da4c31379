"""The latency from SIGINT (Ctrl-C) to KeyboardInterrupt, in each kind of long-running call."""

import signal
import subprocess
import sys
import time

from benchmarks.harness import Row

_SCRIPT_TEMPLATE = """
import signal, sys, time
import numpy as np, sobolab
signal.signal(signal.SIGINT, signal.default_int_handler)
rng = np.random.default_rng(0)
def make_job(n):
    {setup}
    return lambda: {call}
make_job(300)()  # compiles the kernels
job = make_job({n})
print(flush=True)
try:
    job()
except KeyboardInterrupt:
    print(time.time(), flush=True)
"""
_PLANE_SETUP = "X, y = rng.random((n, 2)), rng.normal(size=n); graph = sobolab.knn_graph(X, 10)"
# Each value is the setup code, the call to interrupt, and n.
_CASES = {
    "knn_graph, d = 100": ("X = rng.random((n, 100))", "sobolab.knn_graph(X, 10)", 30_000),
    "radius_graph, d = 100": ("X = rng.random((n, 100))", "sobolab.radius_graph(X, 3)", 40_000),
    "smooth, order 2": (_PLANE_SETUP, "sobolab.smooth(graph, y, 1e6, order=2)", 500_000),
    "signal_test": (_PLANE_SETUP, "sobolab.signal_test(graph, y, 1000)", 500_000),
    "100 eigenvalues": (_PLANE_SETUP, "sobolab.eigenvalues(graph, 100)", 300_000),
    "all eigenvalues": (_PLANE_SETUP, "sobolab.eigenvalues(graph)", 7000),
    "the regressor, d = 64": (
        "X, y = rng.random((n, 64)), rng.normal(size=n)",
        "sobolab.LaplacianRegressor().fit(X, y).fitted_values_",
        40_000,
    ),
    "the planar minimiser": (_PLANE_SETUP, "sobolab.interpolate(X, y, 1, 2.5)", 6000),
    "the general solver": (_PLANE_SETUP, "sobolab.interpolate(X, y, 2, 1.25).gamma", 2000),
    "Matern, d = 5": (
        "X = 9 * rng.random((n, 5))",
        "sobolab.interpolate(X, X[:, 0], 3, 2)",
        12_000,
    ),
}
_SIGNAL_DELAYS = (0.5, 1.5, 3.0)  # seconds from the start of the call


def measure_interrupt_latencies() -> list[Row]:
    rows = []
    for name, (setup, call, n) in _CASES.items():
        script = _SCRIPT_TEMPLATE.format(setup=setup, call=call, n=n)
        attempts = [_measure_latency(script, delay) for delay in _SIGNAL_DELAYS]
        latencies = [latency for latency in attempts if latency is not None]
        case_name = f"{name}, n = {n:,}"
        rows.append({"case": case_name, "seconds": max(latencies), "tries": len(latencies)})
    return rows


def _measure_latency(script: str, delay: float) -> float | None:
    """Return the latency in seconds, or None if the call returned before the signal."""
    command = [sys.executable, "-c", script]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as child:
        assert child.stdout is not None
        child.stdout.readline()
        time.sleep(delay)
        signal_time = time.time()
        child.send_signal(signal.SIGINT)
        interrupt_time = child.stdout.readline()
        child.kill()
    return float(interrupt_time) - signal_time if interrupt_time else None
