# The grids and helper functions of ../worst_case.smk.

RATES_GRID = declare_grid("rates", **RUN.config.rates.describe_grid())


def declare_worst_case_grid(name, settings):
    """Declare a grid, or reuse RATES_GRID and its files if `settings` match the rates study's."""
    keys = ["sizes", "replicates", "M", "degree_constant", "kernel"]
    if all(getattr(settings, key) == getattr(RUN.config.rates, key) for key in keys):
        return RATES_GRID
    return declare_grid(name, **settings.describe_grid())


def list_profiles(grid, domain, dimensions):
    return list_outputs(rules.profile_smoother, grid, domain, dimensions, order=1)


def list_bias_matrices(grid, domain, graph="radius"):
    return list_outputs(rules.compute_bias_matrices, grid, domain, 2, graph=graph)
