"""Decorators that compile a kernel with numba and cache it safely."""

import time
from collections.abc import Callable
from functools import cache, wraps
from typing import Any

import numba
import numpy as np

from sobolab.native.kernel_cache import enable_caching, has_cache_entry
from sobolab.native.pool import POOL

Kernel = Callable[..., Any]

# numba's prange, annotated to return a range for the type checker.
prange: Callable[..., range] = numba.prange
# numba's annotations omit some of its options.
_njit: Any = numba.njit

_LARGE_BYTES = 2**25  # of a call's arrays
_MAX_SERIAL_SECONDS = 0.3
_DISABLED_PARALLEL_PASSES = (
    "comprehension",
    "reduction",
    "inplace_binop",
    "setitem",
    "numpy",
    "stencil",
    "fusion",
)


def jit_serial(function: Kernel) -> Kernel:
    """Compile a serial function, to be called from Python or from other kernels."""
    return _build_dispatcher(function, nogil=True)


def jit_serial_fastmath(function: Kernel) -> Kernel:
    """Like `jit_serial`, but allow reassociation and FMA, so that reductions vectorise."""
    return _build_dispatcher(function, nogil=True, fastmath={"reassoc", "contract"})


def jit_inline(function: Kernel) -> Kernel:
    """Compile a small helper that is inlined into each calling kernel. It cannot allocate."""
    # Without _nrt=False, each call would update the reference counts of its arrays.
    options = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "_nrt": False}
    return _njit(function, forceinline=True, error_model="numpy", **options)


def jit_parallel(function: Kernel, **options: Any) -> Kernel:
    """Compile a function whose `prange` loops run on all threads, to be called from Python.

    A serial build runs instead on small arrays, where a busy machine would make threads wait, and
    in a forked child. The parallel build is several times slower to compile, so that is put off
    until the input is large or the serial build has run long enough to repay it.
    """
    passes = dict.fromkeys(_DISABLED_PARALLEL_PASSES, False)
    get_serial_kernel = cache(lambda: _build_dispatcher(function, nogil=True, **options))
    get_parallel_kernel = cache(
        lambda: _build_dispatcher(function, cache_name="parallel", parallel=passes, **options)
    )
    is_compiled = cache(lambda: has_cache_entry(function, "parallel"))
    serial_seconds = 0.0

    @wraps(function)
    def call_kernel(*arguments: Any) -> Any:
        nonlocal serial_seconds
        byte_count = sum([x.nbytes for x in arguments if type(x) is np.ndarray])
        if not POOL.should_use(byte_count):
            return get_serial_kernel()(*arguments)
        if is_compiled() or byte_count > _LARGE_BYTES or serial_seconds > _MAX_SERIAL_SECONDS:
            return POOL.run_kernel(get_parallel_kernel(), arguments)
        kernel, start = get_serial_kernel(), time.perf_counter()
        is_first_call, result = not kernel.signatures, kernel(*arguments)
        serial_seconds += 0 if is_first_call else time.perf_counter() - start
        return result

    return call_kernel


def jit_parallel_fastmath(function: Kernel) -> Kernel:
    """Like `jit_parallel`, but allow reassociation, so that reductions vectorise."""
    return jit_parallel(function, fastmath={"reassoc"})


def _build_dispatcher(function: Kernel, cache_name: str = "", **options: Any) -> Any:
    dispatcher = _njit(function, error_model="numpy", no_cfunc_wrapper=True, **options)
    enable_caching(dispatcher, cache_name)
    return dispatcher
