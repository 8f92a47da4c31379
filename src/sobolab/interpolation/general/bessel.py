"""Derivatives of a sum of Matern functions, one per site, at many points, and the adjoint map.

With g_mu(r) = r^mu K_mu(r), the derivative of g_mu with respect to r^2 / 2 is -g_(mu-1). So every
feature of a `RadialExpansion` is a monomial times some g_mu, where mu - nu is an integer. Two
consecutive orders are tabulated. The others follow from the recurrence
g_(mu+1) = r^2 g_(mu-1) + 2 mu g_mu, which is stable in the direction away from mu = 0.

The sums are matrix-free: each call recomputes every (point, site) pair. `bessel_map` stores them.

With `scipy.special.kv` in place of this module, `interpolate` is over ten times as slow
(`python -m benchmarks libraries`).
"""

import math
from collections.abc import Callable

import numpy as np

from sobolab.checks import Array
from sobolab.interpolation.general.expansion import RadialExpansion
from sobolab.interpolation.matern.radial import (
    MIN_SQUARED_DISTANCE,
    TERM_COUNT,
    build_bessel_table,
    locate_piece,
    map_tiles,
)
from sobolab.native.jit import jit_inline, jit_serial_fastmath
from sobolab.native.simd import (
    LANE_COUNT,
    NARROW_LANE_COUNT,
    allocate_aligned_zeros,
    broadcast_scalar,
    compare_less_equal,
    load_narrow_vector,
    load_vector,
    store_vector,
)

_BATCH_SIZE = 4 * LANE_COUNT  # points per batch, so that the scratch arrays fit in the L1 cache
_PAIRS_PER_TILE = 2**17


class BesselSum:
    """The expansion's derivatives of sum_i c_i g_nu(|t - t_i|), in the variable t = x / length."""

    def __init__(self, sites: Array, nu: float, length: float, expansion: RadialExpansion) -> None:
        self.length, self._sites = length, np.ascontiguousarray(sites) / length
        self._tile_size = _BATCH_SIZE * math.ceil(_PAIRS_PER_TILE / len(sites) / _BATCH_SIZE)
        # The tabulated orders are base_order, in (-1, 0], and base_order + 1. The first table holds
        # r^2 g_mu, which is finite at r = 0.
        base_order = float(nu - math.ceil(nu))
        lower_table = build_bessel_table(-base_order, base_order + 2)
        upper_table = build_bessel_table(base_order + 1, base_order + 1)
        tables = np.stack([lower_table, upper_table], axis=2)
        order_offsets = math.ceil(nu) - expansion.radial_orders
        min_offset = min(order_offsets.min(), 0)
        orders = base_order + np.arange(min_offset, max(order_offsets.max(), 1) + 1)
        # Where g_mu(0) is infinite, any feature that has a limit there has the limit 0.
        limits_at_zero = np.array(
            [2 ** (mu - 1) * math.gamma(mu) if mu > 0 else 0.0 for mu in orders]
        )
        self._feature_matrix = expansion.matrix * (-1.0) ** expansion.radial_orders
        self._recurrence = tables, orders, limits_at_zero, -min_offset
        self._features = (
            expansion.parent_indices,
            expansion.axes,
            expansion.monomial_indices,
            order_offsets - min_offset,
        )

    def __call__(self, points: Array, coefficients: Array) -> Array:
        """Return the derivatives at `points`, with shape (derivative, point)."""

        def evaluate_tile(rows: slice) -> Array:
            batches = _split_into_batches(points[rows].T / self.length)
            sums = allocate_aligned_zeros((len(batches), len(self._features[2]), _BATCH_SIZE))
            self._run_kernel(_sum_over_sites, batches, coefficients, sums)
            derivatives = np.tensordot(self._feature_matrix, sums, (1, 1))
            return derivatives.reshape(len(derivatives), -1)[:, : rows.stop - rows.start]

        return np.hstack(list(map_tiles(evaluate_tile, len(points), self._tile_size)))

    def apply_adjoint(self, points: Array, weights: Array) -> Array:
        """Return the gradient of sum(weights * self(points, c)) with respect to c."""

        def evaluate_tile(rows: slice) -> Array:
            feature_weights = self._feature_matrix.T @ weights[:, rows]
            return self._sum_features_per_pair(points[rows], feature_weights[None])[0].sum(axis=1)

        tile_sums = map_tiles(evaluate_tile, len(points), self._tile_size)
        return sum(tile_sums, np.zeros(len(self._sites)))

    def build_matrices(self, points: Array, operator: Array) -> Array:
        """Return the (row, site, point) matrices that map c to operator @ self(points, c)."""

        def build_tile(rows: slice) -> Array:
            weights = np.multiply.outer(operator @ self._feature_matrix, np.ones(len(points[rows])))
            return self._sum_features_per_pair(points[rows], weights)

        tiles = list(map_tiles(build_tile, len(points), self._tile_size))
        return np.concatenate(tiles, axis=2) if len(tiles) > 1 else tiles[0]

    def _sum_features_per_pair(self, points: Array, weights: Array) -> Array:
        """Return the (row, site, point) sums over features, for (row, feature, point) `weights`."""
        batches = _split_into_batches(points.T / self.length)
        sums = allocate_aligned_zeros((len(weights), len(self._sites), len(batches) * _BATCH_SIZE))
        weight_batches = _split_into_batches(np.concatenate(weights))
        self._run_kernel(_sum_over_features, batches, weight_batches, sums)
        return sums[..., : len(points)]

    def _run_kernel(
        self, kernel: Callable[..., None], batches: Array, weights: Array, out: Array
    ) -> None:
        # The row count of each array in a `_Scratch`. Monomial 0 is the constant 1.
        scratch_rows = (
            batches.shape[1] + 1,
            len(self._features[0]),
            len(self._recurrence[1]),
            NARROW_LANE_COUNT + 2,
        )
        buffer = allocate_aligned_zeros((sum(scratch_rows), _BATCH_SIZE))
        scratch = tuple(np.vsplit(buffer, np.cumsum(scratch_rows[:-1])))
        scratch[1][0] = 1
        kernel(batches, self._sites, self._recurrence, self._features, scratch, weights, out)


def _split_into_batches(rows: Array) -> Array:
    """Reshape (row, point) to (batch, row, point in batch), padded with zeros."""
    batch_count = math.ceil(rows.shape[1] / _BATCH_SIZE)
    padded = np.zeros((len(rows), batch_count, _BATCH_SIZE))
    padded.reshape(len(rows), -1)[:, : rows.shape[1]] = rows
    batches = allocate_aligned_zeros((batch_count, len(rows), _BATCH_SIZE))
    batches[:] = padded.swapaxes(0, 1)
    return batches


# The two tables, the orders mu, each g_mu(0), and the index of the base order.
_Recurrence = tuple[Array, Array, Array, int]
# Each monomial's parent index and axis, then each feature's monomial index and order index.
_Features = tuple[Array, Array, Array, Array]
# For one site, with one column per point of a batch: the offsets followed by r^2, the monomials,
# g_mu for each order, and a workspace.
_Scratch = tuple[Array, Array, Array, Array]


@jit_serial_fastmath
def _sum_over_sites(
    batches: Array,
    sites: Array,
    recurrence: _Recurrence,
    features: _Features,
    scratch: _Scratch,
    coefficients: Array,
    out: Array,
) -> None:
    """Add each site's features, times its coefficient, to `out`."""
    (_, _, monomial_indices, order_indices), (_, monomials, g, _) = features, scratch
    for batch in range(len(batches)):
        points, sums = batches[batch], out[batch]
        for site, coefficient in enumerate(coefficients):
            _fill_scratch(points, sites, site, recurrence, features, scratch)
            for start in range(0, g.size, LANE_COUNT):
                store_vector(g, start, load_vector(g, start) * coefficient)
            for feature in range(len(order_indices)):
                monomial_start = monomial_indices[feature] * _BATCH_SIZE
                radial_start = order_indices[feature] * _BATCH_SIZE
                for start in range(0, _BATCH_SIZE, LANE_COUNT):
                    monomial = load_vector(monomials, monomial_start + start)
                    term = monomial * load_vector(g, radial_start + start)
                    index = feature * _BATCH_SIZE + start
                    store_vector(sums, index, load_vector(sums, index) + term)


@jit_serial_fastmath
def _sum_over_features(
    batches: Array,
    sites: Array,
    recurrence: _Recurrence,
    features: _Features,
    scratch: _Scratch,
    weights: Array,
    out: Array,
) -> None:
    """For each row of feature weights and each site, store the weighted sum of the features."""
    (_, _, monomial_indices, order_indices), (_, monomials, g, _) = features, scratch
    for batch in range(len(batches)):
        points, batch_weights = batches[batch], weights[batch]
        for site in range(len(sites)):
            _fill_scratch(points, sites, site, recurrence, features, scratch)
            for row in range(len(out)):
                out_start = (row * len(sites) + site) * out.shape[2] + batch * _BATCH_SIZE
                for start in range(0, _BATCH_SIZE, LANE_COUNT):
                    total = broadcast_scalar(out, 0.0)
                    weight_start = row * len(order_indices) * _BATCH_SIZE + start
                    for feature in range(len(order_indices)):
                        term = load_vector(
                            monomials, monomial_indices[feature] * _BATCH_SIZE + start
                        )
                        term = term * load_vector(g, order_indices[feature] * _BATCH_SIZE + start)
                        weight = load_vector(batch_weights, weight_start + feature * _BATCH_SIZE)
                        total = total + term * weight
                    store_vector(out, out_start + start, total)


@jit_inline
def _fill_scratch(
    points: Array,
    sites: Array,
    site: int,
    recurrence: _Recurrence,
    features: _Features,
    scratch: _Scratch,
) -> None:
    """Compute the offsets, monomials and g_mu for one site and one batch of points."""
    parent_indices, axes, _, _ = features
    offsets, monomials, g, workspace = scratch
    d = len(points)
    for start in range(0, _BATCH_SIZE, LANE_COUNT):
        squared = broadcast_scalar(offsets, 0.0)
        for axis in range(d):
            offset = load_vector(points, axis * _BATCH_SIZE + start) - sites[site, axis]
            store_vector(offsets, axis * _BATCH_SIZE + start, offset)
            squared = squared + offset * offset
        store_vector(offsets, d * _BATCH_SIZE + start, squared)
    for row in range(1, len(parent_indices)):
        parent, axis = parent_indices[row] * _BATCH_SIZE, axes[row] * _BATCH_SIZE
        for start in range(0, _BATCH_SIZE, LANE_COUNT):
            monomial = load_vector(monomials, parent + start) * load_vector(offsets, axis + start)
            store_vector(monomials, row * _BATCH_SIZE + start, monomial)
    _evaluate_table_pair(
        recurrence[0], offsets[d], workspace, g[recurrence[3]], g[recurrence[3] + 1]
    )
    _apply_recurrence(recurrence, offsets[d], g)


@jit_inline
def _evaluate_table_pair(
    tables: Array, squared: Array, workspace: Array, lower: Array, upper: Array
) -> None:
    """Evaluate both tables at r^2 = `squared`, into `lower` and `upper`.

    Horner's rule in t^2 runs in four lanes: the even terms of each table, then the odd terms.
    """
    pieces = workspace[0]
    t = workspace[1]
    parts = workspace[2:].reshape(_BATCH_SIZE * NARROW_LANE_COUNT)
    for i in range(_BATCH_SIZE):
        pieces[i], t[i] = locate_piece(tables, np.float64(squared[i]).view(np.int64))
    for i in range(_BATCH_SIZE):
        row, t_squared = np.int64(pieces[i]) * 2 * TERM_COUNT, t[i] * t[i]
        value = load_narrow_vector(tables, row + 2 * TERM_COUNT - NARROW_LANE_COUNT)
        for term in range(2 * TERM_COUNT - 2 * NARROW_LANE_COUNT, -1, -NARROW_LANE_COUNT):
            value = value * t_squared + load_narrow_vector(tables, row + term)
        store_vector(parts, i * NARROW_LANE_COUNT, value)
    for i in range(_BATCH_SIZE):
        lower[i] = parts[NARROW_LANE_COUNT * i] + t[i] * parts[NARROW_LANE_COUNT * i + 2]
        upper[i] = parts[NARROW_LANE_COUNT * i + 1] + t[i] * parts[NARROW_LANE_COUNT * i + 3]


@jit_inline
def _apply_recurrence(recurrence: _Recurrence, squared: Array, g: Array) -> None:
    """Fill g for all orders from the two tabulated ones."""
    _, orders, limits_at_zero, base_index = recurrence
    near_site_mask = 0
    for start in range(0, _BATCH_SIZE, LANE_COUNT):
        r2, base_start = load_vector(squared, start), base_index * _BATCH_SIZE + start
        inverse = broadcast_scalar(g, 1.0) / r2
        near_site_mask |= compare_less_equal(r2, MIN_SQUARED_DISTANCE)
        # The table holds r^2 g_mu.
        store_vector(g, base_start, load_vector(g, base_start) * inverse)
        for order_index in range(base_index + 1, len(orders) - 1):
            current = order_index * _BATCH_SIZE + start
            g_below, g_mu = load_vector(g, current - _BATCH_SIZE), load_vector(g, current)
            store_vector(g, current + _BATCH_SIZE, g_below * r2 + g_mu * (2 * orders[order_index]))
        for order_index in range(base_index, 0, -1):
            current = order_index * _BATCH_SIZE + start
            g_above, g_mu = load_vector(g, current + _BATCH_SIZE), load_vector(g, current)
            numerator = g_above - g_mu * (2 * orders[order_index])
            store_vector(g, current - _BATCH_SIZE, numerator * inverse)
    for i in range(_BATCH_SIZE if near_site_mask else 0):
        if squared[i] <= MIN_SQUARED_DISTANCE:
            for order_index in range(len(orders)):
                g[order_index, i] = limits_at_zero[order_index]
