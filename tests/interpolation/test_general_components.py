"""Tests of the general solver's components against simple reference implementations."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import gamma, kv

from sobolab.interpolation.general import bessel_map
from sobolab.interpolation.general.bessel import BesselSum
from sobolab.interpolation.general.expansion import RadialExpansion, list_exponents
from sobolab.interpolation.general.fields import DivergenceFreeBasis, DualFields, GreenBasis
from sobolab.interpolation.general.optimisation import FieldNorms
from sobolab.interpolation.general.patches import PatchBasis
from sobolab.interpolation.general.problem import InterpolationProblem


def compute_central_difference(f, points, beta, step):
    """Approximate D^beta f at `points` by central differences, one axis at a time."""
    if not any(beta):
        return f(points)
    shift = np.eye(len(beta), dtype=int)[np.flatnonzero(beta)[0]]
    forward, backward = (
        compute_central_difference(f, points + s * step * shift, beta - shift, step)
        for s in (1, -1)
    )
    return (forward - backward) / (2 * step)


def compute_distances(points, sites):
    return np.linalg.norm(points[:, None] - sites, axis=2)


@pytest.mark.parametrize("nu", [-1, -0.5, 0, 0.06, 1, 1.75, 3.25])
@pytest.mark.parametrize(("d", "order", "antiderivative_order"), [(1, 4, 0), (3, 3, 0), (2, 4, 2)])
def test_bessel_sum_matches_finite_differences(rng, nu, d, order, antiderivative_order):
    sites, weights, length = rng.uniform(-1, 0, (5, d)), rng.normal(size=5), 0.7
    points, betas = rng.uniform(0.4, 1, (300, d)), list_exponents(range(order + 1), d)
    bessel_sum = BesselSum(
        sites, nu, length, RadialExpansion((beta, antiderivative_order) for beta in betas)
    )

    def evaluate_reference(t):
        r = compute_distances(t, sites / length)
        return r ** (nu + antiderivative_order) * kv(nu + antiderivative_order, r) @ weights

    actual = bessel_sum(points, weights)
    for row, beta in zip(actual, betas, strict=True):
        expected = compute_central_difference(
            evaluate_reference, points / length, np.array(beta), 4e-3
        )
        assert_allclose(row, expected, atol=2e-3 * abs(expected).max())
    cotangent, operator = rng.normal(size=actual.shape), rng.normal(size=len(betas))
    assert bessel_sum.apply_adjoint(points, cotangent) @ weights == pytest.approx(
        np.vdot(cotangent, actual)
    )
    assert_allclose(
        weights @ bessel_sum.build_matrices(points, operator[None])[0],
        operator @ actual,
        rtol=1e-7,
        atol=1e-10,
    )


@pytest.mark.parametrize("nu", [0.01, 1, 2.25])
def test_bessel_sum_equals_limit_at_zero_distance(nu):
    site = np.zeros((1, 2))
    value = BesselSum(site, nu, 1.0, RadialExpansion([((0, 0), 0)]))(site, np.ones(1))
    assert value.item() == pytest.approx(2 ** (nu - 1) * gamma(nu))


@pytest.mark.parametrize("is_sorted", [False, True])
def test_patch_basis_matches_finite_differences(rng, is_sorted):
    sites, radii, weights = rng.random((6, 3)), rng.uniform(0.3, 0.8, 6), rng.normal(size=6)
    points, betas = rng.random((600, 3)), list_exponents(range(4), 3)
    points = points[np.argsort(points[:, -1])] if is_sorted else points
    patches = PatchBasis(sites, radii, 5, RadialExpansion((beta, 0) for beta in betas), points)

    def evaluate_reference(x):
        return (1 - (compute_distances(x, sites) / radii) ** 2).clip(0) ** 5 @ weights

    actual = patches(weights)
    for row, beta in zip(actual, betas, strict=True):
        expected = compute_central_difference(evaluate_reference, points, np.array(beta), 1e-3)
        assert_allclose(row, expected, atol=2e-3 * abs(expected).max())
    cotangent = rng.normal(size=actual.shape)
    assert patches.apply_adjoint(cotangent) @ weights == pytest.approx(np.vdot(cotangent, actual))


@pytest.mark.parametrize("space", [(1, 1.25, 1), (1, 2.05, 2), (2, 1.75, 3), (1, 4.4, 4)])
def test_quadrature_integrates_cusp_singularities(rng, space):
    """At (k, p, d) = (1, 2.05, 2), half of each integral lies within 1e-6 of its site."""
    k, p, d = space
    sites = rng.uniform(-1, 1, (6, d))
    sites[0] = sites[1] + 1e-3
    problem = InterpolationProblem(sites, rng.uniform(-1, 1, 6), k, p)
    rule = problem.build_quadrature(64, 2**15, seed=0)
    r, a = compute_distances(rule.points, sites), problem.cusp_exponent
    expected = 2 * np.pi ** (d / 2) / gamma(d / 2) * gamma(a)
    assert_allclose(rule.weights @ (r ** (a - d) * np.exp(-r)), expected, rtol=0.03)


@pytest.mark.parametrize(("k", "d"), [(1, 2), (2, 1), (2, 2), (2, 3), (3, 3), (4, 2)])
def test_random_dual_fields_satisfy_constraint(rng, k, d):
    """Check the dual feasibility constraint in weak form, with a Gaussian test function."""
    sites, multipliers = rng.uniform(-0.5, 0.5, (3, d)), rng.uniform(0.5, 1, 3)
    problem = InterpolationProblem(sites, np.ones(3), k, p=4.0)
    rule, green = problem.build_quadrature(64, 2**17, seed=0), GreenBasis(problem, 0.6)
    basis = DivergenceFreeBasis(problem, sites)
    shape = (len(basis.patch_bases), 3, len(basis.null_operators))
    null_coefficients = rng.normal(size=len(green.null_operators)) / 3
    patch_coefficients = rng.normal(size=shape) / 10
    fields = DualFields(
        problem, green, multipliers, null_coefficients, patch_coefficients
    ).evaluate(rule.points)

    def evaluate_gaussian(x):
        return np.exp(-np.sum((x - 0.2) ** 2 * np.arange(1, d + 1), axis=1) / 2)

    terms = [
        rule.weights
        @ (
            field
            * compute_central_difference(evaluate_gaussian, rule.points, np.array(alpha), 5e-3)
        )
        for field, alpha in zip(fields, problem.alphas, strict=True)
    ]
    assert sum(terms) == pytest.approx(multipliers @ evaluate_gaussian(sites), rel=0.01)


@pytest.mark.parametrize(("p", "power"), [(1.25, 1), (5, 40)])
def test_log_aggregate_and_gradient_match_reference(rng, p, power):
    fields, weights, row_weights = rng.normal(size=(3, 50)), rng.random(50), rng.random(3)

    def evaluate_reference(z):
        return np.log(row_weights @ (abs(z) ** p @ weights) ** (power / p)) / power

    value, gradient = FieldNorms(fields, weights, p).compute_log_aggregate(power, row_weights)
    step = 1e-6 * rng.normal(size=fields.shape)
    assert value == pytest.approx(evaluate_reference(fields))
    change = evaluate_reference(fields + step) - evaluate_reference(fields - step)
    assert 2 * np.vdot(gradient, step) == pytest.approx(change, rel=1e-5)


@pytest.mark.parametrize("d", [1, 2, 3, 4])
@pytest.mark.parametrize("k", [1, 2, 3, 4])
def test_kernel_singularity_is_within_quadrature_exponent(k, d):
    """A stronger singularity could make the norm infinite without the quadrature detecting it."""
    for p in (x for x in np.geomspace(1.2, 30, 40) if k * x > d):
        problem = InterpolationProblem(np.zeros((1, d)), np.ones(1), k, p)
        power_of_radius = (2 * problem.nu - k) * p + d  # of int |D^k r^(2 nu)|^p over a ball
        assert power_of_radius >= min(problem.cusp_exponent, d / 2) - 1e-9


@pytest.mark.parametrize("max_bytes", [0, 20_000, 10**9])
def test_stored_bessel_map_matches_the_sum_and_its_adjoint(max_bytes, rng, monkeypatch):
    monkeypatch.setattr(bessel_map, "_MAX_STORED_BYTES", max_bytes)
    monkeypatch.setattr(bessel_map, "_TILE_PAIRS", 1)
    sites, points, operator = rng.random((9, 2)), rng.random((300, 2)), rng.normal(size=(2, 3))
    expansion = RadialExpansion((alpha, 0) for alpha in [(0, 0), (1, 0), (0, 1)])
    bessel_sum, coefficients = BesselSum(sites, 0.7, 0.4, expansion), rng.normal(size=9)
    linear_map = bessel_map.BesselMap(bessel_sum, operator, points, coefficients)
    actual, weights = linear_map(coefficients), rng.random((2, 300))
    assert np.allclose(actual, operator @ bessel_sum(points, coefficients), rtol=0, atol=1e-6)
    assert linear_map.apply_adjoint(weights) @ coefficients == pytest.approx(
        np.vdot(weights, actual), rel=1e-12
    )


def test_bessel_map_is_accurate_when_terms_cancel(rng):
    sites, points = np.array([[0.5], [0.5 + 1e-7]]), rng.random((100, 1))
    bessel_sum = BesselSum(sites, 0.7, 0.4, RadialExpansion([((0,), 0)]))
    coefficients = np.array([1e7, -1e7])
    linear_map = bessel_map.BesselMap(bessel_sum, np.eye(1), points, coefficients)
    assert np.allclose(linear_map(coefficients), bessel_sum(points, coefficients))
