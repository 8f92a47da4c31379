"""Tables of the manifold study."""

import pandas as pd

from sobolab.plotting.slopes import best_of, mean_over_replicates
from sobolab.studies.shared.worst_case.detection import tabulate_critical_radii

SURFACE_KEYS = ["domain", "embedding", "ambient", "n"]


def tabulate_torus_testing(rows: pd.DataFrame) -> pd.DataFrame:
    """Tabulate the critical radii for m <= 3, or for the smallest m if all are larger.

    For m >= 4 the paper's test does not smooth, so it does not depend on the manifold.
    """
    return tabulate_critical_radii(rows[rows["d"] <= max(3, rows["d"].min())])


def tabulate_embeddings(smoothing: pd.DataFrame, averaging: pd.DataFrame) -> pd.DataFrame:
    by_rho = mean_over_replicates(smoothing, [*SURFACE_KEYS, "rho"], "risk")
    by_k = mean_over_replicates(averaging, [*SURFACE_KEYS, "k"], "risk")
    follows_ambient_rule = by_k["k"] == (by_k["n"] ** (2 / (2 + by_k["ambient"]))).round()
    return pd.concat(
        [
            best_of(by_rho, SURFACE_KEYS, "risk").assign(estimator="smoothing"),
            by_k[follows_ambient_rule].assign(estimator="ambient rule"),
            best_of(by_k, SURFACE_KEYS, "risk").assign(estimator="tuned k"),
        ]
    )


def tabulate_doughnut(rows: pd.DataFrame) -> pd.DataFrame:
    return rows[["x1", "x2", "x3", "signal", "response", "fit"]].round(4)


def tabulate_digits(risks: pd.DataFrame, errors: pd.DataFrame) -> pd.DataFrame:
    """Tabulate the risk at the best rho by image side, and the errors by the number of labels."""
    by_rho = mean_over_replicates(risks, ["side", "n", "rho"], "risk")
    by_size = best_of(by_rho, ["side", "n"], "risk").rename(columns={"risk": "error"})
    by_labels = mean_over_replicates(errors, ["task", "method", "labels"], "error")
    return pd.concat([by_size.assign(task="rate", method="smoothing"), by_labels])
