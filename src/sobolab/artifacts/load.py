"""Load an artifact of any format version."""

from os import PathLike
from pathlib import Path
from typing import Any

from sobolab.artifacts.formats.archive import ARCHIVE_FORMATS, open_archive
from sobolab.artifacts.legacy import locate_legacy_provenance, read_legacy_provenance
from sobolab.artifacts.provenance import (
    locate_described_file,
    locate_provenance,
    read_provenance,
    verify_file,
)


def load(path: str | PathLike[str], replicate: int | None = None, **labels: Any) -> Any:
    """Load the artifact that a file under results/ or reports/ belongs to, and check its hash.

    Parameters
    ----------
    path
        Any of the artifact's files, or its provenance.
    replicate, **labels
        Select one value of an .npz file that holds several, as in `replicate=3, n=2000`. The first
        value that matches is returned.

    Returns
    -------
    object
        A dict of arrays for a sample, a `Graph`, a `Measurement`, a data frame for a table, or a
        dict of the files' bytes for anything else.

    Examples
    --------
    >>> path = "results/default/graphs/cube/d2/figure1/knn.npz"
    >>> load(path, replicate=3, n=1000, k=4).n  # doctest: +SKIP
    1000
    """
    path = Path(path).absolute()
    if legacy_path := locate_legacy_provenance(path):
        legacy = read_legacy_provenance(legacy_path)
        format, outputs = legacy.format, legacy.outputs
        cells = [{"replicate": number} for number in legacy.replicates]
    else:
        artifact = read_provenance(path := find_artifact_file(path))
        format, outputs = artifact.format, artifact.outputs
        cells = [cell.labels for cell in artifact.cells]
    for output in outputs.values():
        verify_file(*output)

    if format in ARCHIVE_FORMATS:
        selection = labels if replicate is None else labels | {"replicate": replicate}
        with open_archive(outputs[".npz"].path, format) as archive:
            return archive.read_value(_find_cell(path, cells, selection))
    if ".csv" in outputs and (legacy_path or outputs[".csv"].path.samefile(path)):
        from sobolab.artifacts.formats.table import decode_table

        return decode_table(outputs[".csv"].path.read_bytes())
    return {name: output.path.read_bytes() for name, output in outputs.items()}


def find_artifact_file(path: Path) -> Path:
    """Return `path` if it has provenance, or the file that it describes if it is provenance."""
    if locate_provenance(path).exists():
        return path
    if (
        path.suffix == ".json"
        and path.exists()
        and (described_path := locate_described_file(path)).suffix
    ):
        return described_path
    cause = f"{locate_provenance(path)} does not exist" if path.exists() else "it does not exist"
    raise ValueError(f"{path} is not an artifact of a run: {cause}")


def _find_cell(path: Path, cells: list[dict[str, Any]], selection: dict[str, Any]) -> int:
    cells = [{"replicate": 0} | cell for cell in cells]
    for index, cell in enumerate(cells):
        if all(cell.get(name) == value for name, value in selection.items()):
            return index
    available_labels = {
        name: list(dict.fromkeys(cell[name] for cell in cells if name in cell))
        for name in selection
    }
    raise ValueError(f"{path} has no value with {selection}; it holds {available_labels}")
