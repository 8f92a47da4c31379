# The questions that the papers leave open: d >= 5, a penalty of order 2, kNN graphs, and the
# interpolant's risk between fixed and high dimension.


include: "setup/open_questions.smk"


use rule run_step as measure_variance with:
    """Measure the smoother's variance and bias against rho, on a flat torus."""
    input:
        data=SAMPLE,
        graph=RADIUS_GRAPH,
    output:
        "<results>/measurements/variance/{domain}/d{d}/{grid}.npz",
    log:
        "<logs>/measure_variance/{domain}_d{d}_{grid}.log",
    benchmark:
        "<logs>/measure_variance/{domain}_d{d}_{grid}.tsv"
    params:
        **describe_call(
            "sobolab.studies.open_questions.measure:measure_variance",
            "M",
            "max_u",
            stream="variance",
        ),


use rule run_step as measure_boundary_bias with:
    """Measure the order-2 smoother's bias for a ramp and for the worst cosine."""
    input:
        data=SAMPLE,
        graph=RADIUS_GRAPH,
    output:
        "<results>/measurements/boundary_bias/{domain}/d{d}/{grid}.npz",
    log:
        "<logs>/measure_boundary_bias/{domain}_d{d}_{grid}.log",
    benchmark:
        "<logs>/measure_boundary_bias/{domain}_d{d}_{grid}.tsv"
    params:
        **describe_call("sobolab.studies.open_questions.measure:measure_boundary_bias", "radius"),


use rule run_step as measure_plateau with:
    """Measure a kernel interpolant's leave-one-out risk and classification error."""
    input:
        data=SAMPLE,
    output:
        "<results>/measurements/plateau/{domain}/d{d}/{grid}.npz",
    log:
        "<logs>/measure_plateau/{domain}_d{d}_{grid}.log",
    benchmark:
        "<logs>/measure_plateau/{domain}_d{d}_{grid}.tsv"
    params:
        **describe_call("sobolab.studies.open_questions.plateau:measure_plateau", stream="plateau"),


KNN_PROFILES = list_outputs(rules.profile_knn_smoother, KNN_GRID, "cube", OPEN.dimensions)
OPEN_TABLES = {
    "open_variance": TableSpec(
        describe_call("sobolab.studies.open_questions.tables:tabulate_variance"),
        dict(rows=list_all_variances()),
    ),
    "open_boundary": TableSpec(
        describe_call("sobolab.studies.open_questions.tables:tabulate_boundary_bias"),
        dict(rows=list_outputs(rules.measure_boundary_bias, BOUNDARY_GRID, "cube", 1)),
    ),
    "open_questions": TableSpec(
        describe_call("sobolab.studies.open_questions.tables:tabulate_knn_rates"),
        dict(estimate=KNN_PROFILES, test=KNN_PROFILES),
    ),
    "open_density": TableSpec(
        describe_call("sobolab.studies.open_questions.tables:tabulate_density_bias"),
        {graph: list_bias_matrices(DENSITY_GRID, "tilted", graph) for graph in ("knn", "radius")},
    ),
    "open_plateau": TableSpec(
        describe_call("sobolab.studies.open_questions.tables:tabulate_plateau"),
        dict(
            rows=list_outputs(
                rules.measure_plateau, PLATEAU_GRID, "sphere", OPEN.plateau_dimensions
            )
        ),
    ),
}


use rule run_step as tabulate_open_questions with:
    """Aggregate the measurements into one of OPEN_TABLES."""
    input:
        get_table_inputs(OPEN_TABLES),
    output:
        "<reports>/tables/{exhibit}.csv",
    log:
        "<logs>/tabulate_open_questions/{exhibit}.log",
    benchmark:
        "<logs>/tabulate_open_questions/{exhibit}.tsv"
    wildcard_constraints:
        exhibit=build_name_pattern(OPEN_TABLES),
    localrule: True
    params:
        **select_table_call(OPEN_TABLES),


use rule run_step as judge_open_questions with:
    """Evaluate the study's claims on its tables, and assign each a verdict."""
    input:
        **map_table_paths(*OPEN_TABLES),
    output:
        "<results>/claims/open_questions.csv",
    log:
        "<logs>/judge_open_questions.log",
    benchmark:
        "<logs>/judge_open_questions.tsv"
    localrule: True
    params:
        **describe_call(
            "sobolab.studies.open_questions.claims:judge_open_questions",
            "variance_size",
            in_regime=OPEN.in_regime,
        ),


text = StudyText("open_questions")
add_study(
    "open_questions",
    text.create_study(
        rules.judge_open_questions,
        text.create_exhibit(
            "open_variance",
            "figures:plot_variance",
            "summaries:summarise_variance",
            summary_options={"variance_size": OPEN.variance_size},
            variance_size=OPEN.variance_size,
        ),
        text.create_exhibit(
            "open_boundary", "figures:plot_boundary_bias", "summaries:summarise_boundary_bias"
        ),
        text.create_exhibit(
            "open_questions", "figures:plot_knn_rates", "summaries:summarise_knn_rates"
        ),
        text.create_exhibit(
            "open_density", "figures:plot_density_bias", "summaries:summarise_density_bias"
        ),
        text.create_exhibit("open_plateau", "figures:plot_plateau", "summaries:summarise_plateau"),
    ),
)
