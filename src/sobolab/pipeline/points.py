"""Resolve the arguments that a rule names, for each size and case of one job."""

import re
from collections import ChainMap
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

from sobolab.artifacts.call import Point
from sobolab.pipeline.grid import Grid, select_replicates
from sobolab.source.references import FunctionReference

type Cases = Sequence[Mapping[str, Any]]
_DEFAULTS = {"kernel": "boxcar"}
_JOB_WILDCARDS = ("grid", "batch")  # they split work between jobs, and never change a value


class Scope:
    """The values at one point, as attributes. A callable value is called with the scope."""

    def __init__(self, *layers: Mapping[str, Any]) -> None:
        self._values = ChainMap(*map(dict, layers))

    def __getattr__(self, name: str) -> Any:
        if name not in self._values:
            raise ValueError(
                f"{name!r} is not a wildcard, case, grid parameter or setting; "
                f"the available names are {', '.join(sorted(self._values))}"
            )
        return _resolve_value(self._values[name], self)


@dataclass(frozen=True)
class Arguments:
    """The arguments of `describe_call`, before the wildcards are known."""

    names: Sequence[str]
    values: Mapping[str, Any]
    cases: Cases | Callable[[Scope], Cases]
    replicates: int | Callable[[Scope], int] | None

    def list_points(
        self, wildcards: Mapping[str, str], grid: Grid | None, settings: Mapping[str, Any]
    ) -> Iterator[Point]:
        # An empty wildcard, as {k} in knn.npz, leaves the value to the grid.
        parsed = {name: _parse_wildcard(text) for name, text in wildcards.items() if text}
        identifiers = [parsed[name] for name in sorted(parsed) if name not in _JOB_WILDCARDS]
        layers = [self.values, parsed, grid.parameters if grid else {}, settings, _DEFAULTS]
        for size in _list_sizes(grid, parsed):
            scope = Scope(size, *layers)
            replicates = self._select_replicates(grid, scope, wildcards) if grid else None
            for case in self._list_cases(scope, grid):
                point_scope = Scope(case, size, *layers)
                names = (
                    name for name in (*self.names, *self.values) if name != "replicate" or not grid
                )
                values = {**size, **case} | {name: getattr(point_scope, name) for name in names}
                point_identifiers = [
                    getattr(value, "address", value) for value in (*size.values(), *case.values())
                ]
                yield Point(values, replicates, [*identifiers, *point_identifiers])

    def _select_replicates(
        self, grid: Grid, scope: Scope, wildcards: Mapping[str, str]
    ) -> list[int]:
        replicate_count = _resolve_value(
            grid.replicates if self.replicates is None else self.replicates, scope
        )
        replicates = select_replicates(replicate_count, wildcards.get("batch", "1of1"))
        return [replicates.start, replicates.stop, replicates.step]

    def _list_cases(self, scope: Scope, grid: Grid | None) -> Iterator[dict[str, Any]]:
        """Yield the product of `cases` with each list-valued grid parameter in `names`."""
        list_names = (
            name for name in self.names if grid and isinstance(grid.parameters.get(name), list)
        )
        values = {name: getattr(scope, name) for name in list_names}  # a wildcard may override one
        axes = {name: value for name, value in values.items() if isinstance(value, list)}
        for case, axis_values in product(
            _resolve_value(self.cases, scope), product(*axes.values())
        ):
            yield {**case, **dict(zip(axes, axis_values, strict=True))}


def _list_sizes(grid: Grid | None, wildcards: Mapping[str, Any]) -> list[dict[str, int]]:
    """Return the sizes of `grid`, or only the one that the wildcard {n} selects."""
    if grid is None:
        return [{}]
    if "n" in wildcards and wildcards["n"] not in grid.sizes:
        raise ValueError(f"grid {grid.name!r} has the sizes {grid.sizes}, not n={wildcards['n']}")
    return [{"n": n} for n in grid.sizes if wildcards.get("n", n) == n]


def _resolve_value(value: Any, scope: Scope) -> Any:
    return value(scope) if callable(value) and not isinstance(value, FunctionReference) else value


def _parse_wildcard(text: str) -> int | float | str:
    if re.fullmatch(r"-?\d+", text):
        return int(text)
    return float(text) if re.fullmatch(r"-?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?", text) else text
