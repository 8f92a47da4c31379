"""Makes long native calls interruptible. Python handles signals only between native calls."""

import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from typing import Any

_SLICE_SECONDS = 0.15
_SHORT_CALL_OPERATIONS = 2e8  # take less than _SLICE_SECONDS on any processor
_MAX_SLICE_GROWTH = 8  # ratio of consecutive slice sizes, since items differ in cost


def iter_timed_slices(item_count: int, operations_per_item: float) -> Iterator[slice]:
    """Split range(item_count) into slices that the caller processes in about 0.15 s each.

    `operations_per_item` is an upper bound and sets the size of the first slice, so a short job is
    a single slice. Elapsed time sets the later sizes, so results must not depend on the slice
    bounds.
    """
    start, slice_size = 0, _SHORT_CALL_OPERATIONS / max(operations_per_item, 1)
    while start < item_count:
        stop, start_time = min(item_count, start + max(1, int(slice_size))), time.perf_counter()
        yield slice(start, stop)
        elapsed_seconds = time.perf_counter() - start_time
        slice_size = (stop - start) * min(
            _MAX_SLICE_GROWTH, _SLICE_SECONDS / (elapsed_seconds + 1e-9)
        )
        start = stop


def call_interruptibly[Result](
    operation_count: float, function: Callable[..., Result], *arguments: Any, **options: Any
) -> Result:
    """Call `function`, in a worker thread if it is long, so that the main thread handles signals.

    After Ctrl-C the call runs to completion in the background, and its result is discarded.
    """
    if (
        operation_count < _SHORT_CALL_OPERATIONS
        or threading.current_thread() is not threading.main_thread()
    ):
        return function(*arguments, **options)
    future: Future[Result] = Future()

    def run_function() -> None:
        try:
            future.set_result(function(*arguments, **options))
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=run_function, daemon=True).start()
    return future.result()
