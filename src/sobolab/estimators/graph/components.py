"""Shrinkage of the means of a graph's components, which the Laplacian's penalty leaves free.

The means are modelled as normal about a common mean. Their standard deviation has a uniform prior,
and is integrated out on a grid (Gelman et al., "Bayesian Data Analysis", 2013, section 5.4).
"""

from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from sobolab.checks import Array

_MIN_COMPONENT_COUNT = 4  # with fewer, the data say too little about the spread of the means
_GRID_SIZE = 60


class ComponentShrinkage(NamedTuple):
    shifts: Array  # to add to each node's fitted value
    variance_changes: Array  # to add to each node's posterior variance
    trace_change: float


def shrink_component_means(
    components: Array, y: Array, weights: Array, noise_level: float
) -> ComponentShrinkage:
    """Return the changes to a fit that preserves the weighted mean of `y` in each component."""
    totals = np.bincount(components, weights)
    shifts, variance_changes = np.zeros((2, len(totals)))
    if (is_labelled := totals > 0).sum() < _MIN_COMPONENT_COUNT or not noise_level:
        return ComponentShrinkage(shifts[components], variance_changes[components], 0.0)
    # In units of the noise level.
    standardised = (y - y[weights.argmax()]) / noise_level
    means = np.bincount(components, weights * standardised)[is_labelled] / totals[is_labelled]
    variances = 1 / totals[is_labelled]
    max_std = np.ptp(means) + np.sqrt(np.median(variances))
    stds = np.geomspace(np.sqrt(variances.min() / len(means)) / 10, max_std, _GRID_SIZE)[:, None]

    precisions = 1 / (variances + stds**2)
    total_precisions = precisions.sum(axis=1, keepdims=True)
    residuals = means - precisions @ means[:, None] / total_precisions
    deviances = np.sum(precisions * residuals**2 - np.log(precisions), axis=1)
    posterior = softmax(np.log(stds / np.sqrt(total_precisions))[:, 0] - deviances / 2)

    fractions = variances * precisions  # of the way to the common mean
    mean_shifts = posterior @ (moves := -fractions * residuals)
    changes = fractions**2 / total_precisions - fractions * variances + (moves - mean_shifts) ** 2
    shifts[is_labelled] = noise_level * mean_shifts
    variance_changes[is_labelled] = noise_level**2 * posterior @ changes
    trace_change = -posterior @ np.sum(fractions * (1 - precisions / total_precisions), axis=1)
    return ComponentShrinkage(shifts[components], variance_changes[components], float(trace_change))
