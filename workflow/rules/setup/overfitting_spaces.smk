# The grids and helper functions of ../overfitting/spaces.smk.

from sobolab.interpolation.methods import select_default_method

NOISE_SIZES, NOISE_BATCH_COUNT = OVERFITTING.noise_sizes, OVERFITTING.noise_replicates
NOISE_GRID = declare_overfitting_grid(
    "noise", NOISE_SIZES, replicates=lambda point: count_noise_replicates(point.n)
)
MAP_GRID = declare_overfitting_grid("map", [OVERFITTING.map_size], OVERFITTING.map_replicates)
SPACE_DIMENSIONS = list(dict.fromkeys(d for _, _, d in OVERFITTING.spaces))


def count_noise_replicates(n, method=None):
    """Return more for smaller n, which costs less and varies more, and for the quicker solvers."""
    count = round(NOISE_BATCH_COUNT * (NOISE_SIZES[-1] / n) ** 0.63)
    return count if method == "general" else 3 * count


def list_noise_batches(k, p, d):
    """Split the replicates into batches only for the general solver, which is the slowest."""
    return list_batches(NOISE_BATCH_COUNT if select_default_method(k, p, d) == "general" else 1)


def list_map_cases(point):
    """Certify only the first replicate at the largest kp/d, because gamma grows with kp/d."""
    max_ratio = max(OVERFITTING.map_ratios)
    return [
        {
            "p": space.p,
            "certified_replicate": (
                0 if math.isclose(space.norm_exponent, max_ratio, rel_tol=1e-3) else None
            ),
        }
        for space in OVERFITTING.map_spaces
        if (space.k, space.d) == (point.k, point.d)
    ]
