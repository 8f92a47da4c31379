"""A classifier on a graph: class scores, their cross-validation, and calibrated probabilities."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import log_softmax, softmax

from sobolab.checks import Array
from sobolab.estimators.graph.nodes import NodeSet
from sobolab.estimators.propagation import UNLABELLED, compute_class_scores
from sobolab.graphs.graph import Graph

_FOLD_COUNT = 5
_TARGET_SCORED_ROWS = 1000  # no further fold starts once this many rows are scored
_UNREACHABLE_SCORE_FACTOR = 0.25
_PRIOR_LOG_STD = 0.5  # of the inverse temperature


@dataclass(frozen=True)
class ClassFit:
    """Labels propagated from rows, each of which has a node of `graph` and a class code."""

    graph: Graph
    row_nodes: Array
    codes: Array
    class_count: int
    groups: Array | None = None  # rows of one group are held out together
    seed: int = 0

    @cached_property
    def scores(self) -> Array:
        """The (node, class) scores. They are NaN at a node with no path to a label."""
        return compute_class_scores(self.graph, self.row_nodes, self.codes, self.class_count)

    @cached_property
    def held_out(self) -> tuple[Array, Array]:
        """The indices of labelled rows, and their scores when their fold is unlabelled.

        Folds are stratified. A class that lies within one fold is never held out.
        """
        rows = np.flatnonzero(self.codes != UNLABELLED)
        codes, rng = self.codes[rows], np.random.default_rng(self.seed)
        units = (self.row_nodes if self.groups is None else self.groups)[rows]
        _, first_rows, row_units, _ = np.unique_all(units)
        unit_order = np.lexsort([rng.random(len(first_rows)), codes[first_rows]])
        folds = np.argsort(unit_order)[row_units] % _FOLD_COUNT
        scored_rows, scores = np.empty(0, int), np.empty((0, self.class_count))
        for fold in range(_FOLD_COUNT):
            test_rows = rows[(folds == fold) & np.isin(codes, codes[folds != fold])]
            if test_rows.size and len(scored_rows) < _TARGET_SCORED_ROWS:
                training_codes = self.codes.copy()
                training_codes[test_rows] = UNLABELLED
                arguments = self.graph, self.row_nodes, training_codes, self.class_count
                fold_scores = compute_class_scores(*arguments)[self.row_nodes[test_rows]]
                scored_rows, scores = np.r_[scored_rows, test_rows], np.r_[scores, fold_scores]
        return scored_rows, scores

    @cached_property
    def inverse_temperature(self) -> float:
        """The posterior mode for temperature scaling (Guo et al., 2017) on the held-out rows.

        The prior's centre is typical of images and citation networks. With one label per class,
        nothing is held out, and the prior decides.
        """
        rows, scores = self.held_out
        is_reached = ~np.isnan(scores[:, 0])
        logits, codes = _compress_scores(scores[is_reached]), self.codes[rows[is_reached]]
        log_ratios = np.linspace(-4, 2, 61)
        candidates = (3.5 + 2 * np.log(self.class_count)) * np.exp(log_ratios)
        log_likelihoods = [
            log_softmax(candidate * logits, axis=1)[np.arange(len(codes)), codes].sum()
            for candidate in candidates
        ]
        return candidates[np.argmax(log_likelihoods - (log_ratios / _PRIOR_LOG_STD) ** 2 / 2)]


def complete_scores(nodes: NodeSet, scores: Array) -> Array:
    """Give each unreachable node the scores of the nearest other nodes, at a lower confidence."""
    is_unreachable = np.isnan(scores[:, 0])
    factors = np.where(is_unreachable, _UNREACHABLE_SCORE_FACTOR, 1)[:, None]
    return factors * nodes.fill_unreachable(scores, is_unreachable)


def compute_probabilities(scores: Array, inverse_temperature: float) -> Array:
    return softmax(inverse_temperature * _compress_scores(scores), axis=1)


def _compress_scores(scores: Array) -> Array:
    """Centre each row, and compress the extreme scores that occur next to a label."""
    return np.arcsinh(2 * (scores - scores.mean(axis=1, keepdims=True))) / 2
