"""The Sobolev spaces, experimental settings and target function of the overfitting study."""

from __future__ import annotations  # pandas is imported only for type checking

from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from sobolab.checks import Array

if TYPE_CHECKING:
    import pandas as pd


class Space(NamedTuple):
    """The Sobolev space W^{k,p}(R^d)."""

    k: int
    p: float
    d: int

    def __str__(self) -> str:
        return f"({self.k:g}, {self.p:g}, {self.d})"

    @property
    def name(self) -> str:
        """The suffix that identifies the space in a claim's id."""
        return f"k{self.k:g}_p{self.p:g}_d{self.d}"

    @property
    def is_in_range(self) -> bool:
        """Whether (k, p, d) is in the range of Theorem 3.7."""
        return self.d < self.k * self.p < 1.5 * self.d

    @property
    def norm_exponent(self) -> float:
        """The exponent of n in Corollary 4.3's bound on the minimal norm to the power p."""
        return self.k * self.p / self.d

    @property
    def gamma_exponent(self) -> float:
        """The exponent of gamma in Theorem 3.7's lower bound on the risk."""
        return -self.p * self.d / (self.k * self.p - self.d)


def group_by_space(table: pd.DataFrame) -> list[tuple[Space, pd.DataFrame]]:
    groups = table.groupby(["d", "k", "p"])
    return [(Space(int(k), p, int(d)), rows) for (d, k, p), rows in groups]


class Setting(NamedTuple):
    """An alternative loss, noise distribution or design that the theorem allows."""

    label: str
    source: str
    query: str  # selects its rows in the table of settings


# Each built-in loss's label, and the dimension in which it is judged. An asymmetric loss is
# sensitive to the interpolant's shrinkage towards 0, which in d = 2 persists up to n = 1,000.
BUILT_IN_LOSSES = {
    "absolute": ("absolute loss", 2),
    "huber": ("Huber's loss", 2),
    "pinball": ("pinball loss", 1),
    "quartic": ("quartic loss", 2),
}
_NOISE_AND_DESIGN_SETTINGS = {
    "heteroskedastic": Setting("unequal variance", "Corollary 3.8", "tilt > 0"),
    "noise.skewed": Setting("skewed noise", "Assumption 3.4", "law == 'skewed'"),
    "noise.two_point": Setting("two-point noise", "Assumption 3.4", "law == 'two-point'"),
    "tilted": Setting(
        "tilted density", "Assumption 3.3", "domain == 'tilted' and loss == 'squared'"
    ),
}
SPACES = {1: Space(1, 1.25, 1), 2: Space(1, 2.5, 2), 3: Space(2, 2.0, 3)}
KISSING_NUMBERS = {1: 2, 2: 6, 3: 12}
# In d = 2, moving a point changes only its own nearest-neighbour distance and those of its old and
# new in-neighbours.
MAX_CHANGED_RADII = 1 + 2 * KISSING_NUMBERS[2]
DOMAIN = "ball"  # the theorem requires a C^1 boundary


def build_settings(losses: Iterable[str]) -> dict[str, Setting]:
    """Return the settings for `losses` and the other noises and designs, by claim id suffix.

    A user-defined loss may be asymmetric, so it is judged in d = 1.
    """
    settings = {}
    for loss in losses:
        label, d = BUILT_IN_LOSSES.get(loss, (f"the loss {loss}", 1))
        query = f"loss == '{loss}' and d == {d} and domain == '{DOMAIN}'"
        settings[f"loss.{loss}"] = Setting(label, "Assumption 3.1", query)
    return settings | _NOISE_AND_DESIGN_SETTINGS


def evaluate_target(X: Array) -> Array:
    return np.cos(np.pi * X / 2).prod(axis=1)
