"""Claims, and the rule that derives a verdict from a measured value and its control."""

import math
from collections.abc import Iterable
from dataclasses import asdict, dataclass, replace
from typing import Literal, get_args

import pandas as pd

Kind = Literal["theorem", "open", "reproduction", "check", "erratum"]
EVIDENCE_KINDS = ("theorem", "open")  # they need a control, and are counted by proposition
COLUMNS = [
    *("id", "source", "statement", "expected", "measured", "low", "high", "verdict"),
    *("kind", "control", "control_measured", "exhibit", "proposition"),
]


@dataclass(frozen=True)
class Claim:
    """A statement that `measured` lies in [low, high] and that `control_measured` does not.

    Parameters
    ----------
    id : str
        The unique identifier in the claims table.
    source : str
        The paper and the statement in it that the claim tests.
    statement : str
        The claim, in plain text.
    measured : float
        The measured value.
    low, high : float
        The inclusive bounds of the accepted range.
    expected : float, optional
        The theoretical value, which is reported but does not affect the verdict.
    conclusive : bool, default True
        False if the run is too small to judge, or its settings violate the claim's assumptions.
    kind : {"check", "theorem", "open", "reproduction", "erratum"}, default "check"
        "theorem" is a statement of a paper, measured as stated, and requires a control.
        "open" is a prediction for a question that the papers leave open, and also requires one.
        "reproduction" is a published number. "check" is not evidence for a theorem: for example an
        identity, or a range taken from an earlier run. "erratum" is a counterexample: the range is
        what the printed text allows, and `expected` is what the corrected text gives.
    control : str, optional
        A description of the negative control, which repeats the measurement with one condition of
        the theorem violated.
    control_measured : float, optional
        The value measured for the control.
    exhibit : str, optional
        The name of the figure or table that shows the evidence. By default the report links to
        every exhibit whose table is an input of the study's judging function.
    proposition : str, optional
        The statement that a "theorem" or "open" claim tests; by default, its `source`. The report
        counts the claims of one proposition as its settings.

    Examples
    --------
    >>> rate = {"measured": -0.53, "low": -0.56, "high": -0.46, "kind": "theorem"}
    >>> for unsmoothed in (0.0, -0.5):
    ...     control = {"control": "no smoothing", "control_measured": unsmoothed}
    ...     print(Claim("rate", "Theorem 1", "The risk falls", **rate, **control).verdict)
    holds
    inconclusive
    """

    id: str
    source: str
    statement: str
    measured: float
    low: float
    high: float
    expected: float = math.nan
    conclusive: bool = True
    kind: Kind = "check"
    control: str = ""
    control_measured: float = math.nan
    exhibit: str = ""
    proposition: str = ""

    def __post_init__(self) -> None:
        if self.kind not in get_args(Kind):
            kinds = ", ".join(get_args(Kind))
            raise ValueError(f"the kind of {self.id!r} must be one of {kinds}, not {self.kind!r}")
        is_evidence = self.kind in EVIDENCE_KINDS
        if not self.control and (is_evidence or not math.isnan(self.control_measured)):
            raise ValueError(
                f"the claim {self.id!r} needs a `control` that describes its negative control, "
                f"because kind={self.kind!r} and control_measured={self.control_measured}"
            )

    @property
    def verdict(self) -> str:
        """One of "holds", "fails", "inconclusive" and, for a confirmed erratum, "refuted"."""
        if not self.conclusive:
            return "inconclusive"
        if self.kind == "erratum":
            return "refuted" if self._is_outside_range(self.measured) else "fails"
        if not self.low <= self.measured <= self.high:
            return "fails"
        if self.control and not self._is_outside_range(self.control_measured):
            return "inconclusive"
        return "holds"

    def _is_outside_range(self, value: float) -> bool:
        """Return whether `value` is outside [low, high]. NaN is not, as it is no evidence."""
        return value < self.low or value > self.high


def shown_in(exhibit: str, *claims: Claim) -> list[Claim]:
    """Link claims to the exhibit that shows their evidence.

    Parameters
    ----------
    exhibit : str
        The name of a figure or table.
    *claims : Claim
        The claims to link.

    Returns
    -------
    list of Claim
        Copies of `claims` with `exhibit` set.

    Examples
    --------
    >>> claim = Claim("rate", "Theorem 1", "The risk falls", -0.5, -0.6, -0.4)
    >>> shown_in("errors", claim)[0].exhibit
    'errors'
    """
    return [replace(claim, exhibit=exhibit) for claim in claims]


def around(expected: float, margin: float) -> tuple[float, float, float]:
    """Return the range of a claim that a value is within `margin` of `expected`.

    Parameters
    ----------
    expected : float
        The centre of the range.
    margin : float
        The half-width of the range.

    Returns
    -------
    low, high, expected : float
        The corresponding arguments of `Claim`, rounded to four decimals.

    Examples
    --------
    >>> around(-0.5, 0.1)
    (-0.6, -0.4, -0.5)
    """
    return round(expected - margin, 4), round(expected + margin, 4), round(expected, 4)


def spans(sizes: pd.Series, largest: int, ratio: float) -> bool:
    """Return whether the sample sizes cover a wide enough range to fit a rate.

    Parameters
    ----------
    sizes : pandas.Series
        The sample sizes, which may repeat.
    largest : int
        The minimum value of ``sizes.max()``.
    ratio : float
        The minimum value of ``sizes.max() / sizes.min()``.

    Returns
    -------
    bool
        True if both bounds hold and there are at least three distinct sizes.

    Examples
    --------
    >>> spans(pd.Series([500, 2000, 8000]), largest=4000, ratio=8)
    True
    """
    return bool(sizes.nunique() >= 3 and sizes.max() >= max(largest, ratio * sizes.min()))


def drop_small_sizes(rows: pd.DataFrame, min_size: int) -> pd.DataFrame:
    """Drop the rows with n < `min_size`, whose pre-asymptotic behaviour would bias a slope.

    If fewer than two sizes would remain, return all rows. `has_enough_sizes` is then False.
    """
    large_rows = rows[rows["n"] >= min_size]
    return large_rows if large_rows["n"].nunique() >= 2 else rows


def has_enough_sizes(rows: pd.DataFrame, min_size: int, required_size: int) -> bool:
    """Apply `spans`, with `required_size` and a ratio of 8, to the sizes n >= `min_size`."""
    return spans(rows["n"][rows["n"] >= min_size], required_size, ratio=8)


def claims_table(claims: Iterable[Claim]) -> pd.DataFrame:
    """Build the table that a study's judging function returns.

    Parameters
    ----------
    claims : iterable of Claim
        The study's claims.

    Returns
    -------
    pandas.DataFrame
        One row per claim, with its `verdict` and all its fields except `conclusive`.

    Examples
    --------
    >>> claim = Claim("rate", "Theorem 1", "The risk falls", -0.5, -0.6, -0.4)
    >>> claims_table([claim])["verdict"].tolist()
    ['holds']
    """
    rows = []
    for claim in claims:
        proposition = (claim.proposition or claim.source) if claim.kind in EVIDENCE_KINDS else ""
        rows.append(asdict(claim) | {"verdict": claim.verdict, "proposition": proposition})
    return pd.DataFrame(rows, columns=COLUMNS)
