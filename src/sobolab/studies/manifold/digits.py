"""Experiments on scikit-learn's handwritten digits (Alpaydin and Kaynak, 1998).

One digit, rotated and shifted, traces a manifold of dimension 2 in the space of its pixels.
"""

from functools import cache

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist
from sklearn.datasets import load_digits
from sklearn.semi_supervised import LabelSpreading
from threadpoolctl import threadpool_limits

from sobolab.artifacts.measurement import Measurement
from sobolab.checks import Array
from sobolab.estimators.classifier import LaplacianClassifier
from sobolab.estimators.regressor import LaplacianRegressor
from sobolab.graphs.build import knn_graph
from sobolab.studies.shared.worst_case.measure import compute_profile_columns

_ASYMMETRIC_DIGITS = (2, 3, 4, 5, 7)  # no rotation maps these to themselves
_MAX_ANGLE, _MAX_SHIFT = np.radians(300), 1.5  # lengths are in the original pixels
_FRAME_RADIUS, _STROKE_WIDTH = 6.0, 0.6
_RHOS = np.geomspace(0.005, 50, 17)
_LABEL_NOISE = 0.2
_LABEL_DRAWS = 3  # per replicate of the classification, whose error varies more

_load_digits = cache(load_digits)


def draw_images(
    n: int, side: int, image_index: int, rng: np.random.Generator
) -> tuple[Array, Array]:
    """Return n images of side x side pixels, as rows, and their angles of rotation."""
    digits = _load_digits()
    image = digits.images[np.isin(digits.target, _ASYMMETRIC_DIGITS)][image_index]
    rows, columns = np.nonzero(image)
    angles, shifts = rng.uniform(0, _MAX_ANGLE, n), rng.uniform(-_MAX_SHIFT, _MAX_SHIFT, n)
    # Each original pixel is a Gaussian spot, so an image can be sampled at any pose and size.
    centres = np.outer(np.exp(1j * angles), columns - 3.5 + 1j * (rows - 3.5)) + shifts[:, None]
    grid = ((np.arange(side) + 0.5) / side * 2 - 1) * _FRAME_RADIUS
    vertical, horizontal = (
        np.exp(-(((grid[:, None] - x[:, None]) / _STROKE_WIDTH).astype(np.float32) ** 2) / 2)
        for x in (centres.imag, centres.real)
    )
    return ((vertical * image[rows, columns]) @ horizontal.mT).reshape(n, -1), angles


def measure_image_risks(
    n: int, replicate: int, sides: list[int], rng: np.random.Generator
) -> Measurement:
    """Return the risk of smoothing the angle with unit noise, for each rho and image side.

    The control, of side 0, shuffles each pixel of the smallest images among the images.
    """
    pose_seed, risks = rng.integers(2**63), []
    for side in [0, *sides]:
        X, angles = draw_images(n, side or min(sides), replicate, np.random.default_rng(pose_seed))
        graph = knn_graph(X if side else rng.permuted(X, axis=0), 10)
        columns = compute_profile_columns(graph, (angles - angles.mean())[:, None], _RHOS, rng)
        risks.append(columns["bias"] + columns["trace2"])
    labels = {"side": np.repeat([0, *sides], len(_RHOS)), "rho": np.tile(_RHOS, len(risks))}
    return Measurement(labels | {"risk": np.concatenate(risks)})


def measure_label_errors(
    n: int, replicate: int, side: int, label_counts: list[int], rng: np.random.Generator
) -> Measurement:
    """Return each method's error on the unlabelled images, for the angle and for the digit."""
    X, angles = draw_images(n, side, replicate, rng)
    y, rows = angles + rng.normal(0, _LABEL_NOISE, n), []
    for count in label_counts:
        draws = pd.DataFrame([_classify_digits(count, rng) for _ in range(_LABEL_DRAWS)])
        errors = {"angle": _regress_angles(X, y[:count], angles), "digit": dict(draws.mean())}
        rows += [(task, count, *item) for task in errors for item in errors[task].items()]
    columns = map(np.array, zip(*rows, strict=True))
    return Measurement(dict(zip(("task", "labels", "method", "error"), columns, strict=True)))


def _regress_angles(X: Array, y: Array, angles: Array) -> dict[str, float]:
    """Return each method's root-mean-square error, if the first len(y) images are labelled."""
    distances, is_labelled = cdist(X, X[: len(y)], "sqeuclidean"), np.arange(len(X)) < len(y)
    predictions = {
        "sobolab": LaplacianRegressor().fit(X, np.resize(y, len(X)), is_labelled).predict(X),
        "kernel ridge": _predict_kernel_ridge(distances, y),
        "kNN": _predict_knn(distances, y),
    }
    return {
        method: np.sqrt(np.mean((values - angles)[~is_labelled] ** 2))
        for method, values in predictions.items()
    }


def _classify_digits(label_count: int, rng: np.random.Generator) -> dict[str, float]:
    """Return each method's error rate, from equally many random labels of each class."""
    X, y = _load_digits().data, _load_digits().target
    ranks = pd.Series(rng.random(len(y))).groupby(y).rank().to_numpy()
    labels = np.where(is_labelled := ranks <= label_count // 10, y, -1)
    spreading = LabelSpreading(kernel="knn", n_neighbors=10, alpha=0.9, max_iter=200)
    # Integer pixels give tied distances, which scikit-learn's search orders by its thread count.
    with threadpool_limits(1, "openmp"):
        spreading.fit(X, labels)
    predictions = {
        "sobolab": LaplacianClassifier().fit(X, labels).transduction_,
        "LabelSpreading": spreading.transduction_,
        "kNN": y[is_labelled][cdist(X, X[is_labelled]).argmin(axis=1)],
    }
    return {method: np.mean((x != y)[~is_labelled]) for method, x in predictions.items()}


def _predict_kernel_ridge(distances: Array, y: Array) -> Array:
    """Predict with the Gaussian kernel and penalty of least leave-one-out error.

    `distances` are squared, from every point to the first len(y), which are labelled.
    """
    candidates = []
    for gamma in np.geomspace(0.03, 30, 7) / distances.mean():
        kernel = np.exp(-gamma * distances)
        values, vectors = np.linalg.eigh(kernel[: len(y)])
        for penalty in np.geomspace(1e-4, 10, 6):
            coefficients = vectors @ ((y - y.mean()) @ vectors / (values + penalty))
            errors = coefficients / (vectors**2 @ (1 / (values + penalty)))
            candidates.append((errors @ errors, kernel @ coefficients + y.mean()))
    return min(candidates, key=lambda candidate: candidate[0])[1]


def _predict_knn(distances: Array, y: Array) -> Array:
    """Predict with the k of least leave-one-out error. The arguments are as for kernel ridge."""
    neighbour_values, counts = y[np.argsort(distances)], np.arange(1, len(y))
    errors = neighbour_values[: len(y), 1:].cumsum(axis=1) / counts - y[:, None]
    return neighbour_values[:, : counts[np.square(errors).sum(axis=0).argmin()]].mean(axis=1)
