import cvxpy
import numpy as np
import pytest
from scipy.spatial import KDTree

from sobolab.interpolation.interpolate import interpolate
from sobolab.interpolation.plane import elements
from sobolab.interpolation.plane.mesh import build_graded_mesh
from sobolab.interpolation.plane.minimiser import TOLERANCE, MeshSolution, PlaneMinimiser


def generate_data(n, seed=0):
    rng = np.random.default_rng(seed)
    return rng.random((n, 2)), rng.normal(size=n)


def compute_polar_norm(f, p):
    """Return the norm by finite differences on a log-polar grid in each site's Voronoi cell.

    Below r = 1e-7, the gradient's integrand is extrapolated as r^a, with the cusp exponent a.
    """
    tree, integrals, a = KDTree(f.sites), np.zeros(3), (p - 2) / (p - 1)
    log_radii, step = np.linspace(np.log(1e-7), np.log(40), 1000, retstep=True)
    r = np.exp(log_radii + step / 2)[:, None]
    angles = 2 * np.pi * (np.arange(200) + np.random.default_rng(0).random((1000, 1))) / 200
    radii = np.broadcast_to(r, angles.shape).ravel()
    offsets = np.column_stack([(r * np.cos(angles)).ravel(), (r * np.sin(angles)).ravel()])
    areas = radii**2 * step * 2 * np.pi / 200
    areas[:200] /= -np.expm1(-a * step)
    for i, site in enumerate(f.sites):
        is_in_cell = tree.query(site + offsets)[1] == i
        points, h = site + offsets[is_in_cell], 1e-4 * radii[is_in_cell]
        value = f(points)
        derivatives = [(f(points + h[:, None] * axis) - value) / h for axis in np.eye(2)]
        integrals += np.abs([value, *derivatives]) ** p @ areas[is_in_cell]
    return (integrals ** (1 / p)).sum()


def test_single_site_bounds_tighten_with_refinement():
    fits = [PlaneMinimiser(np.zeros((1, 2)), np.ones(1), 2.5, spokes) for spokes in (8, 16, 64)]
    for f in fits:
        assert f.lower_bound < 1.825761 < f.norm
    assert fits[0].gamma > 1.07 > fits[1].gamma > 1.01 > fits[2].gamma


@pytest.mark.parametrize("p", [2.5, 4])
def test_norm_matches_polar_quadrature(p):
    f = interpolate(*generate_data(4), 1, p)
    assert f.norm == pytest.approx(compute_polar_norm(f, p), rel=2e-3)


@pytest.mark.parametrize("p", [2.1, 2.5, 5])
@pytest.mark.parametrize("seed", range(3))
def test_lower_bounds_are_below_norms_across_meshes(p, seed):
    X, y = generate_data(6, seed)
    fits = [PlaneMinimiser(X, y + seed, p, spokes) for spokes in (7, 12, 40)]
    assert max(f.lower_bound for f in fits) < min(f.norm for f in fits)


def test_risk_is_stable_under_mesh_refinement():
    (X, y), queries = generate_data(100), generate_data(40_000, seed=1)[0]
    default, fine = interpolate(X, y, 1, 2.5), PlaneMinimiser(X, y, 2.5, spokes=32)
    assert np.mean(default(queries) ** 2) == pytest.approx(np.mean(fine(queries) ** 2), rel=0.02)


@pytest.mark.parametrize("p", [2.1, 2.5, 3, 5])
def test_newton_stops_within_tolerance_of_minimum(p):
    X, y = generate_data(30)
    mesh = build_graded_mesh(X - 0.5, 0.3, p, spoke_count=8)
    actual, minimum = (
        MeshSolution(mesh, y, p, tolerance).compute_seminorms().sum() for tolerance in (1e-8, 1e-13)
    )
    assert actual == pytest.approx(minimum, rel=1e-8)


def test_newton_matches_cvxpy_on_same_mesh():
    X, y = generate_data(3)
    mesh = build_graded_mesh(X - 0.5, 0.3, 2.5, spoke_count=6)
    solution = MeshSolution(mesh, y, 2.5, TOLERANCE)
    nodal_values = cvxpy.Variable(len(mesh.nodes))
    objective = sum(
        cvxpy.pnorm(operator.matrix @ nodal_values, 2.5) for operator in solution.operators
    )
    constraints = [nodal_values[:3] == y, nodal_values[3 : mesh.fixed_count] == 0]
    expected = cvxpy.Problem(cvxpy.Minimize(objective), constraints).solve(cvxpy.CLARABEL)
    assert solution.compute_seminorms().sum() == pytest.approx(expected, rel=1e-6)
    assert solution.nodal_values == pytest.approx(nodal_values.value, abs=5e-3)


@pytest.mark.parametrize("p", [2.001, 2.5, 12])
def test_seminorms_match_quadrature_operators(p):
    mesh = build_graded_mesh(generate_data(5)[0] - 0.5, 0.3, p, spoke_count=6)
    nodal_values = generate_data(len(mesh.nodes))[1]
    expected = [
        np.linalg.norm(operator.matrix @ nodal_values, p)
        for operator in elements.build_quadrature_operators(mesh, p, 4)
    ]
    assert elements.compute_seminorms(mesh, nodal_values, p, 4) == pytest.approx(
        expected, rel=1e-12
    )


def build_edge_cases():
    (X, y), t = generate_data(16), np.linspace(0, 1, 16)
    pair = np.vstack([X[:-1], X[0] + [1e-4, 0]])
    return {
        "noise": (X, y),
        "constant": (X, np.ones(16)),
        "on an axis": (np.column_stack([t, 0 * t]), y),
        "on a diagonal": (np.column_stack([t, t]), y),
        "lattice": (np.column_stack(np.divmod(np.arange(16), 4)) / 3, y),
        "close pair": (pair, y),
        "closest pair": (np.vstack([X[:-1], X[0] + [1e-9, 0]]), y),
        "small": (1e-3 * pair, y),
        "large and far away": (1e3 * pair + 1e6, y),
    }


@pytest.mark.parametrize("p", [2.01, 2.5, 3, 5])
@pytest.mark.parametrize("case", build_edge_cases())
def test_edge_cases_meet_target_gamma(p, case):
    X, y = build_edge_cases()[case]
    f = interpolate(X, y, 1, p)
    assert f(X) == pytest.approx(y, abs=1e-12)
    assert f.lower_bound < f.norm < 1.07 * f.lower_bound


def test_interpolant_is_continuous_and_vanishes_far_from_sites():
    X, y = generate_data(10)
    f = interpolate(X, y, 1, 3)
    t = np.linspace(-1, 1, 200_001)
    assert np.abs(np.diff(f(X[0] + np.outer(t, [0.8, 0.6])))).max() < 0.03
    assert f([[1e3, 0], [-1e200, 1e200]]).tolist() == [0, 0]


def test_unsupported_scale_or_p_raises():
    X, y = generate_data(5)
    with pytest.raises(ValueError, match="cannot mesh"):
        interpolate(np.vstack([X, X[0] + 1e-12]), np.r_[y, 5], 1, 2.5)
    with pytest.raises(ValueError, match="cannot mesh"):
        interpolate(1e12 * X, y, 1, 2.5)
    with pytest.raises(ValueError, match="cannot mesh lengths"):
        interpolate(1e-15 * X, y, 1, 2.5)
    with pytest.raises(ValueError, match="needs p from"):
        interpolate(X, y, 1, 50)


def test_values_near_close_pair_stay_within_response_range(rng):
    X, y = np.array([[0.3, 0.6], [0.3001, 0.6]]), [-1, 0.7]
    f = interpolate(X, y, 1, 12)
    queries = X[0] + rng.normal(size=(20_000, 2)) * 10 ** rng.uniform(-5, 1, (20_000, 1))
    values = f(queries)
    assert values.min() >= -1 and values.max() <= 0.7
    assert f(X) == pytest.approx(y) and f.gamma < 1.07


@pytest.mark.parametrize("seed", range(3))
def test_rounding_errors_do_not_change_mesh(seed):
    X, y = generate_data(30, seed)
    perturbed_y = y * (1 + 1e-13 * np.random.default_rng(seed).normal(size=len(y)))
    first, second = (PlaneMinimiser(0.01 * X, x, 2.5).solution.mesh for x in (y, perturbed_y))
    assert np.array_equal(first.nodes, second.nodes)
