"""The disk cache of compiled kernels.

It extends numba's cache in three ways. The directory is named by the code fingerprint, because
numba misses an edit to a callee in another file; installations of the same code share it. Each
kernel has a file lock, acquired only after a cache miss, so that concurrent processes compile it
once. An unreadable entry counts as a miss, and a failed write leaves the kernel compiled in memory.
"""

import gc
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import CompileResultCacheImpl, FunctionCache, UserProvidedCacheLocator
from numba.core.compiler_lock import global_compiler_lock
from numba.core.runtime import rtsys

from sobolab.home import CACHE_DIRECTORY
from sobolab.source.fingerprint import compute_code_fingerprint

_config: Any = numba.config  # its annotations omit CACHE_DIR


class _CacheMissError(Exception):
    """Aborts a lock-free load, so that the caller can retry with the lock."""


class _CacheLocator(UserProvidedCacheLocator):
    """Ignores the source file's path and content, since the fingerprint identifies the code."""

    @classmethod
    def get_suitable_cache_subpath(cls, py_file: str) -> str:
        return f"numba-{numba.__version__}"

    def get_source_stamp(self) -> None:
        return None


class _CacheImpl(CompileResultCacheImpl):
    _locator_classes = [_CacheLocator]


class _KernelCache(FunctionCache):
    _impl_class = _CacheImpl
    _lock_timeout = 60  # seconds; 0 for all kernels after a timeout, to wait only once
    _is_compiling = _has_lock = False

    def __init__(self, function: Any) -> None:
        super().__init__(function)
        self.file_pattern = _get_file_pattern(function)

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            if self._is_compiling:
                overload = super().load_overload(sig, target_context)
            else:  # numba would first import all that its compiler needs, which takes 0.3 s
                rtsys.initialize(target_context)
                overload = self._load_overload(sig, target_context)
        except Exception:  # unpickling a corrupt file can raise any exception
            overload = None
            self._remove_files()
        if overload is None and not self._is_compiling:
            raise _CacheMissError
        return overload

    def save_overload(self, sig: Any, data: Any) -> None:
        if self._has_lock:
            with suppress(OSError):
                super().save_overload(sig, data)

    def _remove_files(self) -> None:
        if self._has_lock:
            with suppress(OSError):
                for path in Path(self.cache_path).glob(self.file_pattern):
                    path.unlink()

    @contextmanager
    def lock_for_compilation(self) -> Iterator[None]:
        """Hold the file lock if it can be acquired. Without it, the kernel is not saved."""
        from filelock import FileLock  # takes 0.1 s to import, which a warm process saves

        lock = FileLock(Path(self.cache_path, f"{self._impl.filename_base}.lock"))
        try:
            lock.acquire(timeout=self._lock_timeout)
        except OSError:  # includes filelock.Timeout
            _KernelCache._lock_timeout = 0
        self._is_compiling, self._has_lock = True, lock.is_locked
        try:
            yield
        finally:
            self._is_compiling = self._has_lock = False
            lock.release()


def enable_caching(dispatcher: Any, variant: str = "") -> None:
    """Cache a dispatcher on disk if possible. `variant` separates builds of one function."""
    function, default_directory = dispatcher.py_func, _config.CACHE_DIR
    directory = _locate_directory(function, variant)
    if not _create_directory(directory):
        return
    _config.CACHE_DIR = str(directory)
    try:
        dispatcher._cache = _KernelCache(function)
    except RuntimeError:  # numba found no writable directory
        return
    finally:
        _config.CACHE_DIR = default_directory
    load_or_compile = dispatcher.compile

    # Locks are acquired in one order, which prevents deadlock: numba's, the caller's, the callee's.
    @global_compiler_lock
    def compile_signature(signature: Any) -> Any:
        with suppress(_CacheMissError):
            return load_or_compile(signature)
        _announce_compilation()
        with dispatcher._cache.lock_for_compilation(), _pause_garbage_collection():
            return load_or_compile(signature)

    dispatcher.compile = compile_signature


def has_cache_entry(function: Any, variant: str) -> bool:
    return any(_locate_directory(function, variant).rglob(_get_file_pattern(function)))


def _locate_directory(function: Any, variant: str) -> Path:
    return CACHE_DIRECTORY / compute_code_fingerprint(function.__module__) / variant


def _get_file_pattern(function: Any) -> str:
    return f"*.{function.__name__}-*.nb[ic]"


@cache
def _announce_compilation() -> None:
    with suppress(OSError):
        print(f"sobolab: compiling numerical code, once, into {CACHE_DIRECTORY}", file=sys.stderr)


@cache
def _create_directory(directory: Path) -> bool:
    """Return whether the directory exists and is writable."""
    with suppress(OSError):
        directory.mkdir(parents=True, exist_ok=True)
    return os.access(directory, os.W_OK)


@contextmanager
def _pause_garbage_collection() -> Iterator[None]:
    """The compiler allocates so many objects that collections would slow it by 6%."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
