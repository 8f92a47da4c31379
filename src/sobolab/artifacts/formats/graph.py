"""A graph as CSR arrays, in one of two layouts. Internal node i is row `order[i]` of the sample.

The compact layout is in the internal order, and its `weights` are empty if all are 1. The SciPy
layout is in the sample's row order, as `scipy.sparse.save_npz` writes it.
"""

import numpy as np

from sobolab.checks import Array
from sobolab.graphs.graph import Graph
from sobolab.graphs.laplacian import Laplacian


def to_arrays(graph: Graph) -> dict[str, Array]:
    L = graph.inner
    # The narrowest lossless types, because graphs are most of what a run stores.
    half_weights = L.weights.astype(np.float16)
    return {
        "order": graph.order.astype(np.min_scalar_type(L.n)),
        "indptr": L.indptr.astype(np.min_scalar_type(L.indptr[-1])),
        "indices": L.indices.astype(np.min_scalar_type(L.n), copy=False),
        "weights": half_weights if (half_weights == L.weights).all() else L.weights,
    }


def to_scipy_arrays(graph: Graph) -> dict[str, Array]:
    W = graph.adjacency()
    header = {"format": np.array(b"csr"), "shape": np.array(W.shape), "_is_array": np.array(True)}
    return header | {"data": W.data, "indices": W.indices, "indptr": W.indptr, "order": graph.order}


def from_arrays(arrays: dict[str, Array]) -> Graph:
    order = arrays["order"].astype(np.uint32)
    if "format" in arrays:
        from scipy.sparse import csr_array

        W = csr_array((arrays["data"], arrays["indices"], arrays["indptr"]), tuple(arrays["shape"]))
        W.check_format()  # the indexing below does no bounds checks
        return Graph(Laplacian.from_scipy(W[order][:, order]), order)
    indptr, indices = arrays["indptr"].astype(np.int64), arrays["indices"].astype(np.uint32)
    return Graph(Laplacian(indptr, indices, arrays["weights"].astype(np.float64)), order)
