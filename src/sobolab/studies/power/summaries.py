"""Summary tables of the power study's exhibits, for the report page and LaTeX."""

import pandas as pd

from sobolab.studies.shared.summary import select_and_rename_columns
from sobolab.studies.shared.worst_case.claims import TESTING
from sobolab.studies.shared.worst_case.summaries import (
    summarise_radius_slopes,
    summarise_testing_slopes,
)

CALIBRATION_LABELS = {
    "signflip": "sign flips",
    "adaptive": "adaptive",
    "permutation": "permutation",
    "gaussian": "Gaussian law",
    "chebyshev": "paper's threshold",
}


def summarise_critical_radius(table: pd.DataFrame) -> pd.DataFrame:
    return summarise_testing_slopes(table)


def summarise_testing_radius(table: pd.DataFrame) -> pd.DataFrame:
    return summarise_radius_slopes(table, TESTING)


def summarise_power_curves(table: pd.DataFrame) -> pd.DataFrame:
    """Return each test's mean power, and its largest deviation from the computed power.

    The mean is over the positive amplitudes. Only "gaussian" and "chebyshev" have a computed power.
    """
    table = table.assign(
        gap=(table["rate"] - table["computed"]).abs(),
        rate=table["rate"].where(table["amplitude"] > 0),
    )
    tests = table["calibration"].replace(CALIBRATION_LABELS).rename("Test")
    by_test = table.groupby(tests, sort=False)
    columns = {"Mean power": by_test["rate"].mean(), "Largest gap": by_test["gap"].max()}
    return pd.DataFrame(columns).round(3)


def summarise_levels(table: pd.DataFrame) -> pd.DataFrame:
    noise_labels = {
        "Gaussian": "Normal",
        "heavy-tailed": "Heavy tails",
        "unequal-variance": "Unequal variance",
    }
    cases = table["noise"].replace(noise_labels).where(table["mean"] == 0, "$f_0 = 1$")
    test_labels = CALIBRATION_LABELS | {"chebyshev": "paper's"}
    tests = table["calibration"].replace(test_labels).rename("Test")
    return table["rate"].groupby([tests, cases], sort=False).first().unstack(sort=False).round(3)


def summarise_type_two_errors(table: pd.DataFrame) -> pd.DataFrame:
    rate_headers = {"bound": "Bound", "missed_control": "Control", "missed": "Missed"}
    rate_headers["ratio"] = "Over bound"
    table = table.assign(ratio=table["missed"] / table["bound"])
    table = table.round(dict.fromkeys(rate_headers, 4))
    return select_and_rename_columns(table, b="$b$", alpha=r"$\alpha$", **rate_headers)


def summarise_table2(table: pd.DataFrame) -> pd.DataFrame:
    smoothing = {"theory": "Graph, theory", "measured": "Graph, run"}
    unsmoothed = {
        "unsmoothed_theory": r"$\rho = 0$, theory",
        "unsmoothed_measured": r"$\rho = 0$, run",
    }
    return select_and_rename_columns(table, d="$d$", **smoothing, **unsmoothed)
