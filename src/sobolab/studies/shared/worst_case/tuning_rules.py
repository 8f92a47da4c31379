"""The theorems' choices of rho and graph radius, for estimation and for testing."""

from collections.abc import Callable
from dataclasses import dataclass

import pandas as pd

from sobolab.studies.shared.worst_case.detection import (
    compute_critical_radius_at_rho,
    fit_testing_constants,
)
from sobolab.studies.shared.worst_case.estimation import (
    compute_risk_at_rho,
    fit_estimation_constants,
)
from sobolab.studies.shared.worst_case.grid import RhoFormula
from sobolab.theory.rates import (
    compute_estimation_radii,
    compute_estimation_rho,
    compute_testing_radii,
    compute_testing_rho,
)


@dataclass(frozen=True)
class TuningRule:
    rho_formula: RhoFormula
    # (d, n, M) -> the smallest and largest graph radius that the theorem allows
    compute_radius_range: Callable[[int, int, float], tuple[float, float]]
    # profile -> the constant of rho, which the theorem does not specify, by d
    fit_constants: Callable[[pd.DataFrame], pd.Series]
    # (profile, rho) -> a table with the worst-case value in `column`
    compute_worst_case: Callable[[pd.DataFrame, pd.DataFrame], pd.DataFrame]
    column: str


ESTIMATION_TUNING = TuningRule(
    compute_estimation_rho,
    compute_estimation_radii,
    fit_estimation_constants,
    compute_risk_at_rho,
    "risk",
)
TESTING_TUNING = TuningRule(
    compute_testing_rho,
    compute_testing_radii,
    fit_testing_constants,
    compute_critical_radius_at_rho,
    "radius2",
)
TUNING_RULES = {"estimate": ESTIMATION_TUNING, "test": TESTING_TUNING}  # by the column `task`
