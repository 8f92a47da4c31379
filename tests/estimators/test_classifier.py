import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.datasets import load_digits, load_wine, make_blobs
from sklearn.semi_supervised import LabelSpreading
from sklearn.utils.estimator_checks import check_estimator

from sobolab import Graph, LaplacianClassifier, knn_graph, propagate_labels, radius_graph
from sobolab.estimators import classifier
from sobolab.linalg.solve.path import extend_harmonically

DIGITS, DIGIT_CLASSES = load_digits(return_X_y=True)


def mask_labels(y, per_class, rng):
    return np.where(pd.Series(rng.random(len(y))).groupby(y).rank() <= per_class, y, -1)


def solve_harmonic_densely(graph, is_labelled, values):
    L, free = graph.laplacian().toarray(), ~is_labelled
    result = values.copy()
    rhs = -L[np.ix_(free, is_labelled)] @ values[is_labelled]
    result[free] = np.linalg.solve(L[np.ix_(free, free)], rhs)
    return result


@given(st.integers(0, 10**6), st.sampled_from([0, 3, 8]), st.integers(2, 20))
def test_harmonic_extension_matches_dense_solve(seed, weight_decades, row_count):
    rng = np.random.default_rng(seed)
    W = np.triu(rng.random((200, 200)) < 0.02, 1) + np.eye(200, k=1)
    W = W * 10 ** rng.uniform(-weight_decades, 0, W.shape)
    graph, is_labelled = Graph.from_adjacency(W + W.T), np.arange(200) % 25 == 0
    rows = rng.random((row_count, 200))
    expected = solve_harmonic_densely(graph, is_labelled, rows.T).T
    assert abs(extend_harmonically(graph.inner, is_labelled, rows) - expected).max() < 2e-3


def test_soft_and_spread_labels_match_dense_least_squares(rng):
    graph = Graph.from_adjacency(knn_graph(rng.random((200, 2)), 8).adjacency())
    is_labelled, rows, degrees = np.arange(200) < 9, rng.random((3, 200)), graph.degrees
    edges = 5 * degrees.mean() * graph.adjacency().toarray()[:9] / degrees[:9, None]
    pulls = np.eye(9, 200) * degrees.mean() / 0.3 + edges  # (label, node)
    system = graph.laplacian().toarray() + np.diag(pulls.sum(axis=0))
    expected = np.linalg.solve(system, (rows[:, :9] @ pulls).T).T
    actual = extend_harmonically(graph.inner, is_labelled, rows, softness=0.3, spread=5)
    assert abs(actual - expected)[:, 9:].max() < 1e-3


def test_scores_with_many_labels_are_harmonic_in_row_order(rng):
    graph, y = knn_graph(rng.random((300, 2)), 8), rng.integers(3, size=300)
    is_labelled = rng.random(300) < 0.4
    expected = solve_harmonic_densely(graph, is_labelled, np.eye(3)[y])
    assert abs(propagate_labels(graph, np.where(is_labelled, y, -1)) - expected).max() < 1e-3


@pytest.mark.parametrize(
    "labels",
    [
        [7, -1, -1, 3],
        [7.0, np.nan, -1, 3.0],
        [7, None, None, 3],
        ["b", None, np.nan, "a"],
        np.array(["b", -1, -1, "a"]),
        np.array(["b", -1, -1, "a"], object),
        pd.Series(["b", None, None, "a"], dtype="category"),
        pd.array([7, None, None, 3], dtype="Int64"),
        [True, None, None, False],
        np.ma.array([7, 0, 0, 3], mask=[0, 1, 1, 0]),
    ],
)
def test_every_spelling_of_unlabelled_gives_sorted_columns(labels):
    scores = propagate_labels(radius_graph([0, 1, 2, 3], 1), labels)
    assert np.allclose(3 * scores, [[0, 3], [1, 2], [2, 1], [3, 0]], atol=1e-3)


@pytest.mark.parametrize(
    ("labels", "message"),
    [([-1, -1], "no label"), ([0.5, 1], "continuous"), ([1, "a"], "one type"), ([1], "length 2")],
)
def test_invalid_labels_are_rejected(labels, message):
    with pytest.raises(ValueError, match=message):
        propagate_labels(radius_graph([0, 1], 1), labels)


def test_unreachable_nodes_are_flagged():
    graph, y = radius_graph([0, 1, 2, 10, 11], 1), ["b", None, "a", None, None]
    with pytest.warns(UserWarning, match=r"2 row\(s\), from row 3, have no path"):
        assert np.isnan(propagate_labels(graph, y)[:, 0]).tolist() == [False] * 3 + [True] * 2
    with pytest.warns(UserWarning, match="no path"):
        model = LaplacianClassifier().fit(graph, y)
    assert model.transduction_[[0, 2, 3, 4]].tolist() == ["b", "a", -1, -1]
    assert model.unreachable_.tolist() == [False] * 3 + [True] * 2
    assert np.allclose(model.label_distributions_[3:], 0.5)
    assert model.predict([[5, 1, 0, 0, 0], [0, 0, 1, 0, 0]]).tolist() == ["b", "a"]
    with pytest.warns(UserWarning, match="guesses"):
        model.predict([[0, 0, 0, 1, 0]])


def test_unreachable_cluster_is_guessed_from_nearest_cluster():
    X, clusters = make_blobs(150, centers=[[0, 0], [50, 0], [70, 0]], random_state=0)
    with pytest.warns(UserWarning, match="50 row"):
        model = LaplacianClassifier(scale=False).fit(X, np.where(clusters < 2, clusters, -1))
    with pytest.warns(UserWarning, match=r"1 row\(s\), from row 1.*guesses"):
        reached, guessed = model.predict_proba([[50, 0], [70, 0]])[:, 1]
    assert 0.5 < guessed < 0.85 < reached


def test_class_does_not_spread_to_another_component(rng):
    X = np.r_[DIGITS, DIGITS[:40] + 1000]
    y = np.r_[mask_labels(DIGIT_CLASSES, 1, rng), [10] + [-1] * 39]
    assert np.array_equal(LaplacianClassifier().fit(X, y).transduction_ == 10, X[:, 0] >= 1000)


def test_one_label_per_class_beats_harmonic_extension_and_label_spreading(rng):
    accuracies = []
    for _ in range(6):
        y = mask_labels(DIGIT_CLASSES, 1, rng)
        model = LaplacianClassifier().fit(DIGITS, y)
        graph = Graph.from_adjacency(knn_graph(DIGITS, 10).adjacency())
        harmonic = extend_harmonically(graph.inner, y >= 0, np.eye(10)[y].T).argmax(axis=0)
        spreading = LabelSpreading(kernel="knn", n_neighbors=10).fit(DIGITS, y).transduction_
        accuracies.append(np.mean([model.transduction_, harmonic, spreading] == DIGIT_CLASSES, 1))
    actual, *others = np.mean(accuracies, axis=0)
    assert actual > max(0.8, *others)


@pytest.mark.parametrize("per_class", [5, 20])
def test_large_class_is_not_split_to_balance_a_rare_one(per_class, rng):
    rows = np.isin(DIGIT_CLASSES, [1, 2, 3, 5, 7, 8]) | (DIGIT_CLASSES == 9)
    is_rare = 1 * (DIGIT_CLASSES[rows] == 7)
    model = LaplacianClassifier().fit(DIGITS[rows], mask_labels(is_rare, per_class, rng))
    assert np.mean(model.transduction_ == is_rare) > 0.97


@pytest.mark.parametrize("label_noise", [0, 0.3])
def test_probabilities_are_calibrated_at_new_points(label_noise, rng):
    y = np.where(rng.random(1797) < label_noise, rng.integers(10, size=1797), DIGIT_CLASSES)
    train, test = np.split(rng.permutation(1797), [1100])
    model = LaplacianClassifier().fit(DIGITS[train], mask_labels(y[train], 40, rng))
    confidence = model.predict_proba(DIGITS[test]).max(axis=1).mean()
    accuracy = model.score(DIGITS[test], y[test])
    assert accuracy > 0.9 - label_noise
    assert abs(confidence - accuracy) < 0.06


def test_graph_has_gaussian_weights_and_one_node_per_distinct_row(rng):
    X = rng.random((60, 3))
    model = LaplacianClassifier(n_neighbors=5).fit(np.r_[X, X[:20]], np.arange(80) % 2)
    distances = cdist(X, X, "sqeuclidean")
    ratios = distances / np.sort(distances)[:, 5:6]
    A = np.exp(-4 * ratios) * ((ratios > 0) & (ratios <= 1))
    assert np.allclose(np.sort(model.graph_.degrees), np.sort((A + A.T).sum(axis=1) / 2))


@pytest.mark.parametrize("max_dense_features", [0, 2000])
def test_sparse_input_and_row_order_do_not_matter(max_dense_features, rng, monkeypatch):
    monkeypatch.setattr(classifier, "_MAX_DENSE_FEATURES", max_dense_features)
    X = DIGITS[:600] * rng.uniform(0.99, 1, (600, 64))  # without tied distances
    y, order = mask_labels(DIGIT_CLASSES[:500], 3, rng), rng.permutation(500)
    dense = LaplacianClassifier().fit(X[:500], y)
    model = LaplacianClassifier().fit(sparse.csc_array(X[order]), y[order])
    assert np.array_equal(model.transduction_, dense.transduction_[order])
    assert np.array_equal(model.predict(sparse.csr_array(X[500:])), dense.predict(X[500:]))
    assert np.array_equal(model.predict(X[order]), model.transduction_)


def test_features_in_different_units_are_scaled(rng):
    X, y = load_wine(return_X_y=True, as_frame=True)
    labels = mask_labels(y.to_numpy(), 5, rng)
    scaled = LaplacianClassifier().fit(X.assign(colour=np.resize(["red", "pink"], 178)), labels)
    assert np.mean(scaled.transduction_ == y) > 0.85
    assert np.mean(LaplacianClassifier(scale=False).fit(X, labels).transduction_ == y) < 0.8


def test_minus_one_is_a_class_only_if_one_is_the_other_class():
    X = np.arange(30.0)[:, None]
    with pytest.warns(UserWarning, match="-1 is a class"):
        assert LaplacianClassifier().fit(X, [-1] * 15 + [1] * 15).classes_.tolist() == [-1, 1]
    assert LaplacianClassifier().fit(X, [0] + [-1] * 28 + [1]).classes_.tolist() == [0, 1]


def test_model_pickles(rng):
    model = LaplacianClassifier().fit(DIGITS[:300], mask_labels(DIGIT_CLASSES[:300], 3, rng))
    copy = pickle.loads(pickle.dumps(model))
    assert np.array_equal(copy.predict_proba(DIGITS[300:350]), model.predict_proba(DIGITS[300:350]))


def test_oversized_search_is_refused():
    with pytest.raises(ValueError, match="exceed the limit of 710,000 for 9 features"):
        LaplacianClassifier().fit(np.zeros((720_000, 9)), np.arange(720_000) % 2)


@pytest.mark.filterwarnings("ignore")
def test_scikit_learn_estimator_checks_pass():
    check_estimator(LaplacianClassifier())


def test_sparse_columns_are_not_scaled_and_nullable_integers_stay_exact():
    classes = np.arange(300) % 3
    X = sparse.hstack(
        [sparse.random_array((300, 900), density=0.005, rng=0), 3 * np.eye(3)[classes]]
    )
    y = pd.array([2**60 + x for x in classes[:30]] + [None] * 270, dtype="Int64")
    assert np.array_equal(LaplacianClassifier().fit(X, y).transduction_, 2**60 + classes)
