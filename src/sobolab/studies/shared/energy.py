"""The graph energy f' L f of a signal, whose continuum limit two studies measure."""

import numpy as np

from sobolab.artifacts.measurement import Measurement
from sobolab.checks import Array
from sobolab.graphs.graph import Graph
from sobolab.linalg.products import apply_laplacian


def measure_graph_energy(signal: Array, graph: Graph) -> Measurement:
    f = signal[graph.order]
    return Measurement({"energy": apply_laplacian(graph.inner, 1, f, np.empty_like(f))})
