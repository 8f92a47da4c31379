"""The description of a step: the value that a rule holds in `params` and provenance records."""

import hashlib
import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from pathlib import PurePath
from typing import Any, NamedTuple

from sobolab.source.fingerprint import (
    collect_library_versions,
    compute_code_fingerprint,
    read_module_summary,
)
from sobolab.source.references import FunctionReference
from sobolab.source.signatures import read_signature

_FUNCTION_KEY = "$function"
# A function whose return type is not listed depends on the code of all formats.
_FORMATS_BY_RETURN_TYPE = {
    "Measurement": ["measurement"],
    "Graph": ["graph"],
    "DataFrame": ["table"],
    "Figure": ["figure", "table"],
    "dict": ["arrays"],
}


class Point(NamedTuple):
    """One size and case of a step. The function is called for each of its replicates."""

    values: dict[str, Any]  # n, and the arguments that differ between the step's points
    replicates: list[int] | None  # start, stop and step of a range; None outside a grid
    identifiers: list[Any]  # the spawn key of its random stream


@dataclass(frozen=True)
class Call:
    function: str  # "module:name"
    argument_names: list[str]  # of the values passed to the function; the others are only labels
    constants: dict[str, Any]  # the values that all points share
    points: list[Point]
    stream: str | None = None  # if given, the function receives `rng`
    seed: int | None = None
    declared_files: dict[str, str] = field(default_factory=dict)  # SHA-256 by path
    code: str = ""
    libraries: dict[str, str] = field(default_factory=dict)

    @property
    def addresses(self) -> list[str]:
        """The address of the step's function, then those of the functions among its arguments."""
        references = _find_references([self.constants, *(point.values for point in self.points)])
        return [self.function, *sorted(set(references))]

    def to_json(self) -> str:
        return json.dumps(vars(self), default=_encode_value, separators=(",", ":"))

    @classmethod
    def from_json(cls, text: str) -> Call:
        fields = json.loads(text, object_hook=_decode_object)
        return cls(**fields | {"points": [Point(*point) for point in fields["points"]]})


def fingerprint_call(call: Call) -> tuple[str, dict[str, str]]:
    """Return the fingerprint of the code that computes and stores `call`, and library versions."""
    return _fingerprint_functions(*call.addresses)


@cache
def _fingerprint_functions(*addresses: str) -> tuple[str, dict[str, str]]:
    all_formats = [name for names in _FORMATS_BY_RETURN_TYPE.values() for name in names]
    formats = _FORMATS_BY_RETURN_TYPE.get(read_signature(addresses[0]).return_type, all_formats)
    names = [address.replace(":", ".") for address in addresses]
    names += [f"sobolab.artifacts.formats.{name}" for name in ("archive", *formats)]
    # The runner imports every format, so hash its own source and not its imports.
    runner_digests = [
        read_module_summary(f"sobolab.artifacts.{name}").digest for name in ("cells", "compute")
    ]
    libraries = dict(item for name in names for item in collect_library_versions(name).items())
    return hash_json([*map(compute_code_fingerprint, names), *runner_digests]), libraries


def hash_json(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


def _find_references(value: Any) -> Iterator[str]:
    if isinstance(value, FunctionReference):
        yield value.address
    elif isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _find_references(item)


def _encode_value(value: Any) -> Any:
    if isinstance(value, FunctionReference):
        return {_FUNCTION_KEY: value.address}
    if isinstance(value, PurePath):
        return str(value)
    if hasattr(value, "tolist"):  # a NumPy scalar or array
        return value.tolist()
    raise ValueError(f"a step's arguments must be JSON-serialisable, got {value!r}")


def _decode_object(fields: dict[str, Any]) -> Any:
    return FunctionReference(fields[_FUNCTION_KEY]) if list(fields) == [_FUNCTION_KEY] else fields
