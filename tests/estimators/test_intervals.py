"""Interval coverage on a few replicates. The `regression_coverage` benchmark uses many."""

from collections import defaultdict

import numpy as np
import pytest

from sobolab import LaplacianRegressor

pytestmark = pytest.mark.filterwarnings("ignore:.*outside the data")


def evaluate_signal(X):
    return np.sin(3 * X[:, 0]) * np.cos(2 * X[:, 1])


@pytest.mark.parametrize("settings", [{}, {"rho": 3.0}])
def test_intervals_cover_under_heteroscedastic_noise(settings, rng):
    def draw_noise(X):
        return (0.1 + 0.25 * (X[:, 1] + 1)) * rng.normal(size=len(X))

    covers_mean, covers_response, is_low_noise = [], [], []
    for _ in range(5):
        X, queries = rng.uniform(-1, 1, (300, 2)), rng.uniform(-1, 1, (1000, 2))
        model = LaplacianRegressor(**settings).fit(X, evaluate_signal(X) + draw_noise(X))
        mean, se = model.predict(queries, return_std=True)
        low, high = model.predict_interval(queries, level=0.8)
        y = evaluate_signal(queries) + draw_noise(queries)
        covers_mean.append(abs(mean - evaluate_signal(queries)) < 1.96 * se)
        covers_response.append((low < y) & (y < high))
        is_low_noise.append(queries[:, 1] < -0.6)
    assert 0.92 < np.mean(covers_mean) < 0.999
    assert 0.76 < np.mean(covers_response) < 0.87
    # An interval of constant width would cover all the low-noise responses.
    assert np.array(covers_response)[np.array(is_low_noise)].mean() < 0.95


def test_standard_errors_cover_when_local_linear_term_dominates(rng, monkeypatch):
    monkeypatch.setattr("sobolab.estimators.process.posterior._MAX_VARIANCE_COST", 4000 * 30**2)
    X = rng.uniform(-1, 1, (4000, 2))
    model = LaplacianRegressor().fit(X, evaluate_signal(6 * X) + rng.normal(0, 0.3, 4000))
    errors, standard_errors = model.fitted_values_ - evaluate_signal(6 * X), model.standard_errors_
    assert errors.std() < 0.2
    assert np.mean(abs(errors) < 1.96 * standard_errors) > 0.92
    assert standard_errors.mean() < 2 * errors.std()


def test_fitted_standard_errors_match_predicted_standard_errors(rng):
    X = rng.uniform(-1, 1, (100, 2))
    model = LaplacianRegressor().fit(X, evaluate_signal(X) + rng.normal(0, 0.2, 100))
    assert model.predict(X, return_std=True)[1] == pytest.approx(model.standard_errors_)


def test_groups_restore_coverage_under_correlated_noise(rng):
    groups = np.repeat(np.arange(30), 10)
    covers_mean, covers_response = defaultdict(list), defaultdict(list)
    for _ in range(4):
        X = rng.uniform(-1, 1, (30, 2))[groups] + rng.normal(0, 0.02, (300, 2))
        y = X[:, 0] + rng.normal(0, 0.4, 30)[groups] + rng.normal(0, 0.2, 300)
        for name, labels in (("grouped", groups), ("ungrouped", None)):
            model = LaplacianRegressor().fit(X, y, groups=labels)
            covers_mean[name].append(
                abs(model.fitted_values_ - X[:, 0]) < 1.96 * model.standard_errors_
            )
            low, high = model.predict_interval(X)
            y_new = X[:, 0] + rng.normal(0, np.hypot(0.4, 0.2), 300)
            covers_response[name].append((low < y_new) & (y_new < high))
    assert np.mean(covers_mean["ungrouped"]) < 0.6 and np.mean(covers_mean["grouped"]) > 0.92
    assert np.mean(covers_response["ungrouped"]) < 0.8
    assert np.mean(covers_response["grouped"]) > 0.92


def test_interval_width_decreases_with_sample_weight(rng):
    X, weights = rng.uniform(-1, 1, (400, 2)), 1e-4 * rng.choice([1, 4, 16], 400)
    model = LaplacianRegressor().fit(X, X[:, 0] + rng.normal(0, weights**-0.5), weights)
    widest, median, narrowest = np.subtract(
        *model.predict_interval([[0, 0]] * 3, 0.95, [1e-4, 4e-4, 16e-4])[::-1]
    )
    assert [widest, median, narrowest] == pytest.approx([392, 196, 98], rel=0.2)
    assert np.ptp(model.predict_interval([[0, 0]])) == pytest.approx(median)


@pytest.mark.parametrize("level", [0, 1, 95, np.nan])
def test_level_outside_unit_interval_raises(level):
    with pytest.raises(ValueError, match="level must lie between 0 and 1"):
        LaplacianRegressor().fit([[0], [1], [2]], [0, 1.5, 2]).predict_interval([[1]], level)
