"""Compare the cost estimates that select a solver with measured run times."""

import timeit
from collections.abc import Iterator

import numpy as np

from benchmarks import families
from benchmarks.harness import Row
from benchmarks.inputs import Problem
from sobolab import Graph
from sobolab.linalg import costs
from sobolab.linalg.chebyshev import ChebyshevRecurrence
from sobolab.linalg.factor.dispatch import factor_system
from sobolab.linalg.products import apply_operator
from sobolab.linalg.solve.cg import make_iteration_limit, solve_cg

_ITERATION_COUNT = 20


def measure_cost_ratios() -> Iterator[Row]:
    """Yield measured time / estimated cost for a CG iteration, a block iteration and a factor."""
    graphs = {
        family: Graph.from_adjacency(families.build_adjacency(family, 10_000))
        for family in families.FAMILIES
    }
    problems = (Problem(10_000, d) for d in (1, 2, 3))
    graphs |= {str(problem): problem.build_graph() for problem in problems}
    for name, graph in graphs.items():
        L, rng = graph.inner, np.random.default_rng(0)
        diagonal, b, block = 1 + 1e6 * L.degree, rng.normal(size=L.n), np.ones((L.n, 16))
        system = (
            lambda x, out: apply_operator(L, diagonal, 1e6, x, out),
            L.chunk_bounds,
            1 / diagonal,
            None,
        )
        recurrence = ChebyshevRecurrence(L, float)
        jobs_and_costs = {
            "step": (
                lambda: solve_cg(
                    *system, 0 * b, b.copy(), (0, 0), make_iteration_limit(_ITERATION_COUNT)
                ),
                _ITERATION_COUNT * costs.estimate_iteration_cost(L),
            ),
            "block_step": (
                lambda: recurrence(block, 0.0, 2 * L.degree.max(), _ITERATION_COUNT),
                _ITERATION_COUNT * costs.estimate_block_iteration_cost(L),
            ),
            "factor": (
                lambda: factor_system(L, np.ones(L.n), 1.0),
                costs.estimate_factor_cost(L),
            ),
        }
        yield {"case": name} | {
            column: 1e9 * min(timeit.repeat(job, number=1, repeat=3)) / estimated_nanoseconds
            for column, (job, estimated_nanoseconds) in jobs_and_costs.items()
        }
