"""Estimation of the noise variance from repeated measurements and from pseudo-residuals.

A pseudo-residual is the difference between a site's value and a local polynomial fit to its
neighbours (Gasser, Sroka and Jennen-Steinmetz, "Residual variance and residual pattern in nonlinear
regression", 1986).
"""

from collections.abc import Callable
from dataclasses import astuple, replace

import numpy as np
from scipy.special import ndtri

from sobolab.checks import Array
from sobolab.estimators.geometry import subsample_indices
from sobolab.estimators.local.neighbours import Neighbours
from sobolab.estimators.sample import Sample, Sites
from sobolab.graphs.graph import Graph
from sobolab.graphs.neighbour_index import NeighbourIndex

_LINEAR_RIDGE, _QUADRATIC_RIDGE = np.array([0.02]), np.array([0.002])
_MAX_QUADRATIC_FEATURES = 5  # with more, a quadratic has too many terms for a local fit
_SUFFICIENT_REPEAT_COUNT = 30  # gives the standard deviation to 13%
_MIN_PAIR_COUNT = 40


def pool_noise_variance(sample: Sample, estimate_from_sites: Callable[[], float]) -> float:
    """Estimate the variance of a response of weight 1. All rows of `sample` must be labelled.

    Replicates measure the noise alone, so they are used alone if there are enough. Otherwise they
    are pooled with the estimate from differences between sites, which signal can inflate.
    """
    sum_of_squares, repeat_count = astuple(replace(sample, groups=None).pure_error)
    site_count = len(sample.points)
    if repeat_count >= min(site_count, _SUFFICIENT_REPEAT_COUNT) or site_count == 1:
        return sum_of_squares / max(repeat_count, 1)
    return (sum_of_squares + site_count * estimate_from_sites()) / (repeat_count + site_count)


def estimate_noise_variance(sample: Sample) -> float:
    """Pool the replicates with the lower of the linear and quadratic pseudo-residual variances."""

    def estimate_from_sites() -> float:
        sites, index, (n, d) = sample.sites, NeighbourIndex(sample.points), sample.points.shape
        variance = _estimate_pseudo_residual_variance(sites, index, 2 * d + 4, is_quadratic=False)
        if d > _MAX_QUADRATIC_FEATURES or n <= 4 * (k := (d + 1) * (d + 2) + 2):
            return variance
        return min(variance, _estimate_pseudo_residual_variance(sites, index, k, is_quadratic=True))

    return pool_noise_variance(sample, estimate_from_sites)


def bound_network_noise(graph: Graph, y: Array, weights: Array) -> float:
    """Return an upper estimate of the noise level from pairs of similar nodes, or infinity.

    Signal can only spread out the differences of y, so their lower quartile bounds the noise, even
    if most edges cross a jump. The pairs are the edges, or the nodes of adjacent rank by degree.
    Noise with a sharp mode would give too low a bound, so random pairs must differ far more.
    """
    nodes = np.flatnonzero(weights)

    def estimate_level(first: Array, second: Array, quantile: float) -> float:
        sizes = abs(y[first] - y[second]) / np.sqrt(1 / weights[first] + 1 / weights[second])
        # Ties come from rounding or from a mass at one value, and say little about the noise.
        if len(sizes := sizes[sizes > 0]) < _MIN_PAIR_COUNT:
            return np.inf
        return float(np.quantile(sizes, quantile) / ndtri((1 + quantile) / 2))

    edges = np.array(graph.adjacency().nonzero())
    edges = edges[:, (edges[0] < edges[1]) & (weights[edges] > 0).all(axis=0)]
    # Unless one value predominates, ties along most edges mean regions of exactly equal values.
    has_mode = np.unique_counts(y[nodes]).counts.max() > len(nodes) / 2
    if not has_mode and np.sum(y[edges[0]] == y[edges[1]]) > max(
        0.7 * edges.shape[1], _MIN_PAIR_COUNT
    ):
        return 0.0
    shuffled = np.random.default_rng(0).permutation(nodes)
    ranked = shuffled[np.argsort(graph.degrees[shuffled], stable=True)]
    level = min(
        estimate_level(edges[0], edges[1], 0.25), estimate_level(ranked[1:], ranked[:-1], 0.25)
    )
    return (
        level if 3 * level < estimate_level(shuffled[1:], shuffled[:-1], 0.5) < np.inf else np.inf
    )


def _estimate_pseudo_residual_variance(
    sites: Sites, index: NeighbourIndex, k: int, is_quadratic: bool
) -> float:
    """Return the mean square of the standardised pseudo-residuals of k-neighbour fits."""
    subsample = subsample_indices(index.n)
    # Fit without the weights: at sites of large weight, bias would dominate the residual.
    neighbours = Neighbours.find(index, np.ones(index.n), index.points[subsample], k + 4)
    neighbours = replace(  # exclude each site from its own fit
        neighbours,
        indices=neighbours.indices[:, 1:],
        squared_distances=neighbours.squared_distances[:, 1:],
        weights=neighbours.weights[:, 1:],
    )
    design = _expand_quadratic_terms(neighbours, k) if is_quadratic else neighbours
    ridge = _QUADRATIC_RIDGE if is_quadratic else _LINEAR_RIDGE
    coefficients = next(design.iter_coefficients([k], ridge))[:, 0]
    indices = neighbours.indices[:, : coefficients.shape[1]]
    values, weights = sites.values, sites.weights
    residuals = (coefficients * (values[indices] - values[subsample, None])).sum(axis=1)
    variances = 1 / weights[subsample] + (coefficients**2 / weights[indices]).sum(axis=1)
    return float(np.mean(residuals**2 / variances))


def _expand_quadratic_terms(neighbours: Neighbours, k: int) -> Neighbours:
    """Use the offsets and their products as coordinates, so that a linear fit is a quadratic."""
    offsets = neighbours.points[neighbours.indices] - neighbours.queries[:, None]
    i, j = np.triu_indices(offsets.shape[2])
    bandwidths = np.sqrt(neighbours.compute_squared_bandwidth(k))
    products = offsets[..., i] * offsets[..., j] / bandwidths[:, None, None]
    terms = np.concatenate([offsets, products], axis=2)
    return replace(
        neighbours,
        points=terms.reshape(-1, terms.shape[2]),
        queries=np.zeros_like(terms[:, 0]),
        indices=np.arange(neighbours.indices.size).reshape(neighbours.indices.shape),
    )
