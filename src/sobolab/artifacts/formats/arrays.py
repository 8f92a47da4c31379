"""Data, as a dict of named arrays."""

from collections.abc import Mapping
from typing import Any


def to_arrays(data: Mapping[str, Any]) -> Mapping[str, Any]:
    if not all(str(name).isidentifier() for name in data):
        raise ValueError(
            f'the keys of a dict of arrays must be identifiers, like "X", got {list(data)}'
        )
    return data


def from_arrays(arrays: dict[str, Any]) -> dict[str, Any]:
    return arrays
