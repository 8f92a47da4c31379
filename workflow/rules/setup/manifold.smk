# The grids and helper functions of ../manifold.smk.

MANIFOLD = RUN.config.manifold
TORUS_GRID = declare_grid("manifold", **MANIFOLD.describe_grid())


def compute_surface_degree(point):
    return round(4 * math.log(point.n), 3)


SURFACE_GRID = declare_grid(
    "manifold_surfaces",
    MANIFOLD.surface_sizes,
    MANIFOLD.surface_replicates,
    MANIFOLD.kernel,
    degree=compute_surface_degree,
)
DOUGHNUT_GRID = declare_grid(
    "manifold_picture",
    [MANIFOLD.picture_size],
    kernel=MANIFOLD.kernel,
    degree=compute_surface_degree,
)
DIGIT_GRID = declare_grid("manifold_digits", MANIFOLD.digit_sizes, MANIFOLD.digit_replicates)
LABEL_GRID = declare_grid(
    "manifold_labels", [max(max(MANIFOLD.digit_sizes) // 2, 200)], MANIFOLD.digit_replicates
)
# Each name is an embedding and its ambient dimension. blur20, the control, is not a manifold.
EMBEDDINGS = {"torus": ["coil4", "coil12", "coil40"], "sphere": ["waves10", "waves50", "blur20"]}
