import pickle

import numpy as np
import pytest
from sklearn.linear_model import Ridge, RidgeCV
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sobolab import LaplacianRegressor, denoise, knn_graph, smooth
from sobolab.estimators.geometry import have_common_unit
from sobolab.estimators.wide.ridge import fit_ridge
from sobolab.studies.manifold.digits import draw_images


def compute_rmse(actual, expected):
    return np.sqrt(np.mean((actual - expected) ** 2))


@pytest.fixture(scope="module")
def images():
    """A model of 1,500 images with 100 labels, and all 2,000 images, angles and responses."""
    rng = np.random.default_rng(5)
    X, angles = draw_images(2000, 14, 3, rng)
    y, weights = angles + rng.normal(0, 0.2, 2000), np.arange(1500) < 100
    model = LaplacianRegressor().fit(X[:1500], np.where(weights, y[:1500], np.nan), weights)
    return model, X, angles, y


def test_unlabelled_images_are_nodes_and_pixels_keep_their_unit(images):
    model, X, angles, y = images
    assert np.allclose(np.sort(model.graph_.degrees), np.sort(knn_graph(X[:1500], 10).degrees))
    graph_fit = denoise(knn_graph(X[:1500], 10), y[:1500], np.arange(1500) < 100).values
    assert compute_rmse(model.fitted_values_, graph_fit) < 0.04
    peers = [KNeighborsRegressor(k).fit(X[:100], y[:100]).predict(X[1500:]) for k in (1, 2, 4)]
    best_peer_error = min(compute_rmse(peer, angles[1500:]) for peer in peers)
    assert compute_rmse(model.predict(X[1500:]), angles[1500:]) < best_peer_error


def test_intervals_cover_new_images_without_being_wide(images):
    model, X, angles, y = images
    low, high = model.predict_interval(X[1500:])
    assert np.mean((low < y[1500:]) & (y[1500:] < high)) > 0.9 and np.mean(high - low) < 1.2
    mean, standard_errors = model.predict(X[1500:], return_std=True)
    assert np.mean(abs(mean - angles[1500:]) < 2 * standard_errors) > 0.88
    assert standard_errors.mean() < 0.15
    assert model.noise_level_ == pytest.approx(0.2, rel=0.25)


def test_training_rows_predict_their_fitted_values_also_after_pickling(images):
    model, X = images[:2]
    for estimator in (model, pickle.loads(pickle.dumps(model))):
        mean, standard_errors = estimator.predict(X[:1500], return_std=True)
        assert np.allclose([mean, standard_errors], [model.fitted_values_, model.standard_errors_])
    assert 2 < model.degrees_of_freedom_ < 100


def test_distant_image_is_outside_with_a_large_standard_error(images, rng):
    model, X = images[:2]
    queries = np.array([X[1600], rng.permutation(X[1600])])
    assert model.outside(queries).tolist() == [False, True]
    with pytest.warns(UserWarning, match="outside the data"):
        assert model.predict(queries, return_std=True)[1][1] > 1


@pytest.mark.parametrize("row_count", [80, 400])
@pytest.mark.parametrize("units", ["equal", "mixed", "decaying"])
def test_error_without_a_manifold_is_within_a_tenth_of_ridge(row_count, units, rng):
    Z = rng.normal(size=(row_count + 500, 120)) / (np.arange(1, 121) if units == "decaying" else 11)
    X = Z * 10 ** rng.uniform(-3, 3, 120) if units == "mixed" else Z
    truth, penalties = Z @ rng.normal(size=120), np.geomspace(1e-4, 1e5, 30)
    training = X[:row_count], truth[:row_count] + rng.normal(0, 0.5, row_count)
    models = (
        LaplacianRegressor(),
        RidgeCV(penalties),
        make_pipeline(StandardScaler(), RidgeCV(penalties)),
    )
    actual, *ridges = (
        compute_rmse(model.fit(*training).predict(X[row_count:]), truth[row_count:])
        for model in models
    )
    assert actual < 1.1 * min(ridges)


@pytest.mark.parametrize("shape", [(30, 70), (70, 30)])
def test_ridge_matches_scikit_learn_and_explicit_leave_one_out(shape, rng):
    X, y, weights = rng.normal(size=shape), rng.normal(size=shape[0]), 1 + rng.random(shape[0])
    fit = fit_ridge(X, y, weights, np.ones(shape[1]), penalty=3.0)
    assert np.allclose(fit(X + 1), Ridge(3.0).fit(X, y, weights).predict(X + 1))
    errors = [
        Ridge(3.0).fit(X[keep], y[keep], weights[keep]).predict(X[~keep])[0] - y[~keep][0]
        for keep in ~np.eye(len(y), dtype=bool)
    ]
    assert fit.validation_error == pytest.approx(np.mean(weights * np.square(errors)))


def test_fixed_rho_selects_the_papers_estimator(rng):
    X, y = rng.random((120, 70)), rng.normal(size=120)
    model = LaplacianRegressor(rho=2.0, extension="voronoi").fit(X, y)
    expected = smooth(knn_graph(X, 10), y, 2.0)
    assert np.allclose([model.fitted_values_, model.predict(X + 1e-3)], expected)


def test_component_without_response_is_flagged(images):
    X, angles = images[1][:600], images[2][:600]
    X, weights = np.r_[X, X[:30] + 20], np.arange(630) < 200
    with pytest.warns(UserWarning, match=r"30 row\(s\), from row 600.*NaN"):
        model = LaplacianRegressor().fit(X, np.resize(angles, 630), weights)
    assert np.isnan(model.fitted_values_).tolist() == model.outside(X).tolist()


def test_constant_response_and_repeated_rows_are_fitted(rng):
    X = np.tile(rng.random((40, 70)), (2, 1))
    model = LaplacianRegressor().fit(X, np.full(80, 3.5), groups=np.arange(80) % 8)
    assert np.allclose(model.predict_interval(X[:5] + 0.01), 3.5)


def test_common_unit_is_recognised_from_ranges():
    assert have_common_unit(np.r_[np.zeros(100), np.geomspace(1e-9, 9, 500), np.full(60, 255)])
    assert not have_common_unit(np.geomspace(0.01, 100, 200))
    assert not have_common_unit(np.array([80, 1e5]))


def test_intervals_cover_when_rows_are_near_duplicates(rng):
    X = rng.normal(size=(600, 80))
    y = X @ rng.normal(size=80) / 9 + rng.normal(0, 0.3, 600)
    copies = np.repeat(X[:100], 3, axis=0) + rng.normal(0, 1e-3, (300, 80))
    low, high = LaplacianRegressor().fit(copies, np.repeat(y[:100], 3)).predict_interval(X[100:])
    assert np.mean((low < y[100:]) & (y[100:] < high)) > 0.88


@pytest.mark.parametrize(("columns", "value"), [(slice(None), -99), (0, 1e12)])
def test_corrupt_row_is_an_outlier(columns, value, rng):
    X = rng.normal(size=(600, 80))
    truth = X @ rng.normal(size=80) / 9
    X[5, columns] = value
    with pytest.warns(UserWarning, match="from row 5, are outliers"):
        model = LaplacianRegressor().fit(X[:300], truth[:300] + rng.normal(0, 0.3, 300))
    assert compute_rmse(model.predict(X[300:]), truth[300:]) < 0.25
