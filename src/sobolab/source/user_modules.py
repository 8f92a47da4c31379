"""Import the user's modules from the working directory, and always from source.

Python accepts cached bytecode if the source has the same size and the same modification time in
whole seconds. The fingerprint reads the source, so a job could otherwise run other code than its
provenance records. Bypassing the bytecode also keeps `__pycache__` out of the user's directory.
"""

import sys
from importlib.machinery import ModuleSpec, SourceFileLoader
from pathlib import Path
from types import CodeType
from typing import Any

from sobolab.source.modules import PACKAGE_NAME, is_library_directory


class _SourceOnlyLoader(SourceFileLoader):
    def get_code(self, fullname: str) -> CodeType:
        return self.source_to_code(self.get_data(self.path), self.path)


class _SourceOnlyFinder:
    """Delegate to the other finders, and replace the loader of each user module."""

    @classmethod
    def find_spec(cls, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        top_level = name.partition(".")[0]
        if top_level == PACKAGE_NAME or top_level in sys.stdlib_module_names:
            return None
        finders = (finder for finder in sys.meta_path if finder is not cls)
        spec = next(
            filter(None, (finder.find_spec(name, path, target) for finder in finders)), None
        )
        if spec and type(spec.loader) is SourceFileLoader:
            source_path = Path(spec.loader.path)
            depth = spec.name.count(".") + (source_path.stem == "__init__")
            if not any(map(is_library_directory, source_path.parents[depth : depth + 1])):
                spec.loader = _SourceOnlyLoader(spec.name, spec.loader.path)
        return spec


def enable_user_imports() -> None:
    """Make the working directory's modules importable, however Python was started."""
    if str(Path.cwd()) not in sys.path[:1]:
        sys.path.insert(0, str(Path.cwd()))
    if _SourceOnlyFinder not in sys.meta_path:
        sys.meta_path.insert(0, _SourceOnlyFinder)
