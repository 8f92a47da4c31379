"""Randomised quasi-Monte Carlo quadrature over R^d, for integrands singular at the sites.

Each site gets blocks of scrambled Sobol points, with uniform directions and with radii from a
mixture of five distributions. With delta = min(the site's separation, 1), they are:

- cusp: CDF (r / delta)^exponent within delta, which matches the singularity;
- uniform: uniform in volume within delta, since a small exponent concentrates the cusp's points;
- tail: survival function delta / r beyond delta;
- log: uniform in log r from delta to `_TAIL_RADIUS`, beyond which the integrands decay;
- far: survival function `_TAIL_RADIUS` / r beyond that radius.

A point's weight is the reciprocal of the combined density of all sites' points (multiple importance
sampling), so each weighted sum is an unbiased estimate of its integral.
"""

import numpy as np
from scipy.special import ndtri

from sobolab.checks import Array
from sobolab.graphs.kernels import compute_ball_volume
from sobolab.interpolation.matern.radial import map_tiles
from sobolab.native.jit import jit_serial_fastmath

_MIXTURE_WEIGHTS = (6 / 32, 5 / 32, 15 / 32, 5 / 32, 1 / 32)  # in the order listed above
_TAIL_RADIUS = 4.0
# Within this fraction of delta, integrand / density is constant or decreases towards the site.
# Smaller radii are therefore clipped to it, which avoids cancellation in the points' coordinates.
_MIN_RELATIVE_RADIUS = 1e-6


class QuadratureRule:
    """Quadrature `points` and `weights`.

    Site i has delta = scales[i], and block_counts[i] blocks of `block_size` points.
    """

    def __init__(
        self,
        sites: Array,
        scales: Array,
        block_counts: Array,
        block_size: int,
        exponent: float,
        seed: int,
    ) -> None:
        from scipy.stats import qmc  # deferred: the import takes almost a second

        d, point_counts = sites.shape[1], block_size * block_counts
        # The blocks partition one sequence. Each has low discrepancy if block_size is a power of 2.
        sequence = qmc.Sobol(d + 1, bits=52, seed=seed)
        blocks = [sequence.random(block_size) for _ in range(block_counts.sum())]
        uniform = np.concatenate(blocks).clip(2.0**-53)
        directions = ndtri(uniform[:, 1:])
        radii = _sample_radii(uniform[:, 0], np.repeat(scales, point_counts), exponent, d)
        offsets = directions * (radii / np.linalg.norm(directions, axis=1))[:, None]
        self.points = np.repeat(sites, point_counts, axis=0) + offsets

        coordinates, log_ranges = np.ascontiguousarray(sites.T), np.log(_TAIL_RADIUS / scales)

        def compute_tile_density(rows: slice) -> Array:
            return _compute_density(
                self.points[rows], coordinates, point_counts, scales, 1 / log_ranges, exponent
            )

        densities = np.concatenate(list(map_tiles(compute_tile_density, len(self.points))))
        self.weights = d * compute_ball_volume(d) / densities


def _sample_radii(uniform: Array, scales: Array, exponent: float, d: int) -> Array:
    """Map `uniform` variates to radii, by the inverse CDF of each mixture component."""
    cumulative_weights = np.cumsum((0, *_MIXTURE_WEIGHTS))
    component = np.searchsorted(cumulative_weights, uniform) - 1
    component_weights = np.take(_MIXTURE_WEIGHTS, component)
    quantile = ((uniform - cumulative_weights[component]) / component_weights).clip(1e-12)
    component_radii = [
        scales * np.maximum(quantile ** (1 / exponent), _MIN_RELATIVE_RADIUS),
        scales * np.maximum(quantile ** (1 / d), _MIN_RELATIVE_RADIUS),
        scales / quantile,
        scales * (_TAIL_RADIUS / scales) ** quantile,
        _TAIL_RADIUS / quantile,
    ]
    return np.choose(component, component_radii)


@jit_serial_fastmath
def _compute_density(
    points: Array,
    sites: Array,
    point_counts: Array,
    scales: Array,
    inverse_log_ranges: Array,
    exponent: float,
) -> Array:
    """Return, at each point, the sum over sites of point count * density of log r / r^d."""
    d, n = sites.shape
    w_cusp, w_uniform, w_tail, w_log, w_far = _MIXTURE_WEIGHTS
    densities, radii, terms = np.zeros(len(points)), np.empty(n), np.empty(n)
    for point in range(len(points)):
        radii[:] = 0.0
        for axis in range(d):
            for i in range(n):
                radii[i] += (points[point, axis] - sites[axis, i]) ** 2
        for i in range(n):
            r = radii[i] = np.sqrt(radii[i])
            outer = w_log * inverse_log_ranges[i] if r < _TAIL_RADIUS else w_far * _TAIL_RADIUS / r
            terms[i] = w_tail * scales[i] / r + outer
        for i in range(n):
            if radii[i] < scales[i]:
                ratio = radii[i] / scales[i]
                terms[i] = w_cusp * exponent * ratio**exponent + w_uniform * d * ratio**d
        for _ in range(d):
            for i in range(n):
                terms[i] /= radii[i]
        for i in range(n):
            densities[point] += point_counts[i] * terms[i]
    return densities
