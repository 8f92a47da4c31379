"""The open questions' measurements and formulas, against dense algebra and direct sums."""

import math
from itertools import product

import numpy as np
import pytest
from scipy.interpolate import RBFInterpolator
from scipy.optimize import brentq

from sobolab import radius_graph
from sobolab.designs.sampling import sample
from sobolab.studies.open_questions.measure import measure_boundary_bias, measure_variance
from sobolab.studies.open_questions.plateau import compute_leave_one_out_weights, measure_plateau
from sobolab.theory.kernel_risk import predict_interpolation_risk
from sobolab.theory.torus import compute_periodic_excess, compute_pinsker_risk


def list_torus_frequencies(d, max_index):
    indices = np.array(list(product(range(-max_index, max_index + 1), repeat=d)))
    return np.pi * np.linalg.norm(indices, axis=1)


def test_variance_matches_dense_spectrum_and_exceeds_jensen_bound(rng):
    data = sample("torus", 5, 1500, 0, rng)
    graph = radius_graph(data["X"], 0.6)
    rows = measure_variance(data, graph, M=2, max_u=1024, rng=rng).rows
    values = np.linalg.eigvalsh(graph.laplacian().toarray())
    expected = np.sum((1 + np.outer(rows["rho"], values[1:])) ** -2.0, axis=1) / graph.n
    assert rows["trace2"] - 1 / graph.n == pytest.approx(expected, rel=0.05)
    assert np.all(expected > (1 + rows["u"]) ** -2)


@pytest.mark.parametrize("scale", [0.05, 0.5, 5])
def test_periodic_excess_matches_lattice_sum(scale):
    trace = np.sum((1 + scale * list_torus_frequencies(1, 3000) ** 2) ** -2)
    expected = trace - 1 / (2 * math.sqrt(scale))
    assert compute_periodic_excess(1, np.array([scale])) == pytest.approx([expected], rel=1e-5)
    # In d = 2, subtract the integral over the same disc of frequencies as the sum.
    frequencies, cutoff = list_torus_frequencies(2, 300), 300 * np.pi
    trace = np.sum((1 + scale * frequencies[frequencies <= cutoff] ** 2) ** -2)
    expected = trace - (1 - 1 / (1 + scale * cutoff**2)) / (np.pi * scale)
    assert compute_periodic_excess(2, np.array([scale])) == pytest.approx([expected], rel=1e-3)


def test_pinsker_risk_matches_lattice_filter():
    n, M, frequencies = 1e8, 2, list_torus_frequencies(3, 40)
    cutoff = brentq(lambda W: frequencies @ (W - frequencies).clip(0) / n - M**2, 1, 500)
    expected = (1 - frequencies / cutoff).clip(0).sum() / n
    assert compute_pinsker_risk(3, n, M) == pytest.approx(expected, rel=0.02)


def test_boundary_bias_matches_closed_form_on_lattice():
    X = (np.arange(8000)[:, None] + 0.5) / 4000 - 1
    radius = 10.5 / 4000
    rows = measure_boundary_bias(
        {"X": X, "noise": 0 * X[:, 0]}, radius_graph(X, radius), radius
    ).rows
    assert rows["ramp"] == pytest.approx(3 * rows["h"] ** 3 / (4 * math.sqrt(2)), rel=0.05)
    assert rows["cosine"][:3] == pytest.approx(rows["h"][:3] ** 4 / 4, rel=0.05)


def test_leave_one_out_weights_match_scipy_interpolant(rng):
    X, y = sample("sphere", 4, 30, 0, rng)["X"], rng.normal(size=30)
    expected = [
        RBFInterpolator(np.delete(X, i, 0), np.delete(y, i), kernel="linear")(X[[i]])[0]
        for i in range(30)
    ]
    assert compute_leave_one_out_weights(X) @ y == pytest.approx(expected)


def test_plateau_on_circle_matches_linear_interpolation(rng):
    rows = measure_plateau(sample("sphere", 1, 1500, 0, rng), rng).rows
    assert rows["risk"] == pytest.approx(2 / 3, abs=0.02)
    assert rows["error"] == pytest.approx(0.2, abs=0.005)


@pytest.mark.parametrize("d", [2, 3, 9])
def test_predicted_risk_tends_to_inverse_dimension(d):
    assert predict_interpolation_risk(d, 1000.0**d) == pytest.approx(1 / d, rel=0.01)
