"""The coefficients of local linear regression."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.linear_model import Ridge

from sobolab.estimators.local.neighbours import Neighbours
from sobolab.graphs.neighbour_index import NeighbourIndex


@pytest.mark.parametrize("d", [1, 2, 5])
def test_local_fit_matches_weighted_ridge_regression(d, rng):
    points, queries = rng.normal(size=(200, d)), rng.normal(0, 0.5, (20, d))
    site_weights, y = rng.uniform(0.5, 2, 200), rng.normal(size=200)
    neighbours = Neighbours.find(NeighbourIndex(points), site_weights, queries, 64)
    _, coefficients = neighbours.iter_coefficients([16, 32], np.array([0.1, np.inf]))
    predictions = coefficients @ y[neighbours.indices[:, : coefficients.shape[2]], None]
    for i, squared_distances in enumerate(cdist(queries, points, "sqeuclidean")):
        h_squared = np.sort(squared_distances)[31]
        weights = site_weights * np.maximum(1 - squared_distances / h_squared, 0) ** 2
        ridge = Ridge(0.1 * h_squared / (d + 2)).fit(
            points - queries[i], y, weights / weights.sum()
        )
        assert predictions[i, :, 0] == pytest.approx(
            [ridge.intercept_, np.average(y, weights=weights)]
        )


def test_reused_coefficients_match_recomputed_coefficients(rng):
    points, ridges = rng.normal(size=(300, 20)), np.array([0.1])
    neighbours = Neighbours.find(
        NeighbourIndex(points), np.ones(300), rng.normal(size=(50, 20)), 64
    )
    is_reused = neighbours.compute_squared_bandwidth(4) == neighbours.compute_squared_bandwidth(8)
    assert 0 < is_reused.sum() < 50
    _, actual = neighbours.iter_coefficients([4, 8], ridges)
    (expected,) = neighbours.iter_coefficients([8], ridges)
    assert np.array_equal(actual, expected)
