"""Operators that change the fields s_alpha but preserve sum (-1)^|alpha| D^alpha s_alpha.

A null operator C adds C_(alpha, beta) D^beta phi to each s_alpha. The sum is unchanged for every
phi if the polynomial sum (-1)^|alpha| C_(alpha, beta) xi^(alpha + beta) is zero. That condition is
linear in C, so the null operators are the null space of a matrix.
"""

from collections import defaultdict
from functools import cache

import numpy as np
from scipy.linalg import null_space

from sobolab.checks import Array
from sobolab.interpolation.general.expansion import Exponents, add_exponents


@cache
def compute_null_operators(
    alphas: tuple[Exponents, ...], betas: tuple[Exponents, ...], symmetric: bool
) -> Array:
    """Return a basis of the null operators, with shape (operator, alpha, beta).

    If `symmetric`, restrict to operators invariant under permutations and reflections of the axes.
    """
    groups = defaultdict(list)  # the entries of C that must be equal
    for row, alpha in enumerate(alphas):
        for column, beta in enumerate(betas):
            if not symmetric:
                groups[tuple(zip(alpha, beta, strict=True))].append((row, column))
            elif all(power % 2 == 0 for power in add_exponents(alpha, beta)):
                groups[tuple(sorted(zip(alpha, beta, strict=True)))].append((row, column))

    group_indicators = np.zeros((len(groups), len(alphas), len(betas)))
    polynomial: dict[Exponents, Array] = defaultdict(lambda: np.zeros(len(groups)))
    for index, entries in enumerate(groups.values()):
        for row, column in entries:
            group_indicators[index, row, column] = 1
            polynomial[add_exponents(alphas[row], betas[column])][index] += (-1) ** sum(alphas[row])
    return np.tensordot(null_space(np.array(list(polynomial.values()))).T, group_indicators, 1)
