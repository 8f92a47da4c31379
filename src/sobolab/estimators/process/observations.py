"""The training data of a Gaussian process: the sites, or cluster means of them in a large table."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from sobolab.checks import Array
from sobolab.estimators.sample import Sample
from sobolab.graphs.kdtree import build_tree
from sobolab.graphs.neighbour_index import NeighbourIndex


@dataclass(frozen=True)
class Observations:
    """Aggregates of rows, each with their weighted mean point and response and total weight."""

    points: Array
    weights: Array
    values: Array
    group_fractions: sparse.csr_array | None  # (observation, group): fractions of the weight

    @classmethod
    def from_sample(cls, sample: Sample) -> Observations:
        """Return one observation per site. All rows of `sample` must be labelled."""
        sites, fractions = sample.sites, None
        if sample.groups is not None:
            row_fractions = sample.weights / sites.weights[sample.site_indices]
            fractions = sparse.csr_array((row_fractions, (sample.site_indices, sample.groups)))
        return cls(sites.points, sites.weights, sites.values, fractions)

    def __len__(self) -> int:
        return len(self.weights)

    def take(self, indices: Array) -> Observations:
        fractions = None if self.group_fractions is None else self.group_fractions[indices]
        return Observations(
            self.points[indices], self.weights[indices], self.values[indices], fractions
        )

    def compute_group_covariance(self) -> sparse.coo_array:
        """Return the covariance of `values` due to a random effect of unit variance per group."""
        if (fractions := self.group_fractions) is None:
            return sparse.coo_array((len(self), len(self)))
        return (fractions @ fractions.T).tocoo()

    def cluster(
        self, max_clusters: int, length_scales: Array
    ) -> tuple[Observations, sparse.csr_array]:
        """Return the cluster means, and the (cluster, observation) matrix that computes them."""
        points = self.points / length_scales
        centres = points[subsample_spatially(points, max_clusters)]
        labels = np.unique_inverse(NeighbourIndex(centres).find_nearest(points, 1)[1][:, 0])[1]
        weights = np.bincount(labels, self.weights)
        entries = self.weights / weights[labels], (labels, np.arange(len(self)))
        averaging = sparse.csr_array(entries)
        fractions = None if self.group_fractions is None else averaging @ self.group_fractions
        means = Observations(averaging @ self.points, weights, averaging @ self.values, fractions)
        return means, averaging


def subsample_spatially(points: Array, count: int) -> Array:
    """Return the indices of `count` points, evenly spaced in k-d tree order."""
    return build_tree(points).order[np.linspace(0, len(points) - 1, count).astype(int)]
