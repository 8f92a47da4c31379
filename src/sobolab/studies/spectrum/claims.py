"""Claims about the graph Laplacian's spectrum and energy, and the errata on (13) and Lemma 18."""

import math
from collections.abc import Iterator

import pandas as pd

from sobolab.plotting.slopes import log_slope
from sobolab.studies.shared.claims import Claim, around, claims_table, shown_in
from sobolab.theory.continuum import compute_weyl_lower_constant

MIN_FULL_SPECTRUM_SIZE = 2000  # the minimum n for a verdict on Lemma 2's bounds
MIN_LIMIT_SIZE = 16_000  # the minimum n for a verdict on a continuum limit
# The first k of the slope fit. Below it, the jumps between repeated eigenvalues dominate the trend.
MIN_WEYL_INDEX = 10
# The kernel's bandwidth lowers the last eigenvalues by up to 7%, and the slope ratio by 0.04.
WEYL_MARGIN = 0.06
# Across samples c3 ranges from 0.7 to 0.9 of its limit, and 0.9 / 0.7 is about 1.3.
MAX_BOUND_VIOLATION = 1.3
# Each control is another graph of the same study: of another dimension, or on another space.
_CONTROL_DIMENSIONS = {1: 2, 2: 3, 3: 2}
_CONTROL_SPACES = {
    "cube1": "circle",
    "cube2": "torus",
    "cube3": "cube2",
    "circle": "cube1",
    "sphere": "torus",
    "torus": "cube2",
}
SPACE_LABELS = {"cube1": "interval", "cube2": "square", "cube3": "cube", "torus": "flat torus"}


def judge_spectrum(
    weyl_exponent: pd.DataFrame,
    weyl_bounds: pd.DataFrame,
    weyl_limit: pd.DataFrame,
    energy: pd.DataFrame,
    degrees: pd.DataFrame,
    kernel: str,
    in_regime: bool,
) -> pd.DataFrame:
    return claims_table(
        [
            *shown_in("weyl_exponent", *judge_weyl_exponent(weyl_exponent, in_regime)),
            *shown_in("weyl_bounds", *judge_weyl_bounds(weyl_bounds, in_regime)),
            *shown_in("energy", *judge_energy_limit(energy)),
            *shown_in("weyl_limit", *judge_weyl_limit(weyl_limit)),
            *shown_in("weyl_bounds", *judge_bound_constants(weyl_bounds, kernel, in_regime)),
            *shown_in("degrees", judge_max_degree(degrees)),
            *shown_in("energy", judge_energy_erratum(energy)),
            judge_lemma18_erratum(),
        ]
    )


def judge_weyl_exponent(table: pd.DataFrame, in_regime: bool) -> Iterator[Claim]:
    spectra = table[table["k"] >= MIN_WEYL_INDEX].groupby(["d", "n"])
    slopes = {d: log_slope(rows["k"], rows["eigenvalue"]).value for (d, _), rows in spectra}
    for d, n in spectra.groups:
        yield Claim(
            f"weyl.exponent.d{d}",
            "smoothing Lemma 2 and Proposition 2",
            f"On the flat torus in d = {d}, the eigenvalues' exponent in k, over 2/d, is 1",
            slopes[d] / (2 / d),
            *around(1, WEYL_MARGIN),
            conclusive=in_regime and n >= MIN_LIMIT_SIZE * min(d, 2),
            kind="theorem",
            control=f"the graph in d = {_CONTROL_DIMENSIONS[d]}",
            control_measured=slopes[_CONTROL_DIMENSIONS[d]] / (2 / d),
            proposition="smoothing Proposition 2",
        )


def fit_bound_constants(rows: pd.DataFrame) -> tuple[float, float]:
    """Return the tightest c3 and C3 with c3 A(k) <= lambda_k <= C3 A(k) at the smallest n."""
    min_size_rows = rows[rows["n"] == rows["n"].min()]
    ratios = min_size_rows["eigenvalue"] / min_size_rows["A"]
    return ratios.min(), ratios.max()


def compute_bound_violation(rows: pd.DataFrame) -> float:
    """Return the factor by which the largest n violates the bounds fitted at the smallest n."""
    lower, upper = fit_bound_constants(rows)
    max_size_rows = rows[rows["n"] == rows["n"].max()]
    ratios = max_size_rows["eigenvalue"] / max_size_rows["A"]
    return max(lower / ratios.min(), ratios.max() / upper) if ratios.min() > 0 else math.nan


def judge_weyl_bounds(table: pd.DataFrame, in_regime: bool) -> Iterator[Claim]:
    """Yield a claim for each d: Lemma 2's constants do not depend on n.

    It is inconclusive for a disconnected graph, where the bounds fail, as the lemma permits.
    """
    for d, rows in table.groupby("d"):
        n, r, k = rows["n"], rows["radius"], rows["k"]
        control_rows = rows.assign(A=n * r**d * (r * k ** (2 / d)).clip(upper=1))
        yield Claim(
            f"weyl.bounds.d{d}",
            "smoothing Lemma 2 and Theorem 6",
            f"In d = {d}, constants fitted at n = {n.min():,} bound the spectrum at "
            f"n = {n.max():,}, up to this factor",
            compute_bound_violation(rows),
            low=round(1 / MAX_BOUND_VIOLATION, 4),
            high=MAX_BOUND_VIOLATION,
            expected=1,
            conclusive=in_regime and n.max() >= MIN_FULL_SPECTRUM_SIZE and _is_connected(rows),
            kind="theorem",
            control="r^(d+1) in place of r^(d+2)",
            control_measured=compute_bound_violation(control_rows),
            proposition="smoothing Lemma 2",
        )


def _is_connected(rows: pd.DataFrame) -> bool:
    return bool((rows["eigenvalue"] > 1e-9 * rows["A"]).all())


def judge_energy_limit(energy: pd.DataFrame) -> Iterator[Claim]:
    largest = energy.drop_duplicates("d", keep="last").set_index("d", drop=False)
    for row in largest.itertuples():
        yield Claim(
            f"energy.limit.d{row.d}",
            "smoothing Lemma 1 and (13)",
            f"In d = {row.d}, the graph's energy is near its corrected limit",
            row.energy / row.corrected,
            *around(1, 0.1),
            conclusive=row.n >= MIN_LIMIT_SIZE * 2 ** (row.d - 1),
            kind="theorem",
            control=f"the graph in d = {_CONTROL_DIMENSIONS[row.d]}",
            control_measured=largest["energy"][_CONTROL_DIMENSIONS[row.d]] / row.corrected,
            proposition="smoothing (13)",
        )


def judge_weyl_limit(table: pd.DataFrame) -> Iterator[Claim]:
    """Yield a claim for each space: the rescaled eigenvalues are near the continuum's.

    The paper proves this limit only on manifolds, so on cubes the claim's kind is "check".
    """
    for (space, d, n), rows in table.groupby(["space", "d", "n"], sort=False):
        is_cube, ratios = space.startswith("cube"), rows["rescaled"] / rows["continuum"]
        control_space = _CONTROL_SPACES[space]
        control_rows = rows[["k", "continuum"]].merge(
            table.loc[table["space"] == control_space, ["k", "rescaled"]]
        )
        yield Claim(
            f"weyl.limit.{space}",
            "sobolab" if is_cube else "smoothing Proposition 7",
            f"The first {len(rows)} non-zero eigenvalues have a small mean error ({space})",
            (ratios - 1).abs().mean(),
            low=0,
            high=0.15 if d == 3 else 0.1,
            expected=0,
            # The radii are tuned for 20 eigenvalues; later wavelengths approach the radius.
            conclusive=n >= MIN_LIMIT_SIZE * 2 ** ((d - 1) * is_cube) and len(rows) <= 20,
            kind="check" if is_cube else "theorem",
            control=f"the graph on the {SPACE_LABELS.get(control_space, control_space)}",
            control_measured=control_rows.eval("abs(rescaled / continuum - 1)").mean(),
        )


def judge_bound_constants(table: pd.DataFrame, kernel: str, in_regime: bool) -> Iterator[Claim]:
    """Yield checks on c3 and C3 at the largest n. Neither distinguishes exponent 2/d from 2.5/d."""
    for (d, n), rows in table[table["n"] == table["n"].max()].groupby(["d", "n"]):
        lower, upper = fit_bound_constants(rows)
        conclusive = in_regime and n >= MIN_FULL_SPECTRUM_SIZE and _is_connected(rows)
        yield Claim(
            f"weyl.lower.d{d}",
            "smoothing Lemma 2",
            f"In d = {d}, the least ratio of an eigenvalue to A(k) is near its limit",
            lower / compute_weyl_lower_constant(d, kernel),
            low=0.5,
            high=1.2,
            expected=1,
            conclusive=conclusive,
        )
        yield Claim(
            f"weyl.upper.d{d}",
            "smoothing Lemma 2",
            f"In d = {d}, the greatest such ratio is a small multiple of the density",
            upper * 2**d,
            low=1,
            high=2.5,
            conclusive=conclusive,
        )


def judge_max_degree(table: pd.DataFrame) -> Claim:
    return Claim(
        "degree.max",
        "smoothing Lemma 19",
        "The largest degree is at most twice p n r^d",
        table["ratio"].max(),
        low=1,
        high=2,
        conclusive=table["n"].min() >= MIN_LIMIT_SIZE,
    )


def judge_energy_erratum(energy: pd.DataFrame) -> Claim:
    row = energy[energy["d"] == 2].iloc[-1]
    return Claim(
        "erratum.energy_constant",
        "smoothing (13)",
        "The energy over its printed limit, in the counterexample",
        row["energy"] / row["printed"],
        low=0.9,
        high=1.1,
        expected=row["corrected"] / row["printed"],
        conclusive=row["n"] >= MIN_LIMIT_SIZE,
        kind="erratum",
    )


def judge_lemma18_erratum(B: float = 0.1, draw_count: int = 100, deviation: int = 10) -> Claim:
    """Compare an exact tail probability with Lemma 18's printed and corrected bounds.

    The sum is B K with K ~ Binomial(draw_count, 1/2), and the tail is |K - E K| >= `deviation`.
    """
    tail_count = sum(
        math.comb(draw_count, k)
        for k in range(draw_count + 1)
        if abs(k - draw_count / 2) >= deviation
    )
    exponent = (deviation / (draw_count / 2)) ** 2 * (B * draw_count / 2) / 3
    return Claim(
        "erratum.lemma18",
        "smoothing Lemma 18",
        "The probability of the tail, in the counterexample",
        tail_count / 2**draw_count,
        low=0,
        high=2 * math.exp(-exponent / B**2),
        expected=2 * math.exp(-exponent / B),
        kind="erratum",
    )
