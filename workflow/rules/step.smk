# The rule that every step inherits from.

# The MALLOC settings stop glibc from unmapping large temporary arrays and faulting them in again.
RUN_STEP = (
    "printf '%s\\n' {params.call:q} {params.files:q} |"
    " MALLOC_MMAP_THRESHOLD_=33554432 MALLOC_TRIM_THRESHOLD_=268435456 NUMBA_NUM_THREADS={threads}"
    " {params.runner} --log {log:q} --memory-mb {resources.mem_mb}"
)


rule run_step:
    """The base of `use rule run_step as ...`: call a Python function and record the provenance."""
    log:
        "<logs>/run_step.log",
    benchmark:
        "<logs>/run_step.tsv"
    priority: 4
    conda:
        CONDA_ENVIRONMENT
    threads: RESOURCES.get_threads
    resources:
        mem_mb=RESOURCES.estimate_memory,
        runtime=RESOURCES.estimate_runtime,
    shell:
        RUN_STEP
