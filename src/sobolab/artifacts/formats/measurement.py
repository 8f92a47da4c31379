"""A measurement: its columns under rows/, and its evidence under evidence/."""

from typing import Any

import numpy as np

from sobolab.artifacts.measurement import Measurement


def to_arrays(measurement: Measurement) -> dict[str, Any]:
    shapes = {name: np.shape(column) for name, column in measurement.rows.items()}
    lengths = set(shapes.values()) - {(), (1,)}
    if not shapes or len(lengths) > 1 or any(len(shape) > 1 for shape in lengths):
        raise ValueError(f"a Measurement's rows must be scalars or columns of one length: {shapes}")
    parts = {"rows": measurement.rows, "evidence": measurement.evidence}
    return {
        f"{part}/{name}": array for part, arrays in parts.items() for name, array in arrays.items()
    }


def from_arrays(arrays: dict[str, Any]) -> Measurement:
    parts: dict[str, dict[str, Any]] = {"rows": {}, "evidence": {}}
    for path, values in arrays.items():
        part, _, name = path.partition("/")
        parts[part][name] = values
    return Measurement(**parts)
