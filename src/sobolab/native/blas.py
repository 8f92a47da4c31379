"""Limits BLAS to one thread, so that its thread pool does not contend with numba's."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from threadpoolctl import ThreadpoolController

# The limit is process-wide, so the last caller to exit restores it, in any order of exits.
_LOCK = threading.Lock()
_active_limiters: list[Any] = []
if hasattr(os, "register_at_fork"):  # a child must not inherit a lock held by another thread
    os.register_at_fork(
        before=_LOCK.acquire, after_in_parent=_LOCK.release, after_in_child=_LOCK.release
    )


@contextmanager
def limit_blas_threads() -> Iterator[None]:
    """Limit BLAS to one thread, as a context manager or as `@limit_blas_threads()`.

    Use it for small dense operations between kernels. Both thread pools busy-wait after a call, so
    when calls alternate, each pool waits milliseconds for a core.
    """
    with _LOCK:
        _active_limiters.append(_get_blas_controller().limit(limits=1))
    try:
        yield
    finally:
        with _LOCK:
            _active_limiters.pop().restore_original_limits()


@cache
def _get_blas_controller() -> ThreadpoolController:
    import scipy.linalg  # noqa: F401  Loads SciPy's BLAS, so that threadpoolctl detects it.

    return ThreadpoolController().select(user_api="blas")
