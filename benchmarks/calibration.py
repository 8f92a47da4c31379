"""Simulate the level (type I error rate) of the dependence test in `sobolab fit`, at 5%."""

from itertools import product

import numpy as np
import pandas as pd

from sobolab.estimators.assessment import run_dependence_test
from sobolab.estimators.sample import Sample
from sobolab.io.features import Feature, FeatureSet

_NOMINAL_LEVEL = 0.05
_SEEDS = range(1000)


def is_null_rejected(sample: Sample, d: int, seed: int) -> bool:
    """Return whether the test rejects a constant mean, for a sample with `d` numeric features."""
    features = FeatureSet((Feature("x"),) * d)
    result = run_dependence_test(sample, features, "constant", seed)[0]
    assert result is not None
    return result.pvalue <= _NOMINAL_LEVEL


def draw_independent_sample(d: int, is_heteroscedastic: bool, seed: int, n: int = 300) -> Sample:
    rng = np.random.default_rng([d, is_heteroscedastic, seed])
    X = rng.random((n, d))
    y = rng.normal(size=n) * (0.2 + 2 * X[:, 0] if is_heteroscedastic else 1)
    return Sample.from_rows(X, y, np.ones(n))


def draw_grouped_sample(
    group_count: int, correlation: float, is_unbalanced: bool, seed: int
) -> Sample:
    """Draw pure noise with intraclass `correlation`. The rows of a group have the same x."""
    rng = np.random.default_rng([group_count, round(100 * correlation), is_unbalanced, seed])
    sizes = rng.geometric(1 / 8, group_count) if is_unbalanced else np.full(group_count, 8)
    groups = np.repeat(np.arange(group_count), sizes)
    group_effects, row_noise = rng.normal(size=group_count), rng.normal(size=len(groups))
    y = correlation**0.5 * group_effects[groups] + (1 - correlation) ** 0.5 * row_noise
    return Sample.from_rows(rng.random((group_count, 1))[groups], y, np.ones(len(y)), groups)


def tabulate_independent_levels() -> pd.DataFrame:
    rows = []
    for d, is_heteroscedastic, seed in product((1, 2, 3), (False, True), _SEEDS):
        sample = draw_independent_sample(d, is_heteroscedastic, seed)
        rows.append((d, is_heteroscedastic, is_null_rejected(sample, d, seed)))
    rejections = pd.DataFrame(rows, columns=["d", "unequal", "level"])
    return rejections.groupby(["unequal", "d"]).mean().unstack()


def tabulate_grouped_levels() -> pd.DataFrame:
    rows = []
    cases = product((8, 40), (0.0, 0.2, 0.5, 1.0), (False, True), _SEEDS)
    for group_count, correlation, is_unbalanced, seed in cases:
        sample = draw_grouped_sample(group_count, correlation, is_unbalanced, seed)
        rows.append((group_count, correlation, is_unbalanced, is_null_rejected(sample, 1, seed)))
    rejections = pd.DataFrame(rows, columns=["groups", "share", "uneven", "level"])
    return rejections.groupby(["groups", "uneven", "share"]).mean().unstack()


def main() -> None:
    print(tabulate_independent_levels())
    print(tabulate_grouped_levels())


if __name__ == "__main__":
    main()
