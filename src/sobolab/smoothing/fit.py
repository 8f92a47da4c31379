"""The Laplacian smoothing estimator of Green, Balakrishnan and Tibshirani (2021).

The fit f solves (diag(weights) + rho L^order) f = weights * y. This module validates the input and
permutes it to the internal node order. `linalg.solve.path` solves to a relative residual of 1e-8.
"""

import numpy as np
from numpy.typing import ArrayLike

from sobolab.checks import (
    Array,
    require_finite,
    require_memory,
    validate_real_array,
    validate_vector,
    validate_weights,
)
from sobolab.graphs.graph import Graph, validate_graph
from sobolab.linalg.solve.path import iter_column_fits, iter_fits
from sobolab.native.progress import show_progress


@show_progress("smoothing")
def smooth(
    graph: Graph, y: ArrayLike, rho: ArrayLike, weights: ArrayLike | None = None, order: int = 1
) -> Array:
    """Minimise sum_i weights_i (y_i - f_i)^2 + rho f' L^order f over f.

    This is equation (2) of Green, Balakrishnan and Tibshirani (2021).

    Parameters
    ----------
    graph
        From `radius_graph`, `knn_graph` or `Graph.from_adjacency`.
    y
        A response for each node. With shape (n, m), each column is fitted separately.
    rho
        A non-negative number, or a sequence, which costs little more than its largest value.
    weights
        Precisions. A weight of zero marks an unlabelled node, whose y is ignored and may be NaN.
    order
        The power of L in the penalty: 1 or 2.

    Returns
    -------
    ndarray
        The fitted values, with the shape of `y` and a leading axis if `rho` is a sequence.

    Raises
    ------
    ArithmeticError
        If the relative residual, on y centred in each component, reaches neither 1e-8 nor the
        rounding error floor.

    Examples
    --------
    >>> from sobolab import radius_graph
    >>> smooth(radius_graph([0, 1, 2], radius=1), [0, 0, 8], rho=1).round(6)
    array([1., 2., 5.])
    """
    n, rhos = validate_graph(graph).n, validate_rhos(rho)
    if order not in (1, 2):
        raise ValueError(f"order must be 1 or 2, not {order!r}")
    y = validate_real_array(y, "y")
    has_columns = y.ndim == 2 and len(y) == n and y.size > 0
    y = y if has_columns else validate_vector(y, n, "y", ensure_finite=False)
    if weights is None:
        mass = np.ones(n)
    else:
        weights = _validate_node_weights(weights, graph)
        y, mass = np.where(weights > 0, y.T, 0.0).T, weights.take(graph.order)
    require_finite(y, "y")
    fit_count = rhos.size * y.size // n
    require_memory(16.0 * n * fit_count, f"{fit_count:,} fits of {n:,} points", "pass fewer rho")

    fitted, rho_order = np.empty((rhos.size, *y.shape)), np.argsort(rhos, axis=None)
    arguments = graph.inner, mass, y.take(graph.order, axis=0), rhos.ravel()[rho_order], int(order)
    position = graph.position.astype(np.intp)
    for row, fit in zip(
        rho_order, (iter_column_fits if has_columns else iter_fits)(*arguments), strict=True
    ):
        fit.take(position, axis=0, out=fitted[row], mode="clip")
    if (
        weights is not None
        and (undetermined := np.flatnonzero(np.isnan(fitted).any(axis=(0, 2)[: y.ndim]))).size
    ):
        raise ValueError(
            f"{undetermined.size} node(s), from row {undetermined[0]}, are connected so weakly "
            "to nodes of positive weight that rounding error dominates their fit: "
            "give one of them a positive weight, or increase the edge weights"
        )
    return fitted if rhos.ndim else fitted[0]


def validate_rhos(rho: ArrayLike) -> Array:
    """Return `rho` as a finite, non-negative array of 0 or 1 dimensions."""
    rhos = validate_real_array(rho, "rho")
    if rhos.ndim > 1 or rhos.size == 0:
        raise ValueError(f"rho must be a number or a 1-D sequence, but has shape {rhos.shape}")
    require_finite(rhos, "rho")
    if (rhos < 0).any():
        raise ValueError(f"rho must not be negative, but got {rhos.min():g}")
    return rhos


def find_unlabelled_components(graph: Graph, weights: Array) -> Array:
    """Return a mask of the nodes in components of zero total weight, whose fit is undetermined."""
    components = graph.components
    return np.bincount(components, weights)[components] == 0


def _validate_node_weights(weights: ArrayLike, graph: Graph) -> Array:
    weights = validate_weights(weights, graph.n, "weights")
    if (rows := np.flatnonzero(find_unlabelled_components(graph, weights))).size:
        raise ValueError(
            f"{rows.size} node(s), from row {rows[0]}, lie in a component whose weights "
            "are all zero, so their fit is undetermined: give one of them a positive weight, "
            "or connect the graph"
        )
    return weights
