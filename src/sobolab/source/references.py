"""References to functions by address, "module:name", and lazy exports of packages."""

import ast
import sys
from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

from sobolab.source.modules import PACKAGE_NAME


@dataclass(frozen=True)
class FunctionReference:
    """A function that is imported on first call. A rule can pass it as an argument to a step."""

    address: str

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        return import_function(self.address)(*arguments, **options)


def import_function(address: str) -> Any:
    """Import the object at "module:name"."""
    module, _, name = address.partition(":")
    return getattr(import_module(module), name)


def get_address(function: Callable[..., Any]) -> str:
    return f"{function.__module__}:{function.__name__}"


def is_user_function(address: str) -> bool:
    return address.partition(":")[0].partition(".")[0] != PACKAGE_NAME


def export_lazily(package_name: str) -> None:
    """Export the names in a package's `if TYPE_CHECKING:` block, importing each on first access."""
    package = sys.modules[package_name]
    tree = ast.parse(Path(str(package.__file__)).read_bytes())
    (block,) = (statement for statement in tree.body if isinstance(statement, ast.If))
    modules = {
        alias.name: str(statement.module)
        for statement in block.body
        if isinstance(statement, ast.ImportFrom)
        for alias in statement.names
    }

    def import_export(name: str) -> Any:
        if name not in modules:
            raise AttributeError(f"module {package_name!r} has no attribute {name!r}")
        value = getattr(__import__(modules[name], fromlist=[name]), name)
        setattr(package, name, value)
        return value

    names = list(modules)
    vars(package).update(__all__=names, __getattr__=import_export, __dir__=lambda: names)
