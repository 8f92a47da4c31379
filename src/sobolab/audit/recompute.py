"""Recompute an artifact from its provenance, and compare it with the stored files.

The code is the same, so results differ only by rounding, which depends on the threads and the CPU.
Numbers are therefore compared with a tolerance, and all other content must be equal.
"""

import filecmp
import io
import json
import re
from base64 import b64decode
from collections.abc import Callable, Mapping
from decimal import Decimal
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from sobolab.artifacts.compute import compute_outputs
from sobolab.artifacts.provenance import Artifact
from sobolab.checks import Array

_RTOL, _ATOL = 1e-5, 1e-8  # _ATOL is relative to the largest magnitude in an array or a column
_NUMBER_PATTERN = re.compile(rb"(-?\d[\d,]*(?:\.\d+)?(?:e[-+]?\d+)?)")
_EMBEDDED_PNG_PATTERN = re.compile(rb"data:image/png;base64,([\w+/=]+)")
_MAX_DIFFERING_PIXEL_FRACTION = 1e-3


def find_differing_files(artifact: Artifact, sources: Mapping[Path, Artifact]) -> list[Path]:
    """Recompute an artifact in a temporary directory, and return the files that differ."""
    with TemporaryDirectory() as directory:
        recomputed_paths = {
            path: Path(directory, f"{index}{path.suffix}")
            for index, path in enumerate(artifact.paths)
        }
        result = compute_outputs(artifact.call, artifact.inputs, sources, recomputed_paths)
        if json.dumps(result.cells) != json.dumps(artifact.cells):
            return [artifact.path]
        changed_paths = [
            path
            for path in artifact.paths
            if not filecmp.cmp(path, recomputed_paths[path], shallow=False)
        ]
        differing_paths = [
            path
            for path in changed_paths
            if not _are_equivalent(artifact, path, recomputed_paths[path])
        ]
    # A PDF is compressed and cannot be compared numerically, so its PNG stands in for it.
    has_equivalent_png = any(
        path.suffix == ".png" and path not in differing_paths for path in changed_paths
    )
    return [] if artifact.format == "figure" and has_equivalent_png else differing_paths


def _are_equivalent(artifact: Artifact, stored: Path, recomputed: Path) -> bool:
    if stored.suffix == ".npz":
        return _are_archives_close(recomputed, stored)
    # The report page only formats stored numbers, so it must be identical on any CPU.
    if artifact.call.function.startswith("sobolab.report.page:"):
        return False
    return _select_comparator(stored.suffix)(recomputed.read_bytes(), stored.read_bytes())


def _select_comparator(suffix: str) -> Callable[[bytes, bytes], bool]:
    by_suffix = {
        ".csv": _are_tables_close,
        ".json": _are_texts_close,
        ".html": _are_pages_close,
        ".png": are_images_close,
    }
    return by_suffix.get(suffix, bytes.__eq__)


def _are_archives_close(actual: Path, expected: Path) -> bool:
    with np.load(actual, allow_pickle=False) as a, np.load(expected, allow_pickle=False) as b:
        # Eigenvectors can rotate within a repeated eigenvalue; their residuals are checked.
        names = (name for name in a if not name.endswith("/eigenvectors"))
        return list(a) == list(b) and all(
            _are_array_values_close(a[name], b[name]) for name in names
        )


def _are_tables_close(actual: bytes, expected: bytes) -> bool:
    a, b = (pd.read_csv(io.BytesIO(content), low_memory=False) for content in (actual, expected))
    return list(a) == list(b) and all(
        _are_array_values_close(a[name].to_numpy(), b[name].to_numpy()) for name in a
    )


def _are_texts_close(actual: bytes, expected: bytes, is_rounded: bool = False) -> bool:
    """Compare numbers to `_RTOL`, or to one unit in the last digit if `is_rounded`."""
    a, b = _NUMBER_PATTERN.split(actual), _NUMBER_PATTERN.split(expected)
    if a[::2] != b[::2]:
        return False
    for pair in zip(a[1::2], b[1::2], strict=True):
        x, y = (Decimal(number.replace(b",", b"").decode()) for number in pair)
        exponent = int(min(x.as_tuple().exponent, y.as_tuple().exponent))
        # An integer has exponent 0, and gets no rounding tolerance.
        rounding = Decimal(1).scaleb(exponent) if exponent and is_rounded else 0
        if abs(x - y) > max(rounding, Decimal(_RTOL) * abs(y)):
            return False
    return True


def _are_pages_close(actual: bytes, expected: bytes) -> bool:
    a, b = _EMBEDDED_PNG_PATTERN.split(actual), _EMBEDDED_PNG_PATTERN.split(expected)
    image_pairs = zip(map(b64decode, a[1::2]), map(b64decode, b[1::2]), strict=False)
    is_text_close = len(a) == len(b) and _are_texts_close(
        b" ".join(a[::2]), b" ".join(b[::2]), is_rounded=True
    )
    return is_text_close and all(are_images_close(*pair) for pair in image_pairs)


def are_images_close(actual: bytes, expected: bytes) -> bool:
    from matplotlib.image import imread

    a, b = imread(io.BytesIO(actual)), imread(io.BytesIO(expected))
    return a.shape == b.shape and np.mean(abs(a - b) > 0.1) <= _MAX_DIFFERING_PIXEL_FRACTION


def _are_array_values_close(a: Array, b: Array) -> bool:
    if a.shape != b.shape:
        return False
    if a.dtype.kind != "f" or b.dtype.kind != "f":
        return pd.Series(a.ravel()).equals(pd.Series(b.ravel()))
    scale = float(np.max(abs(a), where=np.isfinite(a), initial=0))
    return np.allclose(a, b, rtol=_RTOL, atol=_ATOL * scale, equal_nan=True)
