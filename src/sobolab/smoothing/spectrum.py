"""The Laplacian spectrum of a graph, and the smoother's effective degrees of freedom."""

import numpy as np
from numpy.typing import ArrayLike

from sobolab.checks import Array, validate_count
from sobolab.graphs.graph import Graph, validate_graph
from sobolab.linalg.eigen.spectrum import compute_eigenbasis, compute_lowest_eigenvalues
from sobolab.linalg.forms.traces import estimate_traces
from sobolab.native.progress import show_progress
from sobolab.smoothing.fit import validate_rhos

NORMALIZATIONS = (None, "random_walk", "symmetric")


@show_progress("computing eigenvalues")
def eigenvalues(graph: Graph, k: int | None = None) -> Array:
    """Compute the smallest eigenvalues of the Laplacian L.

    Parameters
    ----------
    graph
        From `radius_graph`, `knn_graph` or `Graph.from_adjacency`.
    k
        The number of eigenvalues, or None for all.

    Returns
    -------
    ndarray
        The eigenvalues, ascending and with multiplicities. There is one exact zero per component.
        Each other value has a residual below 1e-6 of the largest returned, and an error of the
        order of that residual squared.

    Examples
    --------
    >>> from sobolab import radius_graph
    >>> eigenvalues(radius_graph([0, 1, 2], radius=1)).round(9)
    array([0., 1., 3.])
    """
    L = validate_graph(graph).inner
    k = L.n if k is None else validate_count(k, "k", max_value=L.n)
    return compute_lowest_eigenvalues(L, k)


@show_progress("computing eigenpairs")
def compute_eigenpairs(
    graph: Graph, k: int, normalization: str | None = None
) -> tuple[Array, Array]:
    """Compute the smallest eigenvalues of a Laplacian, and their eigenvectors.

    Parameters
    ----------
    graph
        From `radius_graph`, `knn_graph` or `Graph.from_adjacency`.
    k
        The number of eigenpairs.
    normalization
        None for L = D - W, "symmetric" for D^-1/2 L D^-1/2, or "random_walk" for D^-1 L.
        The degree of an isolated node counts as 1 in D^-1.

    Returns
    -------
    values : ndarray of shape (k,)
        The eigenvalues, with the order and accuracy of `eigenvalues`.
    vectors : ndarray of shape (n, k)
        The eigenvectors as columns, each with its entry of largest magnitude positive. They are
        orthonormal: for "random_walk", in the inner product u' D v. Each is supported on one
        component, and the null vectors are in order of decreasing component size.

    Examples
    --------
    >>> from sobolab import radius_graph
    >>> values, vectors = compute_eigenpairs(radius_graph([0, 1, 5], radius=1), 2)
    >>> values, vectors.round(3).tolist()
    (array([0., 0.]), [[0.707, 0.0], [0.707, 0.0], [0.0, 1.0]])
    """
    k = validate_count(k, "k", max_value=validate_graph(graph).n)
    if normalization not in NORMALIZATIONS:
        raise ValueError(f"normalization must be one of {NORMALIZATIONS}, not {normalization!r}")
    values, vectors = compute_eigenbasis(graph.inner, k, is_normalised=normalization is not None)
    vectors = vectors[graph.position]
    if normalization == "random_walk":
        vectors /= np.sqrt(np.where(graph.degrees > 0, graph.degrees, 1))[:, None]
    vectors *= np.where(vectors.max(axis=0) >= -vectors.min(axis=0), 1, -1)
    return values, vectors


@show_progress("estimating the trace")
def degrees_of_freedom(graph: Graph, rho: ArrayLike, rtol: float = 0.003) -> float | Array:
    """Compute the smoother's effective degrees of freedom, the trace of (I + rho L)^-1.

    Parameters
    ----------
    graph
        From `radius_graph`, `knn_graph` or `Graph.from_adjacency`.
    rho
        A non-negative number, or a sequence.
    rtol
        Up to 500 nodes the trace is exact. For larger graphs it is a reproducible estimate whose
        relative standard error is below `rtol`.

    Returns
    -------
    float or ndarray
        The trace, with one value per entry if `rho` is a sequence.

    Examples
    --------
    >>> from sobolab import radius_graph
    >>> round(degrees_of_freedom(radius_graph([0, 1, 2], radius=1), rho=1), 9)
    1.75
    """
    rhos = validate_rhos(rho)
    if not (isinstance(rtol, float) and 0 < rtol < 1):
        raise ValueError(f"rtol must lie between 0 and 1, not {rtol!r}")
    values = estimate_traces(validate_graph(graph).inner, rhos.ravel(), 1, rtol)
    values[rhos.ravel() == 0] = graph.n
    return values if rhos.ndim else float(values[0])
