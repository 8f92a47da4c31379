# The grids and helper functions of ../open_questions.smk.

from sobolab.studies.open_questions.settings import (
    CONTROL_DIMENSION,
    EXTRAPOLATION_DIMENSION,
    VARIANCE_DEGREE,
)

OPEN = RUN.config.open_questions
KNN_GRID = declare_worst_case_grid("open_knn", OPEN)
DENSITY_GRID = declare_grid(
    "open_density",
    **OPEN.describe_grid() | {"sizes": [OPEN.density_size], "replicates": OPEN.density_replicates},
    scale_factors=(2,),  # near the best for both graphs
)
BOUNDARY_GRID = declare_grid(
    "open_boundary",
    [OPEN.boundary_size],
    replicates=3,
    radius=lambda point: radius_for("cube", 1, point.n, 4 * math.log(point.n)),
)
# Each size has the same number of points in total.
PLATEAU_GRID = declare_grid(
    "open_plateau",
    OPEN.plateau_sizes,
    replicates=lambda point: min(2 * OPEN.plateau_sizes[-1] // point.n, 100),
)


def list_variances(name, size, dimensions, max_u):
    grid = declare_grid(
        name,
        [size],
        radius=lambda point: radius_for("torus", point.d, point.n, VARIANCE_DEGREE),
        M=OPEN.M,
        max_u=max_u,
    )
    return list_outputs(rules.measure_variance, grid, "torus", dimensions)


def list_all_variances():
    """List the calibration graphs, and the larger graph that tests the extrapolation."""
    dimensions = {CONTROL_DIMENSION, EXTRAPOLATION_DIMENSION, *OPEN.variance_dimensions}
    paths = list_variances("open_variance", OPEN.variance_size, sorted(dimensions), max_u=1024)
    if OPEN.extrapolation_size not in (None, OPEN.variance_size):
        paths += list_variances(
            "open_extrapolation", OPEN.extrapolation_size, EXTRAPOLATION_DIMENSION, max_u=64
        )
    return paths
