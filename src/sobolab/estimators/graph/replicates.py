"""Denoising of rows that belong to the nodes of a graph, where a node may have several rows.

The node index is the only coordinate of each `Sample` here, so that its sites are nodes.
"""

import numpy as np

from sobolab.checks import Array
from sobolab.estimators.denoise import Denoised, denoise
from sobolab.estimators.noise import pool_noise_variance
from sobolab.estimators.outliers import find_network_outliers, find_replicate_outliers
from sobolab.estimators.sample import Sample
from sobolab.graphs.graph import Graph


def build_node_sample(
    row_nodes: Array, y: Array, weights: Array, groups: Array | None = None
) -> Sample:
    return Sample.from_rows(1.0 * row_nodes[:, None], y, weights, groups)


def get_site_nodes(sample: Sample) -> Array:
    return sample.points[:, 0].astype(int)


def aggregate_by_node(sample: Sample, n: int) -> tuple[Array, Array]:
    """Return the mean response and the total weight at each of the `n` nodes."""
    values, node_weights, nodes = np.zeros(n), np.zeros(n), get_site_nodes(sample)
    values[nodes], node_weights[nodes] = sample.sites.values, sample.sites.weights
    return values, node_weights


def denoise_sample(graph: Graph, sample: Sample) -> tuple[Denoised, Array]:
    """Denoise the node means, with the noise level of any replicates. Also flag outlying rows."""
    nodes = get_site_nodes(sample)[sample.site_indices]
    if not sample.pure_error.degrees_of_freedom:
        fit = denoise(graph, *aggregate_by_node(sample, graph.n))
        return fit, fit.outliers[nodes]
    # An extreme node is real if its replicates agree.
    is_extreme = find_network_outliers(graph, *aggregate_by_node(sample, graph.n))[nodes]
    is_outlier = is_extreme & (np.bincount(nodes)[nodes] == 1)
    is_outlier |= find_replicate_outliers(sample.site_indices, sample.y, sample.weights)
    used = sample.select_rows(~is_outlier)
    arguments = graph, *aggregate_by_node(used, graph.n)
    variance = pool_noise_variance(used, lambda: denoise(*arguments).noise_level ** 2)
    return denoise(*arguments, noise_level=variance**0.5), is_outlier
