"""Summary tables of the assumptions study's exhibits, for the report page and LaTeX."""

import pandas as pd

from sobolab.studies.assumptions.claims import CONDITIONS
from sobolab.studies.shared.summary import fit_rounded_slope, select_and_rename_columns
from sobolab.studies.shared.worst_case.claims import ESTIMATION
from sobolab.studies.shared.worst_case.summaries import summarise_slopes_by_case

DOMAIN_LABELS = {"cube": "interval", "torus": "circle"}
SIGNAL_LABELS = {
    "cosines": "the worst cosine",
    "kink": "a kink",
    "lacunary": "a lacunary series",
    "jump": "a jump, the control",
}


def summarise_graph_radius(table: pd.DataFrame) -> pd.DataFrame:
    ratios = {
        f"({CONDITIONS[case]})": rows["ratio"].to_numpy()
        for case, rows in table.groupby(["domain", "task"])
    }
    radii = table.query("domain == 'cube' and task == 'estimate'")["radius"].rename("$r$")
    return pd.DataFrame(ratios, index=radii).round(2)


def summarise_kernel_rates(table: pd.DataFrame) -> pd.DataFrame:
    cases = {kernel: (rows, ESTIMATION) for kernel, rows in table.groupby("case")}
    return summarise_slopes_by_case(cases, "Kernel")


def summarise_rough_signals(table: pd.DataFrame) -> pd.DataFrame:
    rows = [
        (SIGNAL_LABELS[case], fit_rounded_slope(rows, "risk"), rows["risk"].iloc[-1])
        for case, rows in table.groupby("case", sort=False)
    ]
    return pd.DataFrame(rows, columns=["Signal", "Slope", "Risk"])


def summarise_energy_limits(table: pd.DataFrame) -> pd.DataFrame:
    return select_and_rename_columns(
        table, case="Case", n="$n$", ratio="Ratio", ratio_control="Control"
    )
