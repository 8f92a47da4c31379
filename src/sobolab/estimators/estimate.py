"""The default estimate: a Gaussian process, its smoothed residuals, and local linear regression.

    estimate = process
               + graph_weight * Laplacian-smoothed residuals
               + local_linear_weight * (local linear fit - process)

The last two terms are cross-validated only within the data, so they are tapered linearly to zero
as a query's relative distance (see `DataSupport`) goes from 1/2 to 1.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from sobolab.checks import Array
from sobolab.estimators.geometry import DataSupport
from sobolab.estimators.local.extension import LocalInterpolator, LocalLinearBlend
from sobolab.estimators.process.posterior import GaussianProcess
from sobolab.graphs.neighbour_index import NeighbourIndex

_MIN_METRIC_SCALE = 0.03  # much below this, rounding error would break ties between neighbours


class EstimateTerms(NamedTuple):
    """The three summands of the estimate, with their weights applied."""

    process: Array
    graph: Array
    local_linear: Array


@dataclass(frozen=True)
class CombinedEstimate:
    process: GaussianProcess
    residual_interpolator: LocalInterpolator  # of the smoothed residuals, in the process's metric
    local_linear: LocalLinearBlend
    graph_weight: float
    local_linear_weight: float
    bounds: Array  # (lower, upper): the sum is clipped to them

    def __call__(self, queries: Array) -> Array:
        return self.sum_terms(self.compute_terms(queries))

    def compute_terms(self, queries: Array) -> EstimateTerms:
        process_mean = self.process(queries)
        taper = np.clip(2 - 2 * self.support.compute_relative_distance(queries), 0, 1)
        residuals = self.residual_interpolator(queries * compute_metric_scales(self.process))
        graph_term = self.graph_weight * residuals
        local_linear_term = self.local_linear_weight * (self.local_linear(queries) - process_mean)
        return EstimateTerms(process_mean, taper * graph_term, taper * local_linear_term)

    def sum_terms(self, terms: EstimateTerms) -> Array:
        return np.clip(terms.process + terms.graph + terms.local_linear, *self.bounds)

    @cached_property
    def support(self) -> DataSupport:
        return DataSupport(NeighbourIndex(self.local_linear.sites.points))


def compute_metric_scales(process: GaussianProcess) -> Array:
    """Return the factor for each coordinate that maps points to the process's fitted metric."""
    length_scales = process.kernel.length_scales
    return np.maximum(length_scales.min() / length_scales, _MIN_METRIC_SCALE)
