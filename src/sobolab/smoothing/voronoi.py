"""The smoothing paper's extension of a fit to new points: constant on each Voronoi cell."""

from sobolab.checks import Array
from sobolab.graphs.knn import TIE_RTOL
from sobolab.graphs.neighbour_index import NeighbourIndex

_MAX_TIES = 64


def extend_by_nearest_site(sites: NeighbourIndex, values: Array, queries: Array) -> Array:
    """Return the value at each query's nearest site, averaging ties so row order has no effect.

    >>> import numpy as np
    >>> sites = NeighbourIndex(np.array([[0.0], [2.0]]))
    >>> extend_by_nearest_site(sites, np.array([4.0, 8.0]), np.array([[0.9], [1.0]]))
    array([4., 6.])
    """
    squared_distances, indices = sites.find_nearest(queries, 2)
    extended = values[indices[:, 0]]
    if (has_tie := _is_tied_with_nearest(squared_distances)[:, -1]).any():
        squared_distances, indices = sites.find_nearest(queries[has_tie], _MAX_TIES)
        tie_mask = _is_tied_with_nearest(squared_distances)
        extended[has_tie] = (tie_mask / tie_mask.sum(axis=1, keepdims=True) * values[indices]).sum(
            axis=1
        )
    return extended


def _is_tied_with_nearest(squared_distances: Array) -> Array:
    return squared_distances <= squared_distances[:, :1] * (1 + TIE_RTOL)
