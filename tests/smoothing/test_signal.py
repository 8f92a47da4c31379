import itertools

import dense_reference
import numpy as np
import pytest
from scipy import stats

from sobolab import knn_graph, radius_graph, signal_test
from sobolab.smoothing import chisquare
from sobolab.smoothing.chisquare import ChiSquareSum
from sobolab.smoothing.signal import METHODS, SignalTest


@pytest.fixture
def X(rng):
    return rng.uniform(-1, 1, (200, 2))


@pytest.mark.parametrize("null", [0.0, "constant"])
def test_sign_flips_match_full_enumeration(null, rng):
    graph, y = knn_graph(np.arange(10), 2), rng.normal(size=10) + np.linspace(0, 1.5, 10)
    centring_matrix = np.eye(10) - (null == "constant") / 10
    signs = np.array(list(itertools.product([1, -1], repeat=10)))
    flipped = signs * (centring_matrix @ y) @ centring_matrix
    flipped *= np.linalg.norm(flipped[0]) / np.linalg.norm(flipped, axis=1, keepdims=True)
    statistics = ((flipped @ dense_reference.build_smoother_matrix(graph, 2)) ** 2).mean(axis=1)
    result = signal_test(graph, y, 2, null, n_resamples=39_999, rng=1)
    assert result.statistic == pytest.approx(statistics[0])
    assert result.pvalue == pytest.approx(np.mean(statistics >= statistics[0] - 1e-12), abs=0.008)
    assert result.null_distribution.mean() == pytest.approx(statistics.mean(), rel=0.02)


def test_permutations_match_full_enumeration(rng):
    graph, y = knn_graph(np.arange(7), 2), rng.normal(size=7) + np.arange(7) / 2 + 100
    statistics = (
        (list(itertools.permutations(y)) @ dense_reference.build_smoother_matrix(graph, 1)) ** 2
    ).mean(axis=1)
    result = signal_test(graph, y, 1, method="permutation", n_resamples=39_999, rng=1)
    assert result.pvalue == pytest.approx(np.mean(statistics >= statistics[0] - 1e-9), abs=0.008)


@pytest.mark.parametrize("degrees", [1, 2, 7, 1e5])
@pytest.mark.parametrize("tail", [0.999, 0.5, 0.05, 1e-6, 1e-40])
def test_tail_probability_matches_single_chi_square(degrees, tail):
    distribution = ChiSquareSum(np.array([3.0]), np.array([degrees]))
    assert distribution.compute_tail_probability(
        3 * stats.chi2.isf(tail, degrees)
    ) == pytest.approx(tail, rel=1e-5, abs=0)


def test_tail_probability_matches_sum_of_exponentials():
    distribution = ChiSquareSum(np.array([1.0, 0.25]), np.array([2.0, 2.0]))
    for x in (0.1, 3, 60):
        assert distribution.compute_tail_probability(x) == pytest.approx(
            (4 * np.exp(-x / 2) - np.exp(-2 * x)) / 3, rel=1e-5
        )


@pytest.mark.parametrize("centred", [False, True])
def test_probed_null_distribution_matches_exact_spectrum(centred, monkeypatch, rng):
    L, rhos = (
        radius_graph(rng.uniform(size=(1200, 2)), 0.064).inner,
        np.array([0, 0.05, 1, 30, 1000]),
    )
    exact = chisquare.compute_null_distributions(L, rhos, centred)
    monkeypatch.setattr(chisquare, "_MAX_EXACT_NODES", 0)
    for expected, distribution in zip(
        exact, chisquare.compute_null_distributions(L, rhos, centred), strict=True
    ):
        for deviations in (0, 2, 6):
            x = expected.mean + deviations * np.sqrt(expected.variance)
            assert distribution.compute_tail_probability(x) == pytest.approx(
                expected.compute_tail_probability(x), rel=0.1
            )


def test_chebyshev_method_matches_paper_threshold(X, rng):
    graph, y = radius_graph(X, 0.3), rng.normal(size=200) + 0.5
    result = signal_test(graph, y, 0.5, method="chebyshev", sigma=1)
    s = 1 / (1 + 0.5 * dense_reference.compute_eigenvalues(graph))
    threshold = ((s**2).sum() + np.sqrt(2 / result.pvalue * (s**4).sum())) / 200
    assert result.statistic == pytest.approx(threshold)


@pytest.mark.parametrize("centred", [False, True])
def test_rho_grid_keeps_nominal_level_under_heteroscedasticity(centred, X, rng):
    noise = rng.normal(size=(1000, 200)) * (1.1 + X[:, 0])
    noise -= centred * noise.mean(axis=1, keepdims=True)
    with SignalTest(knn_graph(X, 6), None, "signflip", 59, centred=centred) as test:
        assert 0.03 <= np.mean([test(y, rng)[0] <= 0.05 for y in noise]) <= 0.07


@pytest.mark.parametrize("case", ["large rho", "one edge"])
def test_constant_null_keeps_nominal_level_in_extreme_cases(case, X, rng):
    graph = knn_graph(X, 10) if case == "large rho" else radius_graph([0.5, *range(199)], 0.6)
    noise = rng.normal(size=(400, 200))
    with SignalTest(
        graph, 1e5 if case == "large rho" else None, "signflip", 59, centred=True
    ) as test:
        pvalues = np.array([test(y - y.mean(), rng)[0] for y in noise])
    assert np.mean(pvalues <= 0.05) < 0.08
    assert 0.4 < pvalues.mean() < 0.8


@pytest.mark.parametrize("method", METHODS)
def test_signal_is_detected_unless_equal_to_null(method, X, rng):
    graph, signal = knn_graph(X, 8), 2 * np.cos(2 * X[:, 0])
    y = signal + rng.normal(size=200)
    assert signal_test(graph, y, method=method, sigma=1, rng=0).pvalue < 0.01
    assert signal_test(graph, y, null=signal, method=method, sigma=1, rng=0).pvalue > 0.01


@pytest.mark.parametrize("method", METHODS)
def test_constant_response_has_pvalue_one(method, X):
    result = signal_test(
        knn_graph(X, 5), np.full(200, 0.3), null="constant", method=method, sigma=1
    )
    assert (result.statistic, result.pvalue) == (0, 1)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"method": "gaussian"}, "needs sigma"),
        ({"method": "bootstrap"}, "method must be"),
        ({"null": "mean"}, "null must be"),
        ({"null": [0, 1]}, "null must have length"),
        ({"n_resamples": 0}, "n_resamples"),
    ],
)
def test_invalid_input_error_names_cause(arguments, message):
    with pytest.raises(ValueError, match=message):
        signal_test(knn_graph([0, 1, 3], 1), [1, 2, 3], **arguments)


@pytest.mark.parametrize("method", ["signflip", "permutation"])
@pytest.mark.parametrize("rho", [None, 0.001, 2])
@pytest.mark.parametrize("n", [6, 80])  # with 6 nodes, many resamples tie
def test_early_stopping_gives_decision_of_pvalue(method, rho, n, rng):
    graph = knn_graph(x := rng.random(n), 3)
    rows = rng.normal(size=(60, n)) + np.linspace(0, 12, 60)[:, None] * np.sin(6 * x) / n**0.5
    with SignalTest(graph, rho, method, 99, centred=True) as test:
        for seed, row in enumerate(rows - rows.mean(axis=1, keepdims=True)):
            pvalue = test(row, np.random.default_rng(seed))[0]
            decisions = [
                test.compute_rejections(row[None], level, np.random.default_rng(seed))[0]
                for level in (pvalue - 0.001, pvalue)
            ]
            assert decisions == [False, True]


def draw_grouped_noise(rng, correlation, layout):
    """Return a graph, 40 groups, and noise with intraclass `correlation`."""
    sizes = rng.integers(2, 15, 40) if layout == "unequal sizes" else np.full(40, 8)
    groups = np.repeat(np.arange(40), sizes)
    x = rng.random(len(groups)) if layout == "mixed in x" else rng.random(40)[groups]
    graph = knn_graph(x + 1e-3 * rng.random(len(groups)), 10)
    row_noise, group_noise = (
        rng.normal(size=(1000, len(groups))),
        rng.normal(size=(1000, 40))[:, groups],
    )
    return graph, groups, correlation**0.5 * group_noise + (1 - correlation) ** 0.5 * row_noise


@pytest.mark.parametrize("layout", ["separated in x", "unequal sizes", "mixed in x"])
@pytest.mark.parametrize("correlation", [0, 0.5, 1])
def test_group_sign_flips_keep_nominal_level(correlation, layout, rng):
    graph, groups, noise = draw_grouped_noise(rng, correlation, layout)
    with SignalTest(graph, None, "signflip", 59, centred=True, groups=groups) as test:
        rate = test.compute_rejections(noise - noise.mean(axis=1, keepdims=True), 0.05, rng).mean()
    assert 0.03 <= rate <= 0.07


def test_grouped_test_has_power_with_shuffled_string_labels(rng):
    labels = rng.permutation(np.repeat([f"farm {i}" for i in range(40)], 5))
    group_indices = np.unique(labels, return_inverse=True)[1]
    x = group_indices / 40 + 1e-3 * rng.random(200)
    graph, group_noise = knn_graph(x, 10), rng.normal(size=40)[group_indices]
    options = {"null": "constant", "groups": labels, "rng": 0}
    assert signal_test(graph, 2 * np.sin(6 * x) + group_noise, **options).pvalue < 0.01
    assert signal_test(graph, group_noise, **options).pvalue > 0.01


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"groups": np.arange(200) % 5}, "5 distinct labels, but the test needs at least 6"),
        ({"groups": np.arange(199)}, "one label for each of the 200 rows"),
        ({"groups": [None, *range(199)]}, "no label in row 0"),
        ({"groups": np.arange(200), "method": "permutation"}, 'groups need "signflip"'),
    ],
)
def test_invalid_groups_are_rejected(options, message, X, rng):
    with pytest.raises(ValueError, match=message):
        signal_test(knn_graph(X, 5), rng.normal(size=200), **options)


@pytest.mark.parametrize("method", ["gaussian", "chebyshev"])
def test_bisection_rejections_match_individual_pvalues(method, X, rng):
    samples = rng.normal(size=(40, 200)) + np.linspace(0, 1, 40)[:, None]
    with SignalTest(knn_graph(X, 5), [0.5, 20], method, 1, sigma=1.0) as test:
        expected = [test(y, rng)[0] <= 0.05 for y in samples]
        assert test.compute_rejections(samples, 0.05, rng).tolist() == expected
    assert 5 < sum(expected) < 38
