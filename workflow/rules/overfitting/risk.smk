# Risks of the interpolant and the smoother against n, p and the noise level, and in other settings.


include: "../setup/overfitting_risk.smk"


use rule run_step as measure_interpolant_risk with:
    """Measure the risk of the least-norm interpolant at new points."""
    input:
        data=SAMPLE,
    output:
        "<results>/measurements/interpolant_risk/{domain}/d{d}/{grid}/{noise}_{batch}.npz",
    log:
        "<logs>/measure_interpolant_risk/{domain}_d{d}_{grid}_{noise}_{batch}.log",
    benchmark:
        "<logs>/measure_interpolant_risk/{domain}_d{d}_{grid}_{noise}_{batch}.tsv"
    params:
        **describe_call(
            "sobolab.studies.overfitting.measure:measure_interpolant_risk",
            *("domain", "k", "p", "probes", "replicate", "certified_count"),
            sigma=1.0,
            tilt=lambda point: NOISES[point.noise].tilt,
            law=lambda point: NOISES[point.noise].law,
            stream="interpolant_risk",
        ),


use rule run_step as measure_smoother_risk with:
    """Measure the risk of Laplacian smoothing on the samples that were interpolated."""
    input:
        data=SAMPLE,
        graph=RADIUS_GRAPH,
    output:
        "<results>/measurements/smoother_risk/{domain}/d{d}/{grid}/{noise}.npz",
    log:
        "<logs>/measure_smoother_risk/{domain}_d{d}_{grid}_{noise}.log",
    benchmark:
        "<logs>/measure_smoother_risk/{domain}_d{d}_{grid}_{noise}.tsv"
    params:
        **describe_call(
            "sobolab.studies.overfitting.smoother:measure_smoother_risk",
            *("domain", "radius", "probes"),
            tilt=lambda point: NOISES[point.noise].tilt,
            law=lambda point: NOISES[point.noise].law,
            stream="smoother_risk",
        ),


use rule run_step as sweep_interpolant_risk with:
    """Measure the interpolant's risk at one size, against the exponent p or the noise level."""
    input:
        data=SAMPLE,
    output:
        "<results>/measurements/interpolant_sweep/{domain}/d{d}/{grid}/{sweep}_{batch}.npz",
    log:
        "<logs>/sweep_interpolant_risk/{domain}_d{d}_{grid}_{sweep}_{batch}.log",
    benchmark:
        "<logs>/sweep_interpolant_risk/{domain}_d{d}_{grid}_{sweep}_{batch}.tsv"
    params:
        **describe_call(
            "sobolab.studies.overfitting.measure:measure_interpolant_risk",
            *("domain", "k", "p", "sigma", "probes", "replicate", "certified_count"),
            tilt=0.0,
            law="gaussian",
            cases=lambda point: SWEEP_CASES[point.sweep][point.d],
            stream="interpolant_sweep",
        ),


use rule run_step as measure_interpolant_regret with:
    """Measure the interpolant's regret under each of the user's losses."""
    input:
        data=SAMPLE,
    output:
        "<results>/measurements/interpolant_regret/{domain}/d{d}/{grid}.npz",
    log:
        "<logs>/measure_interpolant_regret/{domain}_d{d}_{grid}.log",
    benchmark:
        "<logs>/measure_interpolant_regret/{domain}_d{d}_{grid}.tsv"
    params:
        **describe_call(
            "sobolab.studies.overfitting.measure:measure_interpolant_regret",
            *("k", "p", "loss", "probes"),
            cases=USER_LOSSES,
            stream="interpolant_regret",
        ),


use rule run_step as measure_smoother_regret with:
    """Measure the smoother's regret under each of the user's losses."""
    input:
        data=SAMPLE,
        graph=RADIUS_GRAPH,
    output:
        "<results>/measurements/smoother_regret/{domain}/d{d}/{grid}.npz",
    log:
        "<logs>/measure_smoother_regret/{domain}_d{d}_{grid}.log",
    benchmark:
        "<logs>/measure_smoother_regret/{domain}_d{d}_{grid}.tsv"
    params:
        **describe_call(
            "sobolab.studies.overfitting.smoother:measure_smoother_regret",
            *("radius", "loss", "probes"),
            cases=USER_LOSSES,
            stream="smoother_regret",
        ),


use rule run_step as evaluate_fits with:
    """Evaluate the interpolant and the smoother of one sample on a lattice, for plotting."""
    input:
        data=SAMPLE,
        graph=RADIUS_GRAPH,
    output:
        "<results>/measurements/portrait/{domain}/d{d}/{grid}.npz",
    log:
        "<logs>/evaluate_fits/{domain}_d{d}_{grid}.log",
    benchmark:
        "<logs>/evaluate_fits/{domain}_d{d}_{grid}.tsv"
    params:
        **describe_call(
            "sobolab.studies.overfitting.example_fits:compute_example_fits", "radius", sigma=0.5
        ),


RISK_TABLES = {
    "overfitting": TableSpec(
        describe_call("sobolab.studies.overfitting.tables:tabulate_risks"),
        dict(
            interpolants=list_interpolant_risks(MAIN_SETTINGS),
            smoothers=list_smoother_risks(MAIN_SETTINGS),
        ),
    ),
    "overfitting_fits": TableSpec(
        describe_call("sobolab.studies.overfitting.tables:tabulate_example_fits"),
        dict(
            rows=[
                list_outputs(rules.evaluate_fits, grid, "cube", d)
                for d, grid in EXAMPLE_FIT_GRIDS.items()
            ]
        ),
    ),
    "overfitting_settings": TableSpec(
        describe_call("sobolab.studies.overfitting.tables:tabulate_settings", "losses"),
        dict(
            interpolants=[
                list_interpolant_risks(MAIN_SETTINGS + OTHER_SETTINGS),
                list_regrets(rules.measure_interpolant_regret),
            ],
            smoothers=[
                list_smoother_risks(MAIN_SETTINGS + OTHER_SETTINGS),
                list_regrets(rules.measure_smoother_regret),
            ],
        ),
    ),
}
if OVERFITTING.sweep_replicates:
    RISK_TABLES["overfitting_plateau"] = TableSpec(
        describe_call("sobolab.studies.overfitting.tables:tabulate_plateaus"),
        dict(p=list_sweeps("exponent"), noise=list_sweeps("noise")),
    )
