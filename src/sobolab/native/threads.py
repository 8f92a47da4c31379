"""A thread pool for tasks that release the GIL, in BLAS or in a serial kernel."""

import math
import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import numba

from sobolab.memory import get_cpu_quota

_THREAD_NAME_PREFIX = "sobolab-task"


@cache
def get_thread_count() -> int:
    """Return NUMBA_NUM_THREADS if it is set, or else the available cores within the CPU quota."""
    thread_count: int = numba.config.NUMBA_NUM_THREADS  # type: ignore[attr-defined]
    if "NUMBA_NUM_THREADS" in os.environ:
        return thread_count
    return math.ceil(min(thread_count, get_cpu_quota()))


def map_in_threads[Item, Result](
    function: Callable[[Item], Result], items: Iterable[Item]
) -> Iterator[Result]:
    """Map `function` over `items` with `get_thread_count` threads, preserving their order.

    A caller that stops early, as on Ctrl-C, does not wait for the remaining items.
    """
    items = list(items)
    # A nested call runs serially: waiting for the pool from one of its workers could deadlock.
    is_nested = threading.current_thread().name.startswith(_THREAD_NAME_PREFIX)
    if is_nested or len(items) < 2 or (thread_count := get_thread_count()) < 2:
        return map(function, items)
    return _get_executor(thread_count, os.getpid()).map(function, items)


@cache
def _get_executor(thread_count: int, pid: int) -> ThreadPoolExecutor:
    """Return a cached pool, as a thread can take 1 ms to start. `pid` separates forked children."""
    return ThreadPoolExecutor(thread_count, _THREAD_NAME_PREFIX)
