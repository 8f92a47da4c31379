"""Claims that the rates and limits hold throughout the theorems' assumptions."""

import math
from collections.abc import Iterator

import pandas as pd

from sobolab.studies.shared.claims import Claim, around, claims_table, shown_in
from sobolab.studies.shared.worst_case.claims import (
    ESTIMATION,
    TASKS,
    THEOREM_1,
    can_judge_rate,
    judge_theorem_rate,
)
from sobolab.studies.shared.worst_case.grid import select_fit_rows

# The paper's condition on the graph radius, by domain and task.
CONDITIONS = {
    ("cube", "estimate"): "R1",
    ("cube", "test"): "R2",
    ("torus", "estimate"): "R4",
    ("torus", "test"): "R5",
}
_THEOREM_NUMBERS = {"R1": 1, "R2": 3, "R4": 4, "R5": 5}  # of the theorem that assumes the condition
# Within a condition's range, the worst case should not depend on the radius. The stochastic trace
# estimates of two graphs differ by about 4%, and this tolerance is five times that.
MAX_WORST_CASE_RATIO = 1.2
_MIN_CONCLUSIVE_SIZE = 16_000


def judge_assumptions(
    graph_radius: pd.DataFrame,
    kernels: pd.DataFrame,
    rough_signals: pd.DataFrame,
    energy_limits: pd.DataFrame,
    in_regime: bool,
) -> pd.DataFrame:
    return claims_table(
        [
            *shown_in("graph_radius", *judge_graph_radius(graph_radius, in_regime)),
            *shown_in("kernels", *judge_kernel_rates(kernels, in_regime)),
            *shown_in("energy_limits", *judge_energy_limits(energy_limits)),
            *shown_in("rough_signals", *judge_rough_signals(rough_signals, in_regime)),
        ]
    )


def judge_graph_radius(table: pd.DataFrame, in_regime: bool) -> Iterator[Claim]:
    """Yield a claim for each radius condition: the worst case is constant within its range.

    The control is the smaller ratio at the sweep's two ends, so both must exceed the tolerance.
    """
    for (domain, task_name), rows in table.groupby(["domain", "task"]):
        condition, task = CONDITIONS[domain, task_name], TASKS[task_name]
        in_range = rows[(rows["radius"] > rows["lowest"]) & (rows["radius"] <= rows["highest"])]
        yield Claim(
            f"radius.{condition}",
            f"smoothing ({condition})",
            f"On the {'interval' if domain == 'cube' else 'circle'}, at the paper's rho, no radius "
            f"in the range has a {task.quantity_name} much above the smallest radius's",
            in_range["ratio"].max(),
            low=round(1 / MAX_WORST_CASE_RATIO, 4),
            high=MAX_WORST_CASE_RATIO,
            expected=1,
            conclusive=in_regime and len(in_range) >= 2 and rows["n"].min() >= _MIN_CONCLUSIVE_SIZE,
            kind="theorem",
            control="the better of a radius below connectivity and one above the range",
            control_measured=rows["ratio"].iloc[[0, -1]].min(),
            proposition=f"smoothing Theorem {_THEOREM_NUMBERS[condition]}",
        )


def judge_kernel_rates(table: pd.DataFrame, in_regime: bool) -> Iterator[Claim]:
    for kernel, rows in table.groupby("case"):
        context = f"With the {kernel} kernel in d = 2"
        yield judge_theorem_rate(
            rows, ESTIMATION, f"kernel.rate.{kernel}", "(K1)", context, in_regime, THEOREM_1
        )


def judge_energy_limits(table: pd.DataFrame) -> Iterator[Claim]:
    for row in table.itertuples():
        is_tilted = row.case == "tilted"
        context = "a tilted density" if is_tilted else f"the {row.case} kernel"
        yield Claim(
            "energy.tilted" if is_tilted else f"kernel.limit.{row.case}",
            "smoothing (13) and " + ("(P2)" if is_tilted else "(K1)"),
            f"With {context}, the graph's energy of a lopsided signal is near its corrected limit",
            row.ratio,
            *around(1, 0.1),
            conclusive=row.n >= 2 * _MIN_CONCLUSIVE_SIZE,
            kind="theorem",
            control="a uniform density" if is_tilted else "the boxcar kernel",
            control_measured=row.ratio_control,
            proposition="smoothing (13)",
        )


def judge_rough_signals(table: pd.DataFrame, in_regime: bool) -> Iterator[Claim]:
    """Yield a claim for each rough signal in H^1: its risk decays at least at Theorem 1's rate.

    The range is one-sided, because the risk of a fixed signal may decay faster than the worst case.
    """
    curves = {case: select_fit_rows(rows) for case, rows in table.groupby("case")}
    for case, signal_label in (("kink", "a kink"), ("lacunary", "a lacunary series")):
        theoretical_slope = ESTIMATION.compute_theoretical_slope(curves[case])
        _, max_slope, expected_slope = ESTIMATION.compute_slope_range(theoretical_slope)
        yield Claim(
            f"estimation.{case}",
            "smoothing Theorem 1",
            f"In d = 2, at the paper's rho, the risk for {signal_label} falls at least at its rate",
            ESTIMATION.fit_slope(curves[case]),
            low=-math.inf,
            high=max_slope,
            expected=expected_slope,
            conclusive=in_regime and can_judge_rate(curves[case]),
            kind="theorem",
            control="a jump, which is not in H^1",
            control_measured=ESTIMATION.fit_slope(curves["jump"]),
        )
