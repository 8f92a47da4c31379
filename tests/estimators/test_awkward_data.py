"""Tables and networks on which a trivial estimate is hard to beat."""

import networkx as nx
import numpy as np
import pytest
from scipy import sparse
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_is_fitted

from benchmarks.awkward import AMBIGUOUS_FAMILIES, FAMILIES, score_family
from sobolab import Graph, LaplacianRegressor, denoise, knn_graph


def compute_rmse(estimate, truth):
    return np.sqrt(np.mean((estimate - truth) ** 2))


def compute_coverage(model, truth):
    return np.mean(abs(model.fitted_values_ - truth) <= 1.96 * model.standard_errors_)


@pytest.mark.parametrize("family", FAMILIES)
def test_family_is_within_its_bound_and_covered(family):
    scores = score_family(family, range(2000, 2008))
    assert scores["coverage"] >= 0.85
    assert scores["excess"] <= 1 or family in AMBIGUOUS_FAMILIES


@pytest.fixture
def surface(rng):
    X = rng.random((200, 2))
    return X, np.sin(6 * X[:, 0]) + X[:, 1], rng.normal(size=200)


@pytest.mark.parametrize("changed_count", [0, 1])
def test_replicates_that_agree_give_the_site_means(changed_count):
    x = np.repeat(np.arange(9), 20)
    truth = np.array([5.0, 1, 8, 8, 2, 6, 1, 9, 3])[x]
    model = LaplacianRegressor().fit(x[:, None], truth + (np.arange(180) < changed_count))
    assert model.fitted_values_ == pytest.approx(truth, abs=0.06)


def test_copied_rows_are_still_smoothed(surface):
    X, truth, noise = (np.repeat(array, 2, axis=0) for array in surface)
    assert compute_rmse(LaplacianRegressor().fit(X, truth + noise / 5).fitted_values_, truth) < 0.1


@pytest.mark.parametrize("slope", [1e3, 1e6])
def test_steep_trend_does_not_change_the_error(slope, surface):
    X, truth, noise = surface
    gentle, steep = (
        LaplacianRegressor().fit(X, truth + noise / 10 + k * X[:, 1]).fitted_values_ - k * X[:, 1]
        for k in (10, slope)
    )
    assert compute_rmse(steep, truth) < min(1.2 * compute_rmse(gentle, truth), 0.04)


@pytest.mark.parametrize("values", [[80], [900, -1200, 1e6]])
def test_outliers_do_not_affect_other_rows(values, surface):
    X, truth, noise = surface
    y = np.r_[values, (truth + noise / 5)[len(values) :]]
    with pytest.warns(UserWarning, match="from row 0, are outliers"):
        model = LaplacianRegressor().fit(X, y)
    assert list(np.flatnonzero(model.outliers_)) == list(range(len(values)))
    clean = LaplacianRegressor().fit(X, truth + noise / 5).fitted_values_
    assert compute_rmse(model.fitted_values_, truth) < 1.3 * compute_rmse(clean, truth)


def test_noise_free_narrow_peak_is_reproduced():
    x = np.linspace(0, 1, 201)
    y = np.sin(5 * x) + 4 * np.exp(-(((x - 0.4) / 0.012) ** 2))
    assert LaplacianRegressor().fit(x[:, None], y).fitted_values_ == pytest.approx(y, abs=0.02)


def test_one_very_precise_row_keeps_the_coverage(surface):
    X, truth, noise = surface
    weights = np.r_[1e8, np.ones(199)]
    model = LaplacianRegressor().fit(X, truth + noise / np.sqrt(weights) / 5, weights)
    assert compute_coverage(model, truth) > 0.85


def test_noise_of_counts_does_not_collapse(rng):
    X = np.column_stack([means := rng.lognormal(4.5, 1.1, 250), rng.random((250, 5))])
    for _ in range(5):
        model = LaplacianRegressor().fit(X, rng.poisson(means))
        assert model.noise_level_ > np.sqrt(means.mean()) / 2
        assert compute_coverage(model, means) > 0.85


def test_noise_level_of_groups_is_at_most_the_standard_deviation(rng):
    groups = np.repeat(np.arange(40), 6)
    y = rng.normal(size=40)[groups] + rng.normal(size=240)
    model = LaplacianRegressor().fit(rng.random((240, 2)), y, groups=groups)
    assert 0.9 < model.noise_level_ / y.std(ddof=1) <= 1 + 1e-9


def test_response_with_a_mass_at_zero_stays_non_negative(surface, rng):
    X, truth, _ = surface
    model = LaplacianRegressor().fit(X, (truth > 0.5) * rng.exponential(size=200))
    assert model.fitted_values_.min() == model.predict_interval(X)[0].min() == 0


def test_signs_and_order_of_columns_do_not_matter(surface, rng):
    X, truth, noise = surface
    X, y = np.column_stack([X, rng.integers(2, size=200)]), truth + noise / 5
    expected = LaplacianRegressor().fit(X, y).predict(X, return_std=True)
    X = X[:, [2, 0, 1]] * [-1, -3, 1]
    np.testing.assert_allclose(LaplacianRegressor().fit(X, y).predict(X, True), expected, atol=1e-7)


def test_failed_fit_leaves_the_regressor_unfitted(surface):
    X, y, _ = surface
    model = LaplacianRegressor().fit(X, y)
    with pytest.raises(ValueError, match="NaN"):
        model.fit(X, y * np.nan)
    with pytest.raises(NotFittedError):
        check_is_fitted(model)


@pytest.mark.parametrize("noise_std", [0, 0.02])
def test_precise_communities_stay_near_the_data(noise_std, rng):
    labels = np.arange(300) // 50
    is_edge = np.triu(rng.random((300, 300)) < np.where(labels == labels[:, None], 0.25, 0.01), 1)
    y = labels + rng.normal(0, noise_std, 300)
    fit = denoise(Graph.from_adjacency(1.0 * (is_edge | is_edge.T)), y)
    assert compute_rmse(fit.values, labels) <= 1.2 * noise_std + 1e-9


@pytest.mark.parametrize("spread", [0, 5])
def test_component_means_shrink_only_if_they_are_alike(spread, rng):
    graph = Graph.from_adjacency(sparse.block_diag([sparse.coo_array(1 - np.eye(3))] * 200))
    truth = rng.normal(0, spread, 200).repeat(3)
    fit = denoise(graph, truth + rng.normal(size=600))
    # The error of each component's own mean is 0.58.
    assert compute_rmse(fit.values, truth) < (0.65 if spread else 0.15)


def test_unlabelled_nodes_are_no_worse_than_the_mean_if_neighbours_mislead(rng):
    graph = Graph.from_adjacency(nx.to_scipy_sparse_array(nx.barabasi_albert_graph(500, 2, seed=0)))
    truth, is_hidden = np.log(graph.degrees), rng.random(500) < 0.2
    values = denoise(graph, truth + rng.normal(0, 0.05, 500), ~is_hidden).values
    assert compute_rmse(values[~is_hidden], truth[~is_hidden]) < 0.06
    assert compute_rmse(values[is_hidden], truth[is_hidden]) < 1.05 * truth[is_hidden].std()


def test_given_noise_level_is_used(surface):
    X, _, truth = surface
    fit = denoise(knn_graph(X, 6), truth, noise_level=0.01)
    assert fit.noise_level == 0.01 and compute_rmse(fit.values, truth) < 0.01
    with pytest.raises(ValueError, match="noise_level must be finite"):
        denoise(knn_graph(X, 6), truth, noise_level=-1)
