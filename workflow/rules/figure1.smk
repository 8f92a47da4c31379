# The smoothing paper's Figure 1: the minimum error against the sample size.


include: "setup/figure1.smk"


use rule run_step as compute_figure1_errors with:
    """Compute the error of each fit along the authors' grid of rho."""
    input:
        data=SAMPLE,
        graph="<results>/graphs/{domain}/d{d}/{grid}/{graph}.npz",
    output:
        "<results>/measurements/figure1/{domain}/d{d}/{grid}/{graph}.npz",
    log:
        "<logs>/compute_figure1_errors/{domain}_d{d}_{grid}_{graph}.log",
    benchmark:
        "<logs>/compute_figure1_errors/{domain}_d{d}_{grid}_{graph}.tsv"
    wildcard_constraints:
        graph="knn|radius",
    params:
        **describe_call(
            "sobolab.studies.figure1.measure:measure_path_errors",
            *("degree", "kernel", "signal", "sigma", "rho_count"),
            cases=list_figure1_graphs,
        ),


FIGURE1_TABLES = {
    "figure1": TableSpec(
        describe_call("sobolab.studies.figure1.tables:tabulate_min_errors"),
        dict(knn=list_figure1_errors("knn"), radius=list_figure1_errors("radius")),
    ),
}


use rule run_step as tabulate_figure1 with:
    """Aggregate the measurements into one of FIGURE1_TABLES."""
    input:
        get_table_inputs(FIGURE1_TABLES),
    output:
        "<reports>/tables/{exhibit}.csv",
    log:
        "<logs>/tabulate_figure1/{exhibit}.log",
    benchmark:
        "<logs>/tabulate_figure1/{exhibit}.tsv"
    wildcard_constraints:
        exhibit=build_name_pattern(FIGURE1_TABLES),
    localrule: True
    params:
        **select_table_call(FIGURE1_TABLES),


use rule run_step as judge_figure1 with:
    """Evaluate the study's claims on its tables, and assign each a verdict."""
    input:
        table="<reports>/tables/figure1.csv",
    output:
        "<results>/claims/figure1.csv",
    log:
        "<logs>/judge_figure1.log",
    benchmark:
        "<logs>/judge_figure1.tsv"
    localrule: True
    params:
        **describe_call(
            "sobolab.studies.figure1.claims:judge_figure1", as_published=FIGURE1.as_published
        ),


variant = "figure1" if FIGURE1.as_published else "figure1_varied"
text = StudyText("figure1")
add_study(
    "figure1",
    text.create_study(
        rules.judge_figure1,
        text.create_exhibit(
            "figure1",
            "figures:plot_figure1",
            f"summaries:summarise_{variant}",
            text_key=variant,
            as_published=FIGURE1.as_published,
        ),
    ),
)
