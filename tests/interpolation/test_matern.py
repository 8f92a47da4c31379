import tracemalloc
from unittest.mock import Mock

import numpy as np
import pytest
from scipy.linalg import expm
from scipy.spatial.distance import cdist
from scipy.special import gamma, gammainc, kv

from sobolab.interpolation.derivatives import compute_hilbert_norm_weights, list_derivative_axes
from sobolab.interpolation.interpolate import interpolate
from sobolab.interpolation.matern import collocation, transitions
from sobolab.interpolation.matern import kernel as matern
from sobolab.interpolation.matern.radial import (
    build_bessel_table,
    build_radial_matrix,
    multiply_kernel_matrix,
)


def generate_data(n, d, seed=0):
    rng = np.random.default_rng(seed)
    return rng.random((n, d)), rng.normal(size=n)


def measure_peak_bytes(function):
    tracemalloc.start()
    try:
        function()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def compute_spectral_seminorms(f, half_width, count):
    """Sample f on a periodic grid, and differentiate its Fourier series."""
    d = f.sites.shape[1]
    axis, step = np.linspace(-half_width, half_width, count, endpoint=False, retstep=True)
    grid = np.stack(np.meshgrid(*[axis] * d, indexing="ij"), axis=-1)
    power = np.abs(np.fft.fftn(f(grid.reshape(-1, d)).reshape(grid.shape[:-1]))) ** 2
    w = np.array(np.meshgrid(*[2 * np.pi * np.fft.fftfreq(count, step)] * d, indexing="ij"))
    squares = [
        (power * w[list(axes)].prod(axis=0) ** 2).sum()
        for axes in list_derivative_axes(int(f.k), d)
    ]
    return np.sqrt(np.array(squares) * (step / count) ** d)


@pytest.mark.parametrize("nu", [0.125, 0.5, 1, 2.5, 14])
def test_table_matches_bessel_function(nu):
    r = np.geomspace(1e-12, 30, 3000)
    actual = build_radial_matrix(build_bessel_table(nu, nu), np.zeros((1, 1)), r[:, None])[0]
    assert actual == pytest.approx(r**nu * kv(nu, r), abs=1e-13 * actual[0], rel=0)


def test_single_site_matches_reference_values():
    f = interpolate([[0, 0, 0]], [1], 2, 2)
    assert f.hilbert_norm**2 == pytest.approx(25.132741, abs=1e-6)
    assert f.norm == pytest.approx(13.229776, abs=1e-6)
    assert f([[0, 3, 4]]) == pytest.approx(np.exp(-5))


@pytest.mark.parametrize(
    ("k", "d", "count", "tolerance"),
    [
        (2, 1, 2**14, 1e-6),
        (3, 1, 2**12, 1e-6),
        (4, 1, 2**12, 1e-6),
        (2, 2, 900, 2e-3),
        (3, 3, 160, 2e-2),
    ],
)
def test_seminorms_match_spectral_quadrature(k, d, count, tolerance):
    X, y = generate_data(3, d)
    f = interpolate(3 * X, y, k, 2)
    assert f.seminorms == pytest.approx(
        compute_spectral_seminorms(f, 15 + 25 / d**2, count), rel=tolerance
    )


def test_w22_in_three_dimensions_is_certified_with_close_pair():
    X, y = generate_data(600, 3)
    f = interpolate(np.vstack([X, X[0] + [1e-4, 0, 0]]), np.r_[y, 3], 2, 2)
    assert f(f.sites) == pytest.approx(f.values, abs=1e-8)
    assert 1 < f.gamma < 1.2
    multinomials = [1, 2, 2, 2, 1, 2, 2, 1, 2, 1]
    assert multinomials @ f.seminorms**2 == pytest.approx(f.hilbert_norm**2)


@pytest.mark.parametrize("seed", range(4))
def test_lower_bound_is_below_exact_minimum(seed):
    X, y = generate_data(10, 1, seed)
    f = interpolate(X, y, 1, 2, method="matern")
    assert f.lower_bound < interpolate(X, y, 1, 2).norm < f.norm


@pytest.mark.parametrize(("k", "d"), [(2, 3), (1.25, 2)])
def test_iterative_solver_matches_dense_solver(k, d, monkeypatch):
    (X, y), queries = generate_data(700, d), generate_data(50, d, seed=1)[0]
    dense = interpolate(X, y, k, 2)
    monkeypatch.setattr(collocation, "ITERATIVE_SITE_THRESHOLD", 200)
    monkeypatch.setattr(collocation, "MAX_DENSE_SITE_COUNT", 200)
    products = Mock(wraps=multiply_kernel_matrix)
    monkeypatch.setattr(collocation, "multiply_kernel_matrix", products)
    assert interpolate(X, y, k, 2)(queries) == pytest.approx(dense(queries), abs=1e-5)
    assert products.call_count <= 16  # including one product for the final residual check


def test_interpolates_above_iterative_threshold_in_ten_dimensions():
    X, y = generate_data(collocation.ITERATIVE_SITE_THRESHOLD + 1, 10)
    assert interpolate(X, y, 8, 2)(X) == pytest.approx(y, abs=1e-6)


def test_stalled_cg_falls_back_to_cholesky_or_raises(monkeypatch):
    (X, y), queries = generate_data(300, 3), generate_data(50, 3, seed=1)[0]
    monkeypatch.setattr(collocation, "ITERATIVE_SITE_THRESHOLD", 200)
    monkeypatch.setattr(collocation, "_MAX_ITERATIONS_PER_DIGIT", 0)
    expected = np.exp(-cdist(queries, X)) @ np.linalg.solve(np.exp(-cdist(X, X)), y)
    assert interpolate(X, y, 2, 2)(queries) == pytest.approx(expected, abs=1e-9)
    monkeypatch.setattr(collocation, "MAX_DENSE_SITE_COUNT", 200)
    with pytest.raises(ValueError, match="stalled on 300 sites"):
        interpolate(X, y, 2, 2)


def test_norm_with_many_terms_has_bounded_memory():
    f = interpolate(*generate_data(100, 10), 6, 2)
    assert measure_peak_bytes(lambda: f.norm) < 3e7
    assert compute_hilbert_norm_weights(6, 10) @ f.seminorms**2 == pytest.approx(f.hilbert_norm**2)


@pytest.mark.parametrize("k", [1, 2, 3])
@pytest.mark.parametrize("n", [1, 2, 7])
def test_markov_form_matches_kernel_form(k, n):
    x, y = np.array([3, 0, 0.5, 1.2, 200, 201, 9])[:n, None], generate_data(n, 1)[1]
    markov, reference = interpolate(x, y, k, 2, method="matern"), matern.MaternInterpolant(x, y, k)
    queries = np.linspace(-60, 260, 2001)
    assert markov(queries) == pytest.approx(reference(queries), abs=1e-9)
    assert markov.seminorms == pytest.approx(reference.seminorms, rel=1e-8)
    assert markov.hilbert_norm == pytest.approx(reference.hilbert_norm)


@pytest.mark.parametrize("k", [2, 3])
def test_line_solver_interpolates_closely_spaced_sites(k):
    X, y = generate_data(20_000, 1)
    f = interpolate(X, y, k, 2)
    assert f(X) == pytest.approx(y, abs=1e-9)
    assert f.seminorms[-1] == pytest.approx(f.hilbert_norm)
    assert f.gamma < 1.01


def test_fractional_order_uses_hilbert_norm():
    f = interpolate(*generate_data(20, 2), k=1.25, p=2)
    assert f.norm == pytest.approx(f.hilbert_norm)
    assert f.gamma == pytest.approx(1)


def test_ill_conditioned_kernel_matrix_raises():
    with pytest.raises(ValueError, match="too close together"):
        interpolate(*generate_data(300, 2), k=6, p=2)


def test_line_solver_raises_on_nearly_coincident_sites():
    with pytest.raises(ValueError, match="too close together"):
        interpolate([-1, 0, 1e-13, 1], [0, 1, 2, 0], k=3, p=2)


@pytest.mark.parametrize("k", [1, 2, 3])
def test_gap_matrices_match_incomplete_gamma_and_expm(k):
    gap_lengths, powers = np.geomspace(1e-25, 90, 400), np.arange(k)[::-1]
    transition, precision = np.empty((2, len(gap_lengths), k, k))
    transitions.fill_gap_matrices(tuple(range(k)), gap_lengths, transition, precision)
    m, t = powers + powers[:, None] + 1, gap_lengths[:, None, None]
    gramian = gammainc(m, 2 * t) * gamma(m) / 2.0**m / np.outer(*[gamma(powers + 1)] * 2)
    scale = np.minimum(t, 1) ** m
    assert precision * scale == pytest.approx(np.linalg.inv(gramian / scale), rel=1e-10)
    assert transition == pytest.approx(expm(t * (np.eye(k, k=1) - np.eye(k))), abs=1e-13)


def test_line_norm_with_wide_gaps_has_bounded_memory():
    y = generate_data(20_000, 1)[1]
    f, single_site = interpolate(100 * np.arange(len(y)), y, 2, 2), interpolate([0], [1], 2, 2)
    assert measure_peak_bytes(lambda: f.norm) < 3e7
    assert f.norm == pytest.approx(np.linalg.norm(y) * single_site.norm, rel=1e-10)


@pytest.mark.parametrize(("k", "d"), [(5, 2), (6, 4), (9, 6), (16, 2)])
def test_single_site_seminorms_sum_to_hilbert_norm(k, d):
    f = interpolate(np.zeros((1, d)), [1], k, 2)
    assert compute_hilbert_norm_weights(k, d) @ f.seminorms**2 == pytest.approx(
        f.hilbert_norm**2, rel=1e-8
    )
