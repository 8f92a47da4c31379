# Helper functions of ../exhibits.smk.

from sobolab.source.references import FunctionReference

PLOT_CALLS = {
    name: describe_call(exhibit.draw, **exhibit.options) for name, exhibit in RUN.figures.items()
}
SUMMARY_CALLS = {
    name: describe_call(
        "sobolab.report.summaries:summarise_table",
        summarise=listing.summary and FunctionReference(listing.summary.function),
        options=listing.summary.options if listing.summary else {},
    )
    for name, listing in RUN.exhibits.items()
}
STUDY_TITLES = {
    listing.name: study.title for study in RUN.studies.values() for listing in study.all_listings
}


def add_to_report(path, kind):
    """Flag an output for `snakemake --report`."""
    return report(
        path,
        caption=str(HOME / "workflow" / "report" / "caption.rst"),
        category=lambda wildcards: STUDY_TITLES[wildcards.exhibit],
        labels=lambda wildcards: {"title": RUN.exhibits[wildcards.exhibit].title, "kind": kind},
    )


def format_caption(wildcards, output):
    """Return the caption as reStructuredText. A param that takes `output` triggers no rerun."""
    parts = " ".join(RUN.exhibits[wildcards.exhibit].caption.split()).split("$")
    return "".join(
        rf"\ :math:`{part}`\ " if index % 2 else part for index, part in enumerate(parts)
    )
