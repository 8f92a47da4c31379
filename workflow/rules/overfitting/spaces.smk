# Nearly norm-minimising interpolants of pure noise, in each configured space (k, p, d).


include: "../setup/overfitting_spaces.smk"


use rule run_step as interpolate_noise with:
    """Measure the risk and the norm. The sizes' certificates are distributed over the batches."""
    input:
        data=SAMPLE,
    output:
        "<results>/measurements/noise_risk/{domain}/d{d}/{grid}/k{k}_p{p}_{batch}.npz",
    log:
        "<logs>/interpolate_noise/{domain}_d{d}_{grid}_k{k}_p{p}_{batch}.log",
    benchmark:
        "<logs>/interpolate_noise/{domain}_d{d}_{grid}_k{k}_p{p}_{batch}.tsv"
    params:
        **describe_call(
            "sobolab.studies.overfitting.spaces.measure:measure_noise_risk",
            *("k", "p", "probes", "replicate"),
            domain_scale=0.01,
            with_norm=True,
            replicates=lambda point: count_noise_replicates(
                point.n, select_default_method(point.k, point.p, point.d)
            ),
            certified_replicate=lambda point: NOISE_SIZES.index(point.n) % NOISE_BATCH_COUNT,
            stream="noise_risk",
        ),


use rule run_step as smooth_noise with:
    """Measure the risk of Laplacian smoothing on the same samples, as the control."""
    input:
        data=SAMPLE,
        graph=RADIUS_GRAPH,
    output:
        "<results>/measurements/smoothed_noise_risk/{domain}/d{d}/{grid}.npz",
    log:
        "<logs>/smooth_noise/{domain}_d{d}_{grid}.log",
    benchmark:
        "<logs>/smooth_noise/{domain}_d{d}_{grid}.tsv"
    params:
        **describe_call(
            "sobolab.studies.overfitting.spaces.measure:measure_smoothed_noise_risk",
            "radius",
            "probes",
            stream="smoothed_noise_risk",
        ),


use rule run_step as map_noise_risk with:
    """Measure the risk against kp/d, inside and outside the theorem's range."""
    input:
        data=SAMPLE,
    output:
        "<results>/measurements/risk_map/{domain}/d{d}/{grid}/k{k}.npz",
    log:
        "<logs>/map_noise_risk/{domain}_d{d}_{grid}_k{k}.log",
    benchmark:
        "<logs>/map_noise_risk/{domain}_d{d}_{grid}_k{k}.tsv"
    params:
        **describe_call(
            "sobolab.studies.overfitting.spaces.measure:measure_noise_risk",
            *("k", "p", "probes", "replicate", "certified_replicate"),
            domain_scale=1.0,
            with_norm=False,
            cases=list_map_cases,
            stream="risk_map",
        ),


use rule run_step as narrow_interpolants with:
    """Measure the risk against gamma, as each interpolant is concentrated around its sites."""
    input:
        data=SAMPLE,
    output:
        "<results>/measurements/narrowed/{domain}/d{d}/{grid}.npz",
    log:
        "<logs>/narrow_interpolants/{domain}_d{d}_{grid}.log",
    benchmark:
        "<logs>/narrow_interpolants/{domain}_d{d}_{grid}.tsv"
    params:
        **describe_call(
            "sobolab.studies.overfitting.spaces.measure:measure_rescaled_interpolants",
            *("k", "p", "probes"),
            spacings=[1, 3, 8],
            cases=lambda point: [
                {"k": k, "p": p} for k, p, d in OVERFITTING.spaces if d == point.d
            ],
            replicates=1,
            stream="narrowed",
        ),


SPACE_TABLES = {
    "overfitting_spaces": TableSpec(
        describe_call("sobolab.studies.overfitting.tables:tabulate_spaces"),
        dict(
            interpolants=[
                list_outputs(
                    rules.interpolate_noise,
                    NOISE_GRID,
                    DOMAIN,
                    d,
                    k=k,
                    p=p,
                    batch=list_noise_batches(k, p, d),
                )
                for k, p, d in OVERFITTING.spaces
            ],
            smoothers=list_outputs(rules.smooth_noise, NOISE_GRID, DOMAIN, SPACE_DIMENSIONS),
        ),
    ),
}
if OVERFITTING.map_replicates:
    SPACE_TABLES["overfitting_map"] = TableSpec(
        describe_call("sobolab.studies.overfitting.tables:tabulate_risk_map"),
        dict(
            ratio=[
                list_outputs(rules.map_noise_risk, MAP_GRID, DOMAIN, d, k=k)
                for k, d in dict.fromkeys((k, d) for k, _, d in OVERFITTING.map_spaces)
            ],
            gamma=list_outputs(rules.narrow_interpolants, MAP_GRID, DOMAIN, SPACE_DIMENSIONS),
        ),
    )
