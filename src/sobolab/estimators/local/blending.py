"""Cross-validated selection of a weighted ensemble of local linear fits.

The weights come from a fixed number of steps of greedy forward selection with replacement (Caruana,
Niculescu-Mizil, Crew and Ksikes, "Ensemble selection from libraries of models", 2004).
"""

from dataclasses import fields, replace

import numpy as np

from sobolab.checks import Array
from sobolab.estimators.local.extension import (
    MAX_NEIGHBOURS,
    NEIGHBOUR_COUNTS,
    RIDGES,
    LocalLinearBlend,
    evaluate_baselines,
    evaluate_local_fits,
)
from sobolab.estimators.local.neighbours import Neighbours
from sobolab.estimators.local.piecewise_linear import (
    PiecewiseLinear,
    compute_quantile_knots,
    fit_additive_trend,
    fit_rank_warp,
)
from sobolab.estimators.sample import Folds, Sample
from sobolab.graphs.neighbour_index import NeighbourIndex

_MIN_DISTINCT_FRACTION = 0.95  # with fewer sites per row, a table counts as having repeated rows
_SELECTION_STEPS = 20  # the ensemble weights are multiples of 1 / _SELECTION_STEPS


def tune_blend(
    sample: Sample, folds: Folds, metric_scales: Array, is_linear: bool
) -> tuple[LocalLinearBlend, Array]:
    """Return the best blend, and its out-of-fold predictions at the test rows of `folds`.

    The candidates measure distance in three warps: the coordinates times `metric_scales`, and the
    rank-warped coordinates with and without `metric_scales`. With `is_linear=False`, only averages
    are candidates.
    """
    knots, bounds = compute_quantile_knots(sample.points), sample.bounds
    identity, rank_warp = PiecewiseLinear(knots, knots), fit_rank_warp(sample.points, knots)
    warps = [identity.scale(metric_scales), rank_warp.scale(metric_scales), rank_warp]

    fold_baselines, fold_residuals = [], []
    for training, queries in zip(folds.training_samples, folds.queries, strict=True):
        sites = training.sites
        trend = fit_additive_trend(sites, knots)
        fold_baselines.append(evaluate_baselines(sites, trend, queries))
        site_baselines = evaluate_baselines(sites, trend, sites.points)
        fold_residuals.append(sites.values[:, None] - site_baselines)
    baselines, residuals = np.concatenate(fold_baselines), np.concatenate(fold_residuals)

    # One column per candidate: the two baselines, then the local fits, flattened from `shape`.
    shape = len(warps), len(NEIGHBOUR_COUNTS), len(RIDGES), 2
    columns = [np.clip(baselines, *bounds)]
    for warp in warps:
        neighbours = _find_fold_neighbours(folds, warp)
        neighbour_residuals = residuals.take(neighbours.indices, axis=0)
        for coefficients in neighbours.iter_coefficients(NEIGHBOUR_COUNTS, RIDGES):
            fits = evaluate_local_fits(coefficients, neighbour_residuals, baselines, bounds)
            columns.append(fits.reshape(len(baselines), -1))
    predictions = np.hstack(columns)

    is_allowed = np.ones(predictions.shape[1], bool)
    # The smallest neighbourhood is nearly the nearest site alone, which helps only if rows repeat.
    has_repeats = len(sample.points) < _MIN_DISTINCT_FRACTION * len(sample.y)
    is_allowed[2:].reshape(shape)[:, 0] = has_repeats
    if not is_linear:
        is_allowed[1::2] = False  # the additive trend as the baseline
        is_allowed[2:].reshape(shape)[:, :, :-1] = False  # the finite ridges
    errors = (predictions[:, is_allowed] - folds.y[:, None]) * folds.sqrt_weights[:, None]
    weights = np.zeros(predictions.shape[1])
    weights[is_allowed] = _select_ensemble_weights(errors)

    local_weights = weights[2:].reshape(shape)
    warp_indices = np.flatnonzero(local_weights.any(axis=(1, 2, 3)))
    blend = LocalLinearBlend(
        sites=sample.sites,
        trend=fit_additive_trend(sample.sites, knots),
        warps=[warps[i] for i in warp_indices],
        local_weights=local_weights[warp_indices],
        global_weights=weights[:2],
        bounds=bounds,
    )
    return blend, predictions @ weights


def _find_fold_neighbours(folds: Folds, warp: PiecewiseLinear) -> Neighbours:
    """Find each test row's neighbours in its fold, as indices into all the folds' sites."""
    by_fold, offset = [], 0
    for training, queries in zip(folds.training_samples, folds.queries, strict=True):
        index = NeighbourIndex(warp(training.points))
        neighbours = Neighbours.find(index, training.sites.weights, warp(queries), MAX_NEIGHBOURS)
        by_fold.append(replace(neighbours, indices=neighbours.indices + offset))
        offset += len(training.points)
    arrays = ([getattr(fold, field.name) for fold in by_fold] for field in fields(Neighbours))
    return Neighbours(*map(np.concatenate, arrays))


def _select_ensemble_weights(errors: Array) -> Array:
    """Return a weight for each column of `errors` (row, candidate). The weights sum to 1."""
    # Down-weight rows on which all candidates have large errors, so that outliers do not dominate.
    row_rms = np.sqrt(np.mean(errors**2, axis=1, keepdims=True))
    errors = errors / (np.maximum(row_rms, 3 * np.sqrt(np.mean(row_rms**2))) + 1e-300)
    gram, selection_counts = errors.T @ errors, np.zeros(errors.shape[1])
    for _ in range(_SELECTION_STEPS):
        costs = 2 * gram @ selection_counts + gram.diagonal()
        # Take the first minimum within rounding error, so that the units of y have no effect.
        selection_counts[np.argmax(costs <= costs.min() + 1e-9 * abs(costs.min()))] += 1
    return selection_counts / _SELECTION_STEPS
