"""Radius graphs with a target mean degree, for points of unknown density."""

import numpy as np
from scipy.spatial.distance import cdist

from sobolab.checks import Array
from sobolab.graphs.build import radius_graph
from sobolab.graphs.graph import Graph

_SUBSAMPLE_SIZE = 300


def build_degree_graph(data: dict[str, Array], degree: float, kernel: str = "boxcar") -> Graph:
    return radius_graph(data["X"], estimate_radius_for_degree(data["X"], degree), kernel)


def estimate_radius_for_degree(X: Array, degree: float) -> float:
    """Return the radius at which the first `_SUBSAMPLE_SIZE` points have mean degree `degree`."""
    return float(np.quantile(cdist(X[:_SUBSAMPLE_SIZE], X), min((degree + 1) / len(X), 1)))
