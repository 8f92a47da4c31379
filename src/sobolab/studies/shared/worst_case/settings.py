"""Settings and grid parameters for the smoother's response to a family of signals."""

import math
from typing import Annotated, Any

from pydantic import Field

from sobolab.designs.domains import radius_for
from sobolab.studies.shared.settings import Count, Dimensions, KernelName, Positive, Section, Sizes

# By dimension, for n <= 32,000. The cosine family must extend beyond the worst-case frequency.
_MAX_FREQUENCY_INDEX = {1: 150, 2: 50, 3: 20, 4: 12, 5: 10}


class WorstCaseSettings(Section):
    dimensions: Dimensions = [1, 2, 3, 4, 5]
    sizes: Sizes = [1000, 2000, 4000, 8000, 16000, 32000]
    replicates: Count = 4
    M: Annotated[Positive, Field(le=100)] = 2.0
    degree_constant: Positive = 2.0  # doubled in d = 1, where one gap disconnects the graph
    kernel: KernelName = "boxcar"

    @property
    def in_regime(self) -> bool:
        """Whether the sizes are as close to the asymptotic regime as the defaults are.

        A larger `M` or `degree_constant` brings the graph's radius closer to the worst-case
        signal's wavelength; in d = 3, n must grow by `resolution_factor` to compensate. With a
        smaller `M`, the unsmoothed test needs a larger n to detect any signal in the ball. A
        smaller `degree_constant` violates assumption (R1).
        """
        resolution_factor = (self.M / 2) ** 3 * (self.degree_constant / 2) ** 2.5
        size_factor = max(resolution_factor, (1.5 / self.M) ** 4)
        is_large_enough = (
            self.sizes[0] >= 1000 * size_factor and self.sizes[-1] >= 32_000 * size_factor
        )
        return (
            (size_factor <= 1 or is_large_enough)
            and self.degree_constant >= 2
            and self.replicates >= 3
        )

    def describe_grid(self) -> dict[str, Any]:
        """Return the arguments of `declare_grid`."""
        return {
            "sizes": self.sizes,
            "replicates": self.replicates,
            "kernel": self.kernel,
            "M": self.M,
            "radius": self.compute_radius,
            "k": lambda point: min(round(self._compute_degree(point)), point.n - 1),
            "highest": compute_highest_index,
        }

    def compute_radius(self, point: Any) -> float:
        return radius_for(point.domain, point.d, point.n, self._compute_degree(point))

    def _compute_degree(self, point: Any) -> float:
        return self.degree_constant * (2 if point.d == 1 else 1) * math.log(point.n)


def compute_highest_index(point: Any) -> int:
    return round(_MAX_FREQUENCY_INDEX[point.d] * max(1, point.n / 32_000) ** (2 / (4 + point.d)))
