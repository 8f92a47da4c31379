"""The signal test with weights, unlabelled nodes and few groups."""

import numpy as np
import pytest

from sobolab import radius_graph, signal_test

NODES = np.arange(120)
PATH = radius_graph(NODES, 1)
IS_EVEN = NODES % 2 == 0


@pytest.mark.parametrize("method", ["signflip", "permutation"])
def test_signal_is_detected_through_unlabelled_nodes(method, rng):
    y = np.where(IS_EVEN, np.sin(NODES / 12) + rng.normal(0, 0.5, 120), np.nan)
    assert signal_test(PATH, y, None, "constant", method, rng=0, weights=IS_EVEN).pvalue <= 0.01


def test_statistic_matches_dense_algebra(rng):
    y, weights = rng.normal(size=120), IS_EVEN * rng.random(120)
    scaled = np.sqrt(60 * weights / weights.sum()) * (y - np.average(y, weights=weights))
    smoothed = np.linalg.solve(np.eye(120) + 3 * PATH.laplacian().toarray(), scaled)
    result = signal_test(PATH, y, 3, "constant", weights=weights)
    assert result.statistic == pytest.approx(np.mean(smoothed**2))


@pytest.mark.parametrize("case", ["wide weights", "eight unequal groups"])
def test_level_holds(case, rng):
    def compute_pvalue():
        if case == "wide weights":
            options = {"weights": (rng.random(120) < 0.3) * 10 ** (NODES / 40)}
            y = 7 + rng.normal(size=120) / 10 ** (NODES / 80)
        else:
            starts = np.sort(rng.choice(NODES[1:], 7, replace=False))
            options = {"groups": np.searchsorted(starts, NODES, "right")}
            y = rng.normal(size=8)[options["groups"]]
        return signal_test(PATH, y, null="constant", n_resamples=199, rng=rng, **options).pvalue

    # A level of 6% gives 60 rejections, with a standard deviation of 7.5.
    assert 20 < sum(compute_pvalue() <= 0.05 for _ in range(1000)) < 80


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"weights": NODES == 3}, "two positive weights"),
        ({"weights": IS_EVEN, "method": "gaussian", "sigma": 1}, "weights need the method"),
        ({"weights": NODES < 5, "groups": NODES}, "5 distinct labels"),
    ],
)
def test_invalid_weights_are_rejected(options, message):
    with pytest.raises(ValueError, match=message):
        signal_test(PATH, NODES, **options)
