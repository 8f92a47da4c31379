"""The minimum mean squared error over graphs and rho, at each dimension and sample size."""

import pandas as pd

from sobolab.plotting.slopes import best_of, mean_over_replicates


def tabulate_min_errors(knn: pd.DataFrame, radius: pd.DataFrame) -> pd.DataFrame:
    def select_min_error(rows: pd.DataFrame, graph_parameter: str) -> pd.DataFrame:
        means = mean_over_replicates(rows, ["d", "n", graph_parameter, "rho"], "mse")
        return best_of(means, ["d", "n"], "mse")

    best_knn, best_radius = select_min_error(knn, "k"), select_min_error(radius, "radius")
    table = best_knn.merge(best_radius, on=["d", "n"], suffixes=("", "_radius"))
    return table.assign(replicates=knn["replicate"].nunique())
