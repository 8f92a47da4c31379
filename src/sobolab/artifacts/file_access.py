"""Detect files that a user's code reads but the rule does not declare.

Python's audit hook reports each `open` made through the interpreter. It misses files that compiled
code opens directly, as Arrow and HDF5 do, and those that subprocesses open.
"""

import os
import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from sobolab.home import CACHE_DIRECTORY, PACKAGE_DIRECTORY

# Libraries read their own configuration, fonts and caches from these.
_SYSTEM_DIRECTORIES = (
    *("/proc", "/sys", "/dev", "/etc", "/usr", "/lib", "/var/cache"),
    *("~/.cache", "~/.config", "~/.fonts", "~/.local/share/fonts"),
)
_CACHE_VARIABLES = ("MPLCONFIGDIR", "XDG_CACHE_HOME", "XDG_CONFIG_HOME")
_BYTECODE_SUFFIXES = (".pyc", ".nbi", ".nbc")


class FileAccessMonitor:
    """A record of the files read until the process exits. An audit hook cannot be removed."""

    def __init__(self) -> None:
        self._read_paths: set[str] = set()
        self._written_paths: set[str] = set()
        sys.addaudithook(self._record_event)

    def _record_event(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and not isinstance(arguments[0], int):
            name, _, flags = arguments
            path = os.path.abspath(os.fsdecode(name))  # noqa: PTH100
            if flags & (os.O_WRONLY | os.O_TRUNC | os.O_EXCL):
                self._written_paths.add(path)
            elif path not in self._written_paths:
                self._read_paths.add(path)

    def require_declared(self, declared_paths: Iterable[Path]) -> None:
        module_files = (getattr(module, "__file__", None) for module in list(sys.modules.values()))
        candidates = self._read_paths.difference(filter(None, module_files))
        allowed_paths = {path.resolve() for path in declared_paths}
        paths = (
            Path(name).resolve() for name in candidates if not name.endswith(_BYTECODE_SUFFIXES)
        )
        is_library_file = _make_library_file_filter()
        undeclared_paths = [
            path
            for path in paths
            if path not in allowed_paths and not is_library_file(path) and path.is_file()
        ]
        if undeclared_paths:
            names = ", ".join(sorted(os.path.relpath(path) for path in undeclared_paths))
            raise ValueError(
                f"the step read {names}, which is not declared, so a change to it would not rerun "
                "the step: list it under `inputs` in the config, or as an input of the rule"
            )


def _make_library_file_filter() -> Callable[[Path], bool]:
    """Return a predicate that classifies a path by its innermost known ancestor directory.

    The working directory may be under /usr, and may itself contain a .venv.
    """
    site_directories = [
        directory
        for directory in sys.path
        if Path(directory).name in ("site-packages", "dist-packages")
    ]
    library_directories: list[Any] = [
        sys.prefix,
        sys.base_prefix,
        *site_directories,
        PACKAGE_DIRECTORY,
        CACHE_DIRECTORY,
        *_SYSTEM_DIRECTORIES,
        *filter(None, map(os.environ.get, _CACHE_VARIABLES)),
    ]
    is_library = {Path(directory).expanduser().resolve(): True for directory in library_directories}
    is_library[Path.cwd().resolve()] = False

    def is_library_file(path: Path) -> bool:
        if path.parent.suffix in (".dist-info", ".egg-info"):
            return True
        return next(
            (is_library[directory] for directory in path.parents if directory in is_library), False
        )

    return is_library_file
