"""The threads, memory and time that a job requests. Memory and time grow with each attempt."""

import math
from typing import Any

from sobolab.pipeline.grid import LARGE_SIZE, GridRegistry
from sobolab.studies.datasets.settings import Dataset

_BASE_MEMORY_MB = 1500
_WORKING_KB_PER_POINT = 8
_BYTES_PER_NONZERO = 60  # while a graph is built and converted to the sample's row order
_BASE_MINUTES = 10
_POINTS_PER_MINUTE = 50_000
# A fit of a million rows of CSV, 28 MB, peaks at 1,750 MB. Compressed tables hold more rows per MB.
_FIT_MB_PER_FILE_MB = 60


class JobResources:
    def __init__(self, grids: GridRegistry) -> None:
        self._grids = grids

    def get_threads(self, wildcards: Any) -> int:
        return 4 if max(self._list_sizes(wildcards)) >= LARGE_SIZE else 1

    def estimate_memory(self, wildcards: Any, input: Any, attempt: int) -> int:
        """Return the MB needed for the largest sample, or for the inputs if there is no grid."""
        working_mb = _WORKING_KB_PER_POINT * max(self._list_sizes(wildcards)) // 1000
        return attempt * (_BASE_MEMORY_MB + (working_mb or 10 * math.ceil(input.size_mb)))

    def estimate_graph_memory(self, wildcards: Any, input: Any, attempt: int) -> int:
        """Return `estimate_memory` plus the MB of the edges, if the wildcards give k or radius."""
        n = max(self._list_sizes(wildcards))
        fraction_within_radius = min(float(wildcards.get("radius") or 0), 1) ** int(wildcards.d)
        degree = 2 * int(wildcards.get("k") or 0) + n * fraction_within_radius
        edges_mb = math.ceil(_BYTES_PER_NONZERO * n * degree / 1e6)
        return self.estimate_memory(wildcards, input, attempt) + attempt * edges_mb

    def estimate_runtime(self, wildcards: Any, attempt: int) -> int:
        """Return the time limit in minutes."""
        grid = self._grids.find(wildcards.get("grid") or "n1")
        replicate_count = grid.replicates if isinstance(grid.replicates, int) else 1
        return attempt * (_BASE_MINUTES + sum(grid.sizes) * replicate_count // _POINTS_PER_MINUTE)

    def _list_sizes(self, wildcards: Any) -> list[int]:
        return self._grids.find(wildcards.get("grid") or "n1").sizes


def estimate_fit_memory(dataset: Dataset, attempt: int) -> int:
    return attempt * math.ceil(_BASE_MEMORY_MB + _FIT_MB_PER_FILE_MB * dataset.size_mb)


def estimate_fit_runtime(dataset: Dataset, attempt: int) -> int:
    return attempt * math.ceil(_BASE_MINUTES + dataset.size_mb / 5)
