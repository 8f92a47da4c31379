"""The drawing of a network, coloured by its fitted values."""

import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from scipy import sparse
from scipy.sparse.csgraph import connected_components, dijkstra
from scipy.spatial.distance import cdist

from sobolab.checks import Array
from sobolab.graphs.graph import Graph
from sobolab.plotting.theme import GREY, SEQUENTIAL, TEXT_WIDTH, panels

_MAX_DRAWN_NODES, _MAX_DRAWN_EDGES = 20_000, 30_000
_PIVOT_COUNT = 20
_MAX_REFINED_NODES, _REFINEMENT_STEPS = 1000, 40


def plot_network(graph: Graph, values: Array, target: str) -> Figure:
    """Draw `graph`, or the part of a large one that is nearest to its node of highest degree."""
    adjacency, title = graph.adjacency(), ""
    if graph.n > _MAX_DRAWN_NODES:
        distances = dijkstra(adjacency, indices=graph.degrees.argmax(), unweighted=True)
        nodes = np.argsort(distances, stable=True)[:_MAX_DRAWN_NODES]
        adjacency, values = adjacency[nodes][:, nodes], values[nodes]
        title = f"{len(nodes):,} of the {graph.n:,} nodes"
    points, edges = compute_layout(adjacency), sparse.triu(adjacency, format="coo")
    pairs = np.column_stack(edges.coords)[:: edges.nnz // _MAX_DRAWN_EDGES + 1]

    figure, (axes,) = panels(figsize=(TEXT_WIDTH, 4.6))
    opacity = np.clip(20 / np.sqrt(len(pairs) + 1), 0.1, 0.6)
    axes.add_collection(
        LineCollection(list(points[pairs]), colors=GREY, linewidths=0.4, alpha=opacity, zorder=0)
    )
    size, has_value = np.clip(9000 / len(points), 1.5, 45), ~np.isnan(values)
    x, y = points.T
    axes.scatter(
        x[~has_value], y[~has_value], s=size, color="none", edgecolors=GREY, linewidths=0.4
    )
    markers = axes.scatter(
        x[has_value], y[has_value], c=values[has_value], s=size, cmap=SEQUENTIAL, linewidths=0
    )
    figure.colorbar(markers, shrink=0.7).set_label(f"fitted {target}", parse_math=False)
    axes.set(aspect="equal", title=title)
    axes.set_axis_off()
    return figure


def compute_layout(adjacency: sparse.csr_array) -> Array:
    """Return planar coordinates. The components are placed in rows, the largest first."""
    labels = connected_components(adjacency, directed=False)[1]
    order, sizes = np.argsort(labels, stable=True), np.bincount(labels)
    adjacency, starts = adjacency[order][:, order], np.cumsum(sizes) - sizes
    points, row_width = np.empty((len(labels), 2)), 1.5 * np.sqrt(len(labels))
    left = top = row_height = 0.0
    for label in np.argsort(-sizes, stable=True):
        nodes = slice(starts[label], starts[label] + sizes[label])
        layout = _embed_component(adjacency[nodes, nodes]) if sizes[label] > 2 else np.eye(2)
        layout = (layout - layout.min(axis=0))[: sizes[label]]
        layout *= np.sqrt(sizes[label] - 1) / (layout.max() or 1.0)
        width, height = layout.max(axis=0) + 1
        if left + width > row_width:
            left, top, row_height = 0.0, top + row_height, 0.0
        points[order[nodes]] = layout * [1, -1] + (left, -top)
        left, row_height = left + width, max(row_height, height)
    return points


def _embed_component(adjacency: sparse.csr_array) -> Array:
    """Fit planar distances to hop counts: by pivot MDS (Brandes and Pich, 2006), then SMACOF."""
    n, rng = adjacency.shape[0], np.random.default_rng(0)
    is_refined = n <= _MAX_REFINED_NODES
    pivots = rng.permutation(n)[:_PIVOT_COUNT]
    distances = dijkstra(adjacency, indices=None if is_refined else pivots, unweighted=True)
    squares = (distances[pivots] if is_refined else distances).T ** 2
    squares -= squares.mean(axis=0)
    U, singular_values, _ = np.linalg.svd(squares - squares.mean(axis=1)[:, None], False)
    points = U[:, :2] * np.sqrt(singular_values[:2])
    points += rng.normal(0, 0.1 * points.std() / n**0.25, (n, 2))  # separates equivalent nodes
    for _ in range(_REFINEMENT_STEPS if is_refined else 0):
        ratios = distances / (cdist(points, points) + np.eye(n))
        points = (ratios.sum(axis=1)[:, None] * points - ratios @ points) / n
    return points
