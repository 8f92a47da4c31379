"""Selection of rho, the noise level, and standard errors, against dense computations."""

import numpy as np
import pytest
from dense_reference import build_smoother_matrix, compute_eigenpairs

from sobolab import LaplacianRegressor, knn_graph


@pytest.mark.parametrize(("n", "tolerance"), [(120, 1e-3), (900, 0.2)])
@pytest.mark.parametrize("order", [1, 2])
def test_trace_and_standard_errors_match_dense_smoother(n, tolerance, order, rng):
    X, y, weights = rng.uniform(size=(n, 2)), rng.normal(size=n), rng.uniform(0.2, 5, n)
    weights[:10] = 0
    model = LaplacianRegressor(rho=0.3, order=order, scale=False).fit(X, y, weights)
    penalty = np.linalg.matrix_power(knn_graph(X, 10).laplacian().toarray(), order)
    inverse = np.linalg.inv(np.diag(weights) + 0.3 * penalty)
    assert model.degrees_of_freedom_ == pytest.approx(inverse.diagonal() @ weights, tolerance / 20)
    expected = model.noise_level_ * np.sqrt(inverse**2 @ weights)
    assert model.standard_errors_ == pytest.approx(expected, rel=tolerance)


def test_tuning_curve_matches_dense_sure(rng):
    X = rng.uniform(size=(500, 2))
    y = np.sin(6 * X[:, 0]) + rng.normal(0, 0.3, 500)
    model = LaplacianRegressor(scale=False, extension="voronoi").fit(X, y)
    (eigenvalues, vectors), curve = compute_eigenpairs(knn_graph(X, 10)), model.tuning_curve_
    shrinkage = 1 / (1 + curve["rho"][:, None] * eigenvalues ** curve["order"][:, None])
    rss, trace = (1 - shrinkage) ** 2 @ (y @ vectors) ** 2, shrinkage.sum(axis=1)
    expected = (rss + 2 * trace * model.noise_level_**2) / 500
    assert set(curve["order"]) == {1, 2}
    assert curve["risk"] == pytest.approx(expected, rel=0.03)


@pytest.mark.parametrize("d", [1, 2, 3])
def test_error_is_near_oracle_rho(d, rng):
    X = rng.uniform(-1, 1, (600, d))
    truth, (eigenvalues, vectors) = (
        np.cos(np.pi * X).prod(axis=1),
        compute_eigenpairs(knn_graph(X, 10)),
    )
    shrinkage, sse, oracle_sse = 1 / (1 + np.geomspace(1e-3, 1e3, 80)[:, None] * eigenvalues), 0, 0
    for _ in range(6):
        y = truth + rng.normal(0, 0.3, 600)
        fitted = LaplacianRegressor(order=1, scale=False).fit(X, y).fitted_values_
        sse += np.sum((fitted - truth) ** 2)
        oracle_sse += np.sum((shrinkage * (y @ vectors) - truth @ vectors) ** 2, axis=1).min()
    assert sse < 1.1 * oracle_sse


def test_order_2_rho_matches_dense_score(rng):
    X = rng.uniform(size=(500, 2))
    y = np.sin(6 * X[:, 0]) + rng.normal(0, 0.3, 500)
    model = LaplacianRegressor(order=2, scale=False).fit(X, y)
    (eigenvalues, vectors), rhos = (
        compute_eigenpairs(knn_graph(X, 10)),
        np.geomspace(1e-3, 1e3, 200),
    )
    residual_gain = 1 - 1 / (1 + rhos[:, None] * eigenvalues[1:] ** 2)
    energies, trace = (
        (y @ vectors[:, 1:] / model.noise_level_) ** 2,
        500 - residual_gain.sum(axis=1),
    )
    deviance = residual_gain @ energies - np.log(residual_gain).sum(axis=1)
    score = residual_gain**2 @ energies + 2 * trace + np.sqrt(trace) + 0.3 * deviance
    expected = np.average(np.log(rhos), weights=np.exp((score.min() - score) / 4))
    assert np.log(model.rho_) == pytest.approx(expected, abs=0.25)


def test_pooled_standard_errors_match_dense_smoother(rng, monkeypatch):
    monkeypatch.setattr("sobolab.estimators.graph.selection._MAX_PROBE_ENTRIES", 0)
    X = rng.uniform(size=(1000, 2))
    model = LaplacianRegressor(rho=0.5, scale=False).fit(X, rng.normal(size=1000))
    expected = model.noise_level_ * np.linalg.norm(
        build_smoother_matrix(knn_graph(X, 10), 0.5), axis=1
    )
    assert np.median(abs(model.standard_errors_ / expected - 1)) < 0.15


@pytest.mark.parametrize("noise_std", [0, 1e-9, 1e-4])
def test_low_noise_data_are_not_oversmoothed(noise_std, rng):
    x = np.arange(100.0)
    y = x + rng.normal(0, noise_std, 100)
    model = LaplacianRegressor().fit(x[:, None], y)
    # The kernel's relative jitter of 1e-10 limits the process to about five significant digits.
    assert max(np.std(model.fitted_values_ - y), model.noise_level_) < 1e-5 * np.ptp(y)
    assert 2 <= model.degrees_of_freedom_ <= 100


def test_curvature_does_not_inflate_noise_level(rng):
    X = rng.uniform(-1, 1, (400, 3))
    y = 3 * (X**2).sum(axis=1) + rng.normal(0, 0.1, 400)
    assert LaplacianRegressor().fit(X, y).noise_level_ == pytest.approx(0.1, rel=0.15)


def test_duplicated_table_keeps_degrees_of_freedom(rng):
    X = rng.uniform(size=(400, 2))
    y = np.sin(4 * X[:, 0]) + rng.normal(0, 0.5, 400)
    original, duplicated = (
        LaplacianRegressor().fit(X, y),
        LaplacianRegressor().fit([*X, *X], [*y, *y]),
    )
    assert duplicated.degrees_of_freedom_ == pytest.approx(original.degrees_of_freedom_, rel=0.15)


@pytest.mark.parametrize("design", ["distinct", "four levels", "weighted"])
def test_steep_signal_does_not_inflate_noise_level(design, rng):
    X = rng.integers(4, size=(1000, 1)) if design == "four levels" else rng.uniform(size=(1000, 2))
    weights = rng.uniform(0.1, 10, 1000) if design == "weighted" else np.ones(1000)
    y = 10 * X[:, 0] ** 2 + rng.normal(0, 0.5, 1000) / np.sqrt(weights)
    assert LaplacianRegressor().fit(X, y, weights).noise_level_ == pytest.approx(0.5, rel=0.1)
