"""Laplacian smoothing as a scikit-learn estimator."""

import warnings
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin
from sklearn.utils import check_array
from sklearn.utils.validation import check_is_fitted, column_or_1d

from sobolab.checks import (
    Array,
    convert_to_pandas,
    encode_labels,
    validate_array,
    validate_real_array,
    validate_vector,
    validate_weights,
)
from sobolab.estimators.base import FeatureEstimator
from sobolab.estimators.geometry import GraphBuilder
from sobolab.estimators.graph.nodes import NodeSet
from sobolab.estimators.graph.paper_estimator import LaplacianFit
from sobolab.estimators.graph.replicates import build_node_sample
from sobolab.estimators.limits import MAX_FEATURES, validate_problem_size
from sobolab.estimators.model import DefaultFit, FitSettings
from sobolab.estimators.sample import Sample
from sobolab.estimators.wide.model import WideFit
from sobolab.io.features import FeatureSet
from sobolab.io.frames import mark_geographic_features
from sobolab.native.progress import WRAPPER_PATHS, show_progress


class LaplacianRegressor(RegressorMixin, FeatureEstimator):
    """Self-tuning regression with prediction intervals, on numbers, dates and categories.

    The default estimate is a Matern Gaussian process with a length scale for each feature, plus
    Laplacian smoothing of its residuals on a neighbourhood graph, blended with local linear
    regression. Cross-validation selects the weight of each term. On the training rows,
    `predict(X)` equals `fitted_values_`.

    With over 64 features, the estimate is `denoise` on the kNN graph of all the rows, including
    those of weight 0. Cross-validation blends in ridge regression as far as it predicts better.

    Setting `rho`, `order`, `radius` or `extension="voronoi"` selects the paper's estimator instead.
    It minimises sum_i w_i (y_i - f_i)^2 + rho f' L^order f, where equal rows of X share one node.
    Stein's unbiased risk estimate (SURE) selects `rho` and `order` if they are not set.

    Parameters
    ----------
    rho : float, optional
        The penalty weight of the paper's estimator.
    order : {1, 2}, optional
        The power of L in the penalty. By default SURE selects it, but it is 1 if `rho` is set or
        the graph has over 20,000 nodes.
    n_neighbors : int, default=10
        The number of neighbours in the kNN graph.
    radius : float, optional
        If set, use a radius graph with this radius, in scaled units, instead of the kNN graph.
    kernel : {"boxcar", "gaussian", "exponential", "quadratic"}, default="boxcar"
        The kernel that gives the edge weights of a radius graph.
    extension : {"linear", "average", "voronoi"}, default="linear"
        How fitted values are extended to new points: by local linear regression, by local
        averaging, or, as in the paper, by the value at the nearest point.
    scale : bool, default=True
        Whether to scale each feature separately. If False, distances are Euclidean in X. They are
        Euclidean too for over 64 features whose ranges show a common unit, as those of pixels do.
    lonlat : pair of str or int, optional
        The names or indices of the longitude and latitude columns, in degrees. Distances in these
        two columns are measured on the sphere.
    random_state : int, default=0
        The seed of the cross-validation folds.

    Attributes
    ----------
    fitted_values_ : ndarray of shape (n_samples,)
        The estimate at each training row. It is NaN, with a warning, for rows outside the data
        whose graph component has no response.
    standard_errors_ : ndarray of shape (n_samples,)
        The standard errors of `predict(X, return_std=True)`. For the paper's estimator they
        include the noise only, not the bias.
    noise_level_ : float
        The estimated standard deviation of a response of weight 1.
    degrees_of_freedom_ : float
        The trace of the smoother matrix. For the default estimate it is an approximation.
    rho_, order_, prediction_rho_
        The parameters of the Laplacian smoothing. `prediction_rho_` equals `rho_`.
    tuning_curve_ : dict of ndarray
        The `order`, `rho` and `risk` of each candidate. The arrays are empty if `rho` is set.
    outliers_ : ndarray of shape (n_samples,)
        Whether each response is a gross outlier, which the default estimate ignores.
    graph_ : Graph
        The graph on the distinct rows of X. For the default estimate it has only the rows that
        affect the fit.

    Examples
    --------
    >>> x = np.linspace(0, 1, 300)[:, None]
    >>> y = np.sin(6 * x[:, 0]) + np.random.default_rng(0).normal(0, 0.2, 300)
    >>> model = LaplacianRegressor().fit(x, y)
    >>> round(model.noise_level_, 1), model.predict([[0.25], [0.75]]).round()
    (0.2, array([ 1., -1.]))
    """

    def __init__(
        self,
        *,
        rho: float | None = None,
        order: int | None = None,
        n_neighbors: int = 10,
        radius: float | None = None,
        kernel: str = "boxcar",
        extension: str = "linear",
        scale: bool = True,
        lonlat: Sequence[str | int] | None = None,
        random_state: int = 0,
    ) -> None:
        self.rho = rho
        self.order = order
        self.n_neighbors = n_neighbors
        self.radius = radius
        self.kernel = kernel
        self.extension = extension
        self.scale = scale
        self.lonlat = lonlat
        self.random_state = random_state

    @show_progress("fitting")
    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Fit the model.

        Parameters
        ----------
        X : array_like or DataFrame of shape (n_samples, n_features)
            The features. A DataFrame may have columns of dates and categories.
        y : array_like of shape (n_samples,)
            The responses. They may be NaN where `sample_weight` is 0.
        sample_weight : array_like of shape (n_samples,), optional
            The precision of each response. A row of weight 0 still gets a fitted value.
        groups : array_like of shape (n_samples,), optional
            A label for each row. Rows of one group may have correlated noise, and are held out
            together in cross-validation.

        Returns
        -------
        LaplacianRegressor
            The fitted estimator.
        """
        self.__dict__.pop("_fit", None)  # a failed fit must not leave the previous one
        graph_builder = GraphBuilder(self.n_neighbors, self.radius, self.kernel)
        settings = FitSettings(
            graph_builder, self.rho, self.order, self.extension, self.scale, self.random_state
        )
        codes, features, rows = self._validate_rows(X, y, sample_weight, groups)
        fit: DefaultFit | LaplacianFit | WideFit
        if features.coordinate_count > MAX_FEATURES:
            nodes, row_nodes = NodeSet.from_codes(codes, features, self.scale, self.n_neighbors)
            sample = build_node_sample(row_nodes, *rows)
            fit = WideFit(nodes, graph_builder(nodes.points), sample, settings)
        else:
            sample = Sample.from_rows(features.expand_codes(codes), *rows)
            fit_class = LaplacianFit if settings.is_laplacian_only else DefaultFit
            fit = fit_class(sample, features, settings)
        self._fit = fit
        self.graph_, self.rho_, self.order_ = fit.graph, fit.rho, fit.order
        self.prediction_rho_ = fit.rho
        self.outliers_ = fit.is_outlier
        if self.outliers_.any():
            warnings.warn(
                f"{self.outliers_.sum()} response(s), from row {self.outliers_.argmax()}, are "
                "outliers and do not affect the fit; outliers_ identifies them",
                skip_file_prefixes=WRAPPER_PATHS,
            )
        undetermined_rows = np.flatnonzero(sample.broadcast_to_rows(fit.is_undetermined))
        if undetermined_rows.size:
            warnings.warn(
                f"{undetermined_rows.size} row(s), from row {undetermined_rows[0]}, are in a graph "
                "component with no response, so their fitted values are NaN",
                skip_file_prefixes=WRAPPER_PATHS,
            )
        return self

    @show_progress("predicting")
    def predict(self, X: ArrayLike, return_std: bool = False) -> Array | tuple[Array, Array]:
        """Predict the mean response, and warn if any row is `outside` the data.

        Parameters
        ----------
        X : array_like or DataFrame of shape (n_queries, n_features)
            The query rows.
        return_std : bool, default=False
            Whether to return the standard errors too.

        Returns
        -------
        mean : ndarray of shape (n_queries,)
            The estimate of the regression function.
        standard_error : ndarray of shape (n_queries,)
            The standard error of `mean`, including bias. Returned only if `return_std` is True.
        """
        codes = self._encode_and_warn_outside(X)
        if return_std:
            return self._fit.predict_with_uncertainty(codes)[:2]
        return self._fit.predictor(codes)

    @show_progress("predicting")
    def predict_interval(
        self, X: ArrayLike, level: float = 0.95, sample_weight: ArrayLike | None = None
    ) -> tuple[Array, Array]:
        """Return a prediction interval for a new response, from a new group if fitted with groups.

        Parameters
        ----------
        X : array_like or DataFrame of shape (n_queries, n_features)
            The query rows.
        level : float, default=0.95
            The coverage probability, strictly between 0 and 1.
        sample_weight : array_like of shape (n_queries,), optional
            The precision of each new response. By default it is the median training weight.

        Returns
        -------
        low, high : ndarray of shape (n_queries,)
            The limits of the interval.
        """
        codes, weights = self._encode_and_warn_outside(X), None
        if sample_weight is not None:
            weights = validate_weights(sample_weight, len(codes), "sample_weight")
            if not weights.all():
                raise ValueError(
                    "sample_weight must be positive for a new response, "
                    f"but is 0 in row {weights.argmin()}"
                )
        prediction = self._fit.predict_with_uncertainty(codes, weights)
        return self._fit.probabilistic_predictor.compute_interval(prediction, level)

    def outside(self, X: ArrayLike) -> Array:
        """Return whether each row of `X` is outside the training data.

        A row is outside if it has an unseen category level, or if its distance to the nearest
        training point exceeds twice the 99th percentile of those points' fifth-neighbour distances.
        """
        predictor = self._checked_fit.predictor
        return predictor.is_outside(self._encode_queries(X, predictor.features))

    @property
    def fitted_values_(self) -> Array:
        return self._checked_fit.values

    @property
    def noise_level_(self) -> float:
        return self._checked_fit.noise_level

    @property
    def tuning_curve_(self) -> dict[str, Array]:
        curves = self._checked_fit.curves
        return {
            name: np.array(
                [x for curve in curves for x in np.resize(getattr(curve, name), len(curve.rho))]
            )
            for name in ("order", "rho", "risk")
        }

    @property
    def standard_errors_(self) -> Array:
        return self._checked_fit.standard_errors

    @property
    def degrees_of_freedom_(self) -> float:
        return self._checked_fit.degrees_of_freedom

    @property
    def _checked_fit(self) -> DefaultFit | LaplacianFit | WideFit:
        check_is_fitted(self)
        return self._fit

    def _encode_and_warn_outside(self, X: ArrayLike) -> Array:
        codes = self._encode_queries(X, self._checked_fit.predictor.features)
        if (outside_rows := np.flatnonzero(self._fit.predictor.is_outside(codes))).size:
            warnings.warn(
                f"{outside_rows.size} row(s), from row {outside_rows[0]}, lie outside the data, "
                "so their predictions are extrapolations; outside(X) identifies them",
                skip_file_prefixes=WRAPPER_PATHS,
            )
        return codes

    def _validate_rows(
        self, X: Any, y: Any, weights: Any, groups: Any
    ) -> tuple[Array, FeatureSet, tuple[Array, Array, Array | None]]:
        """Return the codes, the features, y, the weights and the group codes."""
        if y is None:
            raise ValueError("fit requires y to be passed, but the target y is None")
        responses = None
        if isinstance(X := convert_to_pandas(X), pd.DataFrame):
            responses = validate_real_array(y, "y").ravel()
            # A `y` of the wrong length is reported below.
            responses = responses if len(responses) == len(X) else np.zeros(len(X))
            responses = np.where(_validate_sample_weight(weights, len(X)) > 0, responses, np.nan)
        X, features = self._encode_rows(X, responses, ensure_min_samples=2)
        y_checks = {"dtype": np.float64, "ensure_2d": False, "ensure_all_finite": False}
        y = check_array(validate_array(y, "y"), input_name="y", **y_checks)
        features = mark_geographic_features(features, self.lonlat)
        validate_problem_size(len(X), features.coordinate_count)

        y = validate_vector(column_or_1d(y, warn=True), len(X), "y", ensure_finite=False)
        weights = _validate_sample_weight(weights, len(X))
        if (is_invalid := ~np.isfinite(y) & (weights > 0)).any():
            raise ValueError(
                f"y contains NaN, infinity or a masked value in row {is_invalid.argmax()}: "
                "set a sample_weight of 0 for a row that has no response"
            )
        groups = None if groups is None else encode_labels(groups, len(y), "groups")
        return X, features, (y, weights, groups)


def _validate_sample_weight(weights: ArrayLike | None, n: int) -> Array:
    weights = validate_weights(np.ones(n) if weights is None else weights, n, "sample_weight")
    if not weights.any():
        raise ValueError("sample_weight is zero in every row: at least one must be positive")
    return weights
