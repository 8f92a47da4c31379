"""Cross-validated errors of the regressor and its baselines, and a test of dependence on X."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from sobolab.checks import Array
from sobolab.estimators.geometry import GraphBuilder, Scaling
from sobolab.estimators.graph.replicates import aggregate_by_node, get_site_nodes
from sobolab.estimators.model import FitSettings, tune_model
from sobolab.estimators.predictor import evaluate_in_batches
from sobolab.estimators.sample import Sample
from sobolab.estimators.wide.model import WideFit
from sobolab.graphs.graph import Graph
from sobolab.graphs.neighbour_index import build_neighbour_index
from sobolab.io.features import FeatureSet
from sobolab.smoothing.signal import MIN_GROUPS, SignalTestResult, signal_test

FOLD_COUNT = 5
MAX_SCORED_ROWS, MAX_TESTED_ROWS = 10_000, 20_000
TARGET_SCORED_ROWS = 1000  # no further fold starts once this many rows are scored
_MIN_RELATIVE_SINGULAR_VALUE = 1e-6  # above the jitter of coincident rows
KNN_NEIGHBOUR_COUNTS = (1, 2, 3, 5, 7, 10, 15, 25, 40)
Transform = Callable[[Array], Array]  # maps a sample's points to the coordinates of distances


@dataclass(frozen=True)
class HeldOutErrors:
    """Each method's weighted root-mean-square error on rows excluded from fitting and tuning.

    The field names are keys of summary.json.
    """

    rows: int  # the number of scored rows
    sobolab: float
    knn: float
    mean: float
    linear: float | None = None  # None for a network, which has no features


def cross_validate(
    sample: Sample,
    predict: Callable[[Sample, Array], dict[str, Array]],
    max_scored_rows: int,
    seed: int,
) -> HeldOutErrors:
    """Score the methods of `predict`, and the training mean, on held-out folds of `sample`.

    `predict(training, queries)` returns predictions by method name, fitted on `training` alone.
    """
    fold_predictions, fold_indices = [], []
    for training, test_indices in sample.iter_folds(FOLD_COUNT, max_scored_rows, seed):
        predictions = predict(training, sample.get_row_points(test_indices))
        predictions = predictions | {"mean": np.full(len(test_indices), training.sites.mean)}
        fold_predictions.append(predictions)
        fold_indices.append(test_indices)
        if sum(map(len, fold_indices)) >= TARGET_SCORED_ROWS:
            break
    rows = np.concatenate(fold_indices)

    def compute_rmse(method: str) -> float:
        errors = np.concatenate([fold[method] for fold in fold_predictions]) - sample.y[rows]
        return float(np.sqrt(np.average(errors**2, weights=sample.weights[rows])))

    rmse_by_method = {method: compute_rmse(method) for method in fold_predictions[0]}
    return HeldOutErrors(len(rows), **rmse_by_method)


def compute_held_out_errors(
    sample: Sample, features: FeatureSet, settings: FitSettings
) -> HeldOutErrors:
    """Run nested cross-validation: tune each method within each fold. All rows must be labelled."""

    def predict_fold(training: Sample, queries: Array) -> dict[str, Array]:
        scaling, tuning, _ = tune_model(training, features, settings)
        return {
            "sobolab": evaluate_in_batches(tuning.estimate, scaling(queries)),
            "knn": _predict_tuned_knn(training, scaling, queries, settings.seed),
            "linear": _predict_least_squares(training, queries),
        }

    return cross_validate(sample, predict_fold, MAX_SCORED_ROWS, settings.seed)


def compute_wide_held_out_errors(fit: WideFit) -> HeldOutErrors:
    """Run nested cross-validation on the fit's graph, which does not depend on the responses."""

    def get_points(node_column: Array) -> Array:
        return fit.nodes.points[node_column[:, 0].astype(int)]

    def predict_fold(training: Sample, queries: Array) -> dict[str, Array]:
        fold_fit = WideFit(fit.nodes, fit.graph, training, fit.settings)
        return {
            "sobolab": fold_fit.node_values[queries[:, 0].astype(int)],
            "knn": _predict_tuned_knn(
                training, get_points, queries, fit.settings.seed, TARGET_SCORED_ROWS
            ),
            "linear": fold_fit.ridge(get_points(queries)),
        }

    return cross_validate(fit.used_sample, predict_fold, TARGET_SCORED_ROWS, fit.settings.seed)


def run_node_test(
    graph: Graph, sample: Sample, null: float | str, seed: int
) -> tuple[SignalTestResult | None, int]:
    """Return `run_dependence_test`'s results, for the means of a node sample on `graph`."""
    values, weights = aggregate_by_node(sample, graph.n)
    groups = None
    if sample.groups is not None:
        groups = np.full(graph.n, sample.groups[0])
        groups[get_site_nodes(sample)[sample.site_indices]] = sample.groups
        if len(np.unique(groups[weights > 0])) < MIN_GROUPS:
            return None, 0
    test = signal_test(graph, values, null=null, rng=seed, groups=groups, weights=weights)
    return test, len(sample.points)


def run_dependence_test(
    sample: Sample, features: FeatureSet, null: float | str, seed: int
) -> tuple[SignalTestResult | None, int]:
    """Return the sign-flip test of the mean `null`, and the number of rows tested.

    Rows of one group flip together. With fewer than `MIN_GROUPS` groups, return (None, 0).

    The graph is independent of y. It has a node per row, not per site: a feature with three levels
    has three sites, and three signs give no power. Jitter of 1e-7 gives coincident rows a few
    random neighbours each.
    """
    rng, n = np.random.default_rng(seed), len(sample.y)
    rows = np.sort(rng.choice(n, min(n, MAX_TESTED_ROWS), replace=False))
    groups = None if sample.groups is None else sample.groups[rows]
    if groups is not None and len(np.unique(groups)) < MIN_GROUPS:
        return None, 0
    scaling = Scaling.from_points(sample.points, features.scale_indices)
    points = scaling(sample.get_row_points(rows))
    if len(sample.points) < n:
        points = points + rng.normal(0, 1e-7, points.shape)
    y, weights = sample.y[rows], sample.weights[rows]
    graph = _build_test_graph(points)
    return signal_test(graph, y, null=null, rng=rng, groups=groups, weights=weights), len(rows)


def _build_test_graph(points: Array) -> Graph:
    """Return the kNN graph, joined with that of the whitened points if features are correlated.

    Without whitening, a contrast between correlated features does not affect the neighbours.
    """
    graph = GraphBuilder()(points)
    U, singular_values, _ = np.linalg.svd(points - points.mean(axis=0), full_matrices=False)
    rank = np.count_nonzero(singular_values > _MIN_RELATIVE_SINGULAR_VALUE * singular_values[0])
    if rank < 2 or singular_values[0] < 3 * singular_values[rank - 1]:
        return graph
    return Graph.from_adjacency(graph.adjacency() + GraphBuilder()(U[:, :rank]).adjacency())


def _predict_least_squares(sample: Sample, queries: Array) -> Array:
    """Predict by weighted least squares, with minimum-norm slopes if features are collinear."""
    sites, ranges = sample.sites, np.ptp(sample.points, axis=0)
    centre = np.average(sample.points, 0, sites.weights)
    scales = np.where(ranges > 0, ranges, np.inf)
    sqrt_weights = np.sqrt(sites.weights / sites.weights.max())
    design = (sample.points - centre) / scales * sqrt_weights[:, None]
    slopes = np.linalg.lstsq(design, (sites.values - sites.mean) * sqrt_weights, rcond=1e-10)[0]
    return sites.mean + (queries - centre) / scales @ slopes


def _predict_tuned_knn(
    sample: Sample,
    scaling: Transform,
    queries: Array,
    seed: int,
    max_scored_rows: int = MAX_SCORED_ROWS,
) -> Array:
    """Predict with the kNN candidate of least cross-validated error."""
    squared_errors = 0.0
    for training, rows in sample.iter_folds(FOLD_COUNT, max_scored_rows, seed):
        predictions = _predict_knn_candidates(training, scaling, sample.get_row_points(rows))
        squared_errors += sample.weights[rows] @ (predictions - sample.y[rows, None]) ** 2
    return _predict_knn_candidates(sample, scaling, queries)[:, np.argmin(squared_errors)]


def _predict_knn_candidates(sample: Sample, scaling: Transform, queries: Array) -> Array:
    """Return a column of predictions for each k: uniformly weighted, then by inverse distance."""
    # Rows of one site are sorted by response. Shuffle them, or ties would be broken with a bias.
    rows = np.random.default_rng(0).permutation(len(sample.y))
    index = build_neighbour_index(scaling(sample.get_row_points(rows)))
    squared_distances, neighbours = index.find_nearest(scaling(queries), max(KNN_NEIGHBOUR_COUNTS))
    y, weights = sample.y[rows[neighbours]], sample.weights[rows[neighbours]]
    k_indices = np.minimum(KNN_NEIGHBOUR_COUNTS, index.n) - 1
    weightings = weights, weights / (np.sqrt(squared_distances) + 1e-12)
    running_means = ((w * y).cumsum(axis=1) / w.cumsum(axis=1) for w in weightings)
    return np.hstack([means[:, k_indices] for means in running_means])
