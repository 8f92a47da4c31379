"""Dense reference implementations of the compiled kernels, and point clouds with edge cases."""

import numpy as np
from scipy.spatial.distance import cdist


def build_radius_adjacency(X, radius, profile=np.ones_like):
    distances = cdist(X, X)
    W = np.where(distances <= radius, profile(distances / radius), 0.0)
    np.fill_diagonal(W, 0)
    return W


def build_knn_adjacency(X, k):
    distances = cdist(X, X)
    np.fill_diagonal(distances, np.inf)
    kth_distance = np.sort(distances, axis=1)[:, [k - 1]]
    is_tied = np.isclose(distances, kth_distance, rtol=5e-10, atol=0)
    is_closer = (distances < kth_distance) & ~is_tied
    A = is_closer + is_tied * (k - is_closer.sum(axis=1, keepdims=True)) / is_tied.sum(
        axis=1, keepdims=True
    )
    return (A + A.T) / 2


def compute_eigenvalues(graph):
    values = np.linalg.eigvalsh(graph.laplacian().toarray())
    values[: graph.n_components] = 0
    return values


def compute_eigenpairs(graph):
    values, vectors = np.linalg.eigh(graph.laplacian().toarray())
    values[: graph.n_components] = 0
    return values, vectors


def build_smoother_matrix(graph, rho, order=1):
    values, vectors = compute_eigenpairs(graph)
    return vectors / (1 + rho * values**order) @ vectors.T


def compute_weighted_fit(graph, y, rho, weights, order=1):
    penalty = np.linalg.matrix_power(graph.laplacian().toarray(), order)
    return np.linalg.solve(np.diag(weights) + rho * penalty, weights * y)


def sample_point_cloud(kind, n, d, rng):
    X = rng.uniform(-1, 1, (n, d))
    if kind == "clusters":
        return X * 0.02 + rng.uniform(-1, 1, (4, d))[rng.integers(4, size=n)]
    if kind == "heavy tails":
        return rng.standard_cauchy((n, d)) / 5
    if kind == "outlier":
        X[0] = 1e12
    if kind == "lattice":
        return rng.integers(0, 7, (n, d)) / 4
    if kind == "repeats":
        return X[rng.integers(n // 5 + 1, size=n)]
    if kind == "offset":
        return X + 1e11
    if kind == "sorted":
        return np.sort(X, axis=0)
    return X


POINT_CLOUD_KINDS = [
    "uniform",
    "clusters",
    "heavy tails",
    "outlier",
    "lattice",
    "repeats",
    "offset",
    "sorted",
]
