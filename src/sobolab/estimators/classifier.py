"""Label propagation as a scikit-learn classifier."""

import warnings
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import ClassifierMixin
from sklearn.utils import Tags, check_array
from sklearn.utils.validation import check_is_fitted, check_non_negative, column_or_1d

from sobolab.checks import Array
from sobolab.estimators.base import FeatureEstimator
from sobolab.estimators.class_model import ClassFit, complete_scores, compute_probabilities
from sobolab.estimators.graph.nodes import NodeSet
from sobolab.estimators.propagation import UNLABELLED, encode_classes, warn_unreachable
from sobolab.graphs.graph import Graph
from sobolab.native.progress import WRAPPER_PATHS, show_progress

# Up to these sizes, a sparse matrix is searched faster as a dense one.
_MAX_DENSE_FEATURES, _MAX_DENSE_ENTRIES = 2000, 100_000_000


class LaplacianClassifier(ClassifierMixin, FeatureEstimator):
    """Semi-supervised classification on a neighbourhood graph, with nothing to tune.

    It applies `propagate_labels` to a kNN graph with Gaussian weights, on which equal rows of X
    share a node. A new point takes the weighted mean of its nearest nodes' scores.

    Parameters
    ----------
    n_neighbors : int, default=10
        The number of neighbours in the graph, and of a new point.
    scale : bool, default=True
        Whether to scale each feature separately, unless their ranges show a common unit, as those
        of pixels do. If False, or if X is sparse, distances are Euclidean in X.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The classes, sorted.
    transduction_ : ndarray of shape (n_samples,)
        The class of each training row: its own label if it has one, and -1 if it is unreachable.
    unreachable_ : ndarray of shape (n_samples,)
        Whether each training row has no path to a label in the graph. `fit` warns if any has none.
    label_distributions_ : ndarray of shape (n_samples, n_classes)
        The class probabilities of each training row.
    graph_ : Graph
        The graph on the distinct rows of X.

    Examples
    --------
    >>> X = np.r_[np.linspace(0, 1, 50), np.linspace(3, 4, 50)][:, None]
    >>> y = ["low", *[-1] * 98, "high"]
    >>> LaplacianClassifier().fit(X, y).predict([[0.9], [3.1]]).tolist()
    ['low', 'high']
    """

    def __init__(self, *, n_neighbors: int = 10, scale: bool = True) -> None:
        self.n_neighbors = n_neighbors
        self.scale = scale

    @show_progress("fitting")
    def fit(self, X: Any, y: ArrayLike) -> Self:
        """Propagate the labels to the unlabelled rows.

        Parameters
        ----------
        X : array_like, sparse matrix or DataFrame of shape (n_samples, n_features), or Graph
            The features, or a graph of your own with a node for each sample.
        y : array_like of shape (n_samples,)
            The classes. -1, None or NaN marks an unlabelled row. As an exception, if y consists
            of -1 and 1, they are two classes, with a warning.

        Returns
        -------
        LaplacianClassifier
            The fitted estimator.
        """
        self.__dict__.pop("_fit", None)  # a failed fit must not leave the previous one
        if y is None:
            raise ValueError("fit requires y to be passed, but the target y is None")
        if isinstance(X, Graph):
            self._nodes, self.graph_, row_nodes = None, X, np.arange(X.n)
            self.classes_, codes = _encode_target(y, X.n)
        else:
            X, features = self._encode_rows(X, accept_sparse="csr")
            self.classes_, codes = _encode_target(y, X.shape[0])
            scale = self.scale and not sparse.issparse(X)
            is_small = X.shape[1] <= _MAX_DENSE_FEATURES and np.prod(X.shape) <= _MAX_DENSE_ENTRIES
            X = X.toarray() if sparse.issparse(X) and is_small else X
            self._nodes, row_nodes = NodeSet.from_codes(X, features, scale, self.n_neighbors)
            self.graph_ = self._nodes.build_weighted_graph()
        fit = ClassFit(self.graph_, row_nodes, codes, len(self.classes_))
        self._scores = (
            complete_scores(self._nodes, fit.scores) if self._nodes else np.nan_to_num(fit.scores)
        )
        self.unreachable_ = np.isnan(fit.scores[row_nodes, 0])
        predicted_codes = self._scores.argmax(axis=1)[row_nodes]
        self.transduction_ = self.classes_[np.where(codes == UNLABELLED, predicted_codes, codes)]
        if self.unreachable_.any():
            dtype = self.classes_.dtype if self.classes_.dtype.kind in "if" else object
            self.transduction_ = self.transduction_.astype(dtype)
            self.transduction_[self.unreachable_] = UNLABELLED
        warn_unreachable(self.unreachable_, "transduction_ is -1; unreachable_ identifies them")
        self._fit = fit
        return self

    def predict(self, X: Any) -> Array:
        """Return the most probable class of each row, and warn of rows that reach no label.

        Parameters
        ----------
        X : array_like, sparse matrix or DataFrame of shape (n_queries, n_features)
            The query rows. After a fit on a graph, the columns are its nodes, and the entries are
            the weights of the edges from the queries to them.

        Returns
        -------
        ndarray of shape (n_queries,)
            The classes.
        """
        codes = self._score_queries(X).argmax(axis=1)
        return self.classes_[codes]

    @show_progress("predicting probabilities")
    def predict_proba(self, X: Any) -> Array:
        """Return the probabilities of `classes_`, for `X` as in `predict`.

        They are calibrated by cross-validation on the labelled rows, at the first call.
        """
        return compute_probabilities(self._score_queries(X), self._fit.inverse_temperature)

    @property
    @show_progress("calibrating probabilities")
    def label_distributions_(self) -> Array:
        check_is_fitted(self)
        probabilities = compute_probabilities(self._scores, self._fit.inverse_temperature)
        return probabilities[self._fit.row_nodes]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    @show_progress("predicting")
    def _score_queries(self, X: Any) -> Array:
        check_is_fitted(self)
        if self._nodes is None:
            weights = _normalise_edge_weights(X, self.graph_.n)
        else:
            codes = self._encode_queries(X, self._nodes.features, accept_sparse="csr")
            weights = self._nodes.find_neighbourhoods(self._nodes.transform_codes(codes)).weights
        is_reached = ~np.isnan(self._fit.scores[:, 0])
        warn_unreachable(weights @ is_reached == 0, "their predictions are guesses")
        return weights @ self._scores


def _encode_target(y: Any, n: int) -> tuple[Array, Array]:
    y = y if hasattr(y, "__len__") else np.asarray(y)
    y = column_or_1d(y, warn=True) if np.ndim(y) == 2 else y
    classes, codes = encode_classes(y, n, "y")
    if classes.tolist() == [1] and set(np.asarray(y, object)) == {UNLABELLED, 1}:
        warnings.warn(
            "y has only -1 and 1, so -1 is a class, not unlabelled",
            skip_file_prefixes=WRAPPER_PATHS,
        )
        return np.unique(y, return_inverse=True)
    return classes, codes


def _normalise_edge_weights(X: Any, node_count: int) -> sparse.csr_array:
    if isinstance(X, Graph):
        raise ValueError("X must hold edge weights, not a Graph: its classes are in transduction_")
    weights = sparse.csr_array(check_array(X, accept_sparse="csr", dtype=np.float64))
    if weights.shape[1] != node_count:
        raise ValueError(
            f"after a fit on a graph, X must hold edge weights to its {node_count} nodes, "
            f"but has {weights.shape[1]} columns"
        )
    check_non_negative(weights, "the edge weights X")
    totals = weights.sum(axis=1)
    return sparse.diags_array(1 / np.where(totals > 0, totals, 1)) @ weights
