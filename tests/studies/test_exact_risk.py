"""The exact worst-case risk, against closed forms and dense algebra."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from sobolab import radius_graph, smooth
from sobolab.designs.sampling import sample
from sobolab.studies import compute_worst_case_risk
from sobolab.studies.shared.worst_case.exact import SobolevBasis, bracket_worst_bias


def draw_designs(count, n, d, domain="cube"):
    return [sample(domain, d, n, 0, np.random.default_rng(seed))["X"] for seed in range(count)]


def predict_mean(X, Y):
    return 0 * Y + Y.mean(axis=0)


def build_nadaraya_watson_matrix(X):
    weights = np.exp(-cdist(X, X, "sqeuclidean") / 0.05)
    return weights / weights.sum(axis=1, keepdims=True)


@pytest.mark.parametrize("d", [1, 2, 3])
def test_basis_gradients_are_orthonormal(d):
    axis = (np.arange(40) + 0.5) / 20 - 1
    X = np.stack(np.meshgrid(*[axis] * d), axis=-1).reshape(-1, d)
    basis = SobolevBasis(d, 20)
    gradients = [(basis(X + step) - basis(X - step)) / 2e-6 for step in 1e-6 * np.eye(d)]
    gram = sum(gradient.T @ gradient for gradient in gradients) / len(X)
    assert gram == pytest.approx(np.eye(20), abs=1e-6)


@pytest.mark.parametrize("smoothness", [0.5, 1])
def test_sample_mean_misses_slowest_cosine(smoothness):
    risk = compute_worst_case_risk(
        predict_mean, draw_designs(10, 2000, 1), M=3, smoothness=smoothness, sigma=2, basis_size=40
    )
    expected = 9 / (np.pi / 2) ** (2 * smoothness) + 4 / 2000
    assert [risk.lower, risk.upper] == pytest.approx([expected] * 2, abs=4 * risk.standard_error)
    assert risk.standard_error < 0.01 * expected
    assert risk.variance == pytest.approx(4 / 2000, rel=0.15)


def test_asymmetric_smoother_matches_dense_algebra():
    designs = draw_designs(12, 300, 2, "tilted")
    risk = compute_worst_case_risk(
        lambda X, Y: build_nadaraya_watson_matrix(X) @ Y, designs, M=2, basis_size=150
    )

    def compute_dense_terms(samples):
        for X in samples:
            S, f = build_nadaraya_watson_matrix(X), risk.signal(X)
            yield np.mean((S @ f - f) ** 2), np.sum(S**2) / len(X)

    bias, variance = np.mean(list(compute_dense_terms(designs)), axis=0)
    assert risk.variance == pytest.approx(variance, rel=0.02)
    assert risk.upper - risk.variance == pytest.approx(bias, rel=1e-9)
    fresh_designs = draw_designs(72, 300, 2, "tilted")[12:]
    fresh_risk = np.mean(list(compute_dense_terms(fresh_designs)), axis=0).sum()
    assert fresh_risk == pytest.approx(risk.lower, abs=3 * risk.standard_error)
    assert risk.lower < risk.upper


def test_bracket_contains_top_eigenvalue_of_expected_matrix(rng):
    factors = rng.normal(size=(200, 5, 20, 8)) * np.linspace(0.5, 1, 8)
    brackets = [bracket_worst_bias(stack.mT @ stack / 20)[:2] for stack in factors]
    lower, upper = np.mean(brackets, axis=(0, 2))
    assert 0.8 < lower < 0.98 and 1.02 < upper < 1.3


def test_second_order_ball_includes_signals_without_neumann_condition():
    """The worst cosine's squared bias is h^4 / 4, and a ramp's is of order h^3."""
    n, radius, X = 4000, 10.1 / 4000, (np.arange(4000)[:, None] + 0.5) / 2000 - 1
    scale = sum(j**2 for j in range(1, 6)) * (2 / n) ** 2  # L is this times -Laplacian

    def compute_worst_bias(h):
        def apply_smoother(X, Y):
            return smooth(radius_graph(X, radius), Y, (h**2 / scale) ** 2, order=2)

        options = {"smoothness": 2, "sigma": 0, "basis_size": 120}
        return compute_worst_case_risk(apply_smoother, [X, X], **options).upper

    coarse, fine = map(compute_worst_bias, (0.04, 0.02))
    assert np.log2(coarse / fine) == pytest.approx(3, abs=0.2)
    assert fine > 2 * 0.02**4 / 4


def test_basis_below_worst_frequency_raises():
    def apply_smoother(X, Y):
        return smooth(radius_graph(X, 0.02), Y, 1.0)

    designs = draw_designs(4, 2000, 1)
    with pytest.raises(ValueError, match="increase basis_size"):
        compute_worst_case_risk(apply_smoother, designs, M=100, basis_size=8)
    assert compute_worst_case_risk(apply_smoother, designs, M=100, basis_size=100).upper > 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"designs": draw_designs(1, 50, 2)}, "at least 2 samples"),
        ({"designs": [np.zeros((9, 1)), np.zeros((9, 2))]}, "one dimension"),
        ({"designs": [np.full((9, 1), 2.0)] * 2}, "must lie in"),
        ({"smoother": lambda X, Y: Y.T}, "shape of Y"),
        ({"smoother": lambda X, Y: Y.clip(-0.5, 0.5)}, "must be linear"),
        ({"smoothness": 0}, "smoothness=0"),
        ({"M": np.nan}, "M=nan"),
        ({"basis_size": 10**6}, "basis_size must be"),
    ],
)
def test_invalid_argument_raises(arguments, message):
    defaults = {"smoother": predict_mean, "designs": draw_designs(2, 50, 2), "basis_size": 20}
    with pytest.raises(ValueError, match=message):
        compute_worst_case_risk(**defaults | arguments)
