"""Tables of the rates study."""

from pathlib import Path

import numpy as np
import pandas as pd

from sobolab.plotting.slopes import log_slope, mean_over_replicates
from sobolab.studies.shared.worst_case.claims import ESTIMATION, tabulate_rate_slopes
from sobolab.studies.shared.worst_case.detection import tabulate_critical_radii
from sobolab.studies.shared.worst_case.estimation import (
    compute_risk_at_rho,
    tabulate_worst_case_risks,
)
from sobolab.studies.shared.worst_case.exact_tables import BIAS_COLUMNS, read_exact_biases
from sobolab.studies.shared.worst_case.grid import DESIGN_COLUMNS, RhoFormula, refine_rho_grids
from sobolab.theory.continuum import compute_optimal_risk
from sobolab.theory.rates import (
    compute_estimation_radii,
    compute_minimax_slope,
    compute_testing_radii,
    compute_testing_slope,
)


def tabulate_estimation_rates(rows: pd.DataFrame) -> pd.DataFrame:
    table = tabulate_worst_case_risks(rows)
    designs = table[["d", "n", "M"]].itertuples(index=False)
    continuum = [compute_optimal_risk(*design) if design.d < 4 else np.nan for design in designs]
    return table.assign(continuum=continuum)


def tabulate_bias_variance(rows: pd.DataFrame) -> pd.DataFrame:
    return (
        rows.assign(within=rows["mse"] <= rows["bound"])
        .groupby(["n", "rho", "bias", "variance", "bound"], as_index=False)
        .agg(
            mse=("mse", "mean"),
            least=("mse", "min"),
            greatest=("mse", "max"),
            share_within=("within", "mean"),
            draws=("mse", "size"),
        )
    )


def tabulate_line_spline(estimate: pd.DataFrame, test: pd.DataFrame) -> pd.DataFrame:
    """Tabulate the spline's risk and critical radius, at rho = n times the theorem's scale."""

    def make_rho_formula(exponent: float) -> RhoFormula:
        return lambda d, n, M: n * (M**2 * n) ** exponent

    risks = tabulate_worst_case_risks(estimate, make_rho_formula(compute_minimax_slope(1)))
    radii = tabulate_critical_radii(test, make_rho_formula(compute_testing_slope(1)))
    return pd.concat([risks.assign(task="estimate"), radii.assign(task="test")])


def tabulate_refined_spline(rows: pd.DataFrame) -> pd.DataFrame:
    columns = ["rho", "depth", "objective", "risk", "interpolating_penalty", "noise"]
    return rows[[*DESIGN_COLUMNS, *columns]]


def tabulate_voronoi_errors(rows: pd.DataFrame) -> pd.DataFrame:
    inside, outside = (mean_over_replicates(rows, ["n"], name) for name in ("inside", "outside"))
    return inside.merge(outside, on="n", suffixes=("_inside", "_outside"))


def tabulate_exact_rates(paths: list[Path]) -> pd.DataFrame:
    """Tabulate the worst-case risks over the whole ball, at the midpoint of the bias's bracket.

    `risk_lower`, `risk_upper` and `risk_family` are at the theorem's rho.
    """
    rows = read_exact_biases(paths)
    rows = rows.assign(bias=(rows["bias_lower"] + rows["bias_upper"]) / 2, omega=1.0)
    table = tabulate_worst_case_risks(refine_rho_grids(rows))
    rho = table[DESIGN_COLUMNS].assign(rho=table["rho_theorem"])
    for name in ("lower", "upper", "family"):
        risks = compute_risk_at_rho(rows.assign(bias=rows[f"bias_{name}"]), rho)
        table[f"risk_{name}"] = risks["risk"]
    return table.drop(columns=table.filter(like="omega"))


def tabulate_exact_risks(paths: list[Path]) -> pd.DataFrame:
    """Compare the exact worst-case risk with the family's, at one n and rho, for each domain."""
    tables = []
    for rows in (read_exact_biases([path]) for path in paths):
        risks = rows[BIAS_COLUMNS].mul(rows["M"] ** 2, axis=0).add(rows["trace2"], axis=0)
        means = risks.groupby([rows[name] for name in ("domain", "n", "rho")]).mean()
        tables.append(means.rename(columns=lambda name: name.replace("bias", "risk")))
    table = pd.concat(tables).reset_index()
    return table.assign(ratio=table.eval("(risk_lower + risk_upper) / 2 / risk_family"))


def tabulate_table1(risks: pd.DataFrame, line: pd.DataFrame, refined: pd.DataFrame) -> pd.DataFrame:
    table = tabulate_rate_slopes(risks, ESTIMATION)
    finest = refined.drop_duplicates(DESIGN_COLUMNS, keep="last")
    spline_slopes = {d: log_slope(rows["n"], rows["risk"]).value for d, rows in finest.groupby("d")}
    line_slopes = tabulate_rate_slopes(line[line["task"] == "estimate"], ESTIMATION)
    spline_slopes[1] = line_slopes["measured"].item()
    table.insert(1, "minimax", table["d"].map(compute_minimax_slope))
    return table.assign(
        spline_theory=np.where(table["d"] == 1, compute_minimax_slope(1), 0),
        spline_measured=table["d"].map(spline_slopes),
    ).round(3)


def tabulate_radius_ranges(sizes: list[int], M: float) -> pd.DataFrame:
    rows = [
        (d, n, *compute_estimation_radii(d, n, M), compute_testing_radii(d, n, M)[1])
        for d in (1, 2, 3)
        for n in sizes
    ]
    return pd.DataFrame(rows, columns=[*DESIGN_COLUMNS, "lower", "upper_R1", "upper_R2"]).assign(
        M=M
    )
