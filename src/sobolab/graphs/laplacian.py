"""The graph Laplacian L = D - W, in the layout that the compiled kernels read."""

from __future__ import annotations  # csr_array is imported only for type checking

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from sobolab.checks import Array
from sobolab.graphs import structure
from sobolab.native.jit import jit_serial
from sobolab.native.simd import LANE_COUNT

if TYPE_CHECKING:
    from scipy.sparse import csr_array

UNIT_WEIGHTS = np.empty(0)  # the value of `weights` when every weight is 1
_CHUNK_ROWS = 512
_ROW_OVERHEAD = 8  # the fixed cost of a row, in units of one entry's cost


@dataclass(frozen=True, eq=False)
class Laplacian:
    """A Laplacian, stored as W in CSR format with sorted indices, no diagonal and no zeros."""

    indptr: Array  # int64
    indices: Array  # uint32, so that Numba omits the check for negative indices
    weights: Array  # float64, or empty where every weight is 1

    @classmethod
    def from_scipy(cls, W: csr_array) -> Laplacian:
        """Build the Laplacian of a float64 adjacency matrix `W`, ignoring its diagonal."""
        if not W.has_canonical_format:
            W = W.copy()
            W.sum_duplicates()
        indptr, indices, weights = _extract_off_diagonal(W.indptr, W.indices, W.data)
        return cls(indptr, indices, UNIT_WEIGHTS if (weights == 1).all() else weights)

    @property
    def n(self) -> int:
        return len(self.indptr) - 1

    @cached_property
    def degree(self) -> Array:
        degree = np.diff(self.indptr).astype(np.float64)
        if self.weights.size:
            has_edges = degree > 0
            degree[has_edges] = np.add.reduceat(self.weights, self.indptr[:-1][has_edges])
        return degree

    @cached_property
    def chunk_bounds(self) -> Array:
        """The row bounds of chunks of equal cost, which are distributed over threads.

        Kernels reduce each chunk separately, so their sums do not depend on the number of threads.
        """
        cumulative_cost = self.indptr + _ROW_OVERHEAD * np.arange(self.n + 1)
        chunk_count = 2 * (self.n // (2 * _CHUNK_ROWS)) + 2
        bounds = np.searchsorted(
            cumulative_cost, np.arange(chunk_count) * cumulative_cost[-1] // chunk_count
        )
        return np.append(bounds // LANE_COUNT * LANE_COUNT, self.n).astype(np.uint64)

    @cached_property
    def chunked_csr(self) -> tuple[Array, Array, Array, Array]:
        """The leading arguments of every matrix-vector product kernel."""
        return self.chunk_bounds, self.indptr.view(np.uint64), self.indices, self.weights

    @cached_property
    def components(self) -> Array:
        """Each node's connected component, numbered from 0."""
        return structure.label_components(self.indptr, self.indices)

    @cached_property
    def n_components(self) -> int:
        return int(self.components.max()) + 1

    @property
    def is_forest(self) -> bool:
        edge_count = len(self.indices) // 2
        return edge_count < self.n and edge_count == self.n - self.n_components

    @cached_property
    def leaf_elimination(self) -> tuple[Array, Array]:
        """The elimination order of leaves, and each node's parent or -1. See `eliminate_leaves`."""
        return structure.eliminate_leaves(self.indptr, self.indices)

    @cached_property
    def bandwidth(self) -> int:
        return structure.compute_bandwidth(self.indptr, self.indices)

    @cached_property
    def squared(self) -> Laplacian:
        """L^2, whose rows also sum to zero, so it has this layout with some negative weights."""
        matrix = self.build_matrix()
        product = matrix @ matrix
        square = Laplacian.from_scipy(-product)
        vars(square)["degree"] = product.diagonal()  # avoids cancellation in the row sums
        return square

    def normalise(self) -> NormalisedLaplacian:
        """Return D^-1/2 L D^-1/2. The graph must be connected, with at least one edge."""
        scales = self.degree**-0.5
        weights = np.repeat(scales, np.diff(self.indptr)) * scales[self.indices]
        weights *= self.weights if self.weights.size else 1
        return NormalisedLaplacian(self.indptr, self.indices, weights, self)

    def sum_by_component(self, values: Array) -> Array:
        """Return each node's component sum of `values`, with shape (1,) for a connected graph."""
        if self.n_components == 1:
            return values.sum(keepdims=True)
        sums = np.empty(self.n)
        _fill_component_sums(self.components, values, np.zeros(self.n_components), sums)
        return sums

    def subtract_component_means(self, rows: Array) -> Array:
        """Project each of `rows`, in place, onto the complement of the null space of L."""
        for row in rows:
            row -= self.sum_by_component(row) / self._component_sizes
        return rows

    @cached_property
    def _component_sizes(self) -> Array:
        return self.sum_by_component(np.ones(self.n))

    def extract_component(self, nodes: Array) -> Laplacian:
        """Return the Laplacian of one component, given its `nodes` in ascending order."""
        if len(nodes) == self.n:
            return self
        row_lengths = self.indptr[nodes + 1] - self.indptr[nodes]
        indptr, local_indices = np.append(0, np.cumsum(row_lengths)), np.empty(self.n, np.uint32)
        local_indices[nodes] = np.arange(len(nodes))
        # The index of each of the component's entries in the full graph's arrays.
        entry_indices = np.repeat(self.indptr[nodes] - indptr[:-1], row_lengths) + np.arange(
            indptr[-1]
        )
        weights = self.weights[entry_indices] if self.weights.size else UNIT_WEIGHTS
        return Laplacian(indptr, local_indices[self.indices[entry_indices]], weights)

    def build_dense_blocks(self, members: Array) -> Array:
        """Return the dense Laplacians of equal-sized components, one per row of `members`."""
        block_count, block_size = members.shape
        blocks = np.zeros((block_count, block_size, block_size))
        local_indices = np.empty(self.n, np.int64)
        local_indices[members] = np.arange(block_size)
        _fill_blocks(self.indptr, self.indices, self.weights, members, local_indices, blocks)
        return blocks

    def build_adjacency(self) -> csr_array:
        from scipy.sparse import csr_array

        weights = self.weights if self.weights.size else np.ones(len(self.indices))
        index_dtype = np.int32 if len(weights) < 2**31 else np.int64
        csr_arrays = weights, self.indices.astype(index_dtype), self.indptr.astype(index_dtype)
        return csr_array(csr_arrays, shape=(self.n, self.n))

    def build_matrix(self) -> csr_array:
        from scipy.sparse import diags_array

        return diags_array(self.degree, format="csr") - self.build_adjacency()


@dataclass(frozen=True, eq=False)
class NormalisedLaplacian(Laplacian):
    """I - D^-1/2 W D^-1/2 for a connected graph. It serves products and eigensolvers only."""

    source: Laplacian

    @cached_property
    def degree(self) -> Array:
        return np.ones(self.n)

    @cached_property
    def null_vector(self) -> Array:
        return np.sqrt(self.source.degree / self.source.degree.sum())

    def subtract_component_means(self, rows: Array) -> Array:
        for row in rows:
            row -= np.einsum("i,i", row, self.null_vector) * self.null_vector
        return rows


@jit_serial
def _fill_blocks(
    indptr: Array,
    indices: Array,
    weights: Array,
    members: Array,
    local_indices: Array,
    blocks: Array,
) -> None:
    for block in range(len(blocks)):
        for row, i in enumerate(members[block]):
            for edge in range(indptr[i], indptr[i + 1]):
                weight = weights[edge] if weights.size else 1.0
                blocks[block, row, local_indices[indices[edge]]] = -weight
                blocks[block, row, row] += weight


@jit_serial
def _extract_off_diagonal(indptr: Array, indices: Array, data: Array) -> tuple[Array, Array, Array]:
    """Return a copy of a CSR matrix without its diagonal and its explicit zeros."""
    new_indptr, entry_count = np.zeros(indptr.size, np.int64), 0
    new_indices, weights = np.empty(indices.size, np.uint32), np.empty(indices.size)
    for i in range(indptr.size - 1):
        for entry in range(indptr[i], indptr[i + 1]):
            new_indices[entry_count], weights[entry_count] = indices[entry], data[entry]
            entry_count += indices[entry] != i and data[entry] != 0
        new_indptr[i + 1] = entry_count
    return new_indptr, new_indices[:entry_count], weights[:entry_count]


@jit_serial
def _fill_component_sums(components: Array, values: Array, totals: Array, sums: Array) -> None:
    """Set each node's entry of `sums`. Runs of one component are summed in a register."""
    current, run_sum = components[0], 0.0
    for i in range(len(components)):
        if components[i] != current:
            totals[current] += run_sum
            current, run_sum = components[i], 0.0
        run_sum += values[i]
    totals[current] += run_sum
    for i in range(len(components)):
        sums[i] = totals[np.uint64(components[i])]
