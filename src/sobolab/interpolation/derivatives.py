"""Multi-indices of partial derivatives, and the derivatives of a radial function."""

from collections import Counter
from itertools import combinations_with_replacement
from math import factorial, prod


def list_derivative_axes(k: int, d: int) -> list[tuple[int, ...]]:
    """Return every partial derivative of order at most k, as a tuple of its axes.

    >>> list_derivative_axes(2, 2)
    [(), (0,), (1,), (0, 0), (0, 1), (1, 1)]
    """
    return [
        axes for order in range(k + 1) for axes in combinations_with_replacement(range(d), order)
    ]


def compute_hilbert_norm_weights(k: int, d: int) -> list[int]:
    """Return the m_alpha in (1 + |w|^2)^k = sum m_alpha w^(2 alpha), in multi-index order.

    >>> compute_hilbert_norm_weights(2, 2)
    [1, 2, 2, 1, 2, 1]
    """
    return [
        factorial(k) // prod(map(factorial, [k - len(axes), *Counter(axes).values()]))
        for axes in list_derivative_axes(k, d)
    ]


def expand_radial_derivative(order: int) -> list[tuple[int, int, int]]:
    """Return triples (c, i, j) with (d/dx)^order h(r^2 / 2) = sum c x^i h^(j), x a coordinate.

    >>> expand_radial_derivative(3)
    [(1, 3, 3), (3, 1, 2)]
    """
    return [
        (
            factorial(order) // (factorial(m) * factorial(order - 2 * m) * 2**m),
            order - 2 * m,
            order - m,
        )
        for m in range(order // 2 + 1)
    ]
