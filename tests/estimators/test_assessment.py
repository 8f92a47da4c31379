"""Cross-validated errors, the dependence test and the intrinsic dimension."""

import numpy as np
import pytest
from scipy.stats import binomtest
from sklearn.datasets import make_swiss_roll

from sobolab.estimators.assessment import FOLD_COUNT, compute_held_out_errors, run_dependence_test
from sobolab.estimators.geometry import estimate_intrinsic_dimension
from sobolab.estimators.model import FitSettings
from sobolab.estimators.sample import Sample
from sobolab.graphs.neighbour_index import NeighbourIndex
from sobolab.io.features import Feature, FeatureSet

PLANAR_FEATURES = FeatureSet((Feature("x"), Feature("y")))


def make_numeric_features(sample):
    return FeatureSet((Feature("x"),) * sample.points.shape[1])


def compute_pvalue(sample, null, seed):
    return run_dependence_test(sample, make_numeric_features(sample), null, seed)[0].pvalue


@pytest.mark.parametrize("noise", ["equal", "unequal", "weighted", "repeated points"])
def test_dependence_test_has_nominal_size(noise, rng):
    rejection_count = 0
    for seed in range(150):
        X = rng.uniform(size=(100, 1 + seed % 3))
        X = X.round() if noise == "repeated points" else X
        noise_std = np.ones(100) if noise == "equal" else 0.2 + 2 * X[:, 0]
        weights = noise_std**-2 if noise == "weighted" else np.ones(100)
        sample = Sample.from_rows(X, rng.normal(5, noise_std), weights)
        rejection_count += compute_pvalue(sample, "constant", seed) <= 0.05
    assert binomtest(rejection_count, 150, 0.05).pvalue > 0.002


def test_dependence_test_has_power_with_binary_feature(rng):
    X = rng.integers(2, size=(400, 1)).astype(float)
    sample = Sample.from_rows(X, X[:, 0] + rng.normal(size=400), np.ones(400))
    assert compute_pvalue(sample, "constant", 0) < 0.01


def test_dependence_test_rejects_only_false_numeric_null(rng):
    sample = Sample.from_rows(rng.uniform(size=(200, 2)), rng.normal(5, 1, 200), np.ones(200))
    assert compute_pvalue(sample, 4.0, 0) < 0.01 < compute_pvalue(sample, 5.0, 0)


def test_grouped_folds_prevent_leakage_between_near_duplicates(rng):
    groups = np.repeat(np.arange(60), 5)
    X = rng.uniform(size=(60, 2))[groups] + rng.normal(0, 1e-3, (300, 2))
    y = rng.normal(size=60)[groups]
    ungrouped = compute_held_out_errors(
        Sample.from_rows(X, y, np.ones(300)), PLANAR_FEATURES, FitSettings()
    )
    grouped = compute_held_out_errors(
        Sample.from_rows(X, y, np.ones(300), groups), PLANAR_FEATURES, FitSettings()
    )
    assert max(ungrouped.sobolab, ungrouped.knn) < 0.4 * y.std()
    assert min(grouped.sobolab, grouped.knn) > 0.85 * y.std()
    assert grouped.mean > y.std()  # the training mean is biased away from the test rows


def test_swiss_roll_has_intrinsic_dimension_two():
    points = make_swiss_roll(2000, random_state=0)[0]
    assert estimate_intrinsic_dimension(NeighbourIndex(points)) == pytest.approx(2, abs=0.15)


def test_linear_baseline_matches_out_of_fold_weighted_least_squares(rng):
    X = rng.normal(size=(60, 3)) * [1, 1e6, 0]
    y, weights = X[:, 0] ** 2 + X[:, 1] / 1e6 + rng.normal(size=60), rng.lognormal(size=60)
    sample, sum_of_squares = Sample.from_rows(X, y, weights), 0.0
    for training, test_indices in sample.iter_folds(FOLD_COUNT, 60, 0):
        design = np.column_stack(
            [np.ones(len(training.y)), training.points[training.site_indices, :2]]
        )
        sqrt_weights = np.sqrt(training.weights)
        intercept, *slopes = np.linalg.lstsq(
            design * sqrt_weights[:, None], training.y * sqrt_weights
        )[0]
        predicted = intercept + sample.points[sample.site_indices[test_indices], :2] @ slopes
        sum_of_squares += sample.weights[test_indices] @ (predicted - sample.y[test_indices]) ** 2
    errors = compute_held_out_errors(sample, make_numeric_features(sample), FitSettings())
    assert errors.linear == pytest.approx(np.sqrt(sum_of_squares / sample.weights.sum()))
