import pandas as pd
import pytest

from sobolab.studies import mean_over_replicates


@pytest.mark.parametrize(
    ("by", "rho"),
    [
        (["n", "rho"], [0.1, 0.2, 0.3, 0.4]),
        (["rho", "n"], [0.1, 0.2, 0.3, 0.4]),
        (["n", "rho"], [1, 2, 2, 1]),
    ],
)
def test_grouping_by_replicate_dependent_column_raises(by, rho):
    rows = pd.DataFrame({"n": [10, 10, 20, 20], "replicate": [0, 1] * 2, "rho": rho, "mse": 1.0})
    with pytest.raises(ValueError, match="column 'rho' differs between replicates"):
        mean_over_replicates(rows, by, "mse")


def test_sizes_may_have_different_replicate_counts_and_grids():
    rows = pd.DataFrame(
        {"n": [10, 10, 10, 20, 20], "replicate": [0, 1, 2, 0, 1], "rho": [1, 1, 1, 2, 2]}
    )
    means = mean_over_replicates(rows.assign(mse=[1, 2, 3, 5, 7]), ["n", "rho"], "mse")
    assert list(means["mse"]) == [2, 6]
