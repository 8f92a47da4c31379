"""Code fingerprints: hashes of syntax trees, which ignore comments, docstrings and formatting.

A dotted name depends on its module, that module's parent packages, and their transitive imports.
A package's lazy exports are followed only where they are used, so `from sobolab import smooth`
depends on the smoother and not on the rest of the library.
"""

import hashlib
import sys
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from sobolab.source import modules
from sobolab.source.syntax import WILDCARD, ModuleSummary
from sobolab.source.syntax_cache import read_cached_summary


@cache
def compute_code_fingerprint(name: str) -> str:
    """Return a hash of all source modules that the dotted `name` depends on."""
    dependencies = _compute_transitive_dependencies(name)
    entries = [
        f"{module} {read_module_summary(module).digest}" for module in dependencies.source_modules
    ]
    entries += dependencies.aliases
    return hashlib.sha256("\n".join(sorted(entries)).encode()).hexdigest()[:16]


def collect_library_versions(name: str) -> dict[str, str]:
    """Return the version of each library that the dotted `name` depends on."""
    versions = (
        item
        for library in _compute_transitive_dependencies(name).libraries
        for item in modules.read_distribution_versions(library).items()
    )
    return dict(sorted(versions))


def require_tracked_imports(name: str) -> None:
    """Raise ValueError if `name` imported a module that its fingerprint omits.

    Call this after the code has run, because it inspects `sys.modules`.
    """
    for module in _compute_transitive_dependencies(name).libraries:
        if (
            module in sys.modules
            and module not in sys.stdlib_module_names
            and not modules.find_module_spec(module)
        ):
            raise ValueError(
                f"module {module} is importable only after sys.path is modified, so the code "
                "fingerprint cannot track it: move it to the working directory, add its directory "
                "to PYTHONPATH, or install it as editable"
            )


@dataclass
class _Dependencies:
    source_modules: set[str] = field(default_factory=set)
    libraries: set[str] = field(default_factory=set)  # top-level modules that are not source
    aliases: set[str] = field(default_factory=set)  # the import aliases that were resolved
    referenced_names: set[str] = field(default_factory=set)  # dotted names


@cache
def _compute_transitive_dependencies(name: str) -> _Dependencies:
    closure = _Dependencies(referenced_names={name})
    pending = [name]
    while pending:
        direct = _resolve_dotted_name(pending.pop())
        referenced_names = direct.referenced_names.union(
            *map(_list_referenced_names, direct.source_modules - closure.source_modules)
        )
        pending += referenced_names - closure.referenced_names
        closure.referenced_names |= referenced_names
        closure.source_modules |= direct.source_modules
        closure.libraries |= direct.libraries
        closure.aliases |= direct.aliases
    return closure


@cache
def _resolve_dotted_name(name: str) -> _Dependencies:
    """Return the modules along the dotted `name`, and the names that its aliases refer to."""
    module, *parts = name.split(".")
    if not modules.is_source_module(module):
        return _Dependencies(libraries={module})
    direct = _Dependencies(source_modules={module})
    for index, part in enumerate(parts):
        aliases, child = read_module_summary(module).aliases, f"{module}.{part}"
        if part == WILDCARD:
            direct.referenced_names |= {
                f"{module}.{alias}.{WILDCARD}" for alias in aliases if alias != WILDCARD
            }
            direct.referenced_names |= {
                f"{submodule}.{WILDCARD}" for submodule in modules.list_submodules(module)
            }
            break
        for target in aliases.get(part, set()) - {child}:
            direct.aliases.add(f"{child} is {target}")
            # `from .fit import fit` aliases p.fit to p.fit.fit, which would expand infinitely.
            if not target.startswith(f"{child}."):
                direct.referenced_names.add(".".join([target, *parts[index + 1 :]]))
        if modules.find_module_spec(child) is None:
            break
        direct.source_modules.add(module := child)
    return direct


@cache
def _list_referenced_names(module: str) -> set[str]:
    summary, package = read_module_summary(module), module.partition(".")[0]
    # sobolab imports dynamically only for lazy exports and step functions, which are both tracked.
    if summary.has_dynamic_imports and package != modules.PACKAGE_NAME:
        return summary.referenced_names | {f"{package}.{WILDCARD}"}
    return summary.referenced_names


@cache
def read_module_summary(module: str) -> ModuleSummary:
    """Summarise `module`. The digest also covers its HTML templates, STEM.html and STEM*.html."""
    spec = modules.find_module_spec(module)
    if spec is None or spec.origin is None:  # a directory without __init__.py
        return ModuleSummary("", {}, set(), False, {})
    path = Path(spec.origin)
    if path.suffix != ".py":  # an extension module
        return ModuleSummary(_hash_bytes(path.read_bytes()), {}, set(), False, {})
    package = module if path.name == "__init__.py" else module.rpartition(".")[0]
    summary = read_cached_summary(path, package)
    if path.with_suffix(".html").exists():
        templates = map(Path.read_bytes, sorted(path.parent.glob(f"{path.stem}*.html")))
        return summary._replace(digest=summary.digest + _hash_bytes(b"\0".join(templates)))
    return summary


def _hash_bytes(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
