"""Test error of LaplacianRegressor against tuned kNN, kernel ridge and boosting, on real tables.

    python -m benchmarks.tables DIRECTORY [--columns meuse:x,y:log_zinc ...]

Every CSV file in DIRECTORY is a table. Its last numeric column is the target and its other numeric
columns are the features, unless --columns names them. Rows with a missing value are dropped.
"""

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.kernel_ridge import KernelRidge
from sklearn.metrics import root_mean_squared_error
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.neighbors import KNeighborsRegressor
from sklearn.preprocessing import StandardScaler

from benchmarks.regression_peers import GaussianProcess, Mgcv
from sobolab.checks import Array
from sobolab.estimators.assessment import KNN_NEIGHBOUR_COUNTS
from sobolab.estimators.regressor import LaplacianRegressor

FOLDS = KFold(5, shuffle=True, random_state=0)


def make_grid_search(estimator: Any, **grid: Any) -> GridSearchCV:
    return GridSearchCV(estimator, grid, cv=FOLDS, scoring="neg_mean_squared_error")


def make_tuned_knn(row_count: int) -> GridSearchCV:
    neighbour_counts = [k for k in KNN_NEIGHBOUR_COUNTS if k <= row_count * 4 // 5]
    return make_grid_search(
        KNeighborsRegressor(), n_neighbors=neighbour_counts, weights=["uniform", "distance"]
    )


def make_tuned_kernel_ridge(feature_count: int) -> TransformedTargetRegressor:
    gammas, alphas = np.geomspace(0.03, 30, 7) / feature_count, np.geomspace(1e-3, 1, 4)
    search = make_grid_search(KernelRidge(kernel="rbf"), gamma=gammas, alpha=alphas)
    return TransformedTargetRegressor(search, transformer=StandardScaler())


# Each factory takes the shape (n, d) of the training data.
ESTIMATOR_FACTORIES: dict[str, Callable[[int, int], Any]] = {
    "sobolab": lambda n, d: LaplacianRegressor(),
    "kNN": lambda n, d: make_tuned_knn(n),
    "kernel ridge": lambda n, d: make_tuned_kernel_ridge(d),
    "process": lambda n, d: GaussianProcess(),
    "mgcv": lambda n, d: Mgcv(),
    "boosting": lambda n, d: HistGradientBoostingRegressor(random_state=0),
}


def cross_validate_rmse(method: str, X: Array, y: Array) -> float:
    errors = []
    for train, test in FOLDS.split(X):
        standardise = StandardScaler().fit(X[train]).transform
        model = ESTIMATOR_FACTORIES[method](len(train), X.shape[1])
        model.fit(standardise(X[train]), y[train])
        errors.append(root_mean_squared_error(y[test], model.predict(standardise(X[test]))))
    return float(np.mean(errors))


def tabulate_errors(
    directory: Path, columns_by_table: dict[str, list[str]], methods: list[str]
) -> pd.DataFrame:
    """Return a row of errors for each table. `columns_by_table` lists features, then the target."""
    rows = {}
    for path in sorted(directory.glob("*.csv")):
        table = pd.read_csv(path).select_dtypes("number")
        values = table[columns_by_table.get(path.stem, table.columns)].dropna().to_numpy(float)
        X, y = values[:, :-1], values[:, -1]
        errors = {method: cross_validate_rmse(method, X, y) for method in methods}
        rows[path.stem] = {"rows": len(y), "features": X.shape[1], **errors}
    return pd.DataFrame.from_dict(rows, orient="index")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("directory", type=Path)
    parser.add_argument("--columns", nargs="+", default=[], metavar="TABLE:FEATURE,...:TARGET")
    parser.add_argument("--quick", action="store_true", help="compare with kNN only")
    arguments = parser.parse_args()
    if not any(arguments.directory.glob("*.csv")):
        parser.error(f"{arguments.directory} has no .csv file")
    specs = (spec.split(":") for spec in arguments.columns)
    columns_by_table = {name: [*features.split(","), target] for name, features, target in specs}
    methods = ["sobolab", "kNN", "kernel ridge", "boosting"][: 2 if arguments.quick else None]

    table = tabulate_errors(arguments.directory, columns_by_table, methods)
    ratios = table[methods].div(table["kNN"], axis=0)
    table["sobolab / kNN"] = ratios["sobolab"]
    print(table.to_string(float_format="{:.4g}".format), end="\n\nRatios to kNN\n")
    summary = {"geometric mean": np.exp(np.log(ratios).mean()), "worst": ratios.max()}
    print(pd.DataFrame(summary).T.to_string(float_format="{:.3f}".format))


if __name__ == "__main__":
    main()
