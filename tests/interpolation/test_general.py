"""Tests of the general solver's bounds against the specialised solvers and closed forms."""

import pickle
from itertools import product

import numpy as np
import pytest

from sobolab import interpolate


def generate_data(d, n=12, seed=0):
    rng = np.random.default_rng(seed)
    return rng.random((n, d)), rng.normal(size=n)


@pytest.mark.parametrize(
    ("k", "p", "d", "max_gamma"),
    [(1, 1.25, 1, 1.1), (1, 3, 1, 1.05), (1, 2.5, 2, 1.05), (2, 2, 3, 1.07), (2, 2, 1, 1.1)],
)
def test_bounds_are_consistent_with_specialised_solvers(k, p, d, max_gamma):
    X, y = generate_data(d)
    general, reference = interpolate(X, y, k, p, "general"), interpolate(X, y, k, p)
    assert reference.method != "general"
    assert general.lower_bound <= reference.norm
    assert reference.lower_bound <= general.norm
    assert general.gamma < max_gamma


@pytest.mark.parametrize(("p", "d"), [(1.25, 1), (2.5, 2)])
def test_risk_matches_minimiser(rng, p, d):
    X, y = generate_data(d, 40)
    points = rng.random((20_000, d))
    general, exact = (
        interpolate(X, y, 1, p, method)(points) for method in ("general", "minimiser")
    )
    assert np.mean(general**2) == pytest.approx(np.mean(exact**2), rel=0.06)


@pytest.mark.parametrize(("p", "d", "min_norm"), [(1.25, 1, 2.402249), (2.5, 2, 1.825761)])
def test_single_site_bounds_bracket_closed_form(p, d, min_norm):
    f = interpolate(np.zeros((1, d)), [1.0], 1, p, "general")
    assert 0.98 * min_norm < f.lower_bound <= min_norm <= f.norm < 1.02 * min_norm


def test_seminorms_match_finite_differences():
    f = interpolate([[0, 0], [0.5, 0.2], [0.1, 0.7]], [1, -1, 0.5], 2, 1.25)
    # The grid is stretched, so it is fine near the sites and extends to where f is negligible.
    axis = 0.3 + 0.4 * np.sinh(np.linspace(-4, 4, 601))
    values = f(np.stack(np.meshgrid(axis, axis, indexing="ij"), axis=-1).reshape(-1, 2))
    values = values.reshape(601, 601)
    first = np.gradient(values, axis, axis)
    second = [np.gradient(first[i], axis, axis=j) for i, j in ((0, 0), (0, 1), (1, 1))]
    expected = [
        np.trapezoid(np.trapezoid(abs(x) ** 1.25, axis), axis) ** 0.8
        for x in (values, *first, *second)
    ]
    assert f.seminorms == pytest.approx(expected, rel=0.025)
    assert f.norm >= sum(expected)


@pytest.mark.parametrize(
    ("k", "p", "d", "max_gamma"),
    [(2, 1.25, 2, 1.5), (1, 4, 3, 1.2), (2, 1.75, 3, 1.2), (2, 2.5, 4, 1.2)],
)
def test_general_solver_is_fallback_with_smaller_norm_than_bumps(k, p, d, max_gamma):
    X, y = generate_data(d)
    f = interpolate(X, y, k, p)
    assert f.method == "general"
    assert f(X) == pytest.approx(y, abs=1e-8)
    assert f.gamma < max_gamma
    assert interpolate(X, y, k, p, "bump").norm > 3 * f.norm


LAYOUTS = {
    "close pair": np.array([[0, 0], [1e-5, 0], [0.5, 1], [1, 0.3]]),
    "lattice": np.array(list(product(np.linspace(0, 1, 3), repeat=2))),
    "collinear": np.outer(np.linspace(0, 1, 5), [1, 0]),
    "two clusters": np.vstack([generate_data(2, 4)[0] / 100, 50 + generate_data(2, 4, 1)[0] / 100]),
    "small units": generate_data(2, 5)[0] * 1e-3,
    "large units": generate_data(2, 5)[0] * 1e4,
}


@pytest.mark.parametrize("name", LAYOUTS)
def test_bounds_hold_for_degenerate_layouts(name):
    X = LAYOUTS[name]
    y = np.cos(np.arange(len(X)) * 2.0)
    general, reference = (interpolate(X, y, 1, 2.5, method) for method in ("general", "minimiser"))
    assert general(X) == pytest.approx(y, abs=1e-7)
    assert general.lower_bound <= reference.norm
    assert reference.lower_bound <= general.norm
    assert general.gamma < 1.2


@pytest.mark.parametrize(
    ("X", "k", "message"),
    [
        ([[0, 0], [1e-10, 0], [1, 1]], 2, "quadrature cannot resolve separations"),
        (
            [[0, 0], [1e-6, 0], [2e-6, 0], [3e-6, 0], *generate_data(2, 9)[0]],
            4,
            "numerically singular",
        ),
        (generate_data(2, 4001)[0], 2, "at most 4,000 sites, not 4,001"),
    ],
)
def test_unsolvable_input_raises_with_cause(X, k, message):
    with pytest.raises(ValueError, match=message):
        interpolate(X, (-1.0) ** np.arange(len(X)), k, 1.5)


def test_pickle_preserves_values_and_gamma():
    f = interpolate(*generate_data(2, 3), 2, 1.4)
    copy, points = pickle.loads(pickle.dumps(f)), generate_data(2, seed=1)[0]
    assert np.array_equal(copy(points), f(points))
    assert copy.gamma == f.gamma


def test_underflowing_squared_distance_gives_site_value():
    f = interpolate([[-1, 0], [0, 0], [1, 0]], [1, 2, 0], 2, 1.25)
    assert f(np.outer([1e-50, 1e-158, 1e-200], [1, 1])) == pytest.approx([2, 2, 2])


def test_certificate_is_as_tight_on_a_small_domain(rng):
    X, y = rng.random((60, 2)), rng.choice([-1.0, 1.0], 60)
    assert interpolate(X / 200, y, 2, 1.25).gamma < 1.08 * interpolate(X, y, 2, 1.25).gamma
