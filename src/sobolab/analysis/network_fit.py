"""Laplacian smoothing of a table's target on a user-supplied network."""

from collections.abc import Sequence

import numpy as np

from sobolab.analysis.column_roles import ColumnRoles
from sobolab.analysis.fit_result import (
    FitResult,
    mask_incomplete_rows,
    read_responses,
    summarise_model,
)
from sobolab.analysis.model_file import NetworkModel, serialise_network_model
from sobolab.checks import Array
from sobolab.estimators.assessment import HeldOutErrors, cross_validate, run_node_test
from sobolab.estimators.graph.replicates import aggregate_by_node, build_node_sample, denoise_sample
from sobolab.estimators.sample import Sample
from sobolab.graphs.graph import Graph
from sobolab.io.edges import Network
from sobolab.io.table import Table
from sobolab.native.progress import rename_step

_MIN_CONNECTED_NODES = 10  # so that every training fold can estimate the noise level


def fit_network(
    table: Table,
    roles: ColumnRoles,
    network: Network,
    missing: Sequence[str],
    null: float | str,
    seed: int,
) -> FitResult:
    """Denoise the target on `network`, test for a signal, and cross-validate.

    Rows with the same node are merged. A node with no row is interpolated from the other nodes.
    """
    assert roles.node is not None
    table, y, weights = read_responses(table, roles, missing)
    node_indices, graph = network.row_nodes, network.graph
    is_complete = node_indices >= 0
    weights = mask_incomplete_rows(table, weights, is_complete)
    sample = build_node_sample(*(x[is_complete] for x in (node_indices, y, weights))).labelled
    node_weights = aggregate_by_node(sample, graph.n)[1]
    labelled_counts = np.bincount(graph.components, node_weights > 0)
    if labelled_counts.max() < _MIN_CONNECTED_NODES:
        raise ValueError(
            f"a fit needs {_MIN_CONNECTED_NODES} nodes with a response in one connected "
            f"component, but the edge list connects at most {labelled_counts.max():.0f}"
        )

    rename_step("tuning")
    fit, is_sample_outlier = denoise_sample(graph, sample)
    is_outlier = np.zeros(len(y), bool)
    is_outlier[np.flatnonzero(is_complete)[sample.original_indices]] = is_sample_outlier
    sample = sample.select_rows(~is_sample_outlier)
    rename_step("fitting")
    noise_std = fit.noise_level / np.sqrt(np.median(sample.weights))
    model = NetworkModel(
        table.names[roles.node],
        network.node_names,
        np.clip(fit.values, *sample.bounds),
        fit.standard_errors,
        noise_std,
        sample.bounds,
    )
    # An unknown node has index -1, which selects the appended NaN.
    fitted, standard_errors = (
        np.append(array, np.nan)[node_indices] for array in (model.values, model.standard_errors)
    )
    rename_step("testing")
    test, tested_row_count = run_node_test(graph, sample, null, seed)
    rename_step("cross-validating")
    is_isolated = is_complete & (graph.degrees[node_indices] == 0)
    return FitResult(
        table=table,
        y=y,
        weights=weights,
        is_complete=is_complete,
        is_outlier=is_outlier,
        fitted=fitted,
        standard_errors=standard_errors,
        graph=graph,
        tuning_curves=fit.curves,
        test=test,
        tested_row_count=tested_row_count,
        test_caveat=None,
        held_out_rmse=_compute_network_rmse(graph, sample, seed),
        model_summary=summarise_model(
            fit, {"process": 0.0, "graph": 1.0, "planes": 0.0}, importances={}
        ),
        warnings=network.warnings
        + [f"the node has no edge: {table.format_rows(is_isolated)}"] * bool(is_isolated.any()),
        serialised_model=serialise_network_model(model),
        network_model=model,
        node_values=model.values,
    )


def _compute_network_rmse(graph: Graph, sample: Sample, seed: int) -> HeldOutErrors:
    """Cross-validate `denoise` against the weighted mean of each node's neighbours.

    Where a method has no prediction, it falls back to the training mean.
    """
    adjacency = graph.adjacency()

    def predict_fold(training_sample: Sample, queries: Array) -> dict[str, Array]:
        values, node_weights = aggregate_by_node(training_sample, graph.n)
        nodes = queries[:, 0].astype(int)
        with np.errstate(invalid="ignore"):
            neighbour_means = adjacency @ (node_weights * values) / (adjacency @ node_weights)
        predictions = {
            "sobolab": denoise_sample(graph, training_sample)[0].values,
            "knn": neighbour_means,
        }
        return {
            name: np.nan_to_num(node_values[nodes], nan=training_sample.sites.mean)
            for name, node_values in predictions.items()
        }

    return cross_validate(sample, predict_fold, len(sample.y), seed)
