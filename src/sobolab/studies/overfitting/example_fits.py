"""The interpolant and the smoother of one sample, evaluated on a grid for plotting."""

import numpy as np

from sobolab.artifacts.measurement import Measurement
from sobolab.checks import Array
from sobolab.graphs.graph import Graph
from sobolab.graphs.neighbour_index import NeighbourIndex
from sobolab.interpolation.interpolate import interpolate
from sobolab.smoothing.fit import smooth
from sobolab.smoothing.voronoi import extend_by_nearest_site
from sobolab.studies.overfitting.cases import SPACES, evaluate_target
from sobolab.studies.overfitting.noise import compute_responses
from sobolab.studies.overfitting.smoother import compute_smoother_rho

_POINTS_PER_AXIS = {1: 600, 2: 110}  # by dimension


def compute_example_fits(
    data: dict[str, Array], graph: Graph, radius: float, sigma: float
) -> Measurement:
    """Evaluate the target and both fits at the sites, followed by the grid points."""
    X, y = data["X"], compute_responses(data, sigma)
    k, p, d = SPACES[X.shape[1]]
    coordinates = np.meshgrid(*[np.linspace(-1, 1, _POINTS_PER_AXIS[d])] * d)
    points = np.vstack([X, np.stack(coordinates, axis=-1).reshape(-1, d)])
    interpolated = interpolate(X, y, k, p)(points)
    smoothed = smooth(graph, y, compute_smoother_rho(X, "cube", radius, sigma))
    rows = {
        "is_site": np.arange(len(points)) < len(X),
        "x1": points[:, 0],
        "x2": points[:, 1] if d == 2 else np.zeros(len(points)),
        "target": evaluate_target(points),
        "interpolant": interpolated,
        "smoother": extend_by_nearest_site(NeighbourIndex(X), smoothed, points),
    }
    return Measurement(rows, {"responses": y, "at_sites": interpolated[: len(X)]})
