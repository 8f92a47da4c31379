"""`LaplacianRegressor`: the scikit-learn contract, invariances, settings and input errors."""

import pickle

import numpy as np
import pandas as pd
import pytest
from dense_reference import (
    POINT_CLOUD_KINDS,
    build_smoother_matrix,
    compute_weighted_fit,
    sample_point_cloud,
)
from scipy.spatial.distance import pdist
from sklearn.datasets import load_diabetes, make_friedman1
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from sobolab import LaplacianRegressor, knn_graph, radius_graph

pytestmark = pytest.mark.filterwarnings("ignore:.*outside the data")
WEIGHT_CHECK_FAILURE_REASON = (
    "a weight is one row's precision, whereas repeated rows fall into different folds"
)


@parametrize_with_checks(
    [LaplacianRegressor()],
    expected_failed_checks=lambda _: {
        "check_sample_weight_equivalence_on_dense_data": WEIGHT_CHECK_FAILURE_REASON
    },
)
def test_scikit_learn_contract(estimator, check):
    check(estimator)


def make_column(*values):
    return np.array(values, float)[:, None]


def make_sine_data(rng, n=200, d=2, noise_std=0.2):
    X = rng.uniform(-1, 1, (n, d))
    return X, np.sin(3 * X.sum(axis=1)) + rng.normal(0, noise_std, n)


def test_three_node_path_matches_closed_form():
    X, y, settings = make_column(0, 1, 2), [0, 0, 8], {"radius": 1, "scale": False, "rho": 1}
    model = LaplacianRegressor(**settings).fit(X, y)
    assert model.fitted_values_ == pytest.approx([1, 2, 5])
    assert model.degrees_of_freedom_ == pytest.approx(1.75)
    second_order = LaplacianRegressor(**settings, order=2).fit(X, y)
    assert second_order.fitted_values_ == pytest.approx([0.8, 2.4, 4.8])
    assert model.fit(X, [0, np.nan, 8], [1, 0, 1]).fitted_values_ == pytest.approx([2, 4, 6])


def test_non_mutual_neighbours_get_half_edge_weight():
    model = LaplacianRegressor(n_neighbors=1, rho=1).fit(make_column(0, 1, 3), [8, 0, 0])
    assert model.fitted_values_ == pytest.approx(np.array([56, 24, 8]) / 11)


def test_coincident_rows_share_one_node():
    model = LaplacianRegressor(n_neighbors=1, rho=1).fit(make_column(0, 0, 7, 8), [1, 3, 5, 6])
    assert (model.graph_.n, model.graph_.n_edges) == (3, 2)
    merged = compute_weighted_fit(
        knn_graph([0, 7, 8], 1), np.array([2, 5, 6]), 1, np.array([2, 1, 1])
    )
    assert model.fitted_values_ == pytest.approx(merged[[0, 0, 1, 2]])
    assert LaplacianRegressor().fit(make_column(0.1 + 0.2, 0.3, 1), [0, 1, 2]).graph_.n == 2


def test_many_coincident_rows_merge_into_one_site(rng):
    X, y = make_sine_data(rng, 100)
    X, y = np.vstack([X, np.zeros((100_000, 2))]), np.append(y, rng.normal(0, 0.2, 100_000))
    model = LaplacianRegressor().fit(X, y)
    assert model.graph_.n == 101
    assert model.fitted_values_[-1] == pytest.approx(y[100:].mean(), abs=1e-3)
    assert model.noise_level_ == pytest.approx(0.2, rel=0.05)


@pytest.mark.parametrize("extension", ["linear", "average", "voronoi"])
@pytest.mark.parametrize("rows", [[0, 1], [1, 0]])
def test_equidistant_neighbours_are_averaged(extension, rows):
    model = LaplacianRegressor(extension=extension).fit(
        make_column(4, 6)[rows], np.array([0, 10])[rows]
    )
    assert model.predict([[5]]) == pytest.approx([5])


@pytest.mark.parametrize("kind", POINT_CLOUD_KINDS)
def test_fit_is_invariant_to_row_order_units_and_constant_columns(kind, rng):
    X = sample_point_cloud(kind, 150, 2, rng)
    y = np.sin(3 * (X - np.median(X, axis=0)).clip(-2, 2).sum(axis=1)) + rng.normal(0, 0.2, 150)
    model, rows = LaplacianRegressor().fit(X, y), rng.permutation(150)
    expected = model.predict(X)

    shuffled = LaplacianRegressor().fit(X[rows], y[rows])
    assert np.array_equal(shuffled.fitted_values_, model.fitted_values_[rows])
    assert np.array_equal(shuffled.predict(X), expected)

    # With an offset of 1e11, multiplying by 1000 would round X; a power of two is exact.
    X_rescaled = np.column_stack([X * [1024 if kind == "offset" else 1000, 1], np.full(150, 0.1)])
    rescaled = LaplacianRegressor().fit(X_rescaled, y)
    assert rescaled.fitted_values_ == pytest.approx(model.fitted_values_, abs=1e-6)
    assert rescaled.predict(X_rescaled) == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize(("a", "b"), [(1e-12, 0), (-3, 7), (1e15, -1e15), (1, 1e7)])
def test_fit_is_equivariant_to_affine_maps_of_y(a, b, rng):
    X, y = make_sine_data(rng)
    X = X.round(1)
    model, scaled = LaplacianRegressor().fit(X, y), LaplacianRegressor().fit(X, a * y + b)
    assert (scaled.fitted_values_ - b) / a == pytest.approx(model.fitted_values_, abs=1e-6)
    assert (scaled.predict(X) - b) / a == pytest.approx(model.predict(X), abs=1e-6)


def test_predict_is_batch_independent_and_builds_no_graph(rng, monkeypatch):
    model, queries = (
        LaplacianRegressor().fit(*make_sine_data(rng, d=3)),
        rng.uniform(-1, 1, (300, 3)),
    )
    monkeypatch.delattr("sobolab.estimators.geometry.knn_graph")
    unbatched = [model.predict(query[None])[0] for query in queries[:40]]
    assert model.predict(queries)[:40] == pytest.approx(unbatched, abs=1e-12)


def test_distant_queries_warn_and_stay_finite(rng):
    X = rng.uniform(0, 1, (100, 1))
    model = LaplacianRegressor().fit(X, 5 * X[:, 0] + rng.normal(0, 0.1, 100))
    with pytest.warns(UserWarning, match="2 row.*from row 1.*outside"):
        mean, se = model.predict([[0.5], [50], [-1e300]], return_std=True)
    assert np.isfinite([mean, se]).all() and se[0] < 0.04 < 1 < se[1] < se[2]
    assert model.outside([[0.5], [50]]).tolist() == [False, True]


SETTINGS = [
    {"n_neighbors": 4},
    {"extension": "average"},
    {"extension": "voronoi"},
    {"scale": False},
    {"random_state": 1},
    {"rho": 0.3},
    {"rho": 0.3, "order": 2},
    {"rho": 0.3, "extension": "average"},
    {"order": 1},
    {"radius": 0.8},
    {"radius": 0.8, "kernel": "gaussian"},
    {"lonlat": (0, 1)},
]


def test_each_setting_changes_predictions_and_matches_fitted_values(rng):
    (X, y), queries, predictions = (
        make_sine_data(rng, 100),
        rng.uniform(-1, 1, (20, 2)) * [1, 3],
        [],
    )
    X, weights = X * [1, 3], np.arange(100) % 10  # some rows have no response
    for settings in [{}, *SETTINGS]:
        model = LaplacianRegressor(**settings).fit(X, y, weights)
        assert model.predict(X) == pytest.approx(model.fitted_values_, abs=1e-10), settings
        predictions.append(model.predict(queries))
    assert pdist(predictions, "chebyshev").min() > 1e-6


def test_pickle_round_trip_preserves_intervals(rng):
    model = LaplacianRegressor().fit(*(data := make_sine_data(rng, 60)))
    restored = pickle.loads(pickle.dumps(model))
    assert np.array_equal(restored.predict_interval(data[0]), model.predict_interval(data[0]))


def test_unlabelled_component_warns_and_is_nan():
    X, y = make_column(0, 1, 2, 50, 51), [1, 2, 3, np.nan, np.nan]
    with pytest.warns(UserWarning, match="2 row.*from row 3"):
        model = LaplacianRegressor(n_neighbors=1).fit(X, y, [1, 1, 1, 0, 0])
    for values in model.fitted_values_, model.standard_errors_:
        assert np.isnan(values).tolist() == [False, False, False, True, True]


def test_constant_response_or_features_give_constant_fit(rng):
    X, y = make_sine_data(rng)
    model = LaplacianRegressor().fit(X, np.full(200, 3.0))
    assert {*model.fitted_values_, *model.predict(X + 0.01)} == {3.0}
    assert model.fit(X * 0, y).fitted_values_ == pytest.approx(np.full(200, y.mean()))


def test_fixed_parameters_reproduce_paper_estimator(rng):
    X, y = make_sine_data(rng)
    settings = {"radius": 0.4, "kernel": "gaussian", "scale": False, "extension": "voronoi"}
    model = LaplacianRegressor(rho=0.7, **settings).fit(X, y)
    expected = build_smoother_matrix(radius_graph(X, 0.4, "gaussian"), 0.7) @ y
    assert model.fitted_values_ == pytest.approx(expected, abs=1e-7)
    queries = rng.uniform(-1, 1, (50, 2))
    nearest = KNeighborsRegressor(1).fit(X, expected).predict(queries)
    assert model.predict(queries) == pytest.approx(nearest, abs=1e-7)


def test_voronoi_extension_tunes_rho(rng):
    X, y = make_sine_data(rng, 600, noise_std=1)
    model, (queries, truth) = (
        LaplacianRegressor(extension="voronoi"),
        make_sine_data(rng, noise_std=0),
    )
    assert model.fit(X, y).prediction_rho_ > 0
    assert np.mean((model.predict(queries) - truth) ** 2) < 0.25  # 1 without smoothing


@pytest.mark.parametrize(
    "data", [load_diabetes(return_X_y=True), make_friedman1(300, random_state=0)]
)
def test_cross_validated_score_exceeds_tuned_knn(data):
    grid = {"n_neighbors": [1, 3, 7, 15, 25, 40], "weights": ["uniform", "distance"]}
    knn = make_pipeline(StandardScaler(), GridSearchCV(KNeighborsRegressor(), grid))
    assert cross_val_score(LaplacianRegressor(), *data).mean() > cross_val_score(knn, *data).mean()


def test_reordered_frame_columns_raise(rng):
    X, y = make_sine_data(rng)
    frame = pd.DataFrame(X, columns=["a", "b"])
    model = LaplacianRegressor().fit(frame, pd.Series(y), groups=pd.Series([*"abcd"] * 50))
    with pytest.raises(ValueError, match="feature names"):
        model.predict(frame[["b", "a"]])


@pytest.mark.parametrize(
    ("settings", "arguments", "message"),
    [
        ({"rho": -1}, {}, "negative"),
        ({"order": 3}, {}, "order must"),
        ({"extension": "cubic"}, {}, "extension must"),
        ({"kernel": "gaussian"}, {}, "needs a radius"),
        ({"n_neighbors": 0}, {}, "n_neighbors must"),
        ({"lonlat": (0, 0)}, {}, "lonlat must name two"),
        ({"lonlat": (0, 1)}, {"X": 99 * np.eye(3, 2)}, "latitude 'x1' must be in degrees"),
        ({}, {"y": [0, np.nan, 1]}, "row 1.*sample_weight of 0"),
        ({}, {"sample_weight": [1, 1, -1]}, "row 2"),
        ({}, {"groups": ["a", "a", "a"]}, "two groups"),
        ({}, {"X": np.ones((3, 65))}, "responses at two distinct rows"),
        ({}, {"X": np.zeros((50_001, 9)), "y": np.zeros(50_001)}, "limit of 50,000"),
    ],
)
def test_invalid_input_raises_descriptive_error(settings, arguments, message):
    with pytest.raises(ValueError, match=message):
        LaplacianRegressor(**settings).fit(
            **{"X": make_column(0, 1, 2), "y": [0, 1, 2]} | arguments
        )


def test_radius_graph_over_memory_limit_raises(rng):
    X, y = make_sine_data(rng, 1_000_000)
    with pytest.raises(ValueError, match="edges would need"):
        LaplacianRegressor(radius=100).fit(X, y)


def test_precise_repeated_measurements_determine_prediction(rng):
    sites, site_means = rng.uniform(size=(80, 2)), rng.normal(size=80)
    y = np.repeat(site_means, 5) + rng.normal(0, 0.01, 400)
    model = LaplacianRegressor().fit(np.repeat(sites, 5, axis=0), y)
    assert np.std(model.predict(sites) - site_means) < 0.1


def test_narrow_peak_is_not_clipped(rng):
    x = np.linspace(0, 1, 101)
    peak = 100 * np.exp(-(((x - 0.503) / 0.008) ** 2))  # concentrated on two rows
    model = LaplacianRegressor().fit(x[:, None], peak + rng.normal(0, 0.1, 101))
    assert model.predict([[0.5]]) > 5 * np.sort(peak)[-3]


@pytest.mark.filterwarnings("ignore:.*outside the data")
def test_tie_breaking_on_binary_features_is_invariant_to_scale_of_y(rng):
    for _ in range(6):
        X = rng.integers(0, 2, (300, 10)) * 1.0
        y, midpoints = X[:, 0] / 7 + X[:, -1] + rng.normal(0, 0.2, 300), (X[:20] + X[1:21]) / 2
        original, scaled = (LaplacianRegressor().fit(X, z) for z in (y, 7 - 3 * y))
        actual = scaled.predict(midpoints)
        assert actual == pytest.approx(7 - 3 * original.predict(midpoints), abs=1e-5)


@pytest.mark.parametrize("unit", [1e-30, 1e-3, 1e30])
def test_unscaled_fit_is_invariant_to_common_feature_unit(unit, rng):
    X, y = rng.uniform(size=(200, 2)), rng.normal(0, 0.2, 200)
    y += np.sin(3 * X[:, 0])
    expected, actual = (LaplacianRegressor(scale=False).fit(Z, y).predict(Z) for Z in (X, X * unit))
    assert actual == pytest.approx(expected, abs=1e-8)


def test_weights_spanning_eight_decades_improve_fit(rng):
    X, noise_stds = rng.uniform(size=(400, 2)), 0.2 * 10 ** rng.uniform(-4, 0, 400)
    y = (truth := np.sin(3 * X[:, 0]) + X[:, 1]) + rng.normal(0, noise_stds)
    model = LaplacianRegressor().fit(X, y, noise_stds**-2)
    assert 0.7 < model.noise_level_ < 1.5
    assert np.std(model.fitted_values_ - truth) < np.std(y - truth)


@pytest.mark.parametrize(
    ("X_scale", "y_scale", "weight", "quantity"),
    [
        (1e160, 1, 1, "spread"),
        (1, 1e160, 1, "response"),
        (1, 1e-300, 1, "response"),
        (1, 1, 1e-160, "weight"),
    ],
)
def test_out_of_range_magnitudes_raise(X_scale, y_scale, weight, quantity, rng):
    X, y = rng.uniform(size=(50, 2)), rng.normal(size=50)
    with pytest.raises(ValueError, match=f"{quantity} is .* change its units"):
        LaplacianRegressor(scale=False).fit(X * X_scale, y * y_scale, np.full(50, weight))
