# Random designs. {grid} is one size, as in n4000, or the name of a grid that a study declares.


rule draw_sample:
    """Draw points X from a domain, and standard normal noise at each."""
    input:
        METADATA_MARKER,
    output:
        "<results>/data/{domain}/d{d}/{grid}.npz",
    log:
        "<logs>/draw_sample/{domain}_d{d}_{grid}.log",
    benchmark:
        "<logs>/draw_sample/{domain}_d{d}_{grid}.tsv"
    wildcard_constraints:
        domain=build_name_pattern(DOMAINS),
    priority: get_sample_priority
    conda:
        CONDA_ENVIRONMENT
    resources:
        mem_mb=RESOURCES.estimate_memory,
        runtime=RESOURCES.estimate_runtime,
    params:
        **describe_call(
            "sobolab.designs.sampling:sample", "domain", "d", "n", "replicate", stream="sample"
        ),
    shell:
        RUN_STEP


use rule draw_sample as draw_embedded_sample with:
    """Draw a sample, and embed it in a space of dimension {ambient}."""
    output:
        "<results>/data/{domain}_{embedding}{ambient}/d{d}/{grid}.npz",
    log:
        "<logs>/draw_embedded_sample/{domain}_{embedding}{ambient}_d{d}_{grid}.log",
    benchmark:
        "<logs>/draw_embedded_sample/{domain}_{embedding}{ambient}_d{d}_{grid}.tsv"
    wildcard_constraints:
        domain=build_name_pattern(DOMAINS),
        embedding="coil|waves|blur",
        ambient=r"\d+",
    params:
        **describe_call(
            "sobolab.designs.sampling:sample",
            *("domain", "d", "n", "replicate", "embedding", "ambient"),
            shape=RUN.config.seed,
            stream="sample",
        ),
