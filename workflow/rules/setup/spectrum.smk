# The grids and helper functions of ../spectrum.smk.

from sobolab.studies.spectrum.settings import DEFAULT_LIMIT_SIZE

SPECTRUM = RUN.config.spectrum


def declare_sparse_grid(name, sizes, degree_factor=1, **parameters):
    def compute_radius(point):
        degree = degree_factor * SPECTRUM.degree_constant * math.log(point.n)
        return radius_for(point.domain, point.d, point.n, degree)

    return declare_grid(name, sizes, kernel=SPECTRUM.kernel, radius=compute_radius, **parameters)


class LimitSpace(NamedTuple):
    domain: str
    d: int
    grid: object


def declare_limit_space(name, domain, d, size_factor, default_radius):
    """Declare the grid of one space. A cube also gets n/2, n/4, n/8 and n/16, for the energy."""

    def compute_radius(point):
        scale = (size_factor * DEFAULT_LIMIT_SIZE / point.n) ** (1 / (d + 4))
        return float(f"{default_radius * scale:.6g}")

    sizes = [size_factor * SPECTRUM.limit_size >> i for i in range(5 if domain == "cube" else 1)]
    grid = declare_grid(
        f"spectrum_{name}", sizes, kernel=SPECTRUM.kernel, radius=compute_radius, space=name
    )
    return LimitSpace(domain, d, grid)


# Lemma 2's constants are fitted at n = whole_size / 8, and tested at n = whole_size. The smaller
# size has eight replicates, because its lowest eigenvalues vary by a fifth between samples.
FULL_SPECTRUM_GRID = declare_sparse_grid(
    "spectrum_whole",
    [max(SPECTRUM.whole_size // 8, 10), SPECTRUM.whole_size],
    replicates=lambda point: SPECTRUM.whole_size // point.n,
)
WEYL_GRIDS = {
    1: declare_sparse_grid("spectrum_weyl1", [SPECTRUM.limit_size], degree_factor=2, count=60),
    2: declare_sparse_grid("spectrum_weyl2", [2 * SPECTRUM.limit_size], count=150),
    3: declare_sparse_grid("spectrum_weyl3", [2 * SPECTRUM.limit_size], count=150),
}
# These radii balance the graph's sampling variance against the kernel's bandwidth bias.
LIMIT_SPACES = [
    declare_limit_space("cube1", "cube", d=1, size_factor=1, default_radius=0.02),
    declare_limit_space("cube2", "cube", d=2, size_factor=2, default_radius=0.06),
    declare_limit_space("cube3", "cube", d=3, size_factor=4, default_radius=0.13),
    declare_limit_space("circle", "sphere", d=1, size_factor=1, default_radius=0.06),
    declare_limit_space("sphere", "sphere", d=2, size_factor=1, default_radius=0.2),
    declare_limit_space("torus", "torus", d=2, size_factor=1, default_radius=0.4 / math.pi),
]
