"""Write errata.md from the report's own text, in workflow/report/. A test fails if it is stale."""

from pathlib import Path

from sobolab.pipeline.config import BUILT_IN_STUDIES
from sobolab.studies.shared.study import Erratum, StudyText

INTRODUCTION = """<!-- Written by write_errata.py: edit workflow/report/*.toml. -->

# Errata

Four of these are misprints or lost constants, and one is an exception to something that the authors
expect. The last leaves a gap in a proof. None is a counterexample to a main theorem.

Each run computes the counterexamples, as rows of [claims.csv](../reports/reference/claims.csv).
There `low` and `high` are what the printed text allows, and `expected` is what the correction
gives.
[The table of statements](statements.md) notes three smaller misprints, with nothing to measure.
"""


def format_section(erratum: Erratum) -> str:
    parts = {
        "As printed": erratum.printed,
        "What holds": erratum.corrected,
        f"Counterexample, `{erratum.claim}`": erratum.counterexample,
        "Consequence": erratum.consequence,
    }
    lines = (f"**{name}.** {' '.join(text.split())}" for name, text in parts.items() if text)
    return "\n\n".join([f"## {erratum.title}", *map(_escape_formulas, lines)]) + "\n"


def _escape_formulas(text: str) -> str:
    """Wrap each formula in backticks, so that Markdown keeps its backslashes and underscores."""
    return "".join(f"$`{x}`$" if i % 2 else x for i, x in enumerate(text.split("$")))


def build_page() -> str:
    errata = (erratum for study in BUILT_IN_STUDIES for erratum in StudyText(study).errata)
    return "\n".join([INTRODUCTION, *map(format_section, errata)])


if __name__ == "__main__":
    Path(__file__).with_name("errata.md").write_text(build_page(), "utf-8")
