# The steps of the proof of Theorem 3.7, and interpolants that violate one of its hypotheses.

PROOF_GRID = declare_grid("overfitting_proof", OVERFITTING.proof_sizes)
BUMP_GRID = declare_grid("overfitting_bumps", [OVERFITTING.sweep_size])


use rule run_step as measure_sample_geometry with:
    """Measure the bumps' energy, the separated subset, in-degrees and Lemma C.10's sum."""
    input:
        METADATA_MARKER,
    output:
        "<results>/measurements/geometry/{grid}.npz",
    log:
        "<logs>/measure_sample_geometry/{grid}.log",
    benchmark:
        "<logs>/measure_sample_geometry/{grid}.tsv"
    params:
        **describe_call(
            "sobolab.studies.overfitting.proof:measure_sample_geometry",
            "d",
            "n",
            sample_count=OVERFITTING.proof_replicates,
            cases=[{"d": d} for d in SPACES],
            stream="geometry",
        ),


use rule run_step as move_one_point with:
    """Count the nearest-neighbour distances that change when one point moves."""
    input:
        data=SAMPLE,
    output:
        "<results>/measurements/moved_point/{domain}/d{d}/{grid}.npz",
    log:
        "<logs>/move_one_point/{domain}_d{d}_{grid}.log",
    benchmark:
        "<logs>/move_one_point/{domain}_d{d}_{grid}.tsv"
    params:
        **describe_call(
            "sobolab.studies.overfitting.proof:measure_changed_radii",
            moves=OVERFITTING.proof_replicates,
            stream="moved_point",
        ),


use rule run_step as shrink_bumps with:
    """Measure the risk and gamma of bump interpolants as they shrink."""
    input:
        data=SAMPLE,
    output:
        "<results>/measurements/bumps/{domain}/d{d}/{grid}.npz",
    log:
        "<logs>/shrink_bumps/{domain}_d{d}_{grid}.log",
    benchmark:
        "<logs>/shrink_bumps/{domain}_d{d}_{grid}.tsv"
    params:
        **describe_call(
            "sobolab.studies.overfitting.proof:measure_shrinking_bumps",
            shrinks=[1, 0.3, 0.1, 0.03, 0.01, 0.003, 0.001],
            stream="bumps",
        ),


use rule run_step as compute_oscillation_ratio with:
    """Compute the ratio of the left side of Corollary 4.5 to its right side."""
    input:
        METADATA_MARKER,
    output:
        "<results>/measurements/oscillation.npz",
    log:
        "<logs>/compute_oscillation_ratio.log",
    benchmark:
        "<logs>/compute_oscillation_ratio.tsv"
    params:
        **describe_call(
            "sobolab.studies.overfitting.proof:compute_oscillation_ratio",
            *("k", "p", "d"),
            deltas=[1e-4, 1e-3, 1e-2, 1e-1],
            cases=[SPACES[d]._asdict() for d in (2, 3)],
        ),


use rule run_step as minimise_risk with:
    """Find the interpolant of minimum risk whose norm is twice the minimum norm."""
    input:
        data=SAMPLE,
    output:
        "<results>/measurements/least_risk/{domain}/d{d}/{grid}/p{p}.npz",
    log:
        "<logs>/minimise_risk/{domain}_d{d}_{grid}_p{p}.log",
    benchmark:
        "<logs>/minimise_risk/{domain}_d{d}_{grid}_p{p}.tsv"
    params:
        **describe_call(
            "sobolab.studies.overfitting.least_risk:measure_least_risk", "p", k=1, allowance=2.0
        ),


use rule run_step as interpolate_too_smoothly with:
    """Measure the least-norm interpolant at a smoothness above the theorem's range."""
    input:
        data=SAMPLE,
    output:
        "<results>/measurements/least_norm/{domain}/d{d}/{grid}.npz",
    log:
        "<logs>/interpolate_too_smoothly/{domain}_d{d}_{grid}.log",
    benchmark:
        "<logs>/interpolate_too_smoothly/{domain}_d{d}_{grid}.tsv"
    params:
        **describe_call(
            "sobolab.studies.overfitting.edge_cases:measure_least_norm_interpolant", k=2, p=2.0
        ),


use rule run_step as interpolate_by_singular_kernel with:
    """Measure a singular kernel's interpolant, whose gamma grows with n."""
    input:
        data=SAMPLE,
    output:
        "<results>/measurements/singular_kernel/{domain}/d{d}/{grid}.npz",
    log:
        "<logs>/interpolate_by_singular_kernel/{domain}_d{d}_{grid}.log",
    benchmark:
        "<logs>/interpolate_by_singular_kernel/{domain}_d{d}_{grid}.tsv"
    params:
        **describe_call(
            "sobolab.studies.overfitting.edge_cases:measure_singular_kernel", k=1, p=1.25
        ),


GEOMETRY = expand(rules.measure_sample_geometry.output, grid=PROOF_GRID.parts)
PROOF_TABLES = {
    "overfitting_proof": TableSpec(
        describe_call("sobolab.studies.overfitting.tables:tabulate_proof_steps"),
        dict(
            least_norm=list_interpolant_risks(MAIN_SETTINGS),
            close_pairs=list_outputs(rules.minimise_risk, EDGE_GRID, DOMAIN, 1, p=3.0),
            norm=GEOMETRY,
            subset=GEOMETRY,
            indegree=GEOMETRY,
            moved=list_outputs(rules.move_one_point, PROOF_GRID, "cube", 2),
            sums=GEOMETRY,
            oscillation=list(rules.compute_oscillation_ratio.output),
            balls=list_interpolant_risks(MAIN_SETTINGS),
            gamma=list_outputs(rules.shrink_bumps, BUMP_GRID, "cube", list(SPACES)),
        ),
    ),
    "overfitting_edges": TableSpec(
        describe_call("sobolab.studies.overfitting.tables:tabulate_edge_cases"),
        dict(
            least_risk=list_outputs(rules.minimise_risk, EDGE_GRID, DOMAIN, 1, p=[1.25, 3.0]),
            least_norm=list_outputs(rules.interpolate_too_smoothly, EDGE_GRID, DOMAIN, 1),
            singular_kernel=list_outputs(
                rules.interpolate_by_singular_kernel, EDGE_GRID, DOMAIN, 1
            ),
        ),
    ),
}
