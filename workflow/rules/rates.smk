# Theorems 1 and 2 of the smoothing paper: the estimation rates.

RATES = RUN.config.rates
# The secondary experiments use the sizes up to `side_limit`, and at least the first two.
SECONDARY_SIZES = [n for index, n in enumerate(RATES.sizes) if n <= RATES.side_limit or index < 2]
SECONDARY_GRID = declare_worst_case_grid(
    "rates_side", RATES.model_copy(update={"sizes": SECONDARY_SIZES})
)
BOUND_GRID = declare_grid(
    "rates_bound", [SECONDARY_SIZES[1]], kernel=RATES.kernel, radius=RATES.compute_radius
)
# The exact worst case solves for hundreds of signals, so it omits the largest size.
EXACT_SIZES = [
    n for index, n in enumerate(SECONDARY_SIZES) if 2 * n <= RATES.side_limit or index < 2
]
EXACT_RATE_GRID = declare_grid(
    "rates_exact", **RATES.describe_grid() | {"sizes": EXACT_SIZES}, scale_factors=(1, 2, 4)
)
EXACT_RISK_GRID = declare_grid(
    "rates_family", **RATES.describe_grid() | {"sizes": EXACT_SIZES[:3][-1:]}, scale_factors=(2,)
)


use rule run_step as simulate_risk_bound with:
    """Simulate the errors of fits, and compute Lemma 5's bound."""
    input:
        data=SAMPLE,
        graph=RADIUS_GRAPH,
    output:
        "<results>/measurements/risk_bound/{domain}/d{d}/{grid}.npz",
    log:
        "<logs>/simulate_risk_bound/{domain}_d{d}_{grid}.log",
    benchmark:
        "<logs>/simulate_risk_bound/{domain}_d{d}_{grid}.tsv"
    params:
        **describe_call(
            "sobolab.studies.rates.measure:measure_risk_bound",
            draws=RATES.noise_draws,
            stream="risk_bound",
        ),


use rule run_step as extend_by_voronoi with:
    """Compute a fit's in-sample error, and the error of its nearest-neighbour extension."""
    input:
        data=SAMPLE,
        graph=RADIUS_GRAPH,
    output:
        "<results>/measurements/voronoi/{domain}/d{d}/{grid}.npz",
    log:
        "<logs>/extend_by_voronoi/{domain}_d{d}_{grid}.log",
    benchmark:
        "<logs>/extend_by_voronoi/{domain}_d{d}_{grid}.tsv"
    params:
        **describe_call("sobolab.studies.rates.measure:measure_voronoi_errors", stream="voronoi"),


use rule run_step as profile_spline with:
    """Compute the worst-case profile of the first-order spline in d = 1."""
    input:
        data=SAMPLE,
    output:
        "<results>/measurements/spline/{domain}/d{d}/{grid}.npz",
    log:
        "<logs>/profile_spline/{domain}_d{d}_{grid}.log",
    benchmark:
        "<logs>/profile_spline/{domain}_d{d}_{grid}.tsv"
    params:
        **describe_call("sobolab.studies.rates.splines:measure_spline_profile", "M", "highest"),


use rule run_step as refine_spline with:
    """Compute the spline's objective and error as its mesh is refined around each point."""
    input:
        data=SAMPLE,
    output:
        "<results>/measurements/refined_spline/{domain}/d{d}/{grid}.npz",
    log:
        "<logs>/refine_spline/{domain}_d{d}_{grid}.log",
    benchmark:
        "<logs>/refine_spline/{domain}_d{d}_{grid}.tsv"
    params:
        **describe_call(
            "sobolab.studies.rates.refinement:measure_refined_spline", "M", replicates=1
        ),


CUBE_PROFILES = list_profiles(RATES_GRID, "cube", RATES.dimensions)
SPLINE_PROFILES = list_outputs(rules.profile_spline, SECONDARY_GRID, "cube", 1)
RATES_TABLES = {
    "rates": TableSpec(
        describe_call("sobolab.studies.rates.tables:tabulate_estimation_rates"),
        dict(rows=CUBE_PROFILES),
    ),
    "sobolev_radius": TableSpec(
        describe_call("sobolab.studies.shared.worst_case.sobolev_radius:tabulate_risk_by_radius"),
        dict(rows=CUBE_PROFILES),
    ),
    "density": TableSpec(
        describe_call("sobolab.studies.rates.tables:tabulate_exact_rates"),
        dict(paths=list_bias_matrices(EXACT_RATE_GRID, "tilted")),
    ),
    "exact_risk": TableSpec(
        describe_call("sobolab.studies.rates.tables:tabulate_exact_risks"),
        dict(paths=list_bias_matrices(EXACT_RISK_GRID, ["cube", "tilted"])),
    ),
    "bias_variance": TableSpec(
        describe_call("sobolab.studies.rates.tables:tabulate_bias_variance"),
        dict(rows=list_outputs(rules.simulate_risk_bound, BOUND_GRID, "cube", 2)),
    ),
    "spline": TableSpec(
        describe_call("sobolab.studies.rates.tables:tabulate_line_spline"),
        dict(estimate=SPLINE_PROFILES, test=SPLINE_PROFILES),
    ),
    "spline_refined": TableSpec(
        describe_call("sobolab.studies.rates.tables:tabulate_refined_spline"),
        dict(rows=list_outputs(rules.refine_spline, SECONDARY_GRID, "cube", [1, 2, 3])),
    ),
    "voronoi": TableSpec(
        describe_call("sobolab.studies.rates.tables:tabulate_voronoi_errors"),
        dict(rows=list_outputs(rules.extend_by_voronoi, SECONDARY_GRID, "cube", 2)),
    ),
    "table1": TableSpec(
        describe_call("sobolab.studies.rates.tables:tabulate_table1"),
        dict(
            risks="<reports>/tables/rates.csv",
            line="<reports>/tables/spline.csv",
            refined="<reports>/tables/spline_refined.csv",
        ),
    ),
    "radius_ranges": TableSpec(
        describe_call(
            "sobolab.studies.rates.tables:tabulate_radius_ranges",
            "M",
            sizes=[RATES.sizes[-1], 10**9],
        ),
        {},
    ),
}


use rule run_step as tabulate_rates with:
    """Aggregate the measurements into one of RATES_TABLES."""
    input:
        get_table_inputs(RATES_TABLES),
    output:
        "<reports>/tables/{exhibit}.csv",
    log:
        "<logs>/tabulate_rates/{exhibit}.log",
    benchmark:
        "<logs>/tabulate_rates/{exhibit}.tsv"
    wildcard_constraints:
        exhibit=build_name_pattern(RATES_TABLES),
    localrule: True
    params:
        **select_table_call(RATES_TABLES),


use rule run_step as judge_rates with:
    """Evaluate the study's claims on its tables, and assign each a verdict."""
    input:
        **map_table_paths("rates", "sobolev_radius", "density", "bias_variance"),
        **map_table_paths("spline", "spline_refined", "voronoi", "exact_risk", "radius_ranges"),
    output:
        "<results>/claims/rates.csv",
    log:
        "<logs>/judge_rates.log",
    benchmark:
        "<logs>/judge_rates.tsv"
    localrule: True
    params:
        **describe_call("sobolab.studies.rates.claims:judge_rates", in_regime=RATES.in_regime),


text = StudyText("rates")
add_study(
    "rates",
    text.create_study(
        rules.judge_rates,
        text.create_exhibit(
            "rates", "figures:plot_estimation_rates", "summaries:summarise_estimation_rates"
        ),
        text.create_exhibit(
            "sobolev_radius",
            "figures:plot_estimation_radius",
            "summaries:summarise_estimation_radius",
        ),
        text.create_exhibit(
            "density", "figures:plot_tilted_density", "summaries:summarise_tilted_rate"
        ),
        text.create_exhibit(
            "bias_variance", "figures:plot_bias_variance", "summaries:summarise_bias_variance"
        ),
        text.create_exhibit(
            "spline", "figures:plot_line_spline", "summaries:summarise_line_spline"
        ),
        text.create_exhibit(
            "spline_refined", "figures:plot_refined_spline", "summaries:summarise_refined_spline"
        ),
        text.create_exhibit(
            "voronoi", "figures:plot_voronoi_errors", "summaries:summarise_voronoi_errors"
        ),
        text.create_listing("exact_risk", "summaries:summarise_exact_risks"),
        text.create_listing("table1", "summaries:summarise_table1"),
        text.create_listing("radius_ranges", "summaries:summarise_radius_ranges"),
    ),
)
