# The grids and helper functions of ../figure1.smk.

FIGURE1 = RUN.config.figure1


def compute_figure1_degree(point):
    return FIGURE1.degree_constant * math.log(point.n)


FIGURE1_GRID = declare_grid(
    "figure1",
    FIGURE1.sizes,
    FIGURE1.replicates,
    FIGURE1.kernel,
    k=FIGURE1.neighbours,
    radius=lambda point: radius_for("cube", point.d, point.n, compute_figure1_degree(point)),
)


def list_figure1_graphs(point):
    if point.graph == "knn":
        return [{"k": k, "degree": k, "kernel": "boxcar"} for k in FIGURE1.neighbours]
    return [{"degree": round(compute_figure1_degree(point), 3), "kernel": FIGURE1.kernel}]


def list_figure1_errors(graph):
    return list_outputs(
        rules.compute_figure1_errors, FIGURE1_GRID, "cube", sorted(FIGURE1.dimensions), graph=graph
    )
