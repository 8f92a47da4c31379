"""SIGINT interrupts native calls, and slicing preserves results. Benchmarks measure the latency."""

import os
import signal
import threading

import numpy as np
import pytest

import sobolab
from sobolab.native import interrupts


def test_results_are_independent_of_slice_bounds(monkeypatch, rng):
    X, y = rng.random((700, 3)), rng.normal(size=700)

    def compute_results():
        graph, model = sobolab.knn_graph(X, 6), sobolab.LaplacianRegressor().fit(X[:200], y[:200])
        null_distribution = sobolab.signal_test(
            graph, y, 1.0, n_resamples=31, rng=0
        ).null_distribution
        return graph.degrees, null_distribution, sobolab.eigenvalues(graph), model.standard_errors_

    expected = compute_results()
    monkeypatch.setattr(interrupts, "_SHORT_CALL_OPERATIONS", 0)
    monkeypatch.setattr(interrupts, "_SLICE_SECONDS", 0)
    assert list(interrupts.iter_timed_slices(2, 1)) == [slice(0, 1), slice(1, 2)]
    np.testing.assert_equal(compute_results(), expected)


def test_sigint_interrupts_blocking_call():
    release = threading.Event()

    def interrupt_and_block():
        os.kill(os.getpid(), signal.SIGINT)
        release.wait(60)

    previous_handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            interrupts.call_interruptibly(np.inf, interrupt_and_block)
    finally:
        release.set()
        signal.signal(signal.SIGINT, previous_handler)


def test_worker_exception_propagates_to_caller():
    with pytest.raises(ZeroDivisionError):
        interrupts.call_interruptibly(np.inf, divmod, 1, 0)
