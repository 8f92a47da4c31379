"""reports/RUN/: which files it holds, and which of them sobolab may replace or remove.

Each file's hash is recorded before the file is written. A file that has no record, or differs from
it, belongs to the user.
"""

import json
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from sobolab.analysis.output_names import OUTPUT_FILES, PLOT_DATA_FILE
from sobolab.artifacts.provenance import (
    PROVENANCE_DIRECTORY,
    CorruptArtifactError,
    hash_file,
    locate_described_file,
    locate_provenance,
    read_provenance,
)
from sobolab.studies.shared.study import Study

PAGE_NAME = "index.html"
REPORT_FILES = (PAGE_NAME, "captions.tex", "claims.csv", "claims.tex", "numbers.tex")
_EXHIBIT_DIRECTORIES = ("tables", "figures", "datasets")


def list_exhibit_files(study: Study) -> list[str]:
    """Return a study's files, relative to the report directory."""
    tables = [
        f"tables/{exhibit.name}.{suffix}"
        for exhibit in study.all_listings
        for suffix in ("csv", "tex")
    ]
    figures = [
        f"figures/{exhibit.name}.{suffix}"
        for exhibit in study.exhibits
        for suffix in ("png", "pdf")
    ]
    fit_files = [
        f"{study.folder}/{name}" for name in (*OUTPUT_FILES, PLOT_DATA_FILE) if study.folder
    ]
    return [*tables, *figures, *fit_files]


def list_recorded_files(directory: Path) -> list[Path]:
    records = (directory / PROVENANCE_DIRECTORY).rglob("[!.]*.json")
    return sorted({*map(locate_described_file, records), *_read_manifest(directory)})


def read_recorded_hash(directory: Path, path: Path) -> str | None:
    """Return the hash of `path` from its provenance (formats 2, 3) or the manifest (format 1)."""
    with suppress(OSError, ValueError, KeyError, TypeError):
        return json.loads(locate_provenance(path).read_bytes())["sha256"]
    return _read_manifest(directory).get(path)


def is_user_file(directory: Path, path: Path) -> bool:
    """Return whether replacing or removing the file would lose the user's work."""
    try:
        return hash_file(path) != read_recorded_hash(directory, path)
    except FileNotFoundError:
        return False
    except IsADirectoryError:
        return True


def require_replaceable(directory: Path, path: Path) -> None:
    if is_user_file(directory, path):
        if read_recorded_hash(directory, path):
            cause = "has been changed since sobolab wrote it"
            remedy = "run `sobolab repair`, which keeps the changed file under another name"
        else:
            cause = "is not sobolab's"
            remedy = "give the run another name with --config run=NAME"
        raise ValueError(
            f"{path} {cause}, and this run would replace it: move it away, or {remedy}"
        )


def prune_report(directory: Path, names: Collection[str]) -> list[Path]:
    """Remove the unedited files that an earlier config left, and return their paths.

    These are exhibits that are not in `names`, and other files whose inputs have changed.
    """
    removed = []
    for path in list_recorded_files(directory):
        name = path.relative_to(directory)
        is_exhibit = name.parts[0] in _EXHIBIT_DIRECTORIES
        if name.as_posix() in names or (not is_exhibit and _has_current_inputs(path)):
            continue
        if path.exists() and not is_user_file(directory, path):
            path.unlink()
            removed.append(path)
        locate_provenance(path).unlink(missing_ok=True)
    _locate_manifest(directory).unlink(missing_ok=True)
    return removed


def _has_current_inputs(path: Path) -> bool:
    try:
        dependencies = read_provenance(path).dependencies.items()
        return all(
            hash_file(input_path) == dependency.sha256 for input_path, dependency in dependencies
        )
    except CorruptArtifactError, OSError:
        return False


def _locate_manifest(directory: Path) -> Path:
    return directory.parent.parent / "results" / "runs" / directory.name / "manifest.json"


def _read_manifest(directory: Path) -> dict[Path, str]:
    prefix = f"reports/{directory.name}/"
    with suppress(OSError, ValueError, KeyError, TypeError, AttributeError):
        entries = json.loads(_locate_manifest(directory).read_bytes())["files"].items()
        return {
            directory / name.removeprefix(prefix): entry[0]
            for name, entry in entries
            if name.startswith(prefix) and ".." not in Path(name).parts
        }
    return {}
