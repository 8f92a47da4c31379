# Neighbourhood graphs. knn.npz and radius.npz, with no number, take k or the radius from the grid.

SAMPLE = "<results>/data/{domain}/d{d}/{grid}.npz"
KNN_GRAPH = "<results>/graphs/{domain}/d{d}/{grid}/knn.npz"
RADIUS_GRAPH = "<results>/graphs/{domain}/d{d}/{grid}/radius.npz"


rule build_knn_graph:
    """Connect each point to its k nearest neighbours."""
    input:
        data=SAMPLE,
    output:
        "<results>/graphs/{domain}/d{d}/{grid}/knn{k}.npz",
    log:
        "<logs>/build_knn_graph/{domain}_d{d}_{grid}_knn{k}.log",
    benchmark:
        "<logs>/build_knn_graph/{domain}_d{d}_{grid}_knn{k}.tsv"
    wildcard_constraints:
        k=r"\d*",
    priority: 3
    conda:
        CONDA_ENVIRONMENT
    threads: RESOURCES.get_threads
    resources:
        mem_mb=RESOURCES.estimate_graph_memory,
        runtime=RESOURCES.estimate_runtime,
    params:
        **describe_call("sobolab.studies.shared.neighbours:build_knn_graph", "k"),
    shell:
        RUN_STEP


rule build_radius_graph:
    """Connect each point to all others within a radius, with the weights of the grid's kernel."""
    input:
        data=SAMPLE,
    output:
        "<results>/graphs/{domain}/d{d}/{grid}/radius{radius}.npz",
    log:
        "<logs>/build_radius_graph/{domain}_d{d}_{grid}_radius{radius}.log",
    benchmark:
        "<logs>/build_radius_graph/{domain}_d{d}_{grid}_radius{radius}.tsv"
    wildcard_constraints:
        radius=r"(?:(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?)?",
    priority: 3
    conda:
        CONDA_ENVIRONMENT
    threads: RESOURCES.get_threads
    resources:
        mem_mb=RESOURCES.estimate_graph_memory,
        runtime=RESOURCES.estimate_runtime,
    params:
        **describe_call("sobolab.studies.shared.neighbours:build_radius_graph", "radius", "kernel"),
    shell:
        RUN_STEP


use rule build_radius_graph as build_degree_graph with:
    """Build the radius graph whose mean degree is the grid's, for points of unknown density."""
    output:
        "<results>/graphs/{domain}/d{d}/{grid}/degree.npz",
    log:
        "<logs>/build_degree_graph/{domain}_d{d}_{grid}.log",
    benchmark:
        "<logs>/build_degree_graph/{domain}_d{d}_{grid}.tsv"
    params:
        **describe_call(
            "sobolab.studies.manifold.neighbours:build_degree_graph", "degree", "kernel"
        ),
