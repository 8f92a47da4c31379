"""Eigenvalues and energies of one graph."""

import numpy as np

from sobolab.artifacts.measurement import Measurement
from sobolab.checks import Array
from sobolab.designs.signals import evaluate_first_axis_cosine
from sobolab.graphs.graph import Graph
from sobolab.linalg.eigen.lowest import compute_lowest_eigenpairs
from sobolab.linalg.eigen.spectrum import compute_full_spectrum
from sobolab.studies.shared.energy import measure_graph_energy


def measure_full_spectrum(graph: Graph) -> Measurement:
    values = compute_full_spectrum(graph.inner)
    return Measurement({"k": np.arange(1, graph.n + 1), "eigenvalue": values}, {"spectrum": values})


def measure_low_eigenvalues(graph: Graph, space: str, count: int) -> Measurement:
    """Return the lowest `count` nonzero eigenvalues. `space` is only a label for the rows."""
    values, vectors = compute_lowest_eigenpairs(
        graph.inner, min(count, graph.n - graph.n_components)
    )
    rows = {"k": np.arange(len(values)) + 2, "eigenvalue": values, "degree": graph.degrees.max()}
    return Measurement(rows, {"eigenvalues": values, "eigenvectors": vectors[graph.position]})


def measure_weyl_eigenvalues(graph: Graph, count: int) -> Measurement:
    """Return the nonzero eigenvalues up to index `count`.

    The evidence stores only every tenth eigenpair, to limit the file size.
    """
    values, vectors = compute_lowest_eigenpairs(
        graph.inner, min(count, graph.n) - graph.n_components
    )
    rows = {"k": np.arange(len(values)) + graph.n_components + 1, "eigenvalue": values}
    evidence = {"eigenvalues": values[::-10], "eigenvectors": vectors[graph.position, ::-10]}
    return Measurement(rows, evidence)


def measure_cosine_energy(data: dict[str, Array], graph: Graph) -> Measurement:
    return measure_graph_energy(evaluate_first_axis_cosine(data["X"]), graph)
