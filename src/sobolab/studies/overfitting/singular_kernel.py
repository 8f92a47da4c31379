"""A Nadaraya-Watson estimator with a singular kernel, which interpolates but is consistent."""

import numpy as np
from scipy.special import roots_sh_legendre

from sobolab.checks import Array
from sobolab.native.jit import jit_inline, jit_serial_fastmath

_SINGULARITY_EXPONENT = 0.4  # below 1/2 for a finite variance, and above 1 - 1/p for a finite norm
_NODE_COUNT = 14  # Gauss points on each side of a site
_GRADING_EXPONENT = 8  # substituting offset = u^8 regularises the singularity of f'
# A float's bit pattern is nearly linear in its logarithm. This offset maps r = 1 to about 1.
_INITIAL_GUESS_BITS = int(1.2 * (1023 - 0.05) * 2**52)


class SingularKernelInterpolant:
    """The function f = sum K_i y_i / (1 + sum K_i) in d = 1.

    K_i = r^-0.4 (1 - r/h)^2 for r = |x - x_i| < h, with bandwidth h = n^(-1/3). The 1 in the
    denominator makes f decay continuously to zero outside the data.
    """

    def __init__(self, x: Array, y: Array) -> None:
        order = np.argsort(x)
        self.x, self.y, self.bandwidth = x[order], y[order], len(x) ** (-1 / 3)

    def evaluate_near_sites(self, offsets: Array) -> tuple[Array, Array]:
        """Return f and f' at x[i] + offsets[i, j]. The offsets must be nonzero.

        Offsets are passed separately because f's peaks are narrower than the rounding error of x.
        """
        x, h = self.x, self.bandwidth
        starts = np.searchsorted(x, x + offsets.min(axis=1) - h)
        stops = np.searchsorted(x, x + offsets.max(axis=1) + h)
        weight_sum, weight_slope_sum, residual_sum, residual_slope_sum = _compute_window_sums(
            x, self.y, h, starts, stops, offsets
        )
        # Centring y on the site's own response avoids catastrophic cancellation.
        delta = (residual_sum - self.y[:, None]) / (1 + weight_sum)
        slopes = (residual_slope_sum - delta * weight_slope_sum) / (1 + weight_sum)
        return self.y[:, None] + delta, slopes

    def build_quadrature(self) -> tuple[Array, Array, Array, Array]:
        """Return the points, weights, f and f' of a quadrature rule graded towards each site."""
        u, u_weights = roots_sh_legendre(_NODE_COUNT)
        half_gaps = np.minimum(np.r_[np.inf, np.diff(self.x) / 2, np.inf], self.bandwidth)
        signed_lengths = np.column_stack([-half_gaps[:-1], half_gaps[1:]])[..., None]
        offsets = (signed_lengths * u**_GRADING_EXPONENT).reshape(len(self.x), -1)
        weights = (
            np.abs(signed_lengths) * _GRADING_EXPONENT * u ** (_GRADING_EXPONENT - 1) * u_weights
        )
        values, slopes = self.evaluate_near_sites(offsets)
        return (self.x[:, None] + offsets).ravel(), weights.ravel(), values.ravel(), slopes.ravel()


@jit_inline
def _compute_singular_factor(r: float) -> float:
    """Return r^-0.4 by squaring Newton's iterate for r^(-1/5). Unlike `**`, this vectorises."""
    high_bits = np.int32(np.float64(r).view(np.int64) >> 32)
    root = np.int64(_INITIAL_GUESS_BITS - (np.int64(high_bits // 5) << 32)).view(np.float64)
    for _ in range(4):
        square = root * root
        root *= 1.2 - 0.2 * (r * root) * (square * square)
    return root * root


@jit_serial_fastmath
def _compute_window_sums(
    x: Array, y: Array, h: float, starts: Array, stops: Array, offsets: Array
) -> Array:
    """Sum K, K', K (y_j - y_i) and K' (y_j - y_i) over starts[i] <= j < stops[i], for each i."""
    sums, distances = np.empty((4, *offsets.shape)), np.empty(len(x))
    for i in range(len(x)):
        window_x, window_y = x[starts[i] : stops[i]], y[starts[i] : stops[i]]
        # Storing these stops reassociation from adding a tiny offset to x[i] first.
        for j in range(len(window_x)):
            distances[j] = x[i] - window_x[j]
        for node_index, offset in enumerate(offsets[i]):
            weight_sum = weight_slope_sum = residual_sum = residual_slope_sum = 0.0
            for j in range(len(window_x)):
                displacement, dy = distances[j] + offset, window_y[j] - y[i]
                r = abs(displacement)
                taper = max(1 - r * (1 / h), 0.0)
                common_factor = _compute_singular_factor(r) * taper
                weight = common_factor * taper
                slope = (
                    -common_factor * (_SINGULARITY_EXPONENT * taper + r * (2 / h)) / displacement
                )
                weight_sum += weight
                weight_slope_sum += slope
                residual_sum += weight * dy
                residual_slope_sum += slope * dy
            sums[0, i, node_index], sums[1, i, node_index] = weight_sum, weight_slope_sum
            sums[2, i, node_index], sums[3, i, node_index] = residual_sum, residual_slope_sum
    return sums
