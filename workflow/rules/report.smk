# The report is written regardless of the verdicts. Only check_claims fails if a claim does.


include: "setup/report.smk"


use rule run_step as collect_claims with:
    """Concatenate the studies' claims as CSV and LaTeX, and write their numbers as LaTeX macros."""
    input:
        METADATA_MARKER,
        tables=CLAIM_TABLES,
    output:
        table="<reports>/claims.csv",
        latex="<reports>/claims.tex",
        numbers="<reports>/numbers.tex",
    log:
        "<logs>/collect_claims.log",
    benchmark:
        "<logs>/collect_claims.tsv"
    localrule: True
    params:
        **describe_call("sobolab.report.claims:collect_claims", exhibits=list(RUN.exhibits)),


use rule run_step as write_page with:
    """Write the page of claims, figures and tables, its captions as LaTeX, and its config."""
    input:
        EXHIBIT_FILES,
        rules.collect_claims.output.table,
        rules.collect_claims.output.latex,
        numbers=rules.collect_claims.output.numbers,
        claims=CLAIM_TABLES,
        summaries=expand(rules.summarise_table.output.summary, exhibit=RUN.exhibits),
    output:
        page="<reports>/index.html",
        captions="<reports>/captions.tex",
        config="<results>/config.json",
    log:
        "<logs>/write_page.log",
    benchmark:
        "<logs>/write_page.tsv"
    localrule: True
    params:
        **describe_call(
            "sobolab.report.page:write_page",
            config=RUN.dump_config(),
            version=version("sobolab"),
            studies=RUN.describe_studies(),
            findings=read_findings(),
        ),


rule prune_report:
    """Remove the files that an earlier config left in the report, unless the user edited them."""
    input:
        rules.write_page.output.page,
    output:
        touch("<results>/pruned.txt"),
    log:
        "<logs>/prune_report.log",
    benchmark:
        "<logs>/prune_report.tsv"
    localrule: True
    conda:
        CONDA_ENVIRONMENT
    params:
        command=lambda wildcards, output: [sys.executable, HOME / "scripts" / "prune_report.py"],
        keep=[*REPORT_FILES, *RUN.exhibit_files],
    shell:
        "{params.command:q} {input:q} {params.keep:q} >{log:q} 2>&1"


use rule run_step as check_claims with:
    """Fail the run if a claim fails."""
    input:
        rules.write_page.output,
        rules.prune_report.output,
        claims=rules.collect_claims.output.table,
    output:
        "<results>/passed.txt",
    log:
        "<logs>/check_claims.log",
    benchmark:
        "<logs>/check_claims.tsv"
    localrule: True
    params:
        **describe_call("sobolab.report.claims:check_claims"),


use rule run_step as typeset_paper with:
    """Typeset all exhibits and claims as one PDF, regardless of the verdicts."""
    input:
        claims=CLAIM_TABLES,
        includes=list_paper_includes,
    output:
        "<reports>/paper.pdf",
        "<reports>/paper.tex",
    log:
        "<logs>/typeset_paper.log",
    benchmark:
        "<logs>/typeset_paper.tsv"
    localrule: True
    params:
        **describe_call(
            "sobolab.report.latex.paper:typeset_paper",
            about=f"Run {RUN.config.run} of sobolab {version('sobolab')}, with seed {RUN.config.seed}.",
            studies=RUN.describe_studies(),
            findings=read_findings(),
        ),
