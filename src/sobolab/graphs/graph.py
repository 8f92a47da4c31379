"""The public graph type."""

from __future__ import annotations  # csr_array is imported only for type checking

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from sobolab.checks import Array, validate_real_array
from sobolab.graphs.laplacian import Laplacian
from sobolab.graphs.structure import is_symmetric

if TYPE_CHECKING:
    from scipy.sparse import csr_array

# The allowed range of the largest edge weight, since some compiled kernels use float32.
_MIN_WEIGHT_SCALE = 1e-25
_MAX_WEIGHT_SCALE = 1e25


@dataclass(frozen=True, eq=False, repr=False)
class Graph:
    """An undirected graph with non-negative weights and no self-loops.

    Build one with `radius_graph`, `knn_graph` or `Graph.from_adjacency`. Internally, nodes are
    permuted for memory locality. All members except `inner` and `order` use the input row order.

    Attributes
    ----------
    inner
        The Laplacian, in the internal node order.
    order
        The input row of each internal node.

    Examples
    --------
    >>> graph = Graph.from_adjacency([[0, 2], [2, 0]])
    >>> graph.n, graph.n_edges, graph.n_components
    (2, 1, 1)
    """

    inner: Laplacian
    order: Array

    @classmethod
    def from_adjacency(cls, W: Any) -> Graph:
        """Build a graph from its adjacency matrix.

        Parameters
        ----------
        W
            A symmetric, non-negative matrix, dense or sparse. Its diagonal is ignored.

        Returns
        -------
        Graph
            One node for each row of `W`.

        Examples
        --------
        >>> Graph.from_adjacency([[0, 2], [2, 0]]).laplacian().toarray()
        array([[ 2., -2.],
               [-2.,  2.]])
        """
        from scipy import sparse

        # The symmetry tolerance depends on the precision of the input.
        eps = float(np.finfo(np.float32 if getattr(W, "dtype", None) == np.float32 else float).eps)
        if not sparse.issparse(W) or np.iscomplexobj(W):
            W = validate_real_array(W, "W")
        if W.ndim != 2 or W.shape[0] != W.shape[1] or W.shape[0] == 0:
            raise ValueError(f"W must be a square matrix, but has shape {W.shape}")
        L = Laplacian.from_scipy(sparse.csr_array(W, dtype=np.float64))
        _reject_invalid_entries(L, ~np.isfinite(L.weights), "W has a NaN or infinite entry")
        if (
            L.weights.size
            and not _MIN_WEIGHT_SCALE <= (max_weight := abs(L.weights).max()) <= _MAX_WEIGHT_SCALE
        ):
            raise ValueError(f"W's largest entry is {max_weight:g}: rescale it, and rho, towards 1")
        _reject_invalid_entries(L, L.weights < 0, "W has a negative entry")
        if not is_symmetric(L.indptr, L.indices, L.weights):
            L = Laplacian.from_scipy(_symmetrise_adjacency(L.build_adjacency(), eps))
        return cls(L, np.arange(L.n, dtype=np.uint32))

    @property
    def n(self) -> int:
        return self.inner.n

    @property
    def n_edges(self) -> int:
        return len(self.inner.indices) // 2

    @property
    def n_components(self) -> int:
        return self.inner.n_components

    @property
    def degrees(self) -> Array:
        """The sum of each node's edge weights."""
        return self.inner.degree[self.position]

    @property
    def components(self) -> Array:
        """Each node's connected component, numbered from 0."""
        return self.inner.components[self.position]

    @cached_property
    def position(self) -> Array:
        """The internal node of each input row: the inverse permutation of `order`."""
        position = np.empty_like(self.order)
        position[self.order] = np.arange(self.n, dtype=position.dtype)
        return position

    def adjacency(self) -> csr_array:
        """Return the adjacency matrix W as a SciPy sparse array."""
        return self._permute_to_input_order(self.inner.build_adjacency())

    def laplacian(self) -> csr_array:
        """Return the Laplacian L = D - W as a SciPy sparse array."""
        return self._permute_to_input_order(self.inner.build_matrix())

    def _permute_to_input_order(self, matrix: csr_array) -> csr_array:
        return matrix[self.position][:, self.position].sorted_indices()

    def __repr__(self) -> str:
        return f"Graph({self.n:,} nodes, {self.n_edges:,} edges)"


def validate_graph(graph: Any) -> Graph:
    if not isinstance(graph, Graph):
        raise ValueError(
            f"graph must be a Graph, not {type(graph).__name__}: "
            "make one with radius_graph, knn_graph or Graph.from_adjacency"
        )
    return graph


def _symmetrise_adjacency(W: csr_array, eps: float) -> csr_array:
    """Return (W + W') / 2, or raise ValueError if the asymmetry exceeds rounding error.

    A weight such as exp(-d^2) can lose half of its digits, and one near 0 can lose all of them.
    """
    excess = abs(W - W.T) - eps**0.5 * W
    message = "W is not symmetric: it differs from its transpose"
    _reject_invalid_entries(excess, excess.data > eps * W.data.max(), message)
    return (W + W.T) / 2


def _reject_invalid_entries(matrix: csr_array | Laplacian, is_invalid: Array, message: str) -> None:
    if is_invalid.any():
        entry = is_invalid.argmax()
        row = np.searchsorted(matrix.indptr, entry, side="right") - 1
        raise ValueError(f"{message} at row {row}, column {matrix.indices[entry]}")
