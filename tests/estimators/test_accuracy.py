"""Accuracy of the regressor on difficult designs, against reference methods and error bounds."""

import numpy as np
import pandas as pd
import pytest
from scipy.interpolate import RBFInterpolator, griddata
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import Matern, WhiteKernel

from sobolab import LaplacianRegressor

pytestmark = pytest.mark.filterwarnings("ignore:.*outside the data")


def compute_rms(errors):
    return np.sqrt(np.mean(np.square(errors)))


def test_linear_signal_gives_nearly_linear_fit(rng):
    x = np.arange(100.0)
    model = LaplacianRegressor().fit(x[:, None], x + rng.normal(size=100))
    assert model.degrees_of_freedom_ < 5
    assert (abs(model.fitted_values_ - x) < 3 * model.standard_errors_).all()
    assert model.predict([[108]]) == pytest.approx([108], abs=1)


def test_pure_noise_is_not_overfitted(rng):
    fits = [LaplacianRegressor().fit(rng.random((150, d)), rng.normal(size=150)) for d in (1, 3, 8)]
    assert max(compute_rms(fit.fitted_values_) for fit in fits) < 0.3


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_error_with_irrelevant_features_is_near_sklearn_gaussian_process(rng):
    X = rng.random((250, 5))
    y = (truth := np.sin(6 * X[:, 0])) + rng.normal(0, 0.2, 250)
    reference = GaussianProcessRegressor(1.0 * Matern([1] * 5, nu=2.5) + WhiteKernel()).fit(X, y)
    assert compute_rms(LaplacianRegressor().fit(X, y).fitted_values_ - truth) < 1.2 * compute_rms(
        reference.predict(X) - truth
    )


def test_error_is_small_on_elongated_domain(rng):
    X = rng.random((600, 2)) * [20, 1]
    y = (truth := np.sin(X @ [2, 1])) + rng.normal(0, 0.3, 600)
    assert compute_rms(LaplacianRegressor().fit(X, y).fitted_values_ - truth) < 0.11  # mgcv: 0.103


def test_prediction_between_transects_beats_linear_interpolation(rng):
    def evaluate_signal(X):
        return np.sin(X[:, 0] / 170) * np.cos(X[:, 1] / 130)

    X = np.column_stack([np.repeat(100.0 * np.arange(11), 200), np.tile(np.arange(0, 1000, 5), 11)])
    y, queries = evaluate_signal(X) + rng.normal(0, 0.1, 2200), rng.uniform(10, 990, (500, 2))
    predicted, linear = LaplacianRegressor().fit(X, y).predict(queries), griddata(X, y, queries)
    assert (
        compute_rms(predicted - evaluate_signal(queries))
        < compute_rms(linear - evaluate_signal(queries)) / 2
    )


def test_unlabelled_rows_do_not_change_fit(rng):
    def evaluate_signal(X):
        return np.sin(3 * X[:, 0]) * np.cos(2 * X[:, 1])

    grid = np.stack(np.meshgrid(*[np.linspace(0, 1, 150)] * 2), axis=-1).reshape(-1, 2)
    y = evaluate_signal(X := rng.random((40, 2))) + rng.normal(0, 0.05, 40)
    missing_y = np.full(len(grid), np.nan)
    model = LaplacianRegressor().fit(
        np.r_[X, grid], np.r_[y, missing_y], np.isfinite(np.r_[y, missing_y])
    )
    labelled_only = LaplacianRegressor().fit(X, y).predict(grid, return_std=True)
    assert np.allclose(labelled_only, [model.fitted_values_[40:], model.standard_errors_[40:]])
    error = compute_rms(labelled_only[0] - evaluate_signal(grid))
    assert error < 1.1 * compute_rms(
        RBFInterpolator(X, y, smoothing=1e-3)(grid) - evaluate_signal(grid)
    )
    assert 0.5 < compute_rms(labelled_only[1]) / error < 2


def test_lonlat_fit_is_continuous_across_antimeridian(rng):
    lon, lat = rng.uniform(160, 200, 300), rng.uniform(-30, -10, 300)
    y = (truth := np.sin(lon / 5) * np.cos(lat / 6)) + rng.normal(0, 0.2, 300)
    frame = pd.DataFrame({"lat": lat, "lon": (lon + 180) % 360 - 180})
    model = LaplacianRegressor(lonlat=("lon", "lat"))
    fitted = model.fit(frame, y).fitted_values_
    assert model.fit(frame.assign(lon=lon), y).fitted_values_ == pytest.approx(fitted, abs=1e-6)
    unwrapped_fitted = LaplacianRegressor().fit(np.column_stack([lon, lat]), y).fitted_values_
    assert compute_rms(fitted - truth) < 1.1 * compute_rms(unwrapped_fitted - truth)


def test_prediction_at_pole_is_independent_of_longitude(rng):
    X = np.column_stack([rng.uniform(-180, 180, 100), rng.uniform(60, 90, 100)])
    model = LaplacianRegressor(lonlat=(0, 1)).fit(X, X[:, 1] + rng.normal(size=100))
    assert np.ptp(model.predict([[0, 90], [77, 90], [-140, 90]])) < 1e-9


def test_query_far_from_clusters_is_outside_with_wide_interval(rng):
    centres = np.array([[-120, 35], [-118, 47], [-75, 41], [-82, 29]])
    X = centres[rng.integers(4, size=300)] + rng.normal(0, 0.7, (300, 2))
    y = np.sin(X[:, 0]) + X[:, 1] / 10 + rng.normal(0, 0.1, 300)
    model, queries = LaplacianRegressor(lonlat=(0, 1)).fit(X, y), [[-75, 41], [-30, 40]]
    assert model.outside(queries).tolist() == [False, True]
    near_width, far_width = np.subtract(*model.predict_interval(queries)[::-1])
    assert far_width > 5 * near_width


@pytest.mark.parametrize("kind", ["binary", "count"])
def test_predictions_respect_response_bounds(kind, rng):
    X, queries = rng.uniform(-1, 1, (300, 2)), rng.uniform(-3, 3, (500, 2))
    y = X[:, 0] > 0.3 if kind == "binary" else rng.poisson(np.exp(4 * X[:, 0]))
    model = LaplacianRegressor().fit(X, y)
    values = np.r_[model.fitted_values_, model.predict(queries), *model.predict_interval(queries)]
    assert values.min() == 0 and (values.max() == 1 if kind == "binary" else values.max() > y.max())


def test_categorical_feature_effect_is_recovered(rng):
    shelf = rng.choice(["bad", "medium", "good"], 300)
    frame = pd.DataFrame({"price": rng.random(300), "age": rng.random(300), "shelf": shelf})
    truth = 2 * frame["price"] + frame["shelf"].map({"bad": 0, "medium": 2, "good": 5})
    model = LaplacianRegressor().fit(frame, truth + rng.normal(size=300))
    assert compute_rms(model.fitted_values_ - truth) < 0.25  # 2 without "shelf"


def test_uncertainty_tracks_heteroscedastic_noise(rng):
    time = np.sort(rng.uniform(2, 58, 133))
    signal = np.where(time < 14, 0, -110 * np.sin((time - 14) / 4.5) * np.exp(-(time - 14) / 15))
    noise_std = np.interp(time, [0, 13, 18, 38, 58], [2, 2, 25, 30, 10])
    model = LaplacianRegressor().fit(time[:, None], signal + noise_std * rng.normal(size=133))
    at_low_noise, at_high_noise = np.subtract(*model.predict_interval([[7], [30]])[::-1])
    assert at_high_noise > 3 * at_low_noise
    at_low_noise, at_high_noise = model.predict([[7], [30]], return_std=True)[1]
    assert at_high_noise > 1.5 * at_low_noise
