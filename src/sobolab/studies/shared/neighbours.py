"""Step functions that build the neighbourhood graph of a sample."""

from sobolab.checks import Array
from sobolab.graphs.build import knn_graph, radius_graph
from sobolab.graphs.graph import Graph


def build_radius_graph(data: dict[str, Array], radius: float, kernel: str = "boxcar") -> Graph:
    return radius_graph(data["X"], radius, kernel)


def build_knn_graph(data: dict[str, Array], k: int) -> Graph:
    return knn_graph(data["X"], k)
