"""The audit: verify the hashes, lineage and numerical invariants of every artifact."""

import random
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from sobolab.artifacts.provenance import Artifact, CorruptArtifactError, has_provenance, verify_file
from sobolab.audit.catalog import Catalog
from sobolab.audit.invariants import find_invariant_violation
from sobolab.audit.recompute import find_differing_files
from sobolab.native.progress import rename_step, show_progress
from sobolab.report.directory import is_user_file, list_recorded_files


@dataclass
class Findings:
    """The result of an audit. The field names are the keys of `sobolab audit --json`."""

    checked: int = 0  # the number of artifacts
    recomputed: list[str] = field(default_factory=list)  # the random sample
    superseded: list[str] = field(default_factory=list)
    old: list[str] = field(default_factory=list)  # of format 1 or 2, which are not checked
    outdated_runs: list[str] = field(default_factory=list)  # by old code or mixed settings
    bad: dict[Path, str] = field(default_factory=dict)  # the problem of each invalid file


@show_progress("auditing")
def run_audit(recompute_count: int = 0, verified: set[str] | None = None) -> Findings:
    """Audit the run. `verified` collects valid artifacts, which a later audit need not check."""
    return _Auditor(Catalog(), set() if verified is None else verified).run(recompute_count)


def _describe_content(artifact: Artifact) -> str:
    return repr((artifact.key, artifact.outputs, artifact.dependencies))


class _Auditor:
    """The state of one audit. Each artifact is keyed by the path of its first output."""

    def __init__(self, catalog: Catalog, verified: set[str]) -> None:
        self.catalog, self.findings, self.verified = catalog, Findings(), verified
        self.has_valid_hashes: dict[Path, bool] = {}
        self.has_valid_content: dict[Path, bool] = {}
        # Expensive artifacts are recomputed only if sampled, or if a consumer records another hash.
        self.recompute_paths: set[Path] = set()

    def run(self, recompute_count: int) -> Findings:
        catalog, findings = self.catalog, self.findings
        for path in filter(Path.exists, catalog.recorded_paths):
            self._verify_hashes(path)
        for directory in catalog.report_directories:  # report files of formats 1 and 2
            for path in set(list_recorded_files(directory)).difference(catalog.recorded_paths):
                if is_user_file(directory, path):
                    findings.bad[path] = "does not match its recorded hash"
        intact_paths = [path for path, is_valid in self.has_valid_hashes.items() if is_valid]
        current_paths = [path for path in intact_paths if not catalog.is_superseded(path)]
        sampled_paths = random.sample(current_paths, min(recompute_count, len(current_paths)))
        self.recompute_paths.update(sampled_paths)
        for path in current_paths:
            self._verify_content(path)
        findings.checked = len(self.has_valid_hashes)
        findings.recomputed = list(map(str, sampled_paths))
        findings.superseded = [str(path) for path in intact_paths if catalog.is_superseded(path)]
        findings.old = list(map(str, catalog.legacy_provenance_paths))
        findings.outdated_runs = [
            directory.name
            for directory in catalog.report_directories
            if self._is_outdated(directory)
        ]
        return findings

    def _verify_hashes(self, path: Path) -> bool:
        try:
            artifact = self.catalog.read_provenance(path)
        except CorruptArtifactError as error:
            self.findings.bad[error.path] = error.problem
            return False
        if artifact.path not in self.has_valid_hashes:
            self.has_valid_hashes[artifact.path] = True
            is_superseded = self.catalog.is_superseded(path)
            for output in artifact.outputs.values():
                try:
                    if not is_superseded or (output.path.exists() and has_provenance(output.path)):
                        self.catalog.read_provenance(output.path)
                        verify_file(*output)
                except CorruptArtifactError as error:
                    self.findings.bad[error.path] = error.problem
                    self.has_valid_hashes[artifact.path] = False
            for source_path in [] if is_superseded else artifact.source_paths:
                if self._verify_hashes(source_path) and self._has_hash_conflict(
                    artifact, source_path
                ):
                    self.recompute_paths.add(self.catalog.read_provenance(source_path).path)
        return self.has_valid_hashes[artifact.path]

    def _has_hash_conflict(self, consumer: Artifact, path: Path) -> bool:
        return self.catalog.read_provenance(path).hashes[path] != consumer.dependencies[path].sha256

    def _verify_content(self, path: Path) -> bool:
        """Return whether the content is valid. Skip an artifact that has an invalid input."""
        if not self._verify_hashes(path):
            return False
        artifact = self.catalog.read_provenance(path)
        if artifact.path not in self.has_valid_content:
            has_valid_inputs = all(list(map(self._verify_content, artifact.source_paths)))
            problems = dict(self._find_problems(artifact)) if has_valid_inputs else {}
            if has_valid_inputs and not problems:
                self.verified.add(_describe_content(artifact))
            self.findings.bad |= problems
            self.has_valid_content[artifact.path] = has_valid_inputs and not problems
        return self.has_valid_content[artifact.path]

    def _find_problems(self, artifact: Artifact) -> Iterator[tuple[Path, str]]:
        is_expensive = (
            artifact.format in ("figure", "measurement") or "paper.pdf" in artifact.outputs
        )
        is_requested = artifact.path in self.recompute_paths
        rename_step(f"auditing, {len(self.has_valid_content)} of {len(self.has_valid_hashes)} done")
        try:
            sources = self.catalog.get_sources(artifact)
            if any(self._has_hash_conflict(artifact, path) for path in sources):
                yield artifact.path, "records input hashes that differ from the stored inputs"
            elif _describe_content(artifact) in self.verified and not is_requested:
                return
            elif problem := find_invariant_violation(artifact, sources):
                yield artifact.path, problem
            elif is_requested or not is_expensive:
                for path in find_differing_files(artifact, sources):
                    yield path, "differs from the result of recomputing it"
        except Exception as error:  # a tampered file can raise any exception, which is a finding
            yield artifact.path, f"cannot be checked: {type(error).__name__}: {error}"

    def _is_outdated(self, directory: Path) -> bool:
        paths = filter(Path.exists, list_recorded_files(directory))
        recorded_paths = set(self.catalog.recorded_paths)
        return any(path not in recorded_paths or self.catalog.is_superseded(path) for path in paths)
