# Theorem 3 of the smoothing paper: the level and the power of the test.

POWER = RUN.config.power
POWER_GRID = declare_worst_case_grid("power", POWER)
LEVEL_GRID = declare_grid(
    "power_level", [POWER.level_size], kernel=POWER.kernel, radius=POWER.compute_radius
)
CURVE_GRIDS = {
    d: declare_grid(
        f"power_curves{d}",
        [n for curve_d, n in POWER.curves if curve_d == d],
        kernel=POWER.kernel,
        radius=POWER.compute_radius,
    )
    for d in dict(POWER.curves)
}

CALIBRATIONS = [
    {"calibration": name}
    for name in ("signflip", "permutation", "gaussian", "chebyshev", "adaptive")
]
COMPETITORS = [{"calibration": test} for test in POWER.competitors]
LEVEL_CASES = [
    {"noise": "Gaussian", "mean": 0, "trials": POWER.level_trials},
    {"noise": "heavy-tailed", "mean": 0, "trials": POWER.level_trials},
    {"noise": "unequal-variance", "mean": 0, "trials": POWER.level_trials},
    {"noise": "Gaussian", "mean": 1, "trials": POWER.curve_trials},
]


use rule run_step as simulate_levels with:
    """Count each calibration's rejections under three kinds of noise, and a constant signal."""
    input:
        data=SAMPLE,
        graph=RADIUS_GRAPH,
    output:
        "<results>/measurements/levels/{domain}/d{d}/{grid}.npz",
    log:
        "<logs>/simulate_levels/{domain}_d{d}_{grid}.log",
    benchmark:
        "<logs>/simulate_levels/{domain}_d{d}_{grid}.tsv"
    params:
        **describe_call(
            "sobolab.studies.power.measure:measure_rejections",
            *("radius", "kernel", "calibration", "resamples", "noise", "mean", "trials"),
            cases=[case | test for case in LEVEL_CASES for test in CALIBRATIONS],
            stream="levels",
        ),


use rule run_step as simulate_power with:
    """Count each calibration's rejections at each signal amplitude."""
    input:
        data=SAMPLE,
        graph=RADIUS_GRAPH,
    output:
        "<results>/measurements/power/{domain}/d{d}/{grid}/n{n}.npz",
    log:
        "<logs>/simulate_power/{domain}_d{d}_{grid}_n{n}.log",
    benchmark:
        "<logs>/simulate_power/{domain}_d{d}_{grid}_n{n}.tsv"
    params:
        **describe_call(
            "sobolab.studies.power.measure:measure_power_curve",
            *("radius", "kernel", "calibration", "resamples"),
            trials=POWER.curve_trials,
            cases=CALIBRATIONS,
            stream="power",
        ),


use rule run_step as simulate_competitor_levels with:
    """Count the rejections of the config's competing tests, as simulate_levels does."""
    input:
        data=SAMPLE,
    output:
        "<results>/measurements/competitor_levels/{domain}/d{d}/{grid}.npz",
    log:
        "<logs>/simulate_competitor_levels/{domain}_d{d}_{grid}.log",
    benchmark:
        "<logs>/simulate_competitor_levels/{domain}_d{d}_{grid}.tsv"
    params:
        **describe_call(
            "sobolab.studies.power.competitors:measure_rejections",
            *("calibration", "noise", "mean", "trials"),
            cases=[case | test for case in LEVEL_CASES for test in COMPETITORS],
            stream="levels",
        ),


use rule run_step as simulate_competitor_power with:
    """Count the rejections of the config's competing tests, as simulate_power does."""
    input:
        data=SAMPLE,
    output:
        "<results>/measurements/competitor_power/{domain}/d{d}/{grid}/n{n}.npz",
    log:
        "<logs>/simulate_competitor_power/{domain}_d{d}_{grid}_n{n}.log",
    benchmark:
        "<logs>/simulate_competitor_power/{domain}_d{d}_{grid}_n{n}.tsv"
    params:
        **describe_call(
            "sobolab.studies.power.competitors:measure_power_curve",
            "calibration",
            trials=POWER.curve_trials,
            cases=COMPETITORS,
            stream="power",
        ),


use rule run_step as simulate_misses with:
    """Estimate the type II error of the paper's threshold at Lemma 6's minimum amplitude."""
    input:
        data=SAMPLE,
        graph=RADIUS_GRAPH,
    output:
        "<results>/measurements/misses/{domain}/d{d}/{grid}.npz",
    log:
        "<logs>/simulate_misses/{domain}_d{d}_{grid}.log",
    benchmark:
        "<logs>/simulate_misses/{domain}_d{d}_{grid}.tsv"
    params:
        **describe_call(
            "sobolab.studies.power.type_two:measure_type_two_errors",
            "radius",
            "kernel",
            trials=POWER.level_trials,
            stream="misses",
        ),


LEVEL_RULES = [rules.simulate_levels] + [rules.simulate_competitor_levels] * bool(COMPETITORS)
CURVE_RULES = [rules.simulate_power] + [rules.simulate_competitor_power] * bool(COMPETITORS)
TEST_PROFILES = list_profiles(POWER_GRID, "cube", POWER.dimensions)
POWER_TABLES = {
    "critical_radius": TableSpec(
        describe_call("sobolab.studies.shared.worst_case.detection:tabulate_critical_radii"),
        dict(rows=TEST_PROFILES),
    ),
    "testing_radius": TableSpec(
        describe_call(
            "sobolab.studies.shared.worst_case.sobolev_radius:tabulate_detection_by_radius"
        ),
        dict(rows=TEST_PROFILES),
    ),
    "power_curves": TableSpec(
        describe_call("sobolab.studies.power.tables:tabulate_power_curves"),
        dict(
            rows=[
                list_outputs(step, CURVE_GRIDS[d], "cube", d, n=n)
                for d, n in POWER.curves
                for step in CURVE_RULES
            ]
        ),
    ),
    "levels": TableSpec(
        describe_call("sobolab.studies.power.tables:tabulate_levels"),
        dict(rows=[list_outputs(step, LEVEL_GRID, "cube", 2) for step in LEVEL_RULES]),
    ),
    "type_two": TableSpec(
        describe_call("sobolab.studies.power.tables:tabulate_type_two_errors"),
        dict(rows=list_outputs(rules.simulate_misses, LEVEL_GRID, "cube", 2)),
    ),
    "table2": TableSpec(
        describe_call("sobolab.studies.power.tables:tabulate_table2"),
        dict(radii="<reports>/tables/critical_radius.csv"),
    ),
}


use rule run_step as tabulate_power with:
    """Aggregate the measurements into one of POWER_TABLES."""
    input:
        get_table_inputs(POWER_TABLES),
    output:
        "<reports>/tables/{exhibit}.csv",
    log:
        "<logs>/tabulate_power/{exhibit}.log",
    benchmark:
        "<logs>/tabulate_power/{exhibit}.tsv"
    wildcard_constraints:
        exhibit=build_name_pattern(POWER_TABLES),
    localrule: True
    params:
        **select_table_call(POWER_TABLES),


use rule run_step as judge_power with:
    """Evaluate the study's claims on its tables, and assign each a verdict."""
    input:
        **map_table_paths("critical_radius", "testing_radius"),
        **map_table_paths("power_curves", "levels", "type_two"),
    output:
        "<results>/claims/power.csv",
    log:
        "<logs>/judge_power.log",
    benchmark:
        "<logs>/judge_power.tsv"
    localrule: True
    params:
        **describe_call("sobolab.studies.power.claims:judge_power", in_regime=POWER.in_regime),


text = StudyText("power")
add_study(
    "power",
    text.create_study(
        rules.judge_power,
        text.create_exhibit(
            "critical_radius", "figures:plot_critical_radius", "summaries:summarise_critical_radius"
        ),
        text.create_exhibit(
            "testing_radius", "figures:plot_testing_radius", "summaries:summarise_testing_radius"
        ),
        text.create_exhibit(
            "power_curves", "figures:plot_power_curves", "summaries:summarise_power_curves"
        ),
        text.create_exhibit("levels", "figures:plot_levels", "summaries:summarise_levels"),
        text.create_listing("table2", "summaries:summarise_table2"),
        text.create_listing("type_two", "summaries:summarise_type_two_errors"),
    ),
)
