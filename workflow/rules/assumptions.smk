# The smoothing theorems' assumptions: the graph's radius, its kernel, and the signal's smoothness.


include: "setup/assumptions.smk"


use rule run_step as profile_rough_signals with:
    """Compute the bias on a kink, a lacunary series and a jump, along a grid of rho."""
    input:
        data=SAMPLE,
        graph=RADIUS_GRAPH,
    output:
        "<results>/measurements/rough_signals/{domain}/d{d}/{grid}.npz",
    log:
        "<logs>/profile_rough_signals/{domain}_d{d}_{grid}.log",
    benchmark:
        "<logs>/profile_rough_signals/{domain}_d{d}_{grid}.tsv"
    params:
        **describe_call(
            "sobolab.studies.assumptions.measure:measure_rough_profile",
            "radius",
            "M",
            stream="rough_signals",
        ),


use rule run_step as compute_step_energy with:
    """Compute f'Lf for a smooth step."""
    input:
        data=SAMPLE,
        graph=RADIUS_GRAPH,
    output:
        "<results>/measurements/step_energy/{domain}/d{d}/{grid}.npz",
    log:
        "<logs>/compute_step_energy/{domain}_d{d}_{grid}.log",
    benchmark:
        "<logs>/compute_step_energy/{domain}_d{d}_{grid}.tsv"
    params:
        **describe_call("sobolab.studies.assumptions.measure:measure_step_energy"),


ROUGH_PROFILES = list_outputs(rules.profile_rough_signals, KERNEL_GRIDS["boxcar"], "cube", 2)
ASSUMPTIONS_TABLES = {
    "graph_radius": TableSpec(
        describe_call(
            "sobolab.studies.assumptions.tables:tabulate_graph_radius",
            lowest=compute_sweep_radius(1),
        ),
        dict(rows=list_profiles(RADIUS_SWEEP_GRID, ["cube", "torus"], 1)),
    ),
    "kernels": TableSpec(
        describe_call("sobolab.studies.assumptions.tables:tabulate_kernel_rates"),
        dict(
            gaussian=list_profiles(KERNEL_GRIDS["gaussian"], "cube", 2),
            quadratic=list_profiles(KERNEL_GRIDS["quadratic"], "cube", 2),
        ),
    ),
    "rough_signals": TableSpec(
        describe_call("sobolab.studies.assumptions.tables:tabulate_rough_signals"),
        dict(
            cosines=list_profiles(KERNEL_GRIDS["boxcar"], "cube", 2),
            kink=ROUGH_PROFILES,
            lacunary=ROUGH_PROFILES,
            jump=ROUGH_PROFILES,
        ),
    ),
    "energy_limits": TableSpec(
        describe_call("sobolab.studies.assumptions.tables:tabulate_energy_limits"),
        dict(
            control=list_step_energies("boxcar", "cube"),
            gaussian=list_step_energies("gaussian", "cube"),
            quadratic=list_step_energies("quadratic", "cube"),
            tilted=list_step_energies("boxcar", "tilted"),
        ),
    ),
}


use rule run_step as tabulate_assumptions with:
    """Aggregate the measurements into one of ASSUMPTIONS_TABLES."""
    input:
        get_table_inputs(ASSUMPTIONS_TABLES),
    output:
        "<reports>/tables/{exhibit}.csv",
    log:
        "<logs>/tabulate_assumptions/{exhibit}.log",
    benchmark:
        "<logs>/tabulate_assumptions/{exhibit}.tsv"
    wildcard_constraints:
        exhibit=build_name_pattern(ASSUMPTIONS_TABLES),
    localrule: True
    params:
        **select_table_call(ASSUMPTIONS_TABLES),


use rule run_step as judge_assumptions with:
    """Evaluate the study's claims on its tables, and assign each a verdict."""
    input:
        **map_table_paths(*ASSUMPTIONS_TABLES),
    output:
        "<results>/claims/assumptions.csv",
    log:
        "<logs>/judge_assumptions.log",
    benchmark:
        "<logs>/judge_assumptions.tsv"
    localrule: True
    params:
        **describe_call(
            "sobolab.studies.assumptions.claims:judge_assumptions",
            in_regime=BASELINE.in_regime,
        ),


text = StudyText("assumptions")
add_study(
    "assumptions",
    text.create_study(
        rules.judge_assumptions,
        text.create_exhibit(
            "graph_radius", "figures:plot_graph_radius", "summaries:summarise_graph_radius"
        ),
        text.create_exhibit(
            "kernels", "figures:plot_kernel_rates", "summaries:summarise_kernel_rates"
        ),
        text.create_exhibit(
            "rough_signals", "figures:plot_rough_signals", "summaries:summarise_rough_signals"
        ),
        text.create_listing("energy_limits", "summaries:summarise_energy_limits"),
    ),
)
