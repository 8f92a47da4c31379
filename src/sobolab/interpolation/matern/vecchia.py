"""Vecchia's sparse approximation to the inverse of a kernel matrix, as a preconditioner."""

import numpy as np
from scipy import sparse
from scipy.spatial import KDTree

from sobolab.checks import Array
from sobolab.interpolation.matern.radial import build_radial_matrix, split_into_tiles

_NEIGHBOUR_COUNT = 60
_TREE_GROWTH_FACTOR = 1.2


def build_inverse_factor(table: Array, sites: Array) -> sparse.csr_array:
    """Return a sparse G such that G'G approximates the inverse of the kernel matrix.

    The sites are randomly ordered, and each row regresses one site on its nearest predecessors.
    """
    n, width = len(sites), _NEIGHBOUR_COUNT + 1
    order = np.random.default_rng(0).permutation(n)
    sites = sites[order]
    columns, rows = _find_preceding_neighbours(sites), np.empty((n, width))
    for tile in split_into_tiles(n):
        neighbours = sites[columns[tile]]
        # The first few sites have too few predecessors: the padding gets identity blocks.
        is_predecessor = columns[tile] <= columns[tile, :1]
        mask = is_predecessor[:, :, None] & is_predecessor[:, None, :]
        blocks = np.where(mask, build_radial_matrix(table, neighbours, neighbours), np.eye(width))
        solutions = np.linalg.solve(blocks, np.eye(width, 1))[..., 0]
        if not (solutions[:, 0] > 0).all():
            raise np.linalg.LinAlgError("a Vecchia block is not positive definite")
        rows[tile] = solutions / np.sqrt(solutions[:, :1])
    return sparse.csr_array((rows.ravel(), order[columns].ravel(), width * np.arange(n + 1)))


def _find_preceding_neighbours(sites: Array) -> Array:
    """Return, per site, its own index, its predecessors by distance, then successors as padding."""
    batches, start, stop = [], 0, 0
    while stop < len(sites):
        start = stop
        stop = min(max(int(_TREE_GROWTH_FACTOR * stop), 2 * _NEIGHBOUR_COUNT), len(sites))
        candidates = KDTree(sites[:stop]).query(sites[start:stop], 2 * _NEIGHBOUR_COUNT)[1]
        order = np.argsort(candidates > np.arange(start, stop)[:, None], axis=1, kind="stable")
        batches.append(np.take_along_axis(candidates, order[:, : _NEIGHBOUR_COUNT + 1], axis=1))
    return np.vstack(batches)
