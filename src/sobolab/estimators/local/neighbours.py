"""Local linear regression as a linear smoother: each neighbour's coefficient in a prediction.

The fit is a weighted ridge regression with a biweight kernel and a nearest-neighbour bandwidth.
See Cleveland and Devlin, "Locally weighted regression", 1988.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from sobolab.checks import Array
from sobolab.estimators.local.ridge_kernel import compute_ridge_coefficients
from sobolab.graphs.neighbour_index import NeighbourIndex


@dataclass(frozen=True)
class Neighbours:
    """The nearest sites of each query, in order of increasing distance."""

    points: Array  # (site, axis)
    queries: Array  # (query, axis)
    indices: Array  # (query, neighbour): rows of `points`
    squared_distances: Array  # (query, neighbour)
    weights: Array  # (query, neighbour)

    @classmethod
    def find(cls, index: NeighbourIndex, weights: Array, queries: Array, k: int) -> Neighbours:
        """Find the k nearest sites. If there are fewer, pad with the farthest, at weight 0."""
        squared_distances, indices = index.find_nearest(queries, k)
        if k <= index.n:
            return cls(index.points, queries, indices, squared_distances, weights[indices])
        ranks = np.arange(k)
        # Extrapolate the padded distances, so that a large k weights a small table's sites evenly.
        growth_factors = np.maximum(1, (ranks + 1) / index.n) ** 2
        squared_distances = squared_distances.take(ranks, 1, mode="clip") * growth_factors
        indices = indices.take(ranks, 1, mode="clip")
        padded_weights = weights[indices] * (ranks < index.n)
        return cls(index.points, queries, indices, squared_distances, padded_weights)

    def compute_squared_bandwidth(self, k: int) -> Array:
        """Return the k-th squared distance, enlarged where the k nearest are almost equidistant."""
        first, kth, last = (self.squared_distances[:, rank] for rank in (0, k - 1, -1))
        return np.maximum(np.clip(1.5 * first, kth, last), 1.001 * first) + 1e-200

    def iter_coefficients(self, neighbour_counts: Iterable[int], ridges: Array) -> Iterator[Array]:
        """Yield the coefficients (query, ridge, neighbour) for each of ascending neighbour counts.

        With bandwidth h, a site has its weight times (1 - distance^2 / h^2)^2. That vanishes at h,
        so the fit is continuous and independent of the order of tied sites. A ridge r adds
        r h^2 / (d + 2) to the sites' variance along each axis; r = inf gives the weighted mean.
        """
        fields = self.points, self.queries, self.indices, self.squared_distances, self.weights
        arrays, shape = [*map(np.ascontiguousarray, fields)], (len(self.queries), len(ridges))
        coefficients, h_squared = np.empty((*shape, 0)), np.zeros(len(self.queries))
        for k in neighbour_counts:
            # In high dimensions most bandwidths do not change with k, so reuse those coefficients.
            previous_h_squared, h_squared = h_squared, self.compute_squared_bandwidth(k)
            changed_queries = np.flatnonzero(previous_h_squared < h_squared)
            active_count = int((self.squared_distances < h_squared[:, None]).any(axis=0).sum())
            previous_coefficients, coefficients = coefficients, np.zeros((*shape, active_count))
            if len(changed_queries) < len(h_squared):
                coefficients[..., : previous_coefficients.shape[2]] = previous_coefficients
            compute_ridge_coefficients(*arrays, h_squared, changed_queries, ridges, coefficients)
            yield coefficients
