"""Check the numerical invariants of graphs and measurements with SciPy, not sobolab's kernels.

Each `find_*` function returns a description of the first violation, or None.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from scipy.spatial.distance import cdist

from sobolab.artifacts.cells import list_step_tasks
from sobolab.artifacts.compute import StepInputs
from sobolab.artifacts.formats.archive import open_archive
from sobolab.artifacts.provenance import Artifact
from sobolab.checks import Array
from sobolab.graphs.graph import Graph
from sobolab.graphs.kernels import KERNELS
from sobolab.graphs.knn import TIE_RTOL
from sobolab.linalg.costs import SOLVE_TOLERANCE
from sobolab.linalg.eigen.lowest import EIGENPAIR_TOLERANCE
from sobolab.source.references import get_address
from sobolab.studies.manifold.neighbours import build_degree_graph, estimate_radius_for_degree
from sobolab.studies.shared import neighbours

_BUILT_IN_GRAPH_FUNCTIONS = [
    get_address(function)
    for function in (neighbours.build_radius_graph, neighbours.build_knn_graph, build_degree_graph)
]
_SAMPLED_ROW_COUNT = 8
_INTERPOLATION_RTOL = 1e-6


def find_invariant_violation(artifact: Artifact, sources: Mapping[Path, Artifact]) -> str | None:
    """Check every cell of a graph or measurement artifact."""
    if artifact.format not in ("graph", "measurement"):
        return None
    inputs = StepInputs(artifact.call, artifact.inputs, sources, per_cell=True)
    with inputs.open() as build_arguments, open_archive(artifact.path, artifact.format) as archive:
        for index, task in enumerate(list_step_tasks(artifact.call, inputs.archives)):
            value, problem = archive.read_value(index), None
            if artifact.format == "graph":
                is_built_in = artifact.call.function in _BUILT_IN_GRAPH_FUNCTIONS
                X = build_arguments(task)["data"]["X"] if is_built_in else None
                problem = find_graph_violation(value, X, task.values)
            elif value.evidence:
                graph = build_arguments(task).get("graph")
                problem = find_evidence_violation(
                    value.evidence, graph if isinstance(graph, Graph) else None
                )
            if problem:
                return problem
    return None


def find_graph_violation(graph: Graph, X: Array | None, params: dict[str, Any]) -> str | None:
    """Check the CSR structure and symmetry, and compare sampled rows with brute force on `X`.

    `X` is None for a graph from a user's function, whose rows cannot be recomputed.
    """
    L, n = graph.inner, graph.n if X is None else len(X)
    has_valid_shape = L.n == n and L.indptr[0] == 0 and L.indptr[-1] == len(L.indices)
    if not (has_valid_shape and (np.diff(L.indptr) >= 0).all() and L.indices.max(initial=0) < n):
        return f"is not a valid CSR matrix on n={n} points"
    if not np.array_equal(np.sort(graph.order), np.arange(n)):
        return "has an `order` that is not a permutation of its points"
    W = L.build_adjacency()
    transposed = W.tocsc()
    if any(
        not np.array_equal(getattr(W, name), getattr(transposed, name))
        for name in ("indices", "data")
    ):
        return "is not symmetric"
    if X is None:
        return None
    if "degree" in params:
        params = params | {"radius": estimate_radius_for_degree(X, params["degree"])}
    X = X[graph.order]
    for i in np.linspace(0, n - 1, _SAMPLED_ROW_COUNT if "k" not in params else 3).astype(int):
        row = np.zeros(n)
        row[W.indices[W.indptr[i] : W.indptr[i + 1]]] = W.data[W.indptr[i] : W.indptr[i + 1]]
        if not np.allclose(row, _compute_adjacency_row(X, i, np.flatnonzero(row), params)):
            return f"disagrees with the brute-force adjacency in row {graph.order[i]}"
    return None


def _compute_adjacency_row(
    X: Array, i: int, neighbour_indices: Array, params: dict[str, Any]
) -> Array:
    """Return row `i` of the adjacency matrix from pairwise distances.

    A kNN row is the mean of the directed weights in both directions. Points tied at the kth
    distance split the remaining weight. Reverse edges are computed only for `neighbour_indices`.
    """
    centres = np.append(i, neighbour_indices) if "k" in params else np.array([i])
    squared_distances = cdist(X[centres], X, "sqeuclidean")
    squared_distances[np.arange(len(centres)), centres] = np.inf
    if "k" not in params:
        radius, profile = params["radius"], KERNELS[params.get("kernel", "boxcar")].profile
        return (np.sqrt(squared_distances[0]) <= radius) * profile(
            np.minimum(squared_distances[0] / radius**2, 1)
        )
    k = params["k"]
    kth_squared_distance = np.partition(squared_distances, k - 1, axis=1)[:, [k - 1]]
    is_closer, is_within = (
        squared_distances < kth_squared_distance * (1 - TIE_RTOL),
        squared_distances <= kth_squared_distance * (1 + TIE_RTOL),
    )
    tie_weights = (k - is_closer.sum(axis=1)) / (is_within & ~is_closer).sum(axis=1)
    row = np.where(is_closer[0], 1.0, is_within[0] * tie_weights[0])
    row[neighbour_indices] += np.where(is_closer[1:, i], 1.0, is_within[1:, i] * tie_weights[1:])
    return row / 2


def find_evidence_violation(evidence: dict[str, Array], graph: Graph | None) -> str | None:
    if "at_sites" in evidence:
        y = evidence["responses"]
        if not abs(evidence["at_sites"] - y).max() <= _INTERPOLATION_RTOL * abs(y).max():
            return "has an interpolant whose values at the sites differ from the responses"
    if graph is None:
        return None
    W, degree = graph.inner.build_adjacency(), graph.inner.degree

    def apply_laplacian(x: Array) -> Array:
        return (degree * x.T).T - W @ x

    if "fitted" in evidence:
        y, f = evidence["y"][graph.order], evidence["fitted"][graph.order]
        rho, order = evidence["rho"], int(evidence["order"])
        residual = (
            y
            - f
            - rho * (apply_laplacian(f) if order == 1 else apply_laplacian(apply_laplacian(f)))
        )
        rounding_tolerance = 1e-15 * (1 + rho * (2 * degree.max()) ** order) * np.linalg.norm(f)
        if (
            not np.linalg.norm(residual)
            <= 2 * SOLVE_TOLERANCE * np.linalg.norm(y) + rounding_tolerance
        ):
            return "has a fit whose residual exceeds the solver tolerance"
    if "eigenvectors" in evidence:
        values, vectors = evidence["eigenvalues"], evidence["eigenvectors"][graph.order]
        residuals = np.linalg.norm(apply_laplacian(vectors) - vectors * values, axis=0)
        is_orthonormal = np.allclose(vectors.T @ vectors, np.eye(len(values)), atol=1e-6)
        if not (
            is_orthonormal
            and residuals.max() <= 2 * EIGENPAIR_TOLERANCE * values.max() + 1e-12 * degree.max()
        ):
            return "has eigenpairs that are not orthonormal or exceed the residual tolerance"
    if "spectrum" in evidence:
        values, traces = evidence["spectrum"], [degree.sum(), degree @ degree + W.data @ W.data]
        if not np.allclose([values.sum(), values @ values], traces, rtol=1e-10):
            return "has a spectrum whose sum or sum of squares differs from trace(L) or trace(L^2)"
    return None
