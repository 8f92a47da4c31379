"""The lineage of a file or claim, back to its seeds."""

import csv
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from sobolab.artifacts.legacy import locate_legacy_provenance
from sobolab.artifacts.load import find_artifact_file
from sobolab.artifacts.provenance import Artifact, has_provenance, locate_provenance, normalise_path
from sobolab.audit.catalog import Catalog
from sobolab.report.lineage import format_parameters


def format_lineage(path: Path, expand_groups: bool) -> Iterator[str]:
    """Yield the lines of the lineage tree. Unless `expand_groups`, group artifacts by rule."""
    path = find_current_file(path)
    yield str(path)
    yield from _format_subtrees(Catalog(), [path], "", expand_groups)


def find_current_file(path: Path) -> Path:
    """Return the artifact's file that `path` names, if it has provenance of the current format."""
    path = normalise_path(path)
    if locate_legacy_provenance(path) or (
        locate_provenance(path).exists() and not has_provenance(path)
    ):
        raise ValueError(f"{path} is from an earlier release: run the workflow again")
    return find_artifact_file(path)


def _format_subtrees(
    catalog: Catalog, paths: list[Path], indent: str, expand_groups: bool
) -> Iterator[str]:
    groups: dict[Any, dict[Path, Artifact]] = defaultdict(dict)
    for path in paths:
        if (artifact := catalog.find_artifact(path)) is None:
            groups[path] = {}
        else:
            key = artifact.path if expand_groups else (artifact.rule, *artifact.call.addresses)
            groups[key][artifact.path] = artifact
    for number, (key, group) in enumerate(groups.items(), 1):
        connector, continuation = ("└─ ", "   ") if number == len(groups) else ("├─ ", "│  ")
        if not group:
            yield f"{indent}{connector}file: {key}{'' if key.exists() else ' (missing)'}"
            continue
        first, *others = artifacts = list(group.values())
        suffix = f" and {len(others)} more" if others else ""
        suffix += " (superseded)" if catalog.is_superseded(first.path) else ""
        yield f"{indent}{connector}{first.rule}: {first.path}{suffix}"
        yield f"{indent}{continuation}by {first.call.function}, code {first.call.code}"
        if parameters := format_parameters(artifacts):
            yield f"{indent}{continuation}with {parameters}"
        inputs = dict.fromkeys(path for artifact in artifacts for path in artifact.dependencies)
        yield from _format_subtrees(catalog, list(inputs), indent + continuation, expand_groups)


def format_claim_evidence(claim_id: str, expand_groups: bool) -> Iterator[str]:
    """Yield, for each run that has the claim, its numbers and the lineage of its table."""
    is_found = False
    for path in sorted(Path("reports").glob("*/claims.csv")):
        if not has_provenance(path):
            continue
        with path.open(encoding="utf-8", newline="") as file:
            claims = [row for row in csv.DictReader(file) if row["id"] == claim_id]
        for claim in claims:
            is_found = True
            yield f"{claim_id} in {path}"
            yield from (f"  {name}: {value}" for name, value in list(claim.items())[1:] if value)
            table_path = path.parent / "tables" / f"{claim['exhibit']}.csv"
            yield from format_lineage(table_path if claim["exhibit"] else path, expand_groups)
    if not is_found:
        raise ValueError(f"{claim_id} is neither a file nor a claim id in reports/*/claims.csv")
