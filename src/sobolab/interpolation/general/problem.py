"""The data and space of an interpolation problem, and the scales that primal and dual share."""

import numpy as np
from scipy.spatial import KDTree
from scipy.special import softmax

from sobolab.checks import Array
from sobolab.interpolation.general.expansion import list_exponents
from sobolab.interpolation.general.quadrature import QuadratureRule

_RADIUS_RATIO = 3  # between consecutive intermediate patch radii
_NEIGHBOUR_COUNT = 20  # sites in the widest patch, so the patches' overlap is similar for every d


class InterpolationProblem:
    """Sites centred on the origin, their scaled values, and the space W^{k,p}."""

    def __init__(self, sites: Array, values: Array, k: int, p: float) -> None:
        self.sites, self.values, self.k, self.p = sites, values, k, p
        self.n, self.d = sites.shape
        # With few sites, each has hundreds of quadrature points, enough to fit more coefficients.
        self.has_few_sites = self.n <= 32
        self.q = p / (p - 1)
        self.alphas = list_exponents(range(k + 1), self.d)
        self.orders = np.array([sum(alpha) for alpha in self.alphas])
        self.top_order_rows = slice(int(np.argmax(self.orders)), None)  # the derivatives of order k

        # Near a site, the minimiser is a polynomial plus a term of order r^cusp_exponent.
        self.cusp_exponent = (k * p - self.d) / (p - 1)
        # nu is the order of the Matern function with that cusp. As p tends to 1, the cusp becomes
        # much smoother than the minimiser is between sites, so nu is capped near its p = 2 value.
        max_nu = max(k - self.d / 2 + 0.25, 1) if p < 2 else np.inf
        self.nu = min(self.cusp_exponent / 2, max_nu)

        # The minimiser decays over a length of at most about 1, which caps every local scale.
        distances, neighbours = KDTree(sites).query(sites, k=[2, _NEIGHBOUR_COUNT + 1])
        self.separations = np.minimum(distances[:, 0], 1)
        self.max_radii = np.clip(distances[:, 1], 2.5 * self.separations, 3)
        # The search interval for the log length scale of the Matern and Green's functions.
        self.log_length_bounds = np.log([np.median(self.separations) / 10, 3])
        self._neighbour_differences = np.abs(values - np.append(values, 0)[neighbours[:, 0]])

    def compute_wide_radii(self) -> list[Array]:
        """Return patch radii: 2 * separations, max_radii, and a geometric sequence between them.

        Only a site with a close neighbour needs the intermediate radii. They are 0 for the others.
        """
        radii, radius = [2 * self.separations, self.max_radii], 2 * _RADIUS_RATIO * self.separations
        while (is_needed := 1.5 * radius < self.max_radii).any():
            radii.append(np.where(is_needed, radius, 0))
            radius = _RADIUS_RATIO * radius
        return radii

    def compute_evaluation_limit(self, base_count: int) -> int:
        """Scale up `base_count` for few sites (cheap evaluations) or many radii (slow descent)."""
        intermediate_count = len(self.compute_wide_radii()) - 2
        return base_count * (1 + 2 * self.has_few_sites + max(intermediate_count - 5, 0))

    def build_quadrature(self, block_size: int, min_point_count: int, seed: int) -> QuadratureRule:
        """Build a rule, doubling `block_size` until it has at least `min_point_count` points."""
        block_counts = self._compute_block_counts()
        while block_size * block_counts.sum() < min_point_count:
            block_size *= 2
        # Within r of a site, the primal and dual integrals are O(r^cusp_exponent), or O(r^d) if
        # the integrand is smooth.
        exponent = min(self.cusp_exponent, self.d / 2)
        return QuadratureRule(
            self.sites, self.separations, block_counts, block_size, exponent, seed
        )

    def _compute_block_counts(self) -> Array:
        """Allocate one block per site, and about n more in proportion to each bump's norm^p."""
        amplitudes = np.maximum(np.abs(self.values), self._neighbour_differences)
        with np.errstate(divide="ignore"):
            log_powers = self.p * np.log(amplitudes)
        fractions = softmax(log_powers + (self.d - self.k * self.p) * np.log(self.separations))
        return 1 + (self.n * fractions).astype(int)
