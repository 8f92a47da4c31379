from itertools import pairwise

import numpy as np
import pytest
from scipy.integrate import quad

from sobolab.interpolation.interpolate import interpolate
from sobolab.interpolation.line.minimiser import WeightedMinimiser

X, Y = np.array([0, 0.3, 1]), np.array([1, -0.5, -1])


def compute_grid_norm(f, sites, p, margin=40):
    """Return the norm of f's piecewise-linear interpolant on a grid graded towards the sites."""
    ends = np.r_[sites.min() - margin, np.sort(sites), sites.max() + margin]
    chebyshev_nodes = (1 - np.cos(np.linspace(0, np.pi, 20_000, endpoint=False))) / 2
    grid = np.concatenate([a + (b - a) * chebyshev_nodes for a, b in pairwise(ends)])
    steps, midpoint_values = np.diff(grid), f((grid[1:] + grid[:-1]) / 2)
    return sum(
        (steps @ np.abs(g) ** p) ** (1 / p) for g in (midpoint_values, np.diff(f(grid)) / steps)
    )


@pytest.mark.parametrize(
    ("p", "power_sum", "norm"),
    [(1.25, 5.891913, 4.550565), (2, 10.324807, 4.104495), (3, 39.386678, 4.284867)],
)
def test_norms_match_reference_values(p, power_sum, norm):
    unweighted = WeightedMinimiser(X, Y, p, decay_length=(p - 1) ** (1 / p))
    assert np.exp(p * unweighted.log_seminorms).sum() == pytest.approx(power_sum, abs=1e-6)
    assert interpolate(X, Y, 1, p).norm == pytest.approx(norm, abs=1e-6)


@pytest.mark.parametrize("p", [1.01, 1.25, 2, 7])
def test_single_site_gives_optimal_exponential(p):
    f = interpolate([0.0], [1.0], 1, p)
    assert f.norm == pytest.approx((2 / p) ** (1 / p) * p * (p - 1) ** (1 / p - 1))
    assert f([-0.01, 0.02]) == pytest.approx(np.exp(-np.array([0.01, 0.02]) / (p - 1)), rel=1e-5)


@pytest.mark.parametrize("p", [1.05, 1.25, 2, 3, 12])
@pytest.mark.parametrize("extent", [0.05, 1, 30])
def test_norm_matches_quadrature(p, extent):
    rng = np.random.default_rng(1)
    x, y = extent * rng.random(8), np.r_[rng.normal(size=5), 0, 1, 1]
    f = interpolate(x, y, 1, p)
    assert f.norm == pytest.approx(compute_grid_norm(f, x, p, margin=40 * p), rel=1e-5)


def test_p_2_gives_hyperbolic_sines():
    x, y, t = np.array([0.0, 2.0]), np.array([1.0, 0.7]), np.linspace(0, 2, 9)
    solution = WeightedMinimiser(x, y, 2, decay_length=1.0)
    assert solution(t) == pytest.approx((np.sinh(2 - t) + 0.7 * np.sinh(t)) / np.sinh(2))
    integral = quad(lambda t: solution(np.array([t]))[0] ** 2, 0, 2)[0] + (1 + 0.7**2) / 2
    assert np.exp(2 * solution.log_seminorms[0]) == pytest.approx(integral)


@pytest.mark.parametrize("p", [1.25, 3])
def test_perturbation_increases_norm(p):
    f = interpolate(X, Y, 1, p)
    for amplitude in (-0.03, 0.03):
        for centre in (-0.5, 0.15, 0.6, 1.4):

            def evaluate_perturbed(x, amplitude=amplitude, centre=centre):
                return f(x) + amplitude * np.maximum(1 - np.abs(x - centre) / 0.1, 0)

            assert compute_grid_norm(evaluate_perturbed, X, p) > f.norm * (1 + 1e-5)


@pytest.mark.parametrize("p", [1.0001, 1.25, 3, 1000])
@pytest.mark.parametrize("extent", [1e-12, 1, 1e3, 1e12])
def test_solver_converges_for_extreme_p_and_scale(p, extent):
    rng = np.random.default_rng(2)
    x = extent * rng.random(200)
    for y in (rng.normal(size=200), np.ones(200), rng.integers(-1, 2, 200)):
        f = interpolate(x, y, 1, p)
        assert f(x) == pytest.approx(y, abs=1e-9)
        assert f.gamma < 1 + 1e-6
        assert np.abs(f(extent * rng.uniform(-1, 2, 500))).max() <= np.abs(y).max() * (1 + 1e-9)
