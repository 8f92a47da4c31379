"""Tables of the assumptions study. The column `case` names the argument that a row comes from."""

import numpy as np
import pandas as pd
from scipy.integrate import quad

from sobolab.checks import Array
from sobolab.graphs.kernels import KERNELS
from sobolab.studies.assumptions.signals import evaluate_smooth_step
from sobolab.studies.shared.worst_case import grid
from sobolab.studies.shared.worst_case.estimation import (
    compute_risk_at_rho,
    fit_estimation_constants,
    tabulate_worst_case_risks,
)
from sobolab.studies.shared.worst_case.grid import DESIGN_COLUMNS
from sobolab.studies.shared.worst_case.tuning_rules import TUNING_RULES
from sobolab.theory.continuum import compute_energy_scale
from sobolab.theory.rates import compute_estimation_rho


def tabulate_graph_radius(rows: pd.DataFrame, lowest: float) -> pd.DataFrame:
    """Tabulate each task's worst case at the theorem's rho, for each graph radius.

    The constant of rho is fitted at `lowest`, the smallest allowed radius, and `ratio` is relative
    to the worst case at that radius. `highest` is the paper's upper bound with constant 1.
    """
    tables = []
    for domain, profiles in rows.groupby("domain"):
        d, n, M = (profiles[name].iloc[0] for name in (*DESIGN_COLUMNS, "M"))
        for task_name, tuning in TUNING_RULES.items():
            constant = tuning.fit_constants(profiles[profiles["radius"] == lowest])
            rho = grid.compute_theorem_rho(
                profiles, tuning.rho_formula, constant, [*DESIGN_COLUMNS, "radius"]
            )
            table = tuning.compute_worst_case(profiles, rho)
            table = table.rename(columns={tuning.column: "value"})
            ratio = table["value"] / table["value"][table["radius"] == lowest].item()
            radius_range = {"lowest": lowest, "highest": tuning.compute_radius_range(d, n, M)[1]}
            tables.append(table.assign(ratio=ratio, domain=domain, task=task_name, **radius_range))
    return pd.concat(tables)


def tabulate_kernel_rates(**kernels: pd.DataFrame) -> pd.DataFrame:
    return pd.concat(
        tabulate_worst_case_risks(rows).assign(case=name) for name, rows in kernels.items()
    )


def tabulate_rough_signals(cosines: pd.DataFrame, **signals: pd.DataFrame) -> pd.DataFrame:
    """Tabulate each signal's risk at the theorem's rho, with its constant fitted on `cosines`."""
    constant = fit_estimation_constants(cosines)
    rho = grid.compute_theorem_rho(cosines, compute_estimation_rho, constant)
    rough_profiles = {name: rows[rows["signal"] == name] for name, rows in signals.items()}
    profiles = {"cosines": cosines} | rough_profiles
    return pd.concat(
        compute_risk_at_rho(rows, rho).assign(case=name) for name, rows in profiles.items()
    )


def tabulate_energy_limits(control: pd.DataFrame, **cases: pd.DataFrame) -> pd.DataFrame:
    """Tabulate the normalised graph energy over its limit (sigma_K / 2) int |grad f|^2 p^2.

    `ratio_control` is the energy of `control`, the boxcar graph of a uniform sample, over the same
    limit.
    """
    d, n, radius = (control[name].iloc[0] for name in (*DESIGN_COLUMNS, "radius"))
    control_energy = control["energy"].mean() / compute_energy_scale(d, n, radius)
    rows = []
    for case, measurements in cases.items():
        kernel, tilt = ("boxcar", 1 / 2) if case == "tilted" else (case, 0)
        energy = measurements["energy"].mean() / compute_energy_scale(d, n, radius, kernel)
        limit = KERNELS[kernel].sigma(d) / 2 * _integrate_step_energy(tilt) / 2 ** (d + 1)
        rows.append((case, d, n, radius, energy / limit, control_energy / limit))
    return pd.DataFrame(rows, columns=["case", *DESIGN_COLUMNS, "radius", "ratio", "ratio_control"])


def _integrate_step_energy(tilt: float) -> float:
    """Integrate f'(x)^2 (1 + tilt x)^2 over [-1, 1], where f is the smooth step."""

    def evaluate_integrand(x: float) -> Array:
        _, derivative = evaluate_smooth_step(np.array(x))
        return derivative**2 * (1 + tilt * x) ** 2

    return quad(evaluate_integrand, -1, 1)[0]
