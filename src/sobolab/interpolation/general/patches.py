"""Patches: compactly supported radial basis functions, one per site, as sparse matrices."""

import numpy as np
from scipy import sparse

from sobolab.checks import Array
from sobolab.interpolation.general.expansion import RadialExpansion
from sobolab.interpolation.general.optimisation import FieldNorms
from sobolab.native.jit import jit_inline, jit_serial, jit_serial_fastmath

_BATCH_SIZE = 128  # points per batch, so that the scratch arrays fit in the L1 cache
_MIN_EFFECTIVE_POINT_COUNT = 5  # on (sum m)^2 / sum m^2, over a patch's weighted magnitudes m
_MIN_RELATIVE_FRACTION = 0.01  # floor on the fraction of norm^p within a patch, relative to 1 / n


class PatchBasis:
    """D^beta of (1 - |x - x_i|^2 / radius_i^2)^power at `points`, for each beta of `expansion`.

    `matrices` holds one (point, site) matrix per derivative. A site with radius 0 has no patch. The
    search for each patch's points is fastest if `points` are sorted by their last coordinate.
    """

    def __init__(
        self, sites: Array, radii: Array, power: int, expansion: RadialExpansion, points: Array
    ) -> None:
        coordinates = np.ascontiguousarray(points.T)
        pattern = _find_support_pattern(coordinates, sites, radii)
        features = (
            expansion.parent_indices,
            expansion.axes,
            expansion.monomial_indices,
            expansion.radial_orders,
        )
        values = np.zeros((len(expansion.matrix), len(pattern[0])))
        _add_patch_derivatives(
            coordinates, *pattern, sites, radii, power, features, expansion.matrix, values
        )
        shape = len(points), len(sites)
        self.matrices = [sparse.csc_array((data, *pattern), shape) for data in values]

    def __call__(self, coefficients: Array) -> Array:
        """Return the derivatives of the sum of patches, with shape (derivative, point)."""
        return np.array([matrix @ coefficients for matrix in self.matrices])

    def apply_adjoint(self, weights: Array) -> Array:
        return np.sum([B.T @ w for B, w in zip(self.matrices, weights, strict=True)], axis=0)

    def compute_unit_steps(self, norms: FieldNorms, rows: slice) -> Array:
        """Return, per patch, the coefficient along which log `norms` has a curvature of about 1.

        The curvature of int |z|^p is int |z|^(p-2) patch^2, which is sensitive to z, so z is taken
        as constant over the patch. A patch that contains too few quadrature points gets step 0,
        since the optimiser would overfit those points and increase the norm between them.
        """
        p, pattern = norms.p, self.matrices[0]
        site_indices = np.repeat(np.arange(pattern.shape[1]), np.diff(pattern.indptr))
        magnitudes = np.sqrt(sum(matrix.data**2 for matrix in self.matrices))
        magnitudes *= norms.weight_roots[pattern.indices]
        maxima = np.full(pattern.shape[1], 1e-300)
        np.maximum.at(maxima, site_indices, magnitudes)
        magnitudes /= maxima[site_indices]

        def sum_powers(power: float) -> Array:
            return np.bincount(site_indices, magnitudes**power, len(maxima))

        patch_norms = maxima * sum_powers(p) ** (1 / p)
        is_resolved = sum_powers(1) ** 2 > _MIN_EFFECTIVE_POINT_COUNT * sum_powers(2)
        point_fractions = norms.compute_point_fractions(rows)
        fractions = np.bincount(site_indices, point_fractions[pattern.indices], len(maxima))
        fractions = np.maximum(fractions, _MIN_RELATIVE_FRACTION / len(maxima))
        curvature_root = patch_norms * fractions ** (1 / 2 - 1 / p)
        field_norm = np.linalg.norm(norms.values[rows])
        return np.divide(
            field_norm, curvature_root, out=np.zeros_like(patch_norms), where=is_resolved
        )


def _find_support_pattern(coordinates: Array, sites: Array, radii: Array) -> tuple[Array, Array]:
    """Return the CSC indices and indptr of the points within each site's radius."""
    heights, index_buffer = coordinates[-1], np.empty(coordinates.shape[1] + 1, np.int32)
    starts = np.maximum.accumulate(heights).searchsorted(sites[:, -1] - radii)
    stops = np.minimum.accumulate(heights[::-1])[::-1].searchsorted(sites[:, -1] + radii, "right")
    columns = [
        index_buffer[: _find_points_in_ball(coordinates, *ball, index_buffer)].copy()
        for ball in zip(sites, radii, starts, stops, strict=True)
    ]
    return np.concatenate(columns), np.cumsum([0, *map(len, columns)], dtype=np.int32)


@jit_serial
def _find_points_in_ball(
    coordinates: Array, site: Array, radius: float, start: int, stop: int, index_buffer: Array
) -> int:
    """Write the indices in start:stop within `radius` to `index_buffer`, and return their count."""
    squared = np.zeros(stop - start)
    for axis, centre in enumerate(site):
        row = coordinates[axis, start:stop]
        for i in range(len(squared)):
            squared[i] += (row[i] - centre) ** 2
    count = 0
    for i in range(len(squared)):
        index_buffer[np.uint64(count)] = start + i
        count += squared[i] < radius**2
    return count


@jit_serial_fastmath
def _add_patch_derivatives(
    coordinates: Array,
    indices: Array,
    indptr: Array,
    sites: Array,
    radii: Array,
    power: int,
    features: tuple[Array, Array, Array, Array],
    matrix: Array,
    values: Array,
) -> None:
    """Add to the (derivative, entry) `values`. `RadialExpansion` describes `features`."""
    parent_indices, axes, monomial_indices, radial_orders = features
    offsets = np.ones((len(coordinates), _BATCH_SIZE))
    monomials = np.ones((len(parent_indices), _BATCH_SIZE))
    # Row j is base^(power - j), where base = 1 - r^2 / radius^2.
    radial = np.ones((power + 1, _BATCH_SIZE))
    base = radial[power - 1]
    for site, radius in enumerate(radii):
        curvature = -2 / radius**2
        for start in range(indptr[site], indptr[site + 1], _BATCH_SIZE):
            count = min(indptr[site + 1] - start, _BATCH_SIZE)
            for i in range(count):
                squared, point = 0.0, np.uint32(indices[start + i])
                for axis in range(len(coordinates)):
                    offsets[axis, i] = offset = coordinates[axis, point] - sites[site, axis]
                    squared += offset * offset
                base[i] = 1 + curvature / 2 * squared
            for row in range(1, len(parent_indices)):
                _multiply_rows(
                    monomials[parent_indices[row]], offsets[axes[row]], monomials[row], count
                )
            for row in range(power - 2, -1, -1):
                _multiply_rows(radial[row + 1], base, radial[row], count)
            for feature, order in enumerate(radial_orders):
                monomial, profile = monomials[monomial_indices[feature]], radial[order]
                for derivative in range(len(matrix)):
                    factor, out = matrix[derivative, feature], values[derivative, start:]
                    for j in range(order):
                        factor *= (power - j) * curvature
                    for i in range(count if factor else 0):
                        out[i] += factor * monomial[i] * profile[i]


@jit_inline
def _multiply_rows(a: Array, b: Array, out: Array, count: int) -> None:
    for i in range(count):
        out[i] = a[i] * b[i]
