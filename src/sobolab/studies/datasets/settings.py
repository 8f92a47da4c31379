"""The config section of one dataset."""

from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, FilePath

from sobolab.studies.shared.settings import Section

ColumnName = Annotated[str, Field(min_length=1, coerce_numbers_to_str=True)]
InputPath = Annotated[FilePath, BeforeValidator(lambda path: Path(str(path)).expanduser())]


class Dataset(Section):
    path: InputPath
    target: ColumnName
    features: Annotated[list[ColumnName], Field(min_length=1)] | None = None
    classify: bool = False
    weight: ColumnName | None = None
    group: ColumnName | None = None
    lonlat: tuple[ColumnName, ColumnName] | None = None
    edges: InputPath | None = None
    node: ColumnName | None = None
    edge_columns: Annotated[list[ColumnName], Field(min_length=2, max_length=3)] | None = None
    merge_edges: Literal["sum", "mean", "max"] | None = None
    encoding: str = "utf-8-sig"
    names: Annotated[list[ColumnName], Field(min_length=1)] | None = None
    missing: Annotated[
        list[ColumnName],
        BeforeValidator(lambda value: value if isinstance(value, list) else [value]),
    ] = []
    null_hypothesis: Literal["constant"] | float = "constant"

    @property
    def files(self) -> dict[str, Path]:
        return {"table": self.path} | ({"edges": self.edges} if self.edges else {})

    @property
    def size_mb(self) -> float:
        return sum(path.stat().st_size for path in self.files.values()) / 1e6

    def validate_columns(self) -> None:
        """Raise an error if the table is unreadable or lacks a requested column."""
        from sobolab.analysis.column_roles import ColumnRequest, read_columns
        from sobolab.io.read import ReadOptions

        roles = self.target, self.features, self.weight, self.group, self.lonlat, self.node
        options = ReadOptions(self.encoding, self.names, self.missing)
        read_columns(self.path, ColumnRequest(*roles), options)

    def build_options(self, seed: int) -> dict[str, Any]:
        """Return the keyword arguments of `analyse_table`, except the file paths."""
        options = self.model_dump(exclude={"path", "edges"}) | {"seed": seed}
        options["null"] = options.pop("null_hypothesis")  # YAML would read a key `null` as None
        return options
