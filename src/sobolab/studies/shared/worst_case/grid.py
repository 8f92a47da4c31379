"""Interpolation of a profile between the values of its rho grid, and calibration of rho.

A profile is a table of quadratic forms and traces of the smoother, from `measure_profile`. A
theorem gives rho up to a constant, which is calibrated at the smallest n of the rate's fit.
"""

from collections.abc import Callable

import numpy as np
import pandas as pd

from sobolab.checks import Array
from sobolab.studies.shared.claims import drop_small_sizes

DESIGN_COLUMNS = ["d", "n"]
MIN_FIT_SIZE = 1000  # below this n, the graph's radius is too large relative to the domain
_TRACE_COLUMNS = ["trace2", "trace4", "trace6"]
_FORM_COLUMNS = ["bias", "form2", "form4", "form6"]

# (d, n, radius, M, kernel) -> a theorem's rho with constant 1, as in `theory.rates`.
RhoFormula = Callable[..., float]


def interpolate_at_rho(rows: pd.DataFrame, targets: pd.DataFrame) -> pd.DataFrame:
    """Interpolate the profile `rows` at `targets["rho"]`.

    The other columns of `targets` identify the design. The forms are analytic in log rho, so a
    cubic spline on a half-octave grid is accurate to three digits. A target outside the grid is
    clipped to it, and the returned column `rho` has the clipped value.
    """
    keys = [name for name in targets if name != "rho"]
    designs = rows.merge(targets.rename(columns={"rho": "target_rho"}), on=keys)
    parts = (_interpolate_at_target_rho(design) for _, design in designs.groupby(keys))
    return pd.concat(parts, ignore_index=True).drop(columns="target_rho")


def _interpolate_at_target_rho(design: pd.DataFrame) -> pd.DataFrame:
    if (target_rho := design["target_rho"].iloc[0]) == 0:
        return design[design["rho"] == 0]
    return _interpolate_profile(design, lambda grid: np.clip([target_rho], grid[0], grid[-1]))


def refine_at_calibration_size(rows: pd.DataFrame) -> pd.DataFrame:
    return refine_rho_grids(rows[rows["n"] == _get_calibration_size(rows)])


def refine_rho_grids(rows: pd.DataFrame) -> pd.DataFrame:
    """Interpolate each design's profile onto a four times finer rho grid."""

    def refine_grid(grid: Array) -> Array:
        return np.geomspace(grid[0], grid[-1], 4 * len(grid) - 3)

    designs = rows.groupby(DESIGN_COLUMNS)
    return pd.concat(
        (_interpolate_profile(design, refine_grid) for _, design in designs), ignore_index=True
    )


def _interpolate_profile(
    design: pd.DataFrame, select_rhos: Callable[[Array], Array]
) -> pd.DataFrame:
    """Interpolate one design's rows at `select_rhos(grid)`, given its grid of positive rho."""
    from scipy.interpolate import CubicSpline  # deferred: figures and summaries do not need it

    design = design[design["rho"] > 0].sort_values("rho", kind="stable")
    grid = design["rho"].unique()
    rhos, template = select_rhos(grid), design[design["rho"] == grid[0]]

    def interpolate_columns(columns: pd.DataFrame) -> Array:
        values = columns.to_numpy().reshape(len(grid), len(template), -1)
        return np.concatenate(CubicSpline(np.log(grid), values)(np.log(rhos)))

    result = pd.concat([template] * len(rhos)).assign(rho=np.repeat(rhos, len(template)))
    forms, traces = design.filter(_FORM_COLUMNS), design.filter(_TRACE_COLUMNS)
    result[list(forms)] = interpolate_columns(forms).clip(0)
    # The traces decay like a power of rho, so interpolate their logarithms.
    result[list(traces)] = np.exp(interpolate_columns(np.log(traces)))
    return result


def evaluate_rho_formula(rows: pd.DataFrame, formula: RhoFormula, keys: list[str]) -> pd.DataFrame:
    """Evaluate `formula` as the column `rho`, for each distinct value of the columns `keys`."""
    designs = rows.drop_duplicates(keys).sort_values(keys, ignore_index=True)
    records = designs.filter([*DESIGN_COLUMNS, "radius", "M", "kernel"]).to_dict("records")
    return designs[keys].assign(rho=[formula(**record) for record in records])


def select_fit_rows(rows: pd.DataFrame) -> pd.DataFrame:
    """Select the rows to which a rate is fitted."""
    return drop_small_sizes(rows, MIN_FIT_SIZE)


def _get_calibration_size(rows: pd.DataFrame) -> int:
    return select_fit_rows(rows)["n"].min()


def fit_rho_constants(rows: pd.DataFrame, optimum: pd.DataFrame, formula: RhoFormula) -> pd.Series:
    """Return, by d, the ratio of the rho in `optimum` to `formula` at the same n."""
    pairs = optimum.merge(evaluate_rho_formula(rows, formula, DESIGN_COLUMNS), on=DESIGN_COLUMNS)
    return (pairs["rho_x"] / pairs["rho_y"].where(pairs["rho_y"] > 0)).set_axis(pairs["d"])


def compute_theorem_rho(
    rows: pd.DataFrame, formula: RhoFormula, constants: pd.Series, keys: list[str] = DESIGN_COLUMNS
) -> pd.DataFrame:
    """Return `formula` times each d's constant, or 0 where that is NaN because `formula` is 0."""
    unscaled = evaluate_rho_formula(rows, formula, keys)
    return unscaled.assign(rho=unscaled["rho"] * unscaled["d"].map(constants).fillna(0))


def perturb_rho_exponent(theorem_rho: pd.DataFrame, exponent: pd.Series) -> pd.DataFrame:
    """Return a control's rho: `theorem_rho` times (n / calibration size)^exponent."""
    size_ratio = theorem_rho["n"] / _get_calibration_size(theorem_rho)
    return theorem_rho.assign(rho=theorem_rho["rho"] * size_ratio**exponent)


def merge_with_suffixes(table: pd.DataFrame, on: list[str], **others: pd.DataFrame) -> pd.DataFrame:
    """Merge `others` into `table`, and suffix their columns with their keyword names."""
    for name, other in others.items():
        table = table.merge(other.set_index(on).add_suffix(f"_{name}").reset_index(), on=on)
    return table
