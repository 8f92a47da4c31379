"""Locate modules without importing them, and classify each as source or library.

A library is an installed distribution, and is identified by its version. Any other module is
source, and is parsed: sobolab itself, the user's files, and editable packages.
"""

import hashlib
import re
import sys
from functools import cache
from importlib.machinery import ModuleSpec, PathFinder, all_suffixes
from importlib.util import find_spec
from pathlib import Path

PACKAGE_NAME = "sobolab"


@cache
def find_module_spec(module: str) -> ModuleSpec | None:
    """Return the spec of `module`, or None if it does not exist."""
    parent, _, name = module.rpartition(".")
    if not parent:
        try:
            return find_spec(module)
        except ValueError:  # the module was created at run time and has no __spec__
            return None
    # With the unqualified name, PathFinder does not look up the parent in sys.modules.
    specs = [
        spec
        for directory in list_package_directories(parent)
        if (spec := PathFinder.find_spec(name, [str(directory)]))
    ]
    return min(specs, key=lambda spec: spec.origin is None, default=None)


@cache
def list_package_directories(module: str) -> list[Path]:
    """Return the submodule search locations of a package, or [] for a plain module."""
    if (spec := find_module_spec(module)) is None or spec.submodule_search_locations is None:
        return []
    parent, _, name = module.rpartition(".")
    if parent and spec.origin is None:  # a namespace package, which may span directories
        return [
            directory / name
            for directory in list_package_directories(parent)
            if (directory / name).is_dir()
        ]
    return list(map(Path, spec.submodule_search_locations))


def list_submodules(module: str) -> list[str]:
    paths = (
        path
        for directory in list_package_directories(module)
        if directory.is_dir()
        for path in directory.iterdir()
    )
    names = {
        path.name.partition(".")[0]
        for path in paths
        if path.is_dir() or path.suffix in all_suffixes()
    }
    return [
        f"{module}.{name}" for name in names if name.isidentifier() and not name.startswith("__")
    ]


@cache
def is_source_module(top_level: str) -> bool:
    if top_level in sys.stdlib_module_names or find_module_spec(top_level) is None:
        return False
    return top_level == PACKAGE_NAME or not _find_distributions(top_level)


@cache
def read_distribution_versions(top_level: str) -> dict[str, str]:
    """Return the version of each distribution that provides the module `top_level`."""
    if top_level in sys.stdlib_module_names or find_module_spec(top_level) is None:
        return {}
    return {
        _normalise_distribution_name(name): read_installed_version(name)
        for name in _find_distributions(top_level)
    }


def _normalise_distribution_name(distribution: str) -> str:
    """Return the PEP 503 form of the name, which lock files use."""
    return re.sub(r"[-_.]+", "-", distribution).lower()


@cache
def read_installed_version(name: str) -> str:
    from importlib.metadata import distribution

    metadata = distribution(name)
    # A distribution built from a directory or a URL can change without a new version number.
    direct_url = metadata.read_text("direct_url.json")
    if direct_url and "conda" not in (metadata.read_text("INSTALLER") or ""):
        record_hash = hashlib.sha256((metadata.read_text("RECORD") or "").encode()).hexdigest()
        return f"{metadata.version}+{record_hash[:8]}"
    return metadata.version


def is_user_module(module: str) -> bool:
    top_level = module.partition(".")[0]
    return top_level not in ("", "__main__", PACKAGE_NAME) and is_source_module(top_level)


def is_library_directory(directory: Path) -> bool:
    """Return whether distributions are installed in `directory`, as in site-packages."""
    return bool(_list_distribution_metadata(directory))


def _list_import_roots(top_level: str) -> list[Path]:
    """Return the `sys.path` directories that contain the module `top_level`."""
    origin = getattr(find_module_spec(top_level), "origin", None)
    return [
        path.parent
        for path in list_package_directories(top_level) or ([Path(origin)] if origin else [])
    ]


@cache
def _list_distribution_metadata(directory: Path) -> list[Path]:
    """Return the metadata directories, except a checkout's egg-info, whose name has no version."""
    return [*directory.glob("*.dist-info"), *directory.glob("*-*.egg-info")]


@cache
def _find_distributions(top_level: str) -> list[str]:
    from importlib.metadata import Distribution

    metadata_paths = [
        path for root in _list_import_roots(top_level) for path in _list_distribution_metadata(root)
    ]
    # Most distributions have their module's name, and reading every RECORD file is slow.
    if any(path.name.startswith(f"{top_level}-") for path in metadata_paths):
        return [top_level]
    prefixes = (f"\n{top_level}/", f"\n{top_level}.")
    records = (
        (distribution, "\n" + (distribution.read_text("RECORD") or ""))
        for distribution in map(Distribution.at, metadata_paths)
    )
    return sorted(
        {
            distribution.name.lower()
            for distribution, record in records
            if any(prefix in record for prefix in prefixes)
        }
    )
