"""Rebuild the files that fail the audit, from their provenance or else with Snakemake."""

import os
from collections.abc import Callable
from itertools import count
from pathlib import Path

from sobolab.artifacts.provenance import (
    Artifact,
    locate_described_file,
    locate_provenance,
)
from sobolab.artifacts.step import run_step
from sobolab.audit.catalog import (
    REPORTS_DIRECTORY,
    RESULTS_DIRECTORY,
    Catalog,
    require_no_active_run,
)
from sobolab.audit.check import Findings, run_audit
from sobolab.native.progress import show_progress
from sobolab.pipeline.launch import run_snakemake
from sobolab.report.directory import is_user_file


def repair_artifacts(log: Callable[[str], None]) -> Findings:
    """Audit and rebuild until no new file fails, and return the last audit's findings.

    Rebuilding one file can reveal an invalid file that depends on it.
    """
    require_no_active_run()
    attempted: set[Path] = set()
    verified: set[str] = set()
    while bad_paths := (findings := run_audit(verified=verified)).bad.keys() - attempted:
        attempted |= bad_paths
        catalog = Catalog()
        files = {_get_described_file(path, catalog) for path in bad_paths}
        artifacts = {path: _find_rebuildable_artifact(path, catalog) for path in sorted(files)}
        # Only Snakemake can rebuild a file without provenance. It also rebuilds a missing file,
        # whose job may have failed with other settings than its provenance records.
        if None in artifacts.values():
            _rebuild_with_snakemake(list(artifacts), log)
            continue
        by_path = {artifact.path: artifact for artifact in filter(None, artifacts.values())}
        for artifact in sorted(
            by_path.values(), key=lambda artifact: _count_ancestors(artifact, catalog)
        ):
            _rebuild_from_provenance(artifact, log)
    return findings


def _get_described_file(path: Path, catalog: Catalog) -> Path:
    """Return the file that `path` describes if it is a provenance file, and else `path`."""
    is_provenance = path.suffix == ".json" and path not in catalog.recorded_paths
    described_path = locate_described_file(path)
    return described_path if is_provenance and described_path.suffix else path


def _find_rebuildable_artifact(path: Path, catalog: Catalog) -> Artifact | None:
    artifact = catalog.find_artifact(path)
    return artifact if path.exists() and not catalog.is_superseded(path) else None


def _count_ancestors(artifact: Artifact, catalog: Catalog) -> int:
    ancestors: set[Path] = set()
    pending = [artifact]
    while pending:
        new_paths = set(pending.pop().source_paths) - ancestors
        ancestors |= new_paths
        pending += filter(None, map(catalog.find_artifact, new_paths))
    return len(ancestors)


@show_progress("rebuilding")
def _rebuild_from_provenance(artifact: Artifact, log: Callable[[str], None]) -> None:
    for path in artifact.paths:
        _back_up_edited_file(path, log)
    mtime_ns = max(path.stat().st_mtime_ns for path in map(locate_provenance, artifact.paths))
    try:
        rebuilt = run_step(
            artifact.rule, artifact.call, artifact.inputs, [*artifact.dependencies], artifact.paths
        )
    except Exception as error:  # the final audit still reports the file
        log(f"Could not rebuild {artifact.path}: {error}")
        return
    # If the content is identical, restore the mtime so that downstream jobs do not rerun.
    if rebuilt.outputs == artifact.outputs:
        for path in (*artifact.paths, *map(locate_provenance, artifact.paths)):
            os.utime(path, ns=(mtime_ns, mtime_ns))
    log(f"Rebuilt {', '.join(map(str, artifact.paths))}")


def _rebuild_with_snakemake(bad_paths: list[Path], log: Callable[[str], None]) -> None:
    """Remove the bad files, and run the workflow with their report's saved config."""
    bad_paths = [
        path
        for path in bad_paths
        if Path(path.parts[0]) in (RESULTS_DIRECTORY, REPORTS_DIRECTORY) and path.parts[2:]
    ]
    for path in bad_paths:
        _back_up_edited_file(path, log)
    for run_name in sorted({_get_run_name(path) for path in bad_paths}):
        paths = [path for path in bad_paths if _get_run_name(path) == run_name]
        for path in paths:
            path.unlink(missing_ok=True)
            locate_provenance(path).unlink(missing_ok=True)
        log(f"Removed {', '.join(map(str, paths))}")
        if (config_path := RESULTS_DIRECTORY / run_name / "config.json").is_file():
            options = ["--configfile", str(config_path), "--cores", "all", "--quiet", "rules"]
            run_snakemake([*options, "--keep-going", "--forcerun", *map(str, paths)])
        else:
            log(f"Run {run_name} has no saved config: run the workflow again to rebuild them")


def _get_run_name(path: Path) -> str:
    return path.parts[1]


def _back_up_edited_file(path: Path, log: Callable[[str], None]) -> None:
    if not path.is_relative_to(RESULTS_DIRECTORY) and is_user_file(Path(*path.parts[:2]), path):
        candidates = (path.with_stem(f"{path.stem}.changed{number or ''}") for number in count())
        backup_path = path.rename(
            next(candidate for candidate in candidates if not candidate.exists())
        )
        log(f"Kept the changed {path} as {backup_path}")
