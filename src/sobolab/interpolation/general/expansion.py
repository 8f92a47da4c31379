"""Derivatives of a radial function h(|x|^2 / 2), as sums of the features x^gamma h^(j)."""

import math
from collections.abc import Iterable
from itertools import product

import numpy as np

from sobolab.interpolation.derivatives import expand_radial_derivative, list_derivative_axes

Exponents = tuple[int, ...]  # a multi-index: the order of differentiation along each axis


def list_exponents(orders: Iterable[int], d: int) -> list[Exponents]:
    """Return the multi-indices with total order in `orders`, ordered as in `list_derivative_axes`.

    >>> list_exponents([0, 2], 2)
    [(0, 0), (2, 0), (1, 1), (0, 2)]
    """
    orders = list(orders)
    selected = (axes for axes in list_derivative_axes(max(orders), d) if len(axes) in orders)
    return [tuple(axes.count(axis) for axis in range(d)) for axes in selected]


def add_exponents(alpha: Exponents, beta: Exponents) -> Exponents:
    return tuple(a + b for a, b in zip(alpha, beta, strict=True))


class RadialExpansion:
    """The expansion into features of a list of derivatives.

    Each derivative is a pair (beta, antiderivative_order): D^beta of that antiderivative of h.
    Taking an antiderivative allows a higher |beta| without a stronger singularity.

    Attributes
    ----------
    matrix
        The coefficient of each feature in each derivative, with shape (derivative, feature).
    monomial_indices, radial_orders
        For each feature, the index of its x^gamma among the monomials, and its j, which is
        negative for an antiderivative of h.
    parent_indices, axes
        Monomial 0 is 1. Monomial i > 0 is monomial parent_indices[i] times coordinate axes[i].
    """

    def __init__(self, derivatives: Iterable[tuple[Exponents, int]]) -> None:
        self.derivatives = list(derivatives)
        expansions = [
            _expand_derivative(beta, antiderivative_order)
            for beta, antiderivative_order in self.derivatives
        ]
        features = sorted({feature for terms in expansions for feature in terms})
        self.matrix = np.array([[terms.get(x, 0.0) for x in features] for terms in expansions])

        d = len(self.derivatives[0][0])
        row_indices: dict[Exponents, int] = {(0,) * d: 0}
        parent_indices, axes = [0], [0]

        def add_monomial(gamma: Exponents) -> int:
            if gamma not in row_indices:
                axis = int(np.flatnonzero(gamma)[0])
                parent_indices.append(
                    add_monomial(tuple(x - (i == axis) for i, x in enumerate(gamma)))
                )
                axes.append(axis)
                row_indices[gamma] = len(row_indices)
            return row_indices[gamma]

        self.monomial_indices = np.array([add_monomial(gamma) for _, gamma in features])
        self.radial_orders = np.array([order for order, _ in features])
        self.parent_indices, self.axes = np.array(parent_indices), np.array(axes)


def _expand_derivative(
    beta: Exponents, antiderivative_order: int
) -> dict[tuple[int, Exponents], float]:
    """Return the coefficient of each feature (j, gamma) in one derivative."""
    coefficients = {}
    for terms in product(*map(expand_radial_derivative, beta)):
        factors, gamma, radial_orders = zip(*terms, strict=True)
        coefficients[sum(radial_orders) - antiderivative_order, gamma] = float(math.prod(factors))
    return coefficients
