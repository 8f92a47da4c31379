import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from sobolab import radius_graph
from sobolab.designs.domains import TUBE_RADIUS, radius_for
from sobolab.designs.sampling import sample
from sobolab.designs.signals import build_cosine_indices, compute_frequencies, evaluate_cosine
from sobolab.theory import continuum, rates


@pytest.mark.parametrize(
    ("domain", "d"),
    [("cube", 2), ("ball", 2), ("sphere", 1), ("sphere", 2), ("torus", 3), ("doughnut", 2)],
)
def test_radius_for_gives_requested_mean_degree(domain, d, rng):
    X = sample(domain, d, 40_000, 0, rng)["X"]
    degrees = radius_graph(X, radius_for(domain, d, 40_000, 20)).degrees
    assert degrees.mean() == pytest.approx(20, rel=0.025)
    assert degrees.var() == pytest.approx(20, rel=0.15)  # Poisson if the density is uniform


def test_nonuniform_coordinates_match_their_distributions(rng):
    x = sample("tilted", 2, 20_000, 0, rng)["X"][:, 0]
    assert stats.kstest(x, lambda x: (x + 1) / 2 + (x * x - 1) / 8).pvalue > 0.01
    u = sample("doughnut", 2, 20_000, 0, rng)["intrinsic"][:, 1]
    assert (
        stats.kstest(u, lambda u: (u + 1 + TUBE_RADIUS * np.sin(np.pi * u) / np.pi) / 2).pvalue
        > 0.01
    )


def test_linear_isometry_preserves_edges_and_coil_has_full_rank(rng):
    X = sample("sphere", 2, 500, 0, rng)["X"]
    rotation = np.linalg.qr(rng.normal(size=(50, 3)))[0]
    assert (
        radius_graph(X @ rotation.T, 0.3).adjacency() != radius_graph(X, 0.3).adjacency()
    ).nnz == 0
    coiled = sample("torus", 2, 500, 0, rng, "coil", 40)["X"]
    assert np.linalg.matrix_rank(coiled) == 40


@pytest.mark.parametrize("d", [1, 2, 3])
def test_cosines_have_unit_norm_and_stated_frequency(d, rng):
    u, family = rng.uniform(-1, 1, (100_000, d)), build_cosine_indices(d, 12, 6, periodic=False)
    for index, omega in zip(family, compute_frequencies(family), strict=True):
        derivatives = [
            (evaluate_cosine(u + step, index) - evaluate_cosine(u, index)) / 1e-6
            for step in 1e-6 * np.eye(d)
        ]
        assert np.mean(evaluate_cosine(u, index) ** 2) == pytest.approx(1, rel=0.03)
        assert np.mean(np.square(derivatives).sum(axis=0)) == pytest.approx(omega**2, rel=0.03)


def test_continuum_spectra_match_known_values():
    assert_allclose(continuum.compute_continuum_spectrum("sphere", 1, 6), [0, 1, 1, 4, 4, 9])
    assert_allclose(
        continuum.compute_continuum_spectrum("cube", 2, 7) / (np.pi / 2) ** 2, [0, 1, 1, 2, 4, 4, 5]
    )
    assert_allclose(
        continuum.compute_continuum_spectrum("torus", 2, 10) / np.pi**2,
        [0, 1, 1, 1, 1, 2, 2, 2, 2, 4],
    )


def test_optimal_risk_matches_direct_sum():
    n, M, mu = 10**9, 2, (np.pi / 2 * np.arange(200_000)) ** 2
    risks = [M**2 * t / 4 + np.sum((1 + t * mu) ** -2) / n for t in np.geomspace(1e-7, 1e-6, 99)]
    assert continuum.compute_optimal_risk(1, n, M) == pytest.approx(min(risks), rel=0.002)


def test_theorem_rhos_and_radii_match_known_values():
    assert rates.compute_estimation_rho(2, 10**4, 0.1, 1) == pytest.approx(0.01 / np.pi)
    assert rates.compute_testing_rho(2, 10**6, 0.1, 1) == pytest.approx(1e-6 / np.pi)
    assert rates.compute_estimation_radii(1, 10**6, 1) == pytest.approx((np.log(1e6) / 1e6, 1e-3))
    lower, upper = rates.compute_testing_radii(3, 10**9, 1)
    assert lower > upper
