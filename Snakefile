# data -> graph -> solve | spectrum | test | interpolate -> table -> claims, figures -> report

from snakemake.utils import min_version

min_version("9.27")


configfile: "config/config.yaml"


include: "workflow/rules/common.smk"
include: "workflow/rules/step.smk"
include: "workflow/rules/data.smk"
include: "workflow/rules/graphs.smk"
include: "workflow/rules/worst_case.smk"
include: "workflow/rules/datasets.smk"


for rules_file in RUN.rules_files:

    include: rules_file


include: "workflow/rules/exhibits.smk"
include: "workflow/rules/report.smk"


rule all:
    """Build the report, and check that no claim in it fails."""
    default_target: True
    input:
        rules.check_claims.output,


rule figures:
    """Build every figure, and only the files that the figures need."""
    input:
        expand(rules.plot_figure.output, exhibit=RUN.figures),


rule paper:
    """Typeset all exhibits and claims as one PDF. Only this target needs TeX."""
    input:
        rules.typeset_paper.output,


for name in RUN.config.studies:

    rule:
        """Build one study's tables, figures and claims, without the report page."""
        name:
            name
        input:
            collect("<reports>/{file}", file=list_exhibit_files(RUN.studies[name])),
            list_claim_tables([RUN.studies[name]]),


# Snakemake deletes a job's outputs before it starts, so check for user files before any job.
RUN.report_directory = Path(rules.write_page.output.page).parent
RUN.log_directory = Path(rules.write_page.log[0]).parent
RUN.require_replaceable_report()
RUN.require_dataset_columns()
SUMMARY = RunSummary(
    page=rules.write_page.output.page,
    config_path=rules.write_page.output.config,
    config=RUN.dump_config(),
    claim_paths=CLAIM_TABLES,
    log_directory=RUN.log_directory,
)


onsuccess:
    SUMMARY.print()
    cancel_timers()


onerror:
    SUMMARY.print()
    cancel_timers()
