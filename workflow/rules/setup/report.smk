# Helper functions of ../report.smk.

from importlib.metadata import version

from sobolab.report.description import read_findings
from sobolab.report.directory import REPORT_FILES, list_exhibit_files
from sobolab.report.latex.engine import require_pdflatex


def list_claim_tables(studies):
    return [study.claims.output[0] for study in studies if study.claims]


CLAIM_TABLES = list_claim_tables(RUN.studies.values())
EXHIBIT_FILES = collect("<reports>/{file}", file=RUN.exhibit_files)


def list_paper_includes(wildcards):
    """Return the paper's inputs. Snakemake calls this before any job, if the paper is a target."""
    try:
        require_pdflatex()
    except ValueError as error:  # Snakemake ignores a ValueError here if paper.pdf exists
        raise SystemExit(f"sobolab: {error}") from None
    macros = [rules.collect_claims.output.numbers, rules.write_page.output.captions]
    return macros + [path for path in EXHIBIT_FILES if path.endswith((".tex", ".pdf"))]
