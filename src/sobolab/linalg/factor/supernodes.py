"""Supernodal L D L' factorisation of a sparse positive definite matrix.

Adjacent columns of the factor with the same row pattern form a supernode, stored as one dense
panel. Each panel in turn accumulates the updates from earlier panels with rows in its columns,
mostly by matrix products, and is then eliminated (the left-looking method of Ng and Peyton, 1993).

Kernels use unsigned indices where possible, since numba checks signed ones for negative wraparound.

With CHOLMOD, the fastest library, in place of this module and its ordering, `eigenvalues` takes
twice as long on a road network (`python -m benchmarks libraries`).
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from sobolab.checks import Array, require_memory
from sobolab.linalg.factor.ordering import compute_amd_ordering
from sobolab.linalg.factor.packing import solve_packed
from sobolab.linalg.factor.result import Factorisation
from sobolab.native.blas import limit_blas_threads
from sobolab.native.gemm import gemm
from sobolab.native.interrupts import call_interruptibly
from sobolab.native.jit import jit_inline, jit_parallel, jit_serial, prange
from sobolab.native.simd import NARROW_LANE_COUNT, load_narrow_vector, store_vector

_NONE = -1
_MAX_PANEL_WIDTH = 32  # columns; elimination within a panel uses scalar loops
_MIN_BLAS_MULTIPLICATIONS = 600
_ORDERING_OPERATIONS_PER_ENTRY = 200

# (indptr, permuted column indices, elimination order, diagonal, off-diagonal entries)
_PermutedMatrix = tuple[Array, Array, Array, Array, Array]


class Panels(NamedTuple):
    """The sparsity structure of the factor. Rows and columns are in elimination order."""

    column_starts: Array  # panel s has columns column_starts[s] to column_starts[s + 1] - 1
    column_to_panel: Array
    row_starts: Array  # panel s has rows[row_starts[s] : row_starts[s + 1]]
    rows: Array  # ascending within a panel, so its diagonal block comes first
    entry_starts: Array  # offset of each panel's entries, which are row-major


class SymbolicFactorisation:
    """The elimination order and panels of a symmetric CSR pattern with no diagonal."""

    def __init__(self, indptr: Array, indices: Array) -> None:
        indptr, indices = indptr.astype(np.int64), indices.astype(np.int32)
        operation_count = _ORDERING_OPERATIONS_PER_ENTRY * len(indices)
        position, group_bounds = call_interruptibly(
            operation_count, compute_amd_ordering, indptr, indices
        )
        self.order = np.empty_like(position)
        self.order[position] = np.arange(len(position))
        self._pattern = indptr, position[indices], self.order

        index_in_group = np.arange(len(position)) - np.repeat(
            group_bounds[:-1], np.diff(group_bounds)
        )
        is_panel_start = index_in_group % _MAX_PANEL_WIDTH == 0
        column_starts = np.append(np.flatnonzero(is_panel_start), len(position))
        column_to_panel = is_panel_start.cumsum() - 1
        row_starts, rows = _find_panel_rows(*self._pattern, column_starts, column_to_panel)
        sizes = np.diff(column_starts) * np.diff(row_starts)
        self.panels = Panels(
            column_starts, column_to_panel, row_starts, rows, np.append(0, sizes.cumsum())
        )
        self._operation_count = float(sizes @ np.diff(row_starts).astype(float))

    @limit_blas_threads()
    def factor(self, diagonal: Array, off_diagonal: Array) -> Factorisation:
        """Factor the matrix with these entries. `off_diagonal` is the pattern's CSR data.

        Pivots that rounding makes non-positive are not rejected: callers validate the solution.
        """
        byte_count = 8.0 * self.panels.entry_starts[-1]
        description = f"a sparse factor of {len(diagonal):,} nodes"
        require_memory(byte_count, description, "use a smaller or sparser graph")
        entries, pivots = np.zeros(self.panels.entry_starts[-1]), np.empty(len(diagonal))
        matrix = *self._pattern, diagonal, off_diagonal
        call_interruptibly(
            self._operation_count, _factor_panels, matrix, self.panels, entries, pivots
        )
        substitute = partial(_solve_in_place, *self.panels, entries, pivots)
        return Factorisation(partial(solve_packed, substitute, self.order), lambda: pivots)


@jit_serial
def _find_panel_rows(
    indptr: Array, neighbours: Array, order: Array, column_starts: Array, column_to_panel: Array
) -> tuple[Array, Array]:
    """Return `row_starts` and `rows`, the row pattern of each panel.

    Row i occurs in each panel where the matrix has an entry in row i, and in that panel's ancestors
    up to the panel of column i. A panel's parent contains its first row below the diagonal block,
    so visiting rows in order also builds the tree. The first pass counts rows, and the second
    writes them.
    """
    panel_count = len(column_starts) - 1
    parent, row_starts = np.full(panel_count, _NONE, np.int32), np.zeros(panel_count + 1, np.int64)
    rows = np.empty(0, np.uint32)
    for is_writing in (False, True):
        cursors, last_row = row_starts[:-1].copy(), np.full(panel_count, _NONE, np.int32)
        for row, node in enumerate(order):
            diagonal_panel = column_to_panel[row]
            for edge in range(indptr[node], indptr[node + 1] + 1):  # plus the diagonal
                panel = (
                    column_to_panel[neighbours[edge]] if edge < indptr[node + 1] else diagonal_panel
                )
                while panel <= diagonal_panel and last_row[panel] != row:
                    if is_writing:
                        rows[cursors[panel]] = row
                    last_row[panel] = row
                    cursors[panel] += 1
                    if panel == diagonal_panel:
                        break
                    if parent[panel] == _NONE:
                        parent[panel] = diagonal_panel
                    panel = parent[panel]
        if not is_writing:
            for panel in range(panel_count):
                row_starts[panel + 1] = row_starts[panel] + cursors[panel]
            rows = np.empty(row_starts[-1], np.uint32)
    return row_starts, rows


@jit_serial
def _factor_panels(matrix: _PermutedMatrix, panels: Panels, entries: Array, pivots: Array) -> None:
    panel_count = len(panels.column_starts) - 1
    row_offsets = np.empty(len(pivots), np.uint32)  # of each row within the current panel
    max_height = 0
    for s in range(panel_count):
        max_height = max(max_height, _get_panel_shape(panels, s)[0])
    scratch = (
        np.empty((_MAX_PANEL_WIDTH, _MAX_PANEL_WIDTH)),
        np.empty((max_height, _MAX_PANEL_WIDTH)),
    )
    # Each eliminated panel is in the linked list of the next panel that it updates.
    pending_head, pending_next = np.full(panel_count, _NONE), np.empty(panel_count, np.int64)
    consumed_counts = np.zeros(panel_count, np.int64)

    def schedule_update(s: int, consumed_count: int) -> None:
        consumed_counts[s] = consumed_count
        if panels.row_starts[s] + consumed_count < panels.row_starts[s + 1]:
            target = panels.column_to_panel[panels.rows[panels.row_starts[s] + consumed_count]]
            pending_next[s], pending_head[target] = pending_head[target], s

    for s in range(panel_count):
        _initialise_panel(matrix, panels, entries, s, row_offsets)
        while pending_head[s] != _NONE:
            source = pending_head[s]
            pending_head[s] = pending_next[source]
            consumed_count = consumed_counts[source]
            consumed_count += _update_panel(
                panels, entries, pivots, source, consumed_count, s, row_offsets, scratch
            )
            schedule_update(source, consumed_count)
        _eliminate_panel(panels, entries, pivots, s)
        schedule_update(s, panels.column_starts[s + 1] - panels.column_starts[s])


@jit_inline
def _get_panel_shape(panels: Panels, s: int) -> tuple[int, int]:
    height = panels.row_starts[s + 1] - panels.row_starts[s]
    return height, panels.column_starts[s + 1] - panels.column_starts[s]


@jit_inline
def _initialise_panel(
    matrix: _PermutedMatrix, panels: Panels, entries: Array, s: int, row_offsets: Array
) -> None:
    """Copy the matrix's columns into panel s, and record its rows in `row_offsets`."""
    indptr, neighbours, order, diagonal, off_diagonal = matrix
    (height, width) = _get_panel_shape(panels, s)
    first_column = panels.column_starts[s]
    panel = entries[panels.entry_starts[s] :]
    for i in range(height):
        row_offsets[panels.rows[panels.row_starts[s] + i]] = i * width
    for j in range(width):
        node = order[first_column + j]
        panel[j * width + j] = diagonal[node]
        for edge in range(indptr[node], indptr[node + 1]):
            if neighbours[edge] > first_column + j:
                panel[row_offsets[neighbours[edge]] + j] = off_diagonal[edge]


@jit_inline
def _update_panel(
    panels: Panels,
    entries: Array,
    pivots: Array,
    source: int,
    consumed_count: int,
    s: int,
    row_offsets: Array,
    scratch: tuple[Array, Array],
) -> int:
    """Subtract B D C' from panel s, and return the number of rows of C.

    B is panel `source` without its first `consumed_count` rows. C consists of the rows of B whose
    indices are columns of panel s.
    """
    (height, width), (scaled, product) = _get_panel_shape(panels, source), scratch
    rows = panels.rows[panels.row_starts[source] + consumed_count : panels.row_starts[source + 1]]
    B = entries[
        panels.entry_starts[source] + consumed_count * width : panels.entry_starts[source + 1]
    ]
    first_column, target = panels.column_starts[s], entries[panels.entry_starts[s] :]
    overlap_count = 0
    while overlap_count < len(rows) and rows[overlap_count] < panels.column_starts[s + 1]:
        for k in range(width):
            scaled[overlap_count, k] = (
                B[overlap_count * width + k] * pivots[panels.column_starts[source] + k]
            )
        overlap_count += 1

    # Both branches also write entries above the diagonal, which are never read. This keeps the
    # inner loop's trip count constant, which helps branch prediction.
    if len(rows) * width * overlap_count >= _MIN_BLAS_MULTIPLICATIONS:
        out = product[: len(rows), :overlap_count]
        gemm(
            B.reshape(height - consumed_count, width),
            scaled[:overlap_count, :width],
            0.0,
            out,
            True,
        )
        for i, row in enumerate(rows):
            for j in range(overlap_count):
                target[row_offsets[row] + np.uint64(rows[j] - first_column)] -= product[i, j]
    else:
        for j in range(overlap_count):
            column = np.uint64(rows[j] - first_column)
            for k in range(width):
                multiplier = scaled[j, k]
                for i, row in enumerate(rows):
                    target[row_offsets[row] + column] -= B[np.uint64(i * width + k)] * multiplier
    return overlap_count


@jit_inline
def _eliminate_panel(panels: Panels, entries: Array, pivots: Array, s: int) -> None:
    """Apply Gaussian elimination within panel s."""
    (height, width) = _get_panel_shape(panels, s)
    panel = entries[panels.entry_starts[s] : panels.entry_starts[s + 1]]
    for k in range(width):
        pivots[panels.column_starts[s] + k] = pivot = panel[k * width + k]
        for j in range(k + 1, width):
            multiplier = panel[j * width + k] / pivot
            for i in range(j, height):
                panel[np.uint64(i * width + j)] -= panel[np.uint64(i * width + k)] * multiplier
        inverse_pivot = 1 / pivot
        for i in range(k + 1, height):
            panel[np.uint64(i * width + k)] *= inverse_pivot


@jit_parallel
def _solve_in_place(
    column_starts: Array,
    column_to_panel: Array,
    row_starts: Array,
    rows: Array,
    entry_starts: Array,
    entries: Array,
    pivots: Array,
    packs: Array,
) -> None:
    """Overwrite `packs` with the solution, solving with L, D and L' in turn."""
    for pack in prange(len(packs)):
        x = packs[pack]
        for s in range(len(column_starts) - 1):
            first_column, width = column_starts[s], column_starts[s + 1] - column_starts[s]
            for i in range(1, row_starts[s + 1] - row_starts[s]):
                offset = rows[row_starts[s] + i] * NARROW_LANE_COUNT
                entry_start = entry_starts[s] + i * width
                remainder = load_narrow_vector(x, offset)
                for k in range(min(i, width)):
                    remainder = (
                        remainder
                        - load_narrow_vector(x, (first_column + k) * NARROW_LANE_COUNT)
                        * entries[np.uint64(entry_start + k)]
                    )
                store_vector(x, offset, remainder)
        for j, pivot in enumerate(pivots):
            store_vector(
                x, j * NARROW_LANE_COUNT, load_narrow_vector(x, j * NARROW_LANE_COUNT) / pivot
            )
        for s in range(len(column_starts) - 2, -1, -1):
            first_column, width = column_starts[s], column_starts[s + 1] - column_starts[s]
            for i in range(row_starts[s + 1] - row_starts[s] - 1, 0, -1):
                solved_row = load_narrow_vector(x, rows[row_starts[s] + i] * NARROW_LANE_COUNT)
                entry_start = entry_starts[s] + i * width
                for k in range(min(i, width)):
                    offset = (first_column + k) * NARROW_LANE_COUNT
                    store_vector(
                        x,
                        offset,
                        load_narrow_vector(x, offset)
                        - solved_row * entries[np.uint64(entry_start + k)],
                    )
