"""The Gaussian process, compared with scikit-learn and with finite differences."""

import numpy as np
import pytest
from scipy.optimize import approx_fprime
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import DotProduct, Matern

from sobolab.estimators.process.hyperparameters import _PosteriorObjective
from sobolab.estimators.process.kernel import CovarianceKernel
from sobolab.estimators.process.observations import Observations
from sobolab.estimators.process.posterior import GaussianProcess
from sobolab.estimators.process.trend import LinearTrend
from sobolab.estimators.sample import PureError, Sample

KERNEL = CovarianceKernel(
    np.array([0.3, 2.0]),
    smooth_variance=1.5,
    rough_variance=0.2,
    linear_variance=0.1,
    noise_variance=0.3,
    group_variance=0,
    constant_variance=1,
    trend=LinearTrend.create_zero(2),
)
# A scikit-learn length scale is sobolab's times sqrt(2 nu).
SKLEARN_KERNEL = 1.5 * Matern(3, nu=4.5) + 0.2 * Matern(1, nu=0.5) + 0.1 * DotProduct(np.sqrt(10))


def test_mean_variance_and_trace_match_sklearn(rng):
    X, y, weights = rng.normal(size=(60, 2)), rng.normal(5, 1, 60), rng.uniform(0.5, 4, 60)
    process = GaussianProcess(KERNEL, Observations(X, weights, y, None))
    queries = rng.normal(size=(300, 2))
    reference = GaussianProcessRegressor(SKLEARN_KERNEL, alpha=0.3 / weights, optimizer=None)
    reference.fit(X / KERNEL.length_scales, y - y.mean())
    mean, std = reference.predict(queries / KERNEL.length_scales, return_std=True)
    assert process(queries) == pytest.approx(y.mean() + mean, abs=1e-6)
    assert process.predict_variance(queries) == pytest.approx(std**2, rel=1e-6)
    assert process.predict_at_sites(X) == pytest.approx(process(X), abs=1e-7)
    covariance = SKLEARN_KERNEL(X / KERNEL.length_scales)
    trace = np.trace(np.linalg.solve(covariance + np.diag(0.3 / weights), covariance))
    assert process.degrees_of_freedom == pytest.approx(trace)


def test_trend_is_least_squares_on_the_features_that_matter(rng):
    X = rng.normal(size=(80, 4))
    X[:, 1] = X[:, 0] + X[:, 1] / 1e4
    y = 1e4 * (X[:, 1] - X[:, 0]) + rng.normal(0, 0.3, 80)
    expected = np.linalg.lstsq(np.column_stack([X[:, :2], np.ones(80)]), y)[0][:2]
    assert LinearTrend.fit(X, y, np.ones(80)).slopes == pytest.approx([*expected, 0, 0])


def test_group_covariance_of_merged_rows_matches_dense_formula(rng):
    X, groups = rng.normal(size=(15, 2))[rng.integers(15, size=80)], rng.integers(9, size=80)
    observations = Observations.from_sample(
        Sample.from_rows(X, rng.normal(size=80), np.ones(80), groups)
    )
    membership = (observations.points[:, None] == X).all(axis=2)
    averaging = membership / membership.sum(axis=1, keepdims=True)
    assert observations.compute_group_covariance().toarray() == pytest.approx(
        averaging @ (groups[:, None] == groups) @ averaging.T
    )


@pytest.mark.parametrize("has_groups", [False, True])
def test_objective_gradient_matches_finite_differences(has_groups, rng):
    X = rng.normal(size=(450, 3)).round(1)
    groups = rng.integers(30, size=450) if has_groups else None
    sample = Sample.from_rows(
        X, np.sin(X[:, 0]) + rng.normal(0, 0.3, 450), rng.uniform(1, 3, 450), groups
    )
    trend = LinearTrend.fit(X, sample.y + X[:, 1], np.ones(450))
    objective = _PosteriorObjective(
        Observations.from_sample(sample),
        np.array([0, 1, 1]),
        PureError(2.0, 9),
        trend,
        variance=0.7,
    )
    log_parameters = objective.prior_centre + np.array([-0.7, 0.9, 0.2, 0.5, 1, -0.3, 0.4])
    assert len(objective.blocks) == 2
    expected = approx_fprime(log_parameters, objective.evaluate, 1e-6) / objective.objective_scale
    assert objective(log_parameters)[1] == pytest.approx(expected, abs=1e-4)


def test_clustered_process_error_is_near_exact_process(rng):
    X = rng.uniform(-1, 1, (1500, 2))
    truth = np.sin(3 * X[:, 0]) * np.cos(2 * X[:, 1])
    sites = Observations.from_sample(
        sample := Sample.from_rows(X, truth + rng.normal(0, 0.05, 1500), np.ones(1500))
    )
    clustered = GaussianProcess.fit(sites, np.arange(2), sample.pure_error, max_clusters=150)
    assert len(clustered.observations) == 150
    assert np.std(clustered(X) - truth) < 1.3 * np.std(clustered.refit(sites)(X) - truth)


def test_mean_at_grouped_sites_matches_the_kernel_sum(rng):
    X, groups = rng.normal(size=(60, 2)), rng.integers(9, size=60)
    y = np.sin(X[:, 0]) + rng.normal(size=9)[groups] + 0.1 * rng.normal(size=60)
    sample = Sample.from_rows(X, y, np.ones(60), groups)
    process = GaussianProcess.fit(Observations.from_sample(sample), np.arange(2), sample.pure_error)
    points = process.observations.points
    assert process.kernel.group_variance > process.kernel.noise_variance
    assert process.predict_at_sites(points) == pytest.approx(process(points), abs=1e-6)
