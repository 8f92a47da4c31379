"""Artifacts of formats 1 and 2: results/STAGE/FUNCTION/NAME@KEY.SUFFIX, with NAME@KEY.json."""

import json
import re
from dataclasses import dataclass
from pathlib import Path

from sobolab.artifacts.provenance import Output

_STAGES = "data|graph|solve|spectrum|test|interpolate|table|claims|figure|report"
_STEM_PATTERN = re.compile(rf"(?:^|.*/)(?:{_STAGES})/\w+/[^/]*@[0-9a-f]{{16}}(?=[./]|$)")


@dataclass(frozen=True)
class LegacyArtifact:
    provenance_path: Path
    format: str
    replicates: list[int]
    outputs: dict[str, Output]  # by suffix or file name


def locate_legacy_provenance(path: Path) -> Path | None:
    """Return the provenance path of a legacy artifact's file, or None for any other `path`."""
    match = _STEM_PATTERN.match(path.as_posix())
    return Path(f"{match[0]}.json") if match else None


def read_legacy_provenance(path: Path) -> LegacyArtifact:
    stem = str(path).removesuffix(".json")
    try:
        record = json.loads(path.read_bytes())
        # Format 1 has one replicate in each file, numbered in the file's name.
        match = re.search(r"_replicate(\d+)", path.name)
        replicates = record.get("replicates", [int(match[1]) if match else 0])
        outputs = {
            suffix.removeprefix("/"): Output(Path(stem + suffix), sha256)
            for suffix, sha256 in record["output_hashes"].items()
            if ".." not in Path(suffix).parts
        }
        return LegacyArtifact(path, record["format"], replicates, outputs)
    except OSError, ValueError, KeyError, TypeError, AttributeError:
        raise ValueError(f"{path} is missing, or is not valid provenance") from None
