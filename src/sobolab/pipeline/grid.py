"""Grids, the values of the wildcard {grid}: sizes, replicates, and parameters for each size."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

LARGE_SIZE = 200_000  # from this n on, each size has its own files and jobs


@dataclass(frozen=True)
class Grid:
    name: str
    sizes: list[int]
    replicates: int | Callable[[Any], int] = 1
    parameters: dict[str, Any] = field(default_factory=dict)

    @property
    def parts(self) -> list[str]:
        """The values of {grid} that partition the sizes: just the name, unless a size is large."""
        return list(dict.fromkeys(map(self.get_part, self.sizes)))

    def get_part(self, n: int) -> str:
        """Return the part that holds size n."""
        if n >= LARGE_SIZE:
            return f"{self.name}-n{n}"
        return f"{self.name}-small" if max(self.sizes) >= LARGE_SIZE else self.name


class GridRegistry:
    def __init__(self) -> None:
        self._grids: dict[str, Grid] = {}

    def declare_grid(
        self,
        name: str,
        sizes: list[int],
        replicates: int | Callable[[Any], int] = 1,
        kernel: str | None = None,
        **parameters: Any,
    ) -> Grid:
        """Declare the grid `name`. `replicates` and each parameter may be a function of a point."""
        if not re.fullmatch(r"\w+", name, re.ASCII) or _parse_size(name) or name in self._grids:
            raise ValueError(
                f"a grid needs a unique name of letters, digits and _ that is not a size like "
                f"n1000, got {name!r}"
            )
        parameters |= {"kernel": kernel} if kernel else {}
        grid = Grid(name, sorted(set(sizes)), replicates, parameters)
        self._grids[name] = grid
        for part in grid.parts:
            part_sizes = [n for n in grid.sizes if grid.get_part(n) == part]
            self._grids[part] = replace(grid, name=part, sizes=part_sizes)
        return grid

    def find(self, name: str) -> Grid:
        """Return a declared grid or part, or a one-sample grid for a name like n4000."""
        if n := _parse_size(name):
            return Grid(name, [n])
        if name not in self._grids:
            raise ValueError(
                f"there is no grid {name!r}: give a size such as n4000, or one of "
                f"{', '.join(self._grids)}"
            )
        return self._grids[name]


def list_batches(batch_count: int) -> list[str]:
    """Return the values of {batch} that split a grid's replicates between `batch_count` jobs."""
    return [f"{number}of{batch_count}" for number in range(1, batch_count + 1)]


def select_replicates(replicate_count: int, batch: str = "1of1") -> range:
    number, batch_count = map(int, batch.split("of"))
    if not 1 <= number <= min(batch_count, replicate_count):
        raise ValueError(
            f"batch {batch} is empty with replicates={replicate_count}: use fewer batches"
        )
    return range(number - 1, replicate_count, batch_count)


def _parse_size(name: str) -> int | None:
    return int(name[1:]) if re.fullmatch(r"n[1-9]\d*", name) else None
