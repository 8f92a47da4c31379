"""Propagation of class labels over a graph: their harmonic extension, corrected for few labels.

With few labels the harmonic extension u is nearly constant, so one class wins almost everywhere
(Calder, Cook, Thorpe and Slepcev, "Poisson learning", 2020). We model it as

    u = mean + contrast * (probability - class proportion),

and solve for the probability. The class proportions are unknown, and equal ones would split a
large class. So several are tried, and the classes with the least normalised cut are kept.
"""

import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from sobolab.checks import Array, convert_to_pandas, require_memory
from sobolab.graphs.graph import Graph, validate_graph
from sobolab.graphs.laplacian import Laplacian
from sobolab.linalg.solve.path import extend_harmonically
from sobolab.native.progress import WRAPPER_PATHS, show_progress

UNLABELLED = -1
_MAX_CORRECTED_LABEL_FRACTION = 0.2  # with more labels, the harmonic extension is not degenerate
_SINGLE_LABEL_SOFTNESS = 3
_LARGE_CLASS_NODES, _NODES_PER_SPREAD = 1500, 150
_PROPORTION_UPDATES = 3
_REQUIRED_CUT_RATIO = 1.05  # by which a candidate must beat the first


def propagate_labels(graph: Graph, labels: ArrayLike) -> Array:
    """Score every class at every node, from the labels of a few nodes. Nothing needs tuning.

    Parameters
    ----------
    graph
        From `radius_graph`, `knn_graph` or `Graph.from_adjacency`.
    labels
        A class for each node, of any sortable type. -1, None or NaN marks an unlabelled node.

    Returns
    -------
    ndarray of shape (n, n_classes)
        A column for each class, in sorted order. The largest score in a row gives the node's class.
        Scores are not probabilities: `LaplacianClassifier` calibrates them. In a component with
        no label they are NaN, with a warning.

    Examples
    --------
    >>> from sobolab import radius_graph
    >>> propagate_labels(radius_graph([0, 1, 2, 3], radius=1), ["b", None, None, "a"]).argmax(1)
    array([1, 1, 0, 0])
    """
    classes, codes = encode_classes(labels, validate_graph(graph).n, "labels")
    scores = compute_class_scores(graph, np.arange(graph.n), codes, len(classes))
    warn_unreachable(np.isnan(scores[:, 0]), "their scores are NaN")
    return scores


def encode_classes(labels: Any, n: int, name: str) -> tuple[Array, Array]:
    """Return the sorted classes, and each label's index among them or `UNLABELLED`."""
    labels = convert_to_pandas(labels)
    is_masked = np.ma.getmask(labels)
    # A list is not converted directly, since NumPy would turn a NaN among text into "nan".
    # Nor is a nullable integer column, which would become floating-point.
    has_numpy_dtype = isinstance(getattr(labels, "dtype", None), np.dtype)
    values = np.asarray(labels, None if has_numpy_dtype else object)
    if values.shape != (n,):
        raise ValueError(f"{name} must have length {n}, one per row, but has shape {values.shape}")
    is_labelled = ~(pd.isna(values) | is_masked)
    marker = "-1" if values.dtype.kind == "U" else UNLABELLED
    is_labelled[is_labelled] = values[is_labelled] != marker
    known = values[is_labelled]
    if known.dtype == object:
        is_labelled[is_labelled] = known != "-1"
        known = pd.Series(values[is_labelled], dtype=object).infer_objects().to_numpy()
    if not known.size:
        raise ValueError(f"{name} has no label: every entry is -1, None or NaN")
    if known.dtype.kind in "fc" and not (np.isfinite(known) & (known == known.round())).all():
        raise ValueError(
            f"Unknown label type: {name} has continuous or infinite values, and not classes. "
            "For a numeric response, use denoise or LaplacianRegressor"
        )
    codes = np.full(n, UNLABELLED)
    try:
        classes, codes[is_labelled] = np.unique(known, return_inverse=True)
    except TypeError as error:
        raise ValueError(f"the classes in {name} must be of one type: {error}") from None
    return classes, codes


def warn_unreachable(is_unreachable: Array, consequence: str) -> None:
    if is_unreachable.any():
        warnings.warn(
            f"{is_unreachable.sum()} row(s), from row {is_unreachable.argmax()}, have no path to "
            f"a label in the graph, so {consequence}",
            skip_file_prefixes=WRAPPER_PATHS,
        )


@show_progress("propagating labels")
def compute_class_scores(graph: Graph, row_nodes: Array, codes: Array, class_count: int) -> Array:
    """Return the (node, class) scores, from rows that each have a node and a class code."""
    description = f"{class_count:,} classes at {graph.n:,} nodes"
    require_memory(64.0 * graph.n * class_count, description, "merge the rare classes")
    L, is_known = graph.inner, codes != UNLABELLED
    entries = codes[is_known] * L.n + graph.position[row_nodes[is_known]]
    counts = np.bincount(entries, minlength=class_count * L.n).reshape(class_count, L.n)
    is_labelled = (totals := counts.sum(axis=0)) > 0
    options = _choose_label_strength(L.n, int(is_labelled.sum()), class_count)
    scores = extend_harmonically(L, is_labelled, counts / np.maximum(totals, 1), *options)

    sizes, label_counts = np.bincount(L.components), np.bincount(L.components, is_labelled)
    members, ends = np.argsort(L.components, stable=True), np.cumsum(sizes)
    has_few_labels = (label_counts > 1) & (label_counts <= _MAX_CORRECTED_LABEL_FRACTION * sizes)
    for component in np.flatnonzero(has_few_labels):
        nodes = members[ends[component] - sizes[component] : ends[component]]
        class_counts = counts[:, nodes[is_labelled[nodes]]].sum(axis=1)
        if len(classes := np.flatnonzero(class_counts)) > 1:
            scores[np.ix_(classes, nodes)] = _correct_scores(
                L.extract_component(nodes),
                scores[classes].take(nodes, axis=1),
                is_labelled[nodes],
                class_counts[classes] / class_counts.sum(),
            )
    return scores.T[graph.position]


def _choose_label_strength(n: int, label_count: int, class_count: int) -> tuple[float, float]:
    """Return the `softness` and the `spread` of `extend_harmonically`.

    A lone label that is imposed has an influence proportional to its degree, so it is softened. In
    a large class, the extension is a spike at each label, so labels are spread to their neighbours,
    as in weighted nonlocal Laplacian learning (Shi, Osher and Zhu, 2017).
    """
    if label_count > _MAX_CORRECTED_LABEL_FRACTION * n:
        return 0.0, 0.0
    rarity = min(class_count / label_count, 1)
    excess_class_size = max(n / class_count - _LARGE_CLASS_NODES, 0)
    return _SINGLE_LABEL_SOFTNESS * rarity**4, (1 - rarity) * excess_class_size / _NODES_PER_SPREAD


def _correct_scores(L: Laplacian, u: Array, is_labelled: Array, frequencies: Array) -> Array:
    """Return the candidate scores of least normalised cut (Shi and Malik, 2000)."""
    adjacency, best_cut, best_scores = L.build_adjacency(), np.inf, u
    row_lengths = np.diff(L.indptr)
    for index, (scores, classes) in enumerate(_iter_candidates(u, is_labelled, frequencies)):
        is_cut = np.repeat(classes, row_lengths) != classes.take(adjacency.indices)
        node_cuts = np.add.reduceat(adjacency.data * is_cut, L.indptr[:-1])
        cuts, volumes = np.bincount(classes, node_cuts), np.bincount(classes, L.degree)
        cut = np.sum(cuts[volumes > 0] / volumes[volumes > 0])
        if (cut := cut * (_REQUIRED_CUT_RATIO if index else 1)) < best_cut:
            best_cut, best_scores = cut, scores
    return best_scores


def _iter_candidates(
    u: Array, is_labelled: Array, frequencies: Array
) -> Iterator[tuple[Array, Array]]:
    """Yield (class, node) scores and their classes: for updated proportions, and then `u` itself.

    Probabilities near 0 and 1 with the mean p have the variance p (1 - p), which gives the
    contrast. Each class takes the geometric mean of its own contrast and the pooled one.
    """
    means = u.mean(axis=1, where=~is_labelled, keepdims=True)
    variances = u.var(axis=1, where=~is_labelled, keepdims=True, mean=means) + 1e-30
    contrast = min(np.sqrt(variances.sum() / max(1 - np.sum(means**2), 1e-30)), 1)
    # At a low contrast, the means reflect the labelled nodes' degrees and not the class sizes.
    proportions = contrast * means + (1 - contrast) * frequencies[:, None]
    for _ in range(1 + _PROPORTION_UPDATES):
        own_contrasts = np.sqrt(variances / np.maximum(proportions * (1 - proportions), 1e-30))
        scores = proportions + (u - means) / np.sqrt(contrast * own_contrasts)
        scores[:, is_labelled] = u[:, is_labelled]
        yield scores, (classes := scores.argmax(axis=0))
        proportions = np.bincount(classes, minlength=len(u))[:, None] / len(classes)
    yield u, u.argmax(axis=0)
