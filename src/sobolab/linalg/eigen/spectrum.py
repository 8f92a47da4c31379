"""Eigenpairs of a Laplacian, computed per connected component."""

from collections.abc import Iterator
from contextlib import nullcontext
from typing import NamedTuple

import numpy as np

from sobolab.checks import Array, require_memory
from sobolab.graphs.laplacian import Laplacian
from sobolab.linalg.eigen.lowest import compute_lowest_eigenpairs
from sobolab.native.blas import limit_blas_threads
from sobolab.native.interrupts import call_interruptibly

_MAX_DENSE_NODES = 350  # up to this size, a full dense decomposition is faster than iteration
_MIN_THREADED_NODES = 1000  # from this size, multithreaded LAPACK is faster
_BATCH_ENTRY_COUNT = 2**20


class _Spectra(NamedTuple):
    """The lowest non-zero eigenpairs of equal-sized components."""

    members: Array  # (component, node)
    values: Array  # (component, rank)
    vectors: Array | None  # (component, node, rank)


def compute_full_spectrum(L: Laplacian) -> Array:
    """Return all eigenvalues in ascending order."""
    return compute_lowest_eigenvalues(L, L.n)


def compute_lowest_eigenvalues(L: Laplacian, k: int) -> Array:
    """Return the k smallest eigenvalues in ascending order, with an exact zero per component."""
    spectra = _compute_spectra(L, k - L.n_components, is_normalised=False, has_vectors=False)
    return np.sort(np.append(np.zeros(L.n_components), _concatenate_values(spectra)))[:k]


def compute_eigenbasis(L: Laplacian, k: int, is_normalised: bool) -> tuple[Array, Array]:
    """Return the k lowest eigenvalues of L, or of D^-1/2 L D^-1/2, and orthonormal eigenvectors.

    Each vector is supported on one component. The null vectors are in order of decreasing size.
    """
    require_memory(16.0 * L.n * k, f"{k:,} eigenvectors of {L.n:,} nodes", "reduce k")
    values, vectors = np.zeros(k), np.zeros((L.n, k))
    ranks = np.argsort(np.argsort(-np.bincount(L.components), stable=True))[L.components]
    masses = np.where(is_normalised & (L.degree > 0), L.degree, 1.0)
    null_entries, nodes = np.sqrt(masses / L.sum_by_component(masses)), np.flatnonzero(ranks < k)
    vectors[nodes, ranks[nodes]] = null_entries[nodes]

    spectra = _compute_spectra(L, k - L.n_components, is_normalised, has_vectors=True)
    columns = L.n_components + np.argsort(np.argsort(_concatenate_values(spectra), stable=True))
    for batch in spectra:
        batch_columns, columns = np.split(columns, [batch.values.size])
        selected = np.nonzero(batch_columns.reshape(batch.values.shape) < k)
        selected_columns = batch_columns[batch_columns < k]
        values[selected_columns] = batch.values[selected]
        assert batch.vectors is not None
        vectors[batch.members[selected[0]], selected_columns[:, None]] = batch.vectors[
            selected[0], :, selected[1]
        ]
    return values, vectors


def _concatenate_values(spectra: list[_Spectra]) -> Array:
    return np.concatenate([np.empty(0), *(batch.values.ravel() for batch in spectra)])


def _compute_spectra(
    L: Laplacian, count: int, is_normalised: bool, has_vectors: bool
) -> list[_Spectra]:
    """Return spectra that include the `count` lowest non-zero eigenvalues of the whole graph."""
    if count <= 0:
        return []
    dense_spectra, large_components = [], {}
    for members in _iter_components_by_size(L):
        if members.shape[1] <= max(_MAX_DENSE_NODES, 10 * count):
            dense_spectra += _compute_dense_spectra(L, members, count, is_normalised, has_vectors)
            continue
        for nodes in members:
            component = L.extract_component(nodes)
            large_components[component.normalise() if is_normalised else component] = nodes
    # Request twice each large component's proportional count, and double the request until its last
    # eigenvalue reaches the last one overall.
    total_node_count = sum(component.n for component in large_components)
    partial_spectra: dict[Laplacian, _Spectra] = {}
    requested_counts = {
        component: 2 * count * component.n // total_node_count + 2 for component in large_components
    }
    while requested_counts:
        for component, requested_count in requested_counts.items():
            values, vectors = compute_lowest_eigenpairs(component, min(requested_count, count))
            partial_spectra[component] = _Spectra(
                large_components[component][None], values[None], vectors[None]
            )
        values = _concatenate_values([*dense_spectra, *partial_spectra.values()])
        requested_counts = {
            component: 2 * spectrum.values.size
            for component, spectrum in partial_spectra.items()
            if spectrum.values.size < count and (values <= spectrum.values.max()).sum() < count
        }
    return [*dense_spectra, *partial_spectra.values()]


def _iter_components_by_size(L: Laplacian) -> Iterator[Array]:
    """Yield a (component, node) index array per component size, from the largest size down to 2."""
    nodes, sizes = np.argsort(L.components, kind="stable"), np.bincount(L.components)
    starts = np.cumsum(sizes) - sizes
    for size in np.unique(sizes[sizes > 1])[::-1]:
        yield nodes[starts[sizes == size, None] + np.arange(size)]


def _compute_dense_spectra(
    L: Laplacian, members: Array, count: int, is_normalised: bool, has_vectors: bool
) -> list[_Spectra]:
    """Decompose equal-sized components, one per row of `members`, and keep `count` pairs each."""
    component_count, size = members.shape
    byte_count = (40.0 if has_vectors else 16.0) * size**2
    require_memory(byte_count, f"All {size:,} eigenvalues", "request the k smallest instead")
    batch_count = min(component_count * size**2 // _BATCH_ENTRY_COUNT + 1, component_count)
    spectra, ranks = [], slice(1, count + 1)
    with limit_blas_threads() if size < _MIN_THREADED_NODES else nullcontext():
        for batch in np.array_split(members, batch_count):
            blocks, vectors = L.build_dense_blocks(batch), None
            if is_normalised:
                scales = L.degree[batch] ** -0.5
                blocks *= scales[:, :, None] * scales[:, None]
            if has_vectors:
                values, vectors = call_interruptibly(size**3, np.linalg.eigh, blocks)
                vectors = vectors[:, :, ranks].copy()
            else:
                values = call_interruptibly(size**3, np.linalg.eigvalsh, blocks)
            spectra.append(_Spectra(batch, abs(values[:, ranks]), vectors))
    return spectra
