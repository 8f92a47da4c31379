"""Prediction for new rows: from feature codes to a mean, a standard error and an interval."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sobolab.checks import Array
from sobolab.estimators.estimate import CombinedEstimate
from sobolab.estimators.geometry import DataSupport, Scaling
from sobolab.estimators.variance_model import Prediction, VarianceModel, compute_conformal_interval
from sobolab.graphs.kdtree import build_tree
from sobolab.graphs.neighbour_index import NeighbourIndex
from sobolab.io.features import FeatureSet
from sobolab.native.blas import limit_blas_threads

_BATCH_ROWS = 4096


@dataclass(frozen=True)
class Predictor:
    """A callable that maps feature codes to point predictions."""

    features: FeatureSet
    scaling: Scaling
    estimate: Callable[[Array], Array]  # takes scaled points
    site_points: Array  # the labelled sites, scaled

    def __call__(self, codes: Array) -> Array:
        return evaluate_in_batches(self.estimate, self.transform_codes(codes))

    def is_outside(self, codes: Array) -> Array:
        """Return whether each row lies outside the data's support or has an unseen level."""
        distances = self.support.compute_relative_distance(self.transform_codes(codes))
        return (distances > 1) | self.features.has_unseen_level(codes)

    def transform_codes(self, codes: Array) -> Array:
        """Return the scaled points of the rows `codes`."""
        return self.scaling(self.features.expand_codes(codes))

    @cached_property
    def support(self) -> DataSupport:
        return DataSupport(NeighbourIndex(self.site_points))


@dataclass(frozen=True)
class ProbabilisticPredictor(Predictor):
    """The predictor of the default estimate, which also gives standard errors and intervals."""

    estimate: CombinedEstimate
    variance_model: VarianceModel

    def predict_with_uncertainty(self, codes: Array, weights: Array | None = None) -> Prediction:
        """Predict new responses of precision `weights`, by default the median training weight."""
        return self.predict_at_points(self.transform_codes(codes), weights)

    @limit_blas_threads()
    def predict_at_points(self, points: Array, weights: Array | None = None) -> Prediction:
        """Predict as `predict_with_uncertainty` does, at scaled points."""
        outputs, estimate = np.empty((3, len(points))), self.estimate
        for rows in _iter_batches(points):
            batch, batch_weights = points[rows], None if weights is None else weights[rows]
            terms = estimate.compute_terms(batch)
            standard_errors, noise_stds = self.variance_model.predict_uncertainty(
                batch, estimate, terms, estimate.process.predict_variance(batch), batch_weights
            )
            outputs[:, rows] = estimate.sum_terms(terms), standard_errors, noise_stds
        return Prediction(*outputs)

    def compute_interval(self, prediction: Prediction, level: float) -> tuple[Array, Array]:
        """Return the lower and upper limits of a prediction interval for a new response."""
        scores = self.variance_model.conformal_scores
        return compute_conformal_interval(prediction, scores, level, self.estimate.bounds)

    @property
    def support(self) -> DataSupport:
        return self.estimate.support


@limit_blas_threads()
def evaluate_in_batches(estimate: Callable[[Array], Array], points: Array) -> Array:
    values = np.empty(len(points))
    for rows in _iter_batches(points):
        values[rows] = estimate(points[rows])
    return values


def _iter_batches(points: Array) -> Iterator[Array]:
    """Yield batches of row indices in k-d tree order, so that their neighbours stay in cache."""
    rows = build_tree(points).order if len(points) > _BATCH_ROWS else np.arange(len(points))
    return (rows[start : start + _BATCH_ROWS] for start in range(0, len(points), _BATCH_ROWS))
