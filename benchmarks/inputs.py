"""Benchmark inputs: uniform points with a mean degree of about 3 log n, and edge cases."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from sobolab import Graph, radius_graph
from sobolab.checks import Array
from sobolab.designs.domains import radius_for
from sobolab.designs.sampling import sample


@dataclass(frozen=True)
class Problem:
    """A smoothing problem: `n` uniform points in [-1, 1]^d, with noisy responses."""

    n: int
    d: int
    rho: float = 1.0

    @cached_property
    def X(self) -> Array:
        return np.random.default_rng(0).uniform(-1, 1, (self.n, self.d))

    @cached_property
    def y(self) -> Array:
        return np.cos(np.pi * self.X).prod(axis=1) + np.random.default_rng(1).normal(size=self.n)

    @property
    def radius(self) -> float:
        return radius_for("cube", self.d, self.n, 3 * np.log(self.n))

    @cached_property
    def _graph(self) -> Graph:
        return radius_graph(self.X, self.radius)

    def build_graph(self) -> Graph:
        """Return the radius graph with empty caches. Its edges are computed only once."""
        return copy_without_caches(self._graph)

    def __str__(self) -> str:
        return f"n = {self.n:,}, d = {self.d}"


def copy_without_caches(graph: Graph) -> Graph:
    """Return a shallow copy of `graph` with none of the values that earlier calls cached."""
    return Graph(replace(graph.inner), graph.order)


def make_point_clouds(n: int) -> dict[str, Array]:
    """Return a uniform point cloud and eight edge cases, keyed by case name."""
    rng = np.random.default_rng(7)
    uniform, side_length = rng.random((n, 2)), int(n**0.5)
    return {
        "uniform": uniform,
        "tight clusters": rng.normal(size=(20, 2))[np.arange(n) % 20]
        + 1e-4 * rng.normal(size=(n, 2)),
        "heavy tails": rng.standard_t(2, (n, 2)),
        "one far outlier": np.vstack([uniform[1:], [1e9, 1e9]]),
        "lattice": np.column_stack(np.divmod(rng.permutation(n), side_length)).astype(float),
        "many repeats": uniform[rng.integers(n // 10, size=n)],
        "d = 1": uniform[:, :1].copy(),
        "d = 10": rng.random((min(n, 20_000), 10)),
        "surface in R^50": sample("sphere", 2, n, 0, rng, "waves", 50)["X"],
    }


def make_standard_problems() -> list[Problem]:
    """Return five problems, each with rho near its optimal value."""
    return [
        Problem(10**4, 2, 0.17),
        Problem(10**4, 5, 0.05),
        Problem(200_000, 2, 0.59),
        Problem(200_000, 3, 0.23),
        Problem(10**6, 2, 1.08),
    ]
