# The figure and the summary of each table. These jobs take seconds, so the rules are local.


include: "setup/exhibits.smk"


use rule run_step as plot_figure with:
    """Draw an exhibit's figure with the function that its study names."""
    input:
        table="<reports>/tables/{exhibit}.csv",
    output:
        add_to_report("<reports>/figures/{exhibit}.png", "figure"),
        "<reports>/figures/{exhibit}.pdf",
    log:
        "<logs>/plot_figure/{exhibit}.log",
    benchmark:
        "<logs>/plot_figure/{exhibit}.tsv"
    wildcard_constraints:
        exhibit=build_name_pattern(PLOT_CALLS),
    localrule: True
    params:
        **select_call(lambda wildcards: PLOT_CALLS[wildcards.exhibit]),
        caption=format_caption,


use rule run_step as summarise_table with:
    """Reduce an exhibit's table to the rows that the page shows, and write them as LaTeX."""
    input:
        table="<reports>/tables/{exhibit}.csv",
    output:
        summary=add_to_report("<results>/summaries/{exhibit}.csv", "table"),
        latex="<reports>/tables/{exhibit}.tex",
    log:
        "<logs>/summarise_table/{exhibit}.log",
    benchmark:
        "<logs>/summarise_table/{exhibit}.tsv"
    wildcard_constraints:
        exhibit=build_name_pattern(SUMMARY_CALLS),
    localrule: True
    params:
        **select_call(lambda wildcards: SUMMARY_CALLS[wildcards.exhibit]),
        caption=format_caption,
