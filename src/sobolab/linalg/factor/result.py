"""The result type of every factorisation."""

from collections.abc import Callable
from typing import NamedTuple

from sobolab.checks import Array

SolveFunction = Callable[[Array], Array]  # accepts one vector, or a matrix of columns


class Factorisation(NamedTuple):
    solve: SolveFunction
    get_pivots: Callable[[], Array]  # the diagonal D of L D L', whose product is the determinant
