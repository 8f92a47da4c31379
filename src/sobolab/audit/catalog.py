"""The artifacts under results/ and reports/, and which of them are superseded."""

from functools import cache, cached_property
from pathlib import Path

from sobolab.artifacts.call import fingerprint_call
from sobolab.artifacts.legacy import locate_legacy_provenance
from sobolab.artifacts.provenance import (
    Artifact,
    CorruptArtifactError,
    has_provenance,
    hash_file,
    locate_described_file,
    locate_provenance,
    read_provenance,
    verify_file,
)
from sobolab.pipeline.environment import read_conda_versions
from sobolab.report.directory import list_recorded_files
from sobolab.source.user_modules import enable_user_imports

RESULTS_DIRECTORY, REPORTS_DIRECTORY = Path("results"), Path("reports")


class Catalog:
    """A read-only, cached view of the artifacts. Create a new one after files change."""

    def __init__(self) -> None:
        enable_user_imports()
        self.read_provenance = cache(read_provenance)
        self.verify_file = cache(verify_file)
        self.is_superseded = cache(self._is_superseded)

    @cached_property
    def report_directories(self) -> list[Path]:
        return [
            directory
            for directory in sorted(REPORTS_DIRECTORY.glob("*/"))
            if list_recorded_files(directory)
        ]

    @cached_property
    def recorded_paths(self) -> list[Path]:
        """The files that have provenance of the current format, whether or not they exist."""
        if not RESULTS_DIRECTORY.is_dir():
            raise ValueError(f"there is no {RESULTS_DIRECTORY}/ here: go to the directory of a run")
        provenance_paths = (
            path
            for path in RESULTS_DIRECTORY.glob("*/**/*.*.json")
            if not locate_legacy_provenance(path)
        )
        paths = sorted(map(locate_described_file, provenance_paths))
        paths += (
            path for directory in self.report_directories for path in list_recorded_files(directory)
        )
        return [path for path in paths if has_provenance(path)]

    @cached_property
    def legacy_provenance_paths(self) -> list[Path]:
        return sorted(
            path
            for path in RESULTS_DIRECTORY.glob("*/*/*@*.json")
            if locate_legacy_provenance(path) == path
        )

    def find_artifact(self, path: Path) -> Artifact | None:
        try:
            return self.read_provenance(path)
        except CorruptArtifactError:
            return None

    def get_sources(self, artifact: Artifact) -> dict[Path, Artifact]:
        return {path: self.read_provenance(path) for path in artifact.source_paths}

    def _is_superseded(self, path: Path) -> bool:
        """Return whether the artifact's code, libraries or inputs changed after it was written."""
        if (artifact := self.find_artifact(path)) is None:
            return False
        if not (has_current_code(artifact) or has_current_code(artifact, read_conda_versions())):
            return True
        for input_path, dependency in artifact.dependencies.items():
            if dependency.key is None:
                is_changed = not input_path.is_file() or hash_file(input_path) != dependency.sha256
            elif source := self.find_artifact(input_path):
                is_changed = source.key != dependency.key or self.is_superseded(input_path)
            else:  # `sobolab clean` can remove a report's inputs; report files can be pruned too
                is_removed = not (input_path.exists() or locate_provenance(input_path).exists())
                is_changed = is_removed and any(map(is_in_report, [input_path, *artifact.paths]))
            if is_changed:
                return True
        return False


def has_current_code(artifact: Artifact, versions: dict[str, str] | None = None) -> bool:
    """Return whether the code fingerprint and library versions of `artifact` are current.

    `versions` overrides the installed versions.
    """
    try:
        code, installed_versions = fingerprint_call(artifact.call)
    except ValueError:  # its function no longer exists
        return False
    libraries = {
        name: (versions or {}).get(name, version) for name, version in installed_versions.items()
    }
    return (code, libraries) == (artifact.call.code, artifact.call.libraries)


def is_in_report(path: Path) -> bool:
    return any(parent.name == REPORTS_DIRECTORY.name for parent in path.parents[1:4])


def require_no_active_run() -> None:
    if any(Path(".snakemake", "locks").glob("*")):
        raise ValueError(
            "a run is using this directory. If it was killed, free it with `sobolab run --unlock`"
        )
