"""Compare the spline, rough-signal and type II measurements with independent computations."""

import dense_reference
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.integrate import quad
from threadpoolctl import threadpool_limits

from sobolab import radius_graph
from sobolab.designs.sampling import sample
from sobolab.designs.signals import evaluate_first_axis_cosine
from sobolab.graphs.kernels import compute_ball_volume
from sobolab.studies.assumptions import signals
from sobolab.studies.manifold.digits import _classify_digits
from sobolab.studies.power import type_two
from sobolab.studies.power.measure import compute_test_rho
from sobolab.studies.rates import refinement


@pytest.mark.parametrize("d", [1, 2, 3])
def test_spike_capacity_is_inverse_resistance(d):
    sphere_area = d * compute_ball_volume(d)
    resistance, _ = quad(lambda r: r ** (1 - d) / sphere_area, 0.3 * np.exp(-2), 0.3)
    assert refinement.compute_capacity(np.array(0.3), 2.0, d) == pytest.approx(1 / resistance)


def test_refined_spline_matches_least_squares_on_fine_grid(rng):
    """The reference uses the same basis, finite-difference gradients, and all cross terms."""
    X = (np.array([[1, 2], [5, 2], [3, 6], [6, 5]]) + rng.uniform(0.4, 0.6, (4, 2))) / 4 - 1
    data = {"X": X, "noise": rng.standard_normal(4)}
    rows = refinement.measure_refined_spline(data, M=2.0).rows
    knots, axis = np.linspace(-1, 1, 9), np.linspace(-1, 1, 401)
    radii = np.abs(X[..., None] - knots).min(axis=(1, 2))

    def evaluate_basis(points):
        hats_x, hats_y = ((1 - 4 * abs(x[:, None] - knots)).clip(0) for x in points.T)
        distances = np.linalg.norm(points[:, None] - X, axis=2).clip(1e-9)
        spikes = (np.log(radii / distances) / rows["depth"][0]).clip(0, 1)
        return np.hstack([(hats_x[:, None] * hats_y[..., None]).reshape(len(points), -1), spikes])

    grid_points = np.stack(np.meshgrid(axis, axis), axis=-1).reshape(-1, 2)
    grid_values = evaluate_basis(grid_points).reshape(401, 401, -1)
    differences = [np.diff(grid_values, axis=i).reshape(-1, grid_values.shape[-1]) for i in (0, 1)]
    signal = evaluate_first_axis_cosine(X)
    B, y, K = evaluate_basis(X), signal + data["noise"], sum(D.T @ D for D in differences)
    c = np.linalg.solve(B.T @ B + rows["rho"] * K, B.T @ y)
    objective = (np.sum((y - B @ c) ** 2) + rows["rho"] * c @ K @ c) / 4
    assert rows["objective"][0] == pytest.approx(objective, rel=0.02)
    assert rows["risk"][0] == pytest.approx(np.mean((B @ c - signal) ** 2), rel=0.02)


def test_objective_decreases_with_depth_and_is_bounded_by_interpolant(rng):
    data = sample("cube", 2, 300, 0, rng)
    rows = refinement.measure_refined_spline(data, 2.0).rows
    y = evaluate_first_axis_cosine(data["X"]) + data["noise"]
    assert (np.diff(rows["objective"]) < 0).all()
    assert (
        np.array(rows["objective"])
        <= rows["rho"] * np.array(rows["interpolating_penalty"]) / len(y)
    ).all()


@pytest.mark.parametrize("name", ["kink", "lacunary"])
def test_rough_signal_has_unit_seminorm(name):
    x = np.linspace(-1, 1, 2**17 + 1)
    slopes = np.diff(signals.ROUGH_SIGNALS[name](x[:, None])) / np.diff(x)
    # The grid x does not resolve the last terms of the lacunary series.
    assert np.mean(slopes**2) == pytest.approx(1, abs=0.015)


def test_smooth_step_derivative_matches_finite_differences():
    x = np.linspace(-1, 1, 2001)
    values, slopes = signals.evaluate_smooth_step(x)
    assert_allclose(np.gradient(values, x, edge_order=2), slopes, atol=1e-3)


def test_type_two_errors_match_dense_simulation(rng):
    data = sample("cube", 2, 150, 0, rng)
    graph, f = radius_graph(data["X"], 0.35), evaluate_first_axis_cosine(data["X"])
    rows = type_two.measure_type_two_errors(data, graph, 0.35, 4000, rng).rows
    S = dense_reference.build_smoother_matrix(graph, rho := compute_test_rho(data, 0.35, "boxcar"))
    squared_eigenvalues = np.linalg.eigvalsh(S) ** 2
    root_trace = np.linalg.norm(squared_eigenvalues)
    penalty = 2 * rho * f @ graph.laplacian() @ f
    signal = f * np.sqrt((2 * np.sqrt(40) + 2) * root_trace / (f @ f - penalty))
    statistics = np.sum(((signal + rng.standard_normal((20_000, 150))) @ S) ** 2, axis=1)
    expected_rate = np.mean(statistics <= squared_eigenvalues.sum() + np.sqrt(40) * root_trace)
    assert (rows["b"][0], rows["alpha"][0]) == (1, 0.05)
    assert rows["missed"][0] == pytest.approx(expected_rate, abs=0.015)
    assert rows["bound"][1] == pytest.approx(1 / 16 + 4 / root_trace, rel=1e-3)


def test_digit_errors_do_not_depend_on_openmp_thread_count(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "4")  # or scikit-learn would use at most one per core
    errors = []
    for thread_count in (1, 4):
        with threadpool_limits(thread_count, "openmp"):
            errors.append(_classify_digits(20, np.random.default_rng(0)))
    assert errors[0] == errors[1]
