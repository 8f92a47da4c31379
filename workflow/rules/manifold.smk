# Theorems 4 and 5 of the smoothing paper: the intrinsic dimension determines the rates.


include: "setup/manifold.smk"


use rule run_step as smooth_on_surface with:
    """Compute the risk of smoothing on a surface embedded in a high-dimensional space."""
    input:
        data="<results>/data/{domain}_{surface}/d{d}/{grid}.npz",
        graph="<results>/graphs/{domain}_{surface}/d{d}/{grid}/degree.npz",
    output:
        "<results>/measurements/surface_smoothing/{domain}_{surface}/d{d}/{grid}.npz",
    log:
        "<logs>/smooth_on_surface/{domain}_{surface}_d{d}_{grid}.log",
    benchmark:
        "<logs>/smooth_on_surface/{domain}_{surface}_d{d}_{grid}.tsv"
    params:
        **describe_call(
            "sobolab.studies.manifold.measure:measure_smoothing_risks",
            "domain",
            stream="surface_smoothing",
        ),


use rule run_step as average_on_surface with:
    """Compute the risk of averaging the k nearest responses, for each k."""
    input:
        data="<results>/data/{domain}_{surface}/d{d}/{grid}.npz",
    output:
        "<results>/measurements/surface_averaging/{domain}_{surface}/d{d}/{grid}.npz",
    log:
        "<logs>/average_on_surface/{domain}_{surface}_d{d}_{grid}.log",
    benchmark:
        "<logs>/average_on_surface/{domain}_{surface}_d{d}_{grid}.tsv"
    params:
        **describe_call("sobolab.studies.manifold.measure:measure_knn_risks", "domain"),


use rule run_step as smooth_on_doughnut with:
    """Compute one fit on a torus in R^3, for a scatter plot."""
    input:
        data=SAMPLE,
        graph=rules.build_degree_graph.output[0],
    output:
        "<results>/measurements/doughnut/{domain}/d{d}/{grid}.npz",
    log:
        "<logs>/smooth_on_doughnut/{domain}_d{d}_{grid}.log",
    benchmark:
        "<logs>/smooth_on_doughnut/{domain}_d{d}_{grid}.tsv"
    params:
        **describe_call("sobolab.studies.manifold.measure:compute_doughnut_fit"),


use rule run_step as smooth_on_digits with:
    """Compute the risk of smoothing on rotated and shifted digits, at several image sizes."""
    input:
        METADATA_MARKER,
    output:
        "<results>/measurements/digit_risks/{grid}.npz",
    log:
        "<logs>/smooth_on_digits/{grid}.log",
    benchmark:
        "<logs>/smooth_on_digits/{grid}.tsv"
    params:
        **describe_call(
            "sobolab.studies.manifold.digits:measure_image_risks",
            *("n", "replicate"),
            sides=[12, 20, 28],
            stream="digit_risks",
        ),


use rule run_step as learn_from_few_labels with:
    """Compare the regressor and the classifier with their peers, on digits with few labels."""
    input:
        METADATA_MARKER,
    output:
        "<results>/measurements/digit_labels/{grid}.npz",
    log:
        "<logs>/learn_from_few_labels/{grid}.log",
    benchmark:
        "<logs>/learn_from_few_labels/{grid}.tsv"
    params:
        **describe_call(
            "sobolab.studies.manifold.digits:measure_label_errors",
            *("n", "replicate"),
            side=16,
            label_counts=[20, 50, 120],
            stream="digit_labels",
        ),


TORUS_PROFILES = list_profiles(TORUS_GRID, "torus", MANIFOLD.dimensions)
MANIFOLD_TABLES = {
    "torus_rates": TableSpec(
        describe_call("sobolab.studies.shared.worst_case.estimation:tabulate_worst_case_risks"),
        dict(rows=TORUS_PROFILES),
    ),
    "torus_testing": TableSpec(
        describe_call("sobolab.studies.manifold.tables:tabulate_torus_testing"),
        dict(rows=TORUS_PROFILES),
    ),
    "embeddings": TableSpec(
        describe_call("sobolab.studies.manifold.tables:tabulate_embeddings"),
        dict(
            smoothing=[
                list_outputs(rules.smooth_on_surface, SURFACE_GRID, domain, 2, surface=surfaces)
                for domain, surfaces in EMBEDDINGS.items()
            ],
            averaging=list_outputs(
                rules.average_on_surface, SURFACE_GRID, "torus", 2, surface=["coil4", "coil12"]
            ),
        ),
    ),
    "digits": TableSpec(
        describe_call("sobolab.studies.manifold.tables:tabulate_digits"),
        dict(
            risks=expand(rules.smooth_on_digits.output, grid=DIGIT_GRID.parts),
            errors=expand(rules.learn_from_few_labels.output, grid=LABEL_GRID.parts),
        ),
    ),
    "doughnut": TableSpec(
        describe_call("sobolab.studies.manifold.tables:tabulate_doughnut"),
        dict(rows=list_outputs(rules.smooth_on_doughnut, DOUGHNUT_GRID, "doughnut", 2)),
    ),
}


use rule run_step as tabulate_manifold with:
    """Aggregate the measurements into one of MANIFOLD_TABLES."""
    input:
        get_table_inputs(MANIFOLD_TABLES),
    output:
        "<reports>/tables/{exhibit}.csv",
    log:
        "<logs>/tabulate_manifold/{exhibit}.log",
    benchmark:
        "<logs>/tabulate_manifold/{exhibit}.tsv"
    wildcard_constraints:
        exhibit=build_name_pattern(MANIFOLD_TABLES),
    localrule: True
    params:
        **select_table_call(MANIFOLD_TABLES),


use rule run_step as judge_manifold with:
    """Evaluate the study's claims on its tables, and assign each a verdict."""
    input:
        **map_table_paths("torus_rates", "torus_testing", "embeddings", "digits"),
    output:
        "<results>/claims/manifold.csv",
    log:
        "<logs>/judge_manifold.log",
    benchmark:
        "<logs>/judge_manifold.tsv"
    localrule: True
    params:
        **describe_call(
            "sobolab.studies.manifold.claims:judge_manifold", in_regime=MANIFOLD.in_regime
        ),


text = StudyText("manifold")
add_study(
    "manifold",
    text.create_study(
        rules.judge_manifold,
        text.create_exhibit(
            "torus_rates", "figures:plot_torus_rates", "summaries:summarise_torus_rates"
        ),
        text.create_exhibit(
            "torus_testing", "figures:plot_torus_testing", "summaries:summarise_torus_testing"
        ),
        text.create_exhibit(
            "embeddings", "figures:plot_embeddings", "summaries:summarise_embeddings"
        ),
        text.create_exhibit("digits", "figures:plot_digits", "summaries:summarise_digits"),
        text.create_exhibit("doughnut", "figures:plot_doughnut", "summaries:summarise_doughnut"),
    ),
)
