# The spectrum of the graph Laplacian: Lemma 2, Weyl's law and the continuum limit.


include: "setup/spectrum.smk"


use rule run_step as compute_whole_spectrum with:
    """Compute every eigenvalue of a graph, for Lemma 2's bounds."""
    input:
        graph=RADIUS_GRAPH,
    output:
        "<results>/measurements/whole_spectrum/{domain}/d{d}/{grid}.npz",
    log:
        "<logs>/compute_whole_spectrum/{domain}_d{d}_{grid}.log",
    benchmark:
        "<logs>/compute_whole_spectrum/{domain}_d{d}_{grid}.tsv"
    params:
        **describe_call("sobolab.studies.spectrum.measure:measure_full_spectrum"),


use rule run_step as compute_weyl_eigenvalues with:
    """Compute up to 150 eigenvalues on a flat torus, where Weyl's law has no boundary term."""
    input:
        graph=RADIUS_GRAPH,
    output:
        "<results>/measurements/weyl_eigenvalues/{domain}/d{d}/{grid}.npz",
    log:
        "<logs>/compute_weyl_eigenvalues/{domain}_d{d}_{grid}.log",
    benchmark:
        "<logs>/compute_weyl_eigenvalues/{domain}_d{d}_{grid}.tsv"
    params:
        **describe_call("sobolab.studies.spectrum.measure:measure_weyl_eigenvalues", "count"),


use rule run_step as compute_low_eigenvalues with:
    """Compute the lowest eigenvalues on a space whose continuum spectrum is known."""
    input:
        graph=RADIUS_GRAPH,
    output:
        "<results>/measurements/low_eigenvalues/{domain}/d{d}/{grid}/n{n}.npz",
    log:
        "<logs>/compute_low_eigenvalues/{domain}_d{d}_{grid}_n{n}.log",
    benchmark:
        "<logs>/compute_low_eigenvalues/{domain}_d{d}_{grid}_n{n}.tsv"
    params:
        **describe_call(
            "sobolab.studies.spectrum.measure:measure_low_eigenvalues",
            "space",
            count=SPECTRUM.eigenvalue_count,
        ),


use rule run_step as compute_cosine_energy with:
    """Compute f'Lf for a cosine, at each sample size."""
    input:
        data=SAMPLE,
        graph=RADIUS_GRAPH,
    output:
        "<results>/measurements/cosine_energy/{domain}/d{d}/{grid}.npz",
    log:
        "<logs>/compute_cosine_energy/{domain}_d{d}_{grid}.log",
    benchmark:
        "<logs>/compute_cosine_energy/{domain}_d{d}_{grid}.tsv"
    params:
        **describe_call("sobolab.studies.spectrum.measure:measure_cosine_energy"),


LOW_EIGENVALUES = [
    list_outputs(rules.compute_low_eigenvalues, grid, domain, d, n=grid.sizes[-1])
    for domain, d, grid in LIMIT_SPACES
]
SPECTRUM_TABLES = {
    "weyl_exponent": TableSpec(
        describe_call("sobolab.studies.spectrum.tables:tabulate_weyl_exponent"),
        dict(
            rows=[
                list_outputs(rules.compute_weyl_eigenvalues, grid, "torus", d)
                for d, grid in WEYL_GRIDS.items()
            ]
        ),
    ),
    "weyl_bounds": TableSpec(
        describe_call("sobolab.studies.spectrum.tables:tabulate_weyl_bounds", "kernel"),
        dict(
            rows=list_outputs(rules.compute_whole_spectrum, FULL_SPECTRUM_GRID, "cube", [1, 2, 3])
        ),
    ),
    "weyl_limit": TableSpec(
        describe_call("sobolab.studies.spectrum.tables:tabulate_weyl_limit", "kernel"),
        dict(rows=LOW_EIGENVALUES),
    ),
    "energy": TableSpec(
        describe_call("sobolab.studies.spectrum.tables:tabulate_energy", "kernel"),
        dict(
            rows=[
                list_outputs(rules.compute_cosine_energy, grid, domain, d)
                for domain, d, grid in LIMIT_SPACES
                if domain == "cube"
            ]
        ),
    ),
    "degrees": TableSpec(
        describe_call("sobolab.studies.spectrum.tables:tabulate_degrees", "kernel"),
        dict(rows=LOW_EIGENVALUES),
    ),
}


use rule run_step as tabulate_spectrum with:
    """Aggregate the measurements into one of SPECTRUM_TABLES."""
    input:
        get_table_inputs(SPECTRUM_TABLES),
    output:
        "<reports>/tables/{exhibit}.csv",
    log:
        "<logs>/tabulate_spectrum/{exhibit}.log",
    benchmark:
        "<logs>/tabulate_spectrum/{exhibit}.tsv"
    wildcard_constraints:
        exhibit=build_name_pattern(SPECTRUM_TABLES),
    localrule: True
    params:
        **select_table_call(SPECTRUM_TABLES),


use rule run_step as judge_spectrum with:
    """Evaluate the study's claims on its tables, and assign each a verdict."""
    input:
        **map_table_paths(*SPECTRUM_TABLES),
    output:
        "<results>/claims/spectrum.csv",
    log:
        "<logs>/judge_spectrum.log",
    benchmark:
        "<logs>/judge_spectrum.tsv"
    localrule: True
    params:
        **describe_call(
            "sobolab.studies.spectrum.claims:judge_spectrum",
            "kernel",
            in_regime=SPECTRUM.in_regime,
        ),


text = StudyText("spectrum")
add_study(
    "spectrum",
    text.create_study(
        rules.judge_spectrum,
        text.create_exhibit(
            "weyl_exponent", "figures:plot_weyl_exponent", "summaries:summarise_weyl_exponent"
        ),
        text.create_exhibit(
            "weyl_bounds",
            "figures:plot_weyl_bounds",
            "summaries:summarise_weyl_bounds",
            summary_options={"kernel": SPECTRUM.kernel},
        ),
        text.create_exhibit(
            "weyl_limit", "figures:plot_weyl_limit", "summaries:summarise_weyl_limit"
        ),
        text.create_exhibit("energy", "figures:plot_energy", "summaries:summarise_energy"),
        text.create_exhibit("degrees", "figures:plot_degrees", "summaries:summarise_degrees"),
    ),
)
