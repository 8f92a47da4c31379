import numpy as np
import pytest

from sobolab.interpolation.interpolate import interpolate

CASES = [
    (1, 1.25, 1, None),
    (1, 2.5, 2, None),
    (2, 2, 1, None),
    (2, 2, 3, None),
    (1, 2.5, 2, "bump"),
    (2, 1.5, 2, None),
]


@pytest.mark.parametrize(("k", "p", "d", "method"), CASES)
@pytest.mark.parametrize("seed", range(3))
def test_fit_is_invariant_to_order_duplicates_shift_and_y_scale(k, p, d, method, seed):
    rng = np.random.default_rng(seed)
    X, y, queries = rng.random((12, d)), rng.normal(size=12), rng.random((40, d))
    rows = np.r_[rng.permutation(12), 3, 3]
    f = interpolate(X, y, k, p, method)
    g = interpolate(X[rows] + 2, -1e200 * y[rows], k, p, method)
    assert f(X) == pytest.approx(y, abs=1e-9)
    assert np.array_equal(g.sites, X[rows[:12]] + 2)
    assert g(queries + 2) / -1e200 == pytest.approx(f(queries), abs=1e-3)
    assert (g.norm / 1e200, g.gamma) == pytest.approx((f.norm, f.gamma), rel=1e-3)


@pytest.mark.parametrize(("k", "p", "d", "method"), CASES)
def test_zero_values_give_zero_function(k, p, d, method):
    f = interpolate(np.eye(2, d), [0, 0], k, p, method)
    assert (f(np.ones((1, d)))[0], f.norm, f.gamma) == (0, 0, 1)


@pytest.mark.parametrize(("k", "p", "d", "method"), CASES)
def test_interpolant_vanishes_far_from_sites(k, p, d, method):
    f = interpolate(np.eye(2, d), [1, 2], k, p, method)
    assert f(np.outer([1e4, -1e300], np.ones(d))) == pytest.approx([0, 0], abs=1e-200)


def test_interpolant_copies_input_arrays():
    X, y = np.eye(3), np.ones(3)
    f = interpolate(X, y, 2, 2)
    X += 5
    y *= 2
    assert f(np.eye(3)) == pytest.approx(f.values)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"p": 2}, "kp <= d"),
        ({"X": [[0, 0], [1, 1], [0, 0]]}, "conflicting repeated sites: rows 0 and 2"),
        ({"y": [1, np.nan, 3]}, "y has NaN"),
        ({"y": [1, 2]}, "length 3"),
        ({"p": np.inf}, "p must be a finite number"),
        ({"k": "1"}, "k must be a finite number"),
        ({"k": 3, "p": 0.9}, "p must be at least 1"),
        ({"k": 1.5}, "integer unless p = 2"),
        ({"k": 40, "p": 2}, "k must be at most"),
        ({"k": 2, "p": 1.1}, "no minimiser is available"),
        ({"k": 5, "p": 1.5, "method": "general"}, "needs an integer k <= 4"),
        ({"k": 2, "p": 2, "method": "minimiser"}, "needs k = 1 and d <= 2"),
        ({"method": "spline"}, "method must be"),
        ({"method": "matern"}, "needs p = 2"),
        ({"method": "bump", "k": 4}, "at most 3"),
        ({"method": "bump", "shrink": 1.5}, "overlap"),
        ({"method": "bump", "shrink": 0}, "shrink must be"),
        ({"shrink": 0.5}, "applies only"),
        ({"X": [[0, 0], [1e-200, 0], [1, 1]]}, "closer than"),
        ({"X": [[0, 0], [1e200, 0], [1, 1]]}, "beyond"),
    ],
)
def test_invalid_argument_raises_with_cause(arguments, message):
    defaults = {"X": [[0, 0], [1, 0], [0, 1]], "y": [1, 2, 3], "k": 1, "p": 2.5}
    with pytest.raises(ValueError, match=message):
        interpolate(**defaults | arguments)


def test_query_with_wrong_dimension_raises():
    with pytest.raises(ValueError, match=r"shape \(m, 3\)"):
        interpolate(np.eye(3), [1, 2, 3], 2, 2)([1, 2, 3])
