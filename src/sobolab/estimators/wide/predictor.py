"""Prediction for new rows from a wide fit, with the interface of `ProbabilisticPredictor`."""

from dataclasses import dataclass, field

import numpy as np

from sobolab.checks import Array
from sobolab.estimators.graph.nodes import Neighbourhoods, NodeSet, hash_rows
from sobolab.estimators.variance_model import Prediction, compute_conformal_interval
from sobolab.io.features import FeatureSet


@dataclass(frozen=True)
class WideUncertainty:
    standard_errors: Array  # of each node
    prior_std: float  # the standard error far from the data
    noise_level: float  # of a response of weight 1
    median_weight: float
    conformal_scores: Array  # |out-of-fold error| / predicted standard deviation, ascending


@dataclass(frozen=True)
class WidePredictor:
    """The weighted mean of `node_values` over the nearest nodes, plus a linear function."""

    nodes: NodeSet
    node_values: Array
    slopes: Array
    bounds: Array
    is_undetermined: Array  # whether each node's graph component has no response
    uncertainty: WideUncertainty | None = None
    # Consecutive calls on one array of codes share its neighbour search.
    _last_search: list = field(default_factory=list, repr=False)

    @property
    def features(self) -> FeatureSet:
        return self.nodes.features

    def __call__(self, codes: Array) -> Array:
        linear_values, neighbourhoods = self._locate(codes)
        return np.clip(linear_values + neighbourhoods.weights @ self.node_values, *self.bounds)

    def is_outside(self, codes: Array) -> Array:
        """Return whether each row is far from the nodes, has an unseen level or is undetermined."""
        is_undetermined = self._locate(codes)[1].weights @ self.is_undetermined > 0.5
        is_far = self._compute_relative_distance(codes) > 1
        return is_far | is_undetermined | self.features.has_unseen_level(codes)

    def predict_with_uncertainty(self, codes: Array, weights: Array | None = None) -> Prediction:
        model = self.uncertainty
        assert model is not None
        excess_distance = np.maximum(2 * self._compute_relative_distance(codes) - 1, 0)
        standard_errors = np.hypot(
            self._locate(codes)[1].weights @ model.standard_errors,
            excess_distance * model.prior_std,
        )
        weights = np.full(len(codes), model.median_weight) if weights is None else weights
        return Prediction(self(codes), standard_errors, model.noise_level / np.sqrt(weights))

    def compute_interval(self, prediction: Prediction, level: float) -> tuple[Array, Array]:
        assert self.uncertainty is not None
        scores = self.uncertainty.conformal_scores
        return compute_conformal_interval(prediction, scores, level, self.bounds)

    def _compute_relative_distance(self, codes: Array) -> Array:
        distances = self._locate(codes)[1].distances
        return distances / self.nodes.support.radius if distances.any() else distances

    def _locate(self, codes: Array) -> tuple[Array, Neighbourhoods]:
        points = self.nodes.transform_codes(codes)
        hashes = hash_rows(points)
        for last_hashes, neighbourhoods in self._last_search[:]:
            if np.array_equal(last_hashes, hashes):
                return points @ self.slopes, neighbourhoods
        self._last_search[:] = [(hashes, neighbourhoods := self.nodes.find_neighbourhoods(points))]
        return points @ self.slopes, neighbourhoods
