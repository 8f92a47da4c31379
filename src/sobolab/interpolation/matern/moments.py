"""The L^2 norms of the derivatives of a sum of Matern kernels, as sums over pairs of sites."""

from collections import Counter

import numpy as np

from sobolab.checks import Array
from sobolab.interpolation.derivatives import expand_radial_derivative, list_derivative_axes
from sobolab.interpolation.matern.radial import (
    build_bessel_table,
    build_radial_matrix,
    map_tiles,
    split_into_tiles,
)


def compute_squared_seminorms(sites: Array, weights: Array, k: int) -> Array:
    """Return each |D^alpha f|^2 = (-1)^|alpha| sum of c_i c_j D^(2 alpha) (K * K)(x_i - x_j).

    K * K is taken as r^nu K_nu(r), nu = 2k - d/2, without its normalising constant. Each derivative
    in r^2 / 2 lowers nu by one and flips the sign. So every term is a moment: the sum of
    x^(2 beta), |beta| <= |alpha|, times the function of order nu - |alpha| - |beta|.
    """
    d = sites.shape[1]
    nu, multi_indices = 2 * k - d / 2, list_derivative_axes(k, d)
    index_of = {axes: i for i, axes in enumerate(multi_indices)}
    # x^(2 beta) is split into a direction and r^(2 |beta|), which keeps each table bounded.
    tables = [
        [
            build_bessel_table(nu - order - degree, nu - order + degree)
            for order in range(degree, k + 1)
        ]
        for degree in range(k + 1)
    ]

    def compute_tile_moments(rows: slice) -> Array:
        moments = np.zeros((k + 1, len(multi_indices)))
        for columns in split_into_tiles(rows.stop):
            A, B = sites[rows], sites[columns]
            directions = ((A.T[:, :, None] - B.T[:, None, :]) ** 2).reshape(d, -1)
            directions /= directions.sum(axis=0) + 1e-300
            weight_products = np.outer(
                weights[rows] * (1 if columns == rows else 2), weights[columns]
            )
            profiles = [
                [build_radial_matrix(table, A, B).ravel() for table in row] for row in tables
            ]
            # In lexicographic order, each monomial is the latest one of the previous degree times
            # one coordinate, so one array per degree suffices.
            monomials = np.empty((k + 1, weight_products.size))
            monomials[0] = weight_products.ravel()
            for beta in sorted(multi_indices):
                if degree := len(beta):
                    np.multiply(monomials[degree - 1], directions[beta[-1]], out=monomials[degree])
                moments[degree:, index_of[beta]] += [
                    monomials[degree] @ profile for profile in profiles[degree]
                ]
        return moments

    moments = sum(
        map_tiles(compute_tile_moments, len(sites)), np.zeros((k + 1, len(multi_indices)))
    )
    squares = np.zeros(len(multi_indices))
    for i, axes in enumerate(multi_indices):
        factors: dict[tuple[int, ...], int] = {(): 1}  # of each moment, by beta
        for axis, count in Counter(axes).items():
            factors = {
                beta + (axis,) * (power // 2): (-1) ** (power // 2) * coefficient * factor
                for coefficient, power, _ in expand_radial_derivative(2 * count)
                for beta, factor in factors.items()
            }
        squares[i] = moments[len(axes), [index_of[beta] for beta in factors]] @ [*factors.values()]
    return squares
