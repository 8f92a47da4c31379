import numpy as np
import pytest
from scipy.spatial.distance import cdist

from sobolab.interpolation.bump import compute_log_integral, evaluate_profile
from sobolab.interpolation.derivatives import list_derivative_axes
from sobolab.interpolation.interpolant import NoCertificate
from sobolab.interpolation.interpolate import interpolate


@pytest.mark.parametrize(
    ("p", "d", "constants"), [(1.25, 1, [1.543160, 2.690040]), (2.5, 2, [1.678231, 15.094094])]
)
def test_profile_integrals_match_reference_values(p, d, constants):
    actual = np.exp([compute_log_integral(shape, p, d) for shape in [(), (1,)]])
    assert actual == pytest.approx(constants, abs=1e-6)


@pytest.mark.parametrize(
    ("k", "p", "d", "count", "tolerance"),
    [
        (3, 1, 1, 40_000, 1e-4),
        (3, 1, 2, 1200, 1e-2),
        (2, 1.25, 2, 1200, 2e-3),
        (1, 4, 3, 150, 3e-2),
    ],
)
def test_seminorms_match_finite_differences(k, p, d, count, tolerance):
    X = np.zeros((2, d))
    X[:, 0] = -0.5, 0.5
    f = interpolate(X, [1.5, -0.7], k, p, method="bump", shrink=0.9)
    axis, step = np.linspace(-1, 1, count, retstep=True)
    grid = np.stack(np.meshgrid(axis, *[axis[np.abs(axis) < 0.5]] * (d - 1), indexing="ij"), -1)
    derivatives = {(): f(grid.reshape(-1, d)).reshape(grid.shape[:-1])}
    for axes in list_derivative_axes(k, d)[1:]:
        derivatives[axes] = np.diff(derivatives[axes[:-1]], axis=axes[-1]) / step
    expected = [((np.abs(g) ** p).sum() * step**d) ** (1 / p) for g in derivatives.values()]
    assert f.seminorms == pytest.approx(expected, rel=tolerance)


def test_third_derivative_integrals_satisfy_rotation_invariance():
    # For p = 2 and a radial function, these ratios are moments of a uniform direction.
    triple, mixed, pure = (
        np.exp(compute_log_integral(s, 2.0, 4)) for s in [(1, 1, 1), (2, 1), (3,)]
    )
    assert (mixed / triple, pure / triple) == pytest.approx((3, 15))


@pytest.mark.parametrize("d", [1, 10, 50])
def test_values_match_dense_sum_over_bumps(d):
    rng = np.random.default_rng(0)
    X, y = rng.standard_t(2, (60, d)), rng.normal(size=60)
    f = interpolate(X, y, 2, d, "bump")
    offsets = f.radii[:, None] * rng.normal(size=(10, 60, d)) / np.sqrt(d)
    points = np.vstack([*(X + offsets), 1e4 * X])
    assert f(points) == pytest.approx(
        evaluate_profile(cdist(points, X) / f.radii)[0] @ y, abs=1e-12
    )


def test_gamma_is_relative_to_minimum_norm():
    x, y = [0, 0.3, 1], [1, -0.5, -1]
    wide, narrow = (interpolate(x, y, 1, 1.25, "bump", shrink) for shrink in (1, 0.01))
    assert wide.gamma == pytest.approx(wide.norm / 4.550565)
    assert narrow.seminorms / wide.seminorms == pytest.approx([0.01**0.8, 0.01**-0.2])


@pytest.mark.parametrize(("k", "p", "d"), [(2, 1.1, 2), (1, 6, 5), (2, 1, 1)])
def test_gamma_raises_in_space_without_solver(k, p, d):
    f = interpolate(np.eye(2, d), [1, 2], k, p, method="bump")
    with pytest.raises(NoCertificate, match="no certificate"):
        _ = f.gamma


def test_solver_error_raises_no_certificate(rng):
    f = interpolate(rng.random((5000, 2)), np.ones(5000), 2, 1.25, method="bump")
    with pytest.raises(NoCertificate, match="at most 4,000 sites"):
        _ = f.gamma
