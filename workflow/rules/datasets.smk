# Fit and report each table listed under `datasets` in the config.

from sobolab.pipeline.resources import estimate_fit_memory, estimate_fit_runtime
from sobolab.pipeline.run import DATASET_PREFIX
from sobolab.studies import Study
from sobolab.analysis.output_names import OUTPUT_FILES, PLOT_DATA_FILE

DATASETS = RUN.config.datasets


# The files are arguments and not inputs, because Snakemake would parse braces in their names.
DATASET_CALLS = {
    name: describe_call(
        "sobolab.studies.datasets.analyse:fit_dataset", **DATASETS[name].files, **arguments
    )
    for name, arguments in RUN.dataset_arguments.items()
}


use rule run_step as fit_dataset with:
    """Run the analysis of `sobolab fit`: tune, smooth, test, cross-validate and write a page."""
    input:
        METADATA_MARKER,
    output:
        f"<reports>/tables/{DATASET_PREFIX}{{dataset}}.csv",
        expand("<reports>/datasets/{{dataset}}/{file}", file=[*OUTPUT_FILES, PLOT_DATA_FILE]),
    log:
        "<logs>/fit_dataset/{dataset}.log",
    benchmark:
        "<logs>/fit_dataset/{dataset}.tsv"
    wildcard_constraints:
        dataset=build_name_pattern(DATASETS),
    resources:
        mem_mb=lambda wildcards, attempt: estimate_fit_memory(DATASETS[wildcards.dataset], attempt),
        runtime=lambda wildcards, attempt: estimate_fit_runtime(
            DATASETS[wildcards.dataset], attempt
        ),
    params:
        **select_call(lambda wildcards: DATASET_CALLS[wildcards.dataset]),


text = StudyText("datasets")
for name in DATASETS:
    key = DATASET_PREFIX + name
    fit = text.create_exhibit(
        key, "figures:plot_dataset_fit", "analyse:summarise_fit", text_key="fit"
    )
    add_study(key, Study(key, text.statement, [fit], folder=f"datasets/{name}"))
