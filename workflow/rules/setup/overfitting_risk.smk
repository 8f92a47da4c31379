# The grids and helper functions of ../overfitting/risk.smk.

MAIN_GRIDS = {
    1: declare_overfitting_grid(
        "line", OVERFITTING.line_sizes, certified_count=OVERFITTING.certified
    ),
    2: declare_overfitting_grid(
        "plane", OVERFITTING.plane_sizes, certified_count=OVERFITTING.certified
    ),
    3: declare_overfitting_grid(
        "space", OVERFITTING.space_sizes, certified_count=OVERFITTING.certified
    ),
}
DISC_GRID = declare_overfitting_grid("disc", OVERFITTING.disc_sizes)
EDGE_GRID = declare_overfitting_grid("edge", OVERFITTING.edge_sizes)
SWEEP_GRID = declare_overfitting_grid(
    "sweep", [OVERFITTING.sweep_size], OVERFITTING.sweep_replicates
)
EXAMPLE_FIT_GRIDS = {
    1: declare_overfitting_grid("portrait1", [100], replicates=1),
    2: declare_overfitting_grid("portrait2", [200], replicates=1),
}


class Noise(NamedTuple):
    law: str = "gaussian"
    tilt: float = 0.0


NOISES = {
    "gaussian": Noise(),
    "heteroskedastic": Noise(tilt=0.5),
    "skewed": Noise("skewed"),
    "two-point": Noise("two-point"),
}
# Each setting's grid, domain, dimension and noise.
MAIN_SETTINGS = [(grid, DOMAIN, d, "gaussian") for d, grid in MAIN_GRIDS.items()]
OTHER_SETTINGS = [
    (DISC_GRID, DOMAIN, 2, "heteroskedastic"),
    (EDGE_GRID, DOMAIN, 1, "skewed"),
    (EDGE_GRID, DOMAIN, 1, "two-point"),
    (EDGE_GRID, "tilted", 1, "gaussian"),
]
USER_LOSSES = [
    {"loss": parse_function_reference(name)}
    for name in OVERFITTING.losses
    if name not in BUILT_IN_LOSSES
]
SWEEP_CASES = {
    "exponent": {
        1: [{"p": p, "sigma": 1.0} for p in OVERFITTING.line_exponents],
        2: [{"p": p, "sigma": 1.0} for p in OVERFITTING.plane_exponents],
    },
    "noise": {d: [{"sigma": sigma} for sigma in OVERFITTING.noise_levels] for d in SPACES},
}


def list_interpolant_risks(settings):
    return [
        list_outputs(
            rules.measure_interpolant_risk,
            grid,
            domain,
            d,
            noise=noise,
            batch=list_fit_batches(d, OVERFITTING.replicates),
        )
        for grid, domain, d, noise in settings
    ]


def list_smoother_risks(settings):
    return [
        list_outputs(rules.measure_smoother_risk, grid, domain, d, noise=noise)
        for grid, domain, d, noise in settings
    ]


def list_regrets(step):
    return list_outputs(step, EDGE_GRID, DOMAIN, 1) if USER_LOSSES else []


def list_sweeps(sweep):
    return [
        list_outputs(
            rules.sweep_interpolant_risk,
            SWEEP_GRID,
            DOMAIN,
            d,
            sweep=sweep,
            batch=list_fit_batches(d, OVERFITTING.sweep_replicates),
        )
        for d in SWEEP_CASES[sweep]
    ]
