"""The policy for numba's thread pool: which calls use it, and with how many threads."""

import os
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from time import perf_counter
from typing import Any

import numba

from sobolab.native.threads import get_thread_count

if sys.platform == "linux":
    from resource import RUSAGE_SELF, getrusage

_SMALL_BYTES = 2**20  # of a call's arrays
_AWAKE_SECONDS = 0.005
_WINDOW_SECONDS = 0.05  # of parallel calls, over which preemptions are counted
_MAX_PREEMPTION_RATE = 60  # per thread and second: about 10 on an idle machine, 130 on a busy one
_BACKOFF_FACTOR, _MAX_BACKOFF_SECONDS = 20, 5.0


class ContentionMonitor:
    """Halves the thread count temporarily while the threads compete for cores.

    OpenMP threads spin at each barrier. If one is preempted, the others wait for its next time
    slice, which makes a loop of short calls over ten times slower than with one thread.
    """

    def __init__(self) -> None:
        self._seconds, self._preemption_count = 0.0, 0
        self._thread_limit, self._expiry_time = 1, 0.0

    def limit_threads(self, thread_count: int, now: float) -> int:
        return min(thread_count, self._thread_limit) if now < self._expiry_time else thread_count

    def record_call(self, thread_count: int, start: float, end: float, preemptions: int) -> None:
        if thread_count == 1:
            return
        self._seconds += end - start
        self._preemption_count += preemptions
        if self._seconds < _WINDOW_SECONDS:
            return
        if self._preemption_count > _MAX_PREEMPTION_RATE * thread_count * self._seconds:
            # The backoff is proportional to the window, which bounds the cost of each retry.
            self._expiry_time = end + min(_BACKOFF_FACTOR * self._seconds, _MAX_BACKOFF_SECONDS)
            self._thread_limit = thread_count // 2
        self._seconds, self._preemption_count = 0.0, 0


class ThreadPool:
    """The lock on numba's thread pool, and whether a fork has made the pool unavailable."""

    def __init__(self) -> None:
        self._lock = threading.Lock()  # the workqueue threading layer aborts on concurrent use
        self._is_unavailable = get_thread_count() == 1
        self._awake_until = 0.0
        self._monitor = ContentionMonitor()

    def should_use(self, byte_count: int) -> bool:
        """Return whether a call is large, or of medium size while the threads are still awake."""
        if self._is_unavailable or byte_count < _SMALL_BYTES / 4:
            return False
        if byte_count >= _SMALL_BYTES:
            self._awake_until = perf_counter() + _AWAKE_SECONDS
        return byte_count >= _SMALL_BYTES or perf_counter() < self._awake_until

    def run_kernel(self, kernel: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
        """Call a parallel kernel, within the caller's thread count and the CPU quota."""
        with self._lock:
            requested_count, start = numba.get_num_threads(), perf_counter()
            count = self._monitor.limit_threads(min(requested_count, get_thread_count()), start)
            initial_preemptions = _count_preemptions()
            try:
                if count < requested_count:
                    numba.set_num_threads(count)
                return kernel(*arguments)
            finally:
                if count < requested_count:
                    numba.set_num_threads(requested_count)
                preemptions = _count_preemptions() - initial_preemptions
                self._monitor.record_call(count, start, perf_counter(), preemptions)

    def reset_after_fork(self) -> None:
        """Disable the pool if the parent started it: OpenMP aborts a child that reuses it."""
        self._lock = threading.Lock()
        with suppress(ValueError):  # the pool was never started
            self._is_unavailable |= bool(numba.threading_layer())


def _count_preemptions() -> int:
    """Return the process's involuntary context switches, where they measure contention.

    Only Linux counts them separately. The workqueue layer causes them itself, and does not spin.
    """
    if sys.platform == "linux" and numba.threading_layer() == "omp":
        return getrusage(RUSAGE_SELF).ru_nivcsw
    return 0


POOL = ThreadPool()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=POOL.reset_after_fork)
