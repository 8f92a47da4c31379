"""Recover the data, graphs and fits from which a row of a report's table was computed."""

import inspect
import math
from annotationlib import Format
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import groupby
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from sobolab.artifacts.cells import list_step_tasks
from sobolab.artifacts.compute import StepInputs
from sobolab.artifacts.formats.archive import open_archive
from sobolab.artifacts.load import load
from sobolab.artifacts.measurement import Measurement
from sobolab.artifacts.provenance import Artifact
from sobolab.audit.catalog import Catalog
from sobolab.audit.explain import find_current_file
from sobolab.checks import Array
from sobolab.graphs.graph import Graph
from sobolab.smoothing.fit import smooth

Row = dict[str, Any]
_MATCH_RTOL = 1e-9  # allows for the rounding of numbers parsed from CSV


@dataclass(frozen=True)
class Fit:
    """One replicate of a table row. Fields that the measurement does not use are None."""

    series: str  # the name of the table function's input that holds the measurement
    labels: dict[str, Any]  # d, n, replicate, and the other parameters
    rho: float | None
    data: dict[str, Array] | None = field(repr=False)
    graph: Graph | None = field(repr=False)
    y: Array | None = field(repr=False)
    signal: Array | None = field(repr=False)  # y without its noise
    fitted: Any = field(repr=False)  # smoothed values, or an interpolant
    measurement: Measurement = field(repr=False)


def fits_behind(table: str | PathLike[str], row: int, rho: str = "rho") -> list[Fit]:
    """Return the data, graph and fit of each replicate of one point in a figure.

    Parameters
    ----------
    table
        The figure's table, such as "reports/default/tables/figure1.csv".
    row
        The zero-based index of the row.
    rho
        The name of the column with the point's rho, such as "rho_radius". It selects one point
        of a row that has several.

    Returns
    -------
    list of Fit
        A `Fit` for each replicate. The smoothing is recomputed at the row's rho.

    Examples
    --------
    >>> fits = fits_behind("reports/default/tables/figure1.csv", row=0)  # doctest: +SKIP
    >>> mse = np.mean([(fit.fitted - fit.signal) ** 2 for fit in fits])  # doctest: +SKIP
    """
    catalog, path = Catalog(), find_current_file(Path(table).absolute())
    if path.suffix != ".csv":
        raise ValueError(f"{table} is not a figure's table: look in reports/RUN/tables/*.csv")
    if catalog.is_superseded(path):
        raise ValueError(f"{table} is superseded by changed code or inputs: run the workflow again")
    rows = load(path)
    if not -len(rows) <= row < len(rows):
        raise ValueError(f"row={row} is out of range: {table} has rows 0 to {len(rows) - 1}")
    if rho != "rho" and rho not in rows:
        raise ValueError(f"{table} has no column {rho!r}; it has {', '.join(rows)}")

    row_values = rows.iloc[[row]].dropna(axis=1).to_dict("records")[0]
    # The columns of one point share the suffix of its rho, as omega_theorem and rho_theorem do.
    suffix = rho.removeprefix("rho")
    row_values |= {
        name.removesuffix(suffix): value
        for name, value in row_values.items()
        if name.endswith(suffix)
    }
    row_rho = row_values.get(rho, math.nan) if rho in rows else None
    matches = list(_read_matching_cells(catalog, catalog.read_provenance(path), row_values))
    if row_rho is not None:
        # A theorem's rho may lie between the measured values of rho; its table then interpolates.
        exact_matches = [match for match in matches if _has_rho(match.measurement, row_rho)]
        matches = exact_matches or [match for match in matches if "rho" in match.measurement.rows]
    matches, key_columns = _select_by_measured_columns(matches, row_values)
    if not matches:
        raise ValueError(f"no measurement matches row={row} of {table}")
    return [
        _replay_fit(match, function, arguments, row_values, row_rho, key_columns)
        for match, function, arguments in _reconstruct_calls(catalog, matches)
    ]


class _MatchedCell(NamedTuple):
    series: str
    artifact: Artifact
    cell_index: int
    measurement: Measurement

    @property
    def labels(self) -> Row:
        return self.artifact.cells[self.cell_index].labels


def _read_matching_cells(catalog: Catalog, table: Artifact, row: Row) -> Iterator[_MatchedCell]:
    """Yield the cells whose labels match `row`. If `row` names inputs, search only those."""
    sources = catalog.get_sources(table)
    named_inputs = {name: paths for name, paths in table.inputs.items() if name in row.values()}
    candidates = [
        (series, sources[path])
        for series, paths in (named_inputs or table.inputs).items()
        for path in (paths if isinstance(paths, list) else [paths])
        if path in sources and sources[path].format == "measurement"
    ]
    # Ignore constant labels: a table may compute a column with the same name, such as M.
    all_labels = [cell.labels for _, artifact in candidates for cell in artifact.cells]
    varying_labels = [name for name in row if len({labels.get(name) for labels in all_labels}) > 1]
    for series, artifact in candidates:
        indices = [
            index
            for index, (labels, _) in enumerate(artifact.cells)
            if all(
                _is_label_equal(labels[name], row[name])
                for name in varying_labels
                if name in labels
            )
        ]
        if indices:
            catalog.verify_file(*artifact.outputs[".npz"])
            with open_archive(artifact.path, artifact.format) as archive:
                yield from (
                    _MatchedCell(series, artifact, index, archive.read_value(index))
                    for index in indices
                )


def _select_by_measured_columns(
    candidates: list[_MatchedCell], row: Row
) -> tuple[list[_MatchedCell], list[str]]:
    """Return the candidates that have the row's value in each key column, and those columns.

    A measured column is a key, such as a method's name, if it is text or if every replicate has
    the row's exact value. Any other column is an aggregate.
    """
    key_columns = []
    for name, value in row.items():
        if name == "rho" or not any(name in match.measurement.rows for match in candidates):
            continue
        selected = [
            match for match in candidates if _match_rows(match.measurement, name, value).any()
        ]
        selected_replicates, all_replicates = (
            {match.labels.get("replicate") for match in group} for group in (selected, candidates)
        )
        if isinstance(value, str) or selected_replicates == all_replicates:
            candidates = selected
            key_columns.append(name)
    return candidates, key_columns


def _match_rows(measurement: Measurement, name: str, value: Any) -> Array:
    """Return a mask of the rows where column `name` equals `value`, or [True] if it is absent."""
    column = np.atleast_1d(measurement.rows.get(name, value))
    if isinstance(value, str) or column.dtype.kind == "U":
        return column.astype(str) == str(value)
    return np.isclose(column, value, rtol=_MATCH_RTOL, atol=0)


def _is_label_equal(label: Any, value: Any) -> bool:
    if isinstance(label, str) or isinstance(value, str):
        return str(label) == str(value)
    return math.isclose(label, value, rel_tol=_MATCH_RTOL)


def _has_rho(measurement: Measurement, rho: float) -> bool:
    """Return whether `measurement` was computed at `rho`, which is NaN for a row without one.

    A measurement without a rho column matches NaN, or any `rho` if its evidence has a rho.
    """
    if "rho" not in measurement.rows:
        return math.isnan(rho) or "rho" in measurement.evidence
    return bool(np.isclose(measurement.rows["rho"], rho, rtol=_MATCH_RTOL, atol=0).any())


def _reconstruct_calls(
    catalog: Catalog, matches: list[_MatchedCell]
) -> Iterator[tuple[_MatchedCell, Callable[..., Any], dict[str, Any]]]:
    """Yield each match with the function and the keyword arguments that computed it."""
    for artifact, artifact_matches in groupby(matches, key=lambda match: match.artifact):
        sources = catalog.get_sources(artifact)
        for path, source in sources.items():
            catalog.verify_file(path, source.hashes[path])
        inputs = StepInputs(artifact.call, artifact.inputs, sources, per_cell=True)
        tasks = list_step_tasks(artifact.call, inputs.archives)
        with inputs.open() as build_arguments:
            for match in artifact_matches:
                yield match, inputs.function, build_arguments(tasks[match.cell_index])


def _replay_fit(
    match: _MatchedCell,
    function: Callable[..., Any],
    arguments: dict[str, Any],
    row: Row,
    rho: float | None,
    key_columns: list[str],
) -> Fit:
    evidence = match.measurement.evidence
    fields = {"y": evidence.get("y", evidence.get("responses")), "signal": None, "fitted": None}
    replay_parameters = []
    if replay := getattr(function, "replay", None):
        available, replay_parameters = arguments | {"row": row}, _list_parameters(replay)
        fields |= replay(
            **{name: available[name] for name in replay_parameters if name in available}
        )
    if rho is None or math.isnan(rho):
        rho = float(evidence["rho"]) if "rho" in evidence else None
    graph, y = arguments.get("graph"), fields["y"]
    if fields["fitted"] is None and graph is not None and y is not None and rho is not None:
        fields["fitted"] = smooth(graph, y, rho, order=int(evidence.get("order", 1)))
    if fields["fitted"] is not None and "row" not in replay_parameters:
        _require_single_method(match, row, rho, key_columns, 0 if y is None else len(y))
    data = arguments.get("data")
    return Fit(
        match.series, match.labels, rho, data, graph, measurement=match.measurement, **fields
    )


def _require_single_method(
    match: _MatchedCell, row: Row, rho: float | None, key_columns: list[str], point_count: int
) -> None:
    """Raise ValueError if the measurement has rows for several methods: its evidence has one."""
    has_rho = _match_rows(match.measurement, "rho", math.nan if rho is None else rho)
    for name in key_columns:
        is_other_method = ~_match_rows(match.measurement, name, row[name])
        is_per_point = len(is_other_method) == point_count
        if not is_per_point and (is_other_method & (has_rho if has_rho.any() else True)).any():
            raise ValueError(
                f"{match.artifact.call.function} measures several values of {name!r} in one call, "
                f"so the fit for {name}={row[name]!r} is unknown: decorate it with `replayed_by`, "
                "with a function that takes `row` and returns `fitted`"
            )


def _list_parameters(function: Callable[..., Any]) -> list[str]:
    """Return the parameter names without evaluating annotations, whose imports may be missing."""
    return list(inspect.signature(function, annotation_format=Format.STRING).parameters)
