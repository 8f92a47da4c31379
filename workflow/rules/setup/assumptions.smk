# The grids and helper functions of ../assumptions.smk.

from sobolab.studies.shared.worst_case.settings import WorstCaseSettings, compute_highest_index

ASSUMPTIONS = RUN.config.assumptions
BASELINE = WorstCaseSettings(sizes=ASSUMPTIONS.sizes, replicates=ASSUMPTIONS.replicates)
KERNEL_GRIDS = {
    kernel: declare_grid(f"assumptions_{kernel}", **BASELINE.describe_grid() | {"kernel": kernel})
    for kernel in ("boxcar", "gaussian", "quadratic")
}
# The energy limit requires a higher mean degree than the rates do.
ENERGY_GRIDS = {
    kernel: declare_grid(
        f"assumptions_energy_{kernel}",
        [2 * ASSUMPTIONS.sizes[-1]],
        replicates=2,
        kernel=kernel,
        radius=lambda point: radius_for("cube", 2, point.n, 8 * math.log(point.n)),
    )
    for kernel in KERNEL_GRIDS
}


def compute_sweep_radius(factor):
    """Return the radius for mean degree `factor` * 4 log n. Factor 1 is the theorems' minimum."""
    n = ASSUMPTIONS.sweep_size
    return radius_for("cube", 1, n, factor * 4 * math.log(n))


# The sweep uses d = 1: for d > 1 the paper's radius ranges are empty at any practical n.
RADIUS_SWEEP_GRID = declare_grid(
    "assumptions_sweep",
    [ASSUMPTIONS.sweep_size],
    radius=[compute_sweep_radius(factor) for factor in (1 / 8, 1 / 2, 1, 1.5, 2, 4, 10)],
    M=BASELINE.M,
    highest=compute_highest_index,
)


def list_step_energies(kernel, domain):
    return list_outputs(rules.compute_step_energy, ENERGY_GRIDS[kernel], domain, 2)
