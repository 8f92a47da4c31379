"""The error and coverage of the default estimates on awkward data, against trivial estimates.

A trivial estimate is the mean, the linear model, the site means or the raw data. The *excess* is
our error over its bound: 1.5 times the best trivial error, plus a tenth of the noise's standard
deviation. A family's excess is the ratio of root mean squares over its problems, whose sizes and
noise levels are random.
"""

import warnings
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from benchmarks.harness import Row
from sobolab import Graph, LaplacianRegressor, denoise, knn_graph
from sobolab.checks import Array

Generator = np.random.Generator


@dataclass(frozen=True)
class Problem:
    design: Array | Graph
    truth: Array
    y: Array
    weights: Array | float = 1.0
    is_scored: Array | bool = True  # false where the response is corrupted


def _add_noise(design: Array | Graph, truth: Array, rng: Generator, *stds: float) -> Problem:
    return Problem(design, truth, truth + rng.normal(0, rng.choice(stds), len(truth)))


def _draw_points(rng: Generator, d: int = 2) -> tuple[Array, Array]:
    X = rng.random((rng.choice([80, 150, 300]), d))
    return X, np.sin(6 * X[:, 0]) + X[:, -1]


def _draw_replicates(rng: Generator, low: int, high: int) -> tuple[Array, Array]:
    site_count, repeat_count = rng.integers(5, 25), rng.choice([4, 10, 30])
    sites = np.repeat(np.arange(site_count), repeat_count)
    return sites[:, None] * 1.0, 1.0 * rng.integers(low, high, site_count)[sites]


def _draw_replicated_scores(rng: Generator) -> Problem:
    X, truth = _draw_replicates(rng, 1, 10)
    std = rng.choice([0.2, 0.3, 1])
    return Problem(X, truth, truth + rng.normal(0, std, len(X)).round())


def _draw_replicated_answers(rng: Generator) -> Problem:
    X, truth = _draw_replicates(rng, 0, 2)
    truth[X[:, 0] < 2] = X[X < 2]  # a constant response has standard errors of 0, by design
    truth = abs(truth - rng.choice([0.01, 0.1]))
    return Problem(X, truth, 1.0 * (rng.random(len(X)) < truth))


def _draw_binary(rng: Generator) -> Problem:
    X, signal = _draw_points(rng)
    truth = 1 / (1 + np.exp(1 - 2 * signal))
    return Problem(X, truth, 1.0 * (rng.random(len(X)) < truth))


def _draw_counts(rng: Generator) -> Problem:
    X, signal = _draw_points(rng, 4)
    X[:, 1] = rng.lognormal(rng.choice([1, 4]), 1, len(X))  # an exposure
    truth = X[:, 1] * np.exp(rng.choice([0, 0.3]) * signal)
    return Problem(X, truth, 1.0 * rng.poisson(truth))


def _draw_skewed(rng: Generator) -> Problem:
    X, signal = _draw_points(rng)
    is_wet = rng.random(len(X)) < (wet_fraction := rng.choice([0.4, 1]))
    scales = np.exp(signal / 2)
    return Problem(X, wet_fraction * scales, is_wet * rng.exponential(scales))


def _draw_collinear(rng: Generator) -> Problem:
    X, signal = _draw_points(rng, 3)
    gap = X[:, 1].copy()
    X[:, 1] = X[:, 0] + gap * 10.0 ** -rng.integers(2, 6)
    return _add_noise(X, 3 * gap + rng.choice([0, 1]) * signal, rng, 0.1, 0.5)


def _draw_steep_trend(rng: Generator) -> Problem:
    X, signal = _draw_points(rng)
    truth = signal + 10.0 ** rng.integers(2, 7) * X[:, 1]
    return _add_noise(X * 10.0 ** rng.integers(-8, 8, 2), truth, rng, 0.1)


def _draw_many_features(rng: Generator) -> Problem:
    X = _draw_points(rng, 12)[0] @ rng.normal(size=(12, 12))
    return _add_noise(X, X @ rng.normal(size=12) * rng.choice([0, 1]), rng, 0.3, 2)


def _corrupt(problem: Problem, rng: Generator) -> Problem:
    rows, y = rng.choice(len(problem.y), rng.integers(1, 5), replace=False), problem.y.copy()
    y[rows] += rng.choice([-1, 1], len(rows)) * 10 ** rng.uniform(1, 4, len(rows))
    return Problem(problem.design, problem.truth, y, is_scored=y == problem.y)


def _add_weighted_noise(design: Array | Graph, truth: Array, rng: Generator) -> Problem:
    weights = 10 ** rng.uniform(0, rng.choice([0, 4]), len(truth))
    weights[0] = 1e8
    return Problem(design, truth, truth + rng.normal(0, 0.5 / np.sqrt(weights)), weights)


def _draw_peak(rng: Generator) -> Problem:
    X = rng.random((300, 1))
    truth = 5 * np.exp(-(((X[:, 0] - 0.5) / 0.015) ** 2)) + np.sin(6 * X[:, 0])
    return _add_noise(X, truth, rng, 0.001, 0.1)


def _build_graph(sources: Array, targets: Array, n: int) -> Graph:
    edges = sparse.coo_array((1.0 * (sources != targets), (sources, targets)), shape=(n, n))
    return Graph.from_adjacency(1.0 * (edges + edges.T > 0))


def _draw_geometric_graph(rng: Generator) -> tuple[Graph, Array]:
    X, signal = _draw_points(rng)
    return knn_graph(X, 6), signal


def _draw_communities(rng: Generator) -> Problem:
    size, count = rng.choice([40, 100]), rng.integers(3, 8)
    sources = np.repeat(np.arange(n := size * count), 5)
    is_inside = rng.random(len(sources)) < rng.choice([0.7, 0.95])
    inside = sources // size * size + rng.integers(size, size=len(sources))
    graph = _build_graph(sources, np.where(is_inside, inside, rng.permutation(sources)), n)
    return _add_noise(graph, rng.normal(size=count).repeat(size), rng, 0.02, 0.1, 0.3, 1)


def _draw_hubs(rng: Generator) -> Problem:
    n, ends = rng.choice([200, 800]), [0, 1]
    for node in range(2, n):  # preferential attachment
        for target in rng.choice(len(ends), 2):
            ends += [node, ends[target]]
    graph = _build_graph(np.array(ends[::2]), np.array(ends[1::2]), n)
    truth = rng.choice([np.log, np.sqrt, np.zeros_like])(1.0 * graph.degrees)
    return _add_noise(graph, truth, rng, 0.01, 0.05, 1)


def _draw_islands(rng: Generator) -> Problem:
    n = rng.choice([300, 1000])
    graph = _build_graph(*rng.integers(n, size=(2, 2 * n // 3)), n)
    means = rng.normal(0, rng.choice([0, 0.3, 3]), graph.n_components)
    return _add_noise(graph, means[graph.components], rng, 1)


def _draw_precise_values(rng: Generator) -> Problem:
    graph = _draw_geometric_graph(rng)[0]
    return _add_noise(graph, rng.normal(size=graph.n), rng, 0.01)


FAMILIES: dict[str, Callable[[Generator], Problem]] = {
    "replicated scores": _draw_replicated_scores,
    "replicated yes/no": _draw_replicated_answers,
    "binary": _draw_binary,
    "counts": _draw_counts,
    "skewed": _draw_skewed,
    "collinear": _draw_collinear,
    "steep trend": _draw_steep_trend,
    "many correlated features": _draw_many_features,
    "outliers": lambda rng: _corrupt(_add_noise(*_draw_points(rng), rng, 0.05, 0.2, 1), rng),
    "wide weights": lambda rng: _add_weighted_noise(*_draw_points(rng), rng),
    "narrow peak": _draw_peak,
    "network: communities": _draw_communities,
    "network: hubs": _draw_hubs,
    "network: islands": _draw_islands,
    "network: outliers": lambda rng: _corrupt(
        _add_noise(*_draw_geometric_graph(rng), rng, 0.2, 1), rng
    ),
    "network: wide weights": lambda rng: _add_weighted_noise(*_draw_geometric_graph(rng), rng),
    "network: precise values": _draw_precise_values,
}
AMBIGUOUS_FAMILIES = {"network: precise values"}  # the data cannot tell, so only coverage counts


def score_problem(problem: Problem) -> tuple[float, float, float]:
    """Return our error and its bound, in noise units, and the coverage by 1.96 standard errors."""
    X, truth, y = problem.design, problem.truth, problem.y
    weights, is_scored = (np.resize(x, len(y)) for x in (problem.weights, problem.is_scored))
    # The trivial estimates other than the raw data are also spared the corrupted responses.
    used_weights = weights * is_scored
    trivial = [y, np.average(y, weights=used_weights)]
    if isinstance(X, Graph):
        fit = denoise(X, y, weights)
        values, standard_errors = fit.values, fit.standard_errors
    else:
        with warnings.catch_warnings(action="ignore"):
            model = LaplacianRegressor().fit(X, y, weights)
        values, standard_errors = model.fitted_values_, model.standard_errors_
        basis = np.column_stack([np.ones(len(y)), (X - X.mean(axis=0)) / X.std(axis=0)])
        roots, sites = np.sqrt(used_weights), np.unique(X, axis=0, return_inverse=True)[1]
        trivial += [
            basis @ np.linalg.lstsq(basis * roots[:, None], y * roots)[0],
            (np.bincount(sites, weights * y) / np.bincount(sites, weights))[sites],
        ]

    def compute_rmse(estimate: Array) -> float:
        return float(np.sqrt(np.mean((estimate - truth)[is_scored] ** 2)))

    noise_std = compute_rmse(y) or 1.0
    bound = 1.5 * min(map(compute_rmse, trivial)) / noise_std + 0.1
    is_covered = abs(values - truth) <= 1.96 * standard_errors + 1e-6
    return compute_rmse(values) / noise_std, bound, float(is_covered[is_scored].mean())


def score_family(name: str, seeds: Iterable[int]) -> Row:
    scores = [score_problem(FAMILIES[name](np.random.default_rng([i, len(name)]))) for i in seeds]
    errors, bounds, coverages = np.transpose(scores)
    return {
        "family": name,
        "problems": len(scores),
        "excess": np.linalg.norm(errors) / np.linalg.norm(bounds),
        "max excess": np.max(errors / bounds),
        "coverage": coverages.mean(),
        "min coverage": coverages.min(),
    }


def measure_awkward_errors() -> Iterator[Row]:
    """Score each family on 20 seeds that no default was tuned on."""
    return (score_family(name, range(3000, 3020)) for name in FAMILIES)
