"""Find and remove the files under results/ that no run can use."""

from contextlib import suppress
from pathlib import Path

from sobolab.artifacts.atomic import is_temporary
from sobolab.artifacts.legacy import read_legacy_provenance
from sobolab.artifacts.provenance import locate_provenance
from sobolab.audit.catalog import (
    REPORTS_DIRECTORY,
    RESULTS_DIRECTORY,
    Catalog,
    is_in_report,
    require_no_active_run,
)


def list_obsolete_files(catalog: Catalog) -> list[Path]:
    """Return superseded and legacy artifacts, temporary files, and orphaned provenance."""
    existing_paths = [path for path in catalog.recorded_paths if path.exists()]
    artifacts = {
        path: artifact for path in existing_paths if (artifact := catalog.find_artifact(path))
    }
    current_artifacts = (
        artifact for path, artifact in artifacts.items() if not catalog.is_superseded(path)
    )
    required_paths = {
        path for artifact in current_artifacts for path in (*artifact.paths, *artifact.source_paths)
    }
    required_paths.update(
        output for path in artifacts if is_in_report(path) for output in artifacts[path].paths
    )
    obsolete_paths = []
    for path in catalog.recorded_paths:
        if path not in required_paths and (catalog.is_superseded(path) or not path.exists()):
            obsolete_paths += [path, locate_provenance(path)]
    for provenance_path in catalog.legacy_provenance_paths:
        with suppress(ValueError):
            obsolete_paths += (
                output.path for output in read_legacy_provenance(provenance_path).outputs.values()
            )
        obsolete_paths.append(provenance_path)
    obsolete_paths += (
        path
        for root in (RESULTS_DIRECTORY, REPORTS_DIRECTORY)
        for path in root.rglob(".*")
        if is_temporary(path)
    )
    return [path for path in obsolete_paths if path.is_file()]


def remove_files(paths: list[Path]) -> int:
    """Remove files, and the directories that this empties. Return the bytes freed."""
    require_no_active_run()
    byte_count = sum(path.stat().st_size for path in paths)
    for path in paths:
        path.unlink()
    for directory in sorted(
        {parent for path in paths for parent in path.parents[:-2]}, reverse=True
    ):
        if not any(directory.iterdir()):
            directory.rmdir()
    return byte_count
