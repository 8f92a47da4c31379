"""Calibration of the test statistic by resampling: sign flips or permutations of the residuals."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from sobolab.checks import Array
from sobolab.linalg.forms.quadratic import QuadraticForms
from sobolab.linalg.products import dot
from sobolab.native.jit import jit_serial

_BLOCK_VALUES = 2**16
# Row b has the sign of each bit of the byte b: +1 if clear, -1 if set.
_BYTE_SIGNS = 1.0 - 2 * np.unpackbits(np.arange(256, dtype=np.uint8)[:, None], axis=1)
_TIE_CORRECTION_EDGES = 10


@dataclass(frozen=True)
class ResamplingTest:
    """Ranks residuals among their resamples. All vectors are in the graph's internal node order."""

    forms: QuadraticForms  # the statistic at each rho
    method: str
    resample_count: int
    centred: bool  # whether the mean was estimated from the data
    constant: Array  # the unit vector along which the residuals of a constant mean lie
    groups: Array | None  # each node's group index

    def __call__(self, residuals: Array, rng: np.random.Generator) -> tuple[float, int, Array]:
        """Return the p-value, the index of the best rho, and its resampled statistics."""
        normalised, mean, scale = self._normalise_residuals(residuals)
        blocks = self._generate_resamples(normalised, rng)
        statistics = np.hstack(list(map(self._compute_block_statistics, blocks)))
        error_bounds = self.forms.estimate_error(dot(normalised, normalised), statistics)
        exceedance_counts = _count_exceedances(statistics, error_bounds)
        std = statistics[:, 1:].std(axis=1) + 1e-300 + error_bounds[:, 0]
        z_scores = (statistics[:, 0] - statistics[:, 1:].mean(axis=1)) / std
        best_index = np.lexsort([-z_scores, exceedance_counts[:, 0]])[0]
        resampled = statistics[best_index, 1:] * scale**2 / len(residuals) + mean**2
        return self._compute_pvalue(exceedance_counts), int(best_index), resampled

    def is_rejected(self, residuals: Array, level: float, rng: np.random.Generator) -> bool:
        """Return whether the p-value is at most `level`, and stop as soon as it cannot be.

        If m resamples exceed the data at each rho, then at least m rank above it overall.
        """
        normalised, width = self._normalise_residuals(residuals)[0], self.forms.lane_count
        squared_norm, statistics = dot(normalised, normalised), np.empty((len(self.forms.rhos), 0))
        for block in self._generate_resamples(normalised, rng):
            for start in range(0, block.shape[1], width):
                new_statistics = self._compute_block_statistics(block[:, start : start + width])
                statistics = np.hstack([statistics, new_statistics])
                error_bounds = self.forms.estimate_error(squared_norm, statistics)
                min_rank = 1 + (statistics - error_bounds > statistics[:, :1]).sum(axis=1).min()
                if min_rank / (self.resample_count + 1) > level:
                    return False
        return self._compute_pvalue(_count_exceedances(statistics, error_bounds)) <= level

    def _normalise_residuals(self, residuals: Array) -> tuple[Array, float, float]:
        """Return (residuals - mean) / scale in the forms' dtype, the mean and the scale."""
        # The mean is invariant under permutation, so subtract it to preserve precision.
        mean = residuals.mean() if self.method == "permutation" and self.constant.all() else 0.0
        scale = abs(residuals - mean).max() or 1.0
        return ((residuals - mean) / scale).astype(self.forms.dtype), mean, scale

    def _compute_pvalue(self, exceedance_counts: Array) -> float:
        # Rank by the smallest p-value over rho, and break its many ties by the mean p-value.
        scores = exceedance_counts.min(axis=0) + exceedance_counts.mean(axis=0) / (
            self.resample_count + 2
        )
        rank = int(np.sum(scores <= scores[0]))
        if self.centred and self.groups is not None:
            # Estimating the mean makes the flips approximate. In simulations with 6 to 10 groups,
            # this factor brings the level at 5% from up to 10% to at most about 6%.
            fractions = np.bincount(self.groups, self.constant**2)
            rank = min(int(rank * (1 + 3 * fractions @ fractions)), len(scores))
        return rank / len(scores)

    def _compute_block_statistics(self, block: Array) -> Array:
        if not (self.centred and self.method == "signflip"):
            return self.forms(block)[:, 0]
        if self.groups is not None:
            return self.forms(_centre_grouped_resamples(block, self.groups, self.constant))[:, 0]
        # Centring reduces a resample's norm. Without rescaling, the test would reject too often.
        squared_norm, constant = (
            dot(block[:, 0], block[:, 0]) or 1.0,
            self.constant.astype(block.dtype),
        )
        components = np.einsum("i,iv->v", constant, block)
        lost_fraction = components.astype(np.float64) ** 2 / squared_norm
        centred = block - constant[:, None] * components
        forms = self.forms(centred)[:, 0] / np.maximum(1 - lost_fraction, 1e-3)
        if len(self.forms.L.indices) // 2 < _TIE_CORRECTION_EDGES:
            # With few edges many resamples tie with the data, and rescaling must keep those ties.
            forms += lost_fraction * np.minimum(forms, squared_norm - forms)
        return forms

    def _generate_resamples(self, normalised: Array, rng: np.random.Generator) -> Iterator[Array]:
        """Yield blocks of resamples as columns. The very first is the data, rounded like them."""
        n, block_width = len(normalised), self.forms.lane_count
        block_width *= min(
            max(_BLOCK_VALUES // (n * block_width), 32 // block_width),
            self.resample_count // block_width + 1,
        )
        for start in range(0, self.resample_count + 1, block_width):
            if self.method == "signflip":
                groups = np.arange(n) if self.groups is None else self.groups
                bits = np.frombuffer(rng.bytes(int(groups.max() + 1) * block_width // 8), np.uint8)
                block = _flip_signs(
                    normalised,
                    groups,
                    bits.reshape(-1, block_width // 8),
                    _BYTE_SIGNS.astype(normalised.dtype),
                )
            else:
                nodes = np.flatnonzero(self.constant)
                block = np.zeros((n, block_width), normalised.dtype)
                _fill_permutations(normalised, nodes, rng.random((len(nodes), block_width)), block)
            if start == 0:
                block[:, 0] = normalised
            yield block[:, : self.resample_count + 1 - start]


def _count_exceedances(statistics: Array, error_bounds: Array) -> Array:
    """Count the entries of its row that each statistic does not exceed by over its error bound."""
    return np.array(
        [
            len(row) - np.searchsorted(np.sort(row), row - error_bound)
            for row, error_bound in zip(statistics, error_bounds, strict=True)
        ]
    )


@jit_serial
def _flip_signs(values: Array, groups: Array, bits: Array, signs: Array) -> Array:
    """Return a copy of `values` per bit in a row of `bits`. A set bit negates that row's group."""
    block = np.empty((len(values), 8 * bits.shape[1]), values.dtype)
    for i, value in enumerate(values):
        for byte in range(bits.shape[1]):
            pattern = bits[groups[i], byte]
            for bit in range(8):
                block[i, 8 * byte + bit] = value * signs[pattern, bit]
    return block


@jit_serial
def _fill_permutations(values: Array, nodes: Array, uniform: Array, block: Array) -> None:
    """Shuffle values[nodes] into each column of `block`, by the inside-out Fisher-Yates method."""
    for i, node in enumerate(nodes):
        for column in range(block.shape[1]):
            other_node = nodes[int(uniform[i, column] * (i + 1))]
            block[node, column] = block[other_node, column]
            block[other_node, column] = values[node]


def _centre_grouped_resamples(block: Array, groups: Array, constant: Array) -> Array:
    """Remove each column's component along `constant`, and preserve its between-group norm.

    Centring shrinks only the group means, so only those are rescaled.
    """
    sizes, width = np.bincount(groups, constant**2), block.shape[1]  # the sizes sum to 1
    bins = width * groups[:, None] + np.arange(width)
    sums = np.bincount(bins.ravel(), (constant[:, None] * block).ravel()).reshape(-1, width)
    means = sums / np.where(sizes > 0, sizes, 1)[:, None]
    centred = means - sizes @ means
    squares_before, squares_after = sizes @ means**2, sizes @ centred**2
    scale = np.sqrt(squares_before / np.maximum(squares_after, 1e-3 * squares_before + 1e-300))
    return block + (constant[:, None] * (scale * centred - means)[groups]).astype(block.dtype)
