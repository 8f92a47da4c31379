"""Tables of the open_questions study."""

from pathlib import Path

import numpy as np
import pandas as pd

from sobolab.plotting.slopes import mean_over_replicates
from sobolab.studies.shared.worst_case.detection import tabulate_critical_radii
from sobolab.studies.shared.worst_case.estimation import tabulate_worst_case_risks
from sobolab.studies.shared.worst_case.exact_tables import read_exact_biases
from sobolab.theory.kernel_risk import predict_interpolation_risk
from sobolab.theory.torus import compute_periodic_excess


def tabulate_variance(rows: pd.DataFrame) -> pd.DataFrame:
    """Add `variance`: tr S^2 / n without the torus's periodic excess."""
    tables = []
    for (d, n), graph_rows in rows.groupby(["d", "n"]):
        excess = compute_periodic_excess(d, graph_rows["scale"].to_numpy())
        columns = graph_rows[["d", "n", "M", "u", "rho", "scale", "bias", "trace2"]]
        tables.append(columns.assign(variance=graph_rows["trace2"] - excess / n))
    return pd.concat(tables)


def tabulate_boundary_bias(rows: pd.DataFrame) -> pd.DataFrame:
    by = ["n", "h", "rho"]
    ramp, cosine = (mean_over_replicates(rows, by, name) for name in ("ramp", "cosine"))
    table = ramp.merge(cosine, on=by, suffixes=("_ramp", "_cosine"))
    return table.assign(predicted=3 * table["h"] ** 3 / (4 * np.sqrt(2)))


def tabulate_knn_rates(estimate: pd.DataFrame, test: pd.DataFrame) -> pd.DataFrame:
    risks, radii = tabulate_worst_case_risks(estimate), tabulate_critical_radii(test)
    return pd.concat([risks.assign(task="estimate"), radii.assign(task="test")])


def tabulate_density_bias(knn: list[Path], radius: list[Path]) -> pd.DataFrame:
    """Tabulate the exact worst squared bias over the worst single cosine's, for both graphs."""
    tables = []
    for name, paths in {"knn": knn, "radius": radius}.items():
        groups = read_exact_biases(paths).groupby(["n", "rho"])
        means = groups[["bias_lower", "bias_upper", "bias_cosine"]].mean()
        lower, upper = (means[f"bias_{end}"] / means["bias_cosine"] for end in ("lower", "upper"))
        ratios = {"lower": lower, "upper": upper, "ratio": (lower + upper) / 2}
        tables.append(means.assign(graph=name, replicates=groups.size(), **ratios).reset_index())
    return pd.concat(tables)


def tabulate_plateau(rows: pd.DataFrame) -> pd.DataFrame:
    by = ["d", "n"]
    risks, errors = (mean_over_replicates(rows, by, name) for name in ("risk", "error"))
    table = risks.merge(errors, on=by, suffixes=("", "_error"))
    predictions = [predict_interpolation_risk(d, n) for d, n in table[by].itertuples(index=False)]
    return table.assign(predicted=predictions)
