"""Summary tables of the manifold study's exhibits, for the report page and LaTeX."""

import pandas as pd

from sobolab.studies.manifold.claims import (
    compute_digit_error_ratios,
    compute_digit_slopes,
    compute_smoother_risk_ratios,
)
from sobolab.studies.shared.summary import fit_rounded_slope
from sobolab.studies.shared.worst_case.claims import ESTIMATION
from sobolab.studies.shared.worst_case.summaries import (
    summarise_rate_slopes,
    summarise_testing_slopes,
)


def summarise_torus_rates(table: pd.DataFrame) -> pd.DataFrame:
    return summarise_rate_slopes(table, ESTIMATION, dimension_symbol="m")


def summarise_torus_testing(table: pd.DataFrame) -> pd.DataFrame:
    return summarise_testing_slopes(table, dimension_symbol="m")


def summarise_embeddings(table: pd.DataFrame) -> pd.DataFrame:
    table = table.assign(ratio=compute_smoother_risk_ratios(table).round(3))
    table = table.assign(domain=table["domain"].mask(table["embedding"] == "blur", "blurred"))
    curves = table.groupby(["estimator", "domain", "ambient"], sort=False)
    rows = [
        (*case, fit_rounded_slope(rows, "risk"), rows["ratio"].iloc[-1]) for case, rows in curves
    ]
    return pd.DataFrame(rows, columns=["Estimator", "Surface", "$D$", "Slope", "Ratio"])


def summarise_doughnut(table: pd.DataFrame) -> pd.DataFrame:
    errors = table[["response", "fit"]].sub(table["signal"], axis=0).pow(2).mean()
    return errors.rename_axis("Values").to_frame("Mean squared error")


def summarise_digits(table: pd.DataFrame) -> pd.DataFrame:
    slopes = compute_digit_slopes(table)
    names = [f"Slope, {side**2:.0f} pixels" if side else "Slope, shuffled" for side in slopes.index]
    ratios = compute_digit_error_ratios(table).rename("Error over best peer's, {}".format)
    values = pd.concat([slopes.set_axis(names), ratios]).round(3)
    return values.rename_axis("Quantity").to_frame("Value")
