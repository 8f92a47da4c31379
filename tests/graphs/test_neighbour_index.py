import numpy as np
import pytest
from scipy.spatial.distance import cdist

from sobolab.graphs.neighbour_index import NeighbourIndex, build_neighbour_index


@pytest.mark.parametrize("has_ties", [False, True])
def test_find_nearest_matches_cdist(has_ties, rng):
    for _ in range(60):
        n, d, k = (int(np.exp(rng.uniform(0, max_log))) for max_log in (8, 3, 5))
        points, queries = (rng.standard_t(2, (size, d)) for size in (n, rng.integers(1, 40)))
        if has_ties:
            points, queries = points.round(), queries.round()
        squared_distances, indices = NeighbourIndex(points).find_nearest(queries, k)
        all_distances = cdist(queries, points, "sqeuclidean")
        np.testing.assert_allclose(squared_distances, np.sort(all_distances)[:, :k])
        np.testing.assert_allclose(squared_distances, np.take_along_axis(all_distances, indices, 1))
        assert np.diff(np.sort(indices)).all()


@pytest.mark.parametrize("coordinate", [np.nan, np.inf, 1e200])
def test_non_finite_or_overflowing_query_is_rejected(coordinate):
    with pytest.raises(ValueError, match="must be finite"):
        NeighbourIndex(np.zeros((3, 1))).find_nearest(np.array([[coordinate]]), 1)


@pytest.mark.parametrize(("intrinsic_dimension", "uses_tree"), [(2, True), (80, False)])
def test_wide_index_follows_the_intrinsic_dimension(intrinsic_dimension, uses_tree, rng):
    X = rng.random((6000, intrinsic_dimension)) @ rng.normal(size=(intrinsic_dimension, 80))
    index, queries = build_neighbour_index(X), X[:50] + 0.01 * rng.normal(size=(50, 80))
    assert (type(index) is NeighbourIndex) == uses_tree
    expected = np.argsort(cdist(queries, X), axis=1)[:, :5]
    assert np.array_equal(index.find_nearest(queries, 5)[1], expected)
