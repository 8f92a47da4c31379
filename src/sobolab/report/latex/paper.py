"""One PDF of a run's exhibits and claims, compiled from the files that a manuscript includes."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from sobolab.report.findings import evaluate_findings, group_by_topic
from sobolab.report.latex import text
from sobolab.report.latex.claims import format_claim_id
from sobolab.report.latex.engine import compile_pdf
from sobolab.report.latex.tabular import format_row, format_tabular
from sobolab.report.outline import attach_conclusions, join_claims
from sobolab.report.verdicts import VERDICT_LABELS, Row, format_counts, format_headline

_PREAMBLE = r"""% It compiles in this directory, and shows how to use the report's files.
\documentclass{article}
\usepackage[textwidth=6.51in, textheight=9in]{geometry}
\usepackage{amsmath, amssymb, booktabs, graphicx, multicol}
\input{numbers}
\input{captions}
\setlength{\parindent}{0pt}
\setlength{\parskip}{0.5em}
\raggedright\raggedbottom\raggedcolumns
% The same run gives the same bytes.
\pdfinfoomitdate=1 \pdftrailerid{} \pdfsuppressptexinfo=-1
% A character that the fonts lack prints as a question mark.
\makeatletter \def\UTFviii@undefined@err#1{?} \makeatother
\begin{document}
"""
_LEGEND = r"""The smoothing paper is Green, Balakrishnan and Tibshirani (AISTATS 2021), and the
overfitting paper is Karhadkar, Sietsema, Needell and Montúfar (arXiv:2602.00825).

A claim \textbf{holds} if its measurement is in a range that was fixed before the
run, and its control's is not. It \textbf{fails} if the measurement is outside. It is
\textbf{inconclusive} if the run is too small to judge it, its settings leave its assumptions, or
its control passes too. An erratum is \textbf{confirmed} if a counterexample contradicts one printed
line, and fails if it does not.
Titles and captions say what is expected, and verdicts what was found."""


def typeset_paper(
    about: str,
    studies: list[dict[str, Any]],
    findings: list[dict[str, Any]],
    claims: list[pd.DataFrame],
    includes: list[Path],
) -> dict[str, bytes]:
    """Return paper.tex and paper.pdf.

    `about` describes the run. `includes` are the report's LaTeX and PDF files, and the first must
    be at the top level of the report directory.
    """
    rows = join_claims(studies, claims)
    attach_conclusions(studies, findings := evaluate_findings(findings, rows))
    body = "\n\n".join(_format_body(about, studies, findings, rows))
    files = {"paper.tex": f"{_PREAMBLE}{body}\n\\end{{document}}\n".encode()}
    files |= {
        path.relative_to(includes[0].parent).as_posix(): path.read_bytes() for path in includes
    }
    return {"paper.tex": files["paper.tex"], "paper.pdf": compile_pdf("paper.tex", files)[0]}


def _format_body(
    about: str, studies: list[Row], findings: list[Row], claims: list[Row]
) -> Iterator[str]:
    yield rf"{{\LARGE {format_headline(claims)}}}"
    yield text.escape_text(f"{format_counts(claims)} {about}")
    for topic, group in group_by_topic(findings).items():
        yield rf"\textbf{{{text.escape_text(topic)}.}} {_format_findings(group)}"
    yield _LEGEND
    if failed := [format_claim_id(row["id"]) for row in claims if row["verdict"] == "fails"]:
        yield rf"\textbf{{Failing:}} {', '.join(failed)}."
    for study in studies:
        yield rf"\section{{{text.escape_text(study['title'])}}}"
        yield from map(text.format_math_text, study["statement"].split("\n\n"))
        for exhibit in study["shown"]:
            yield from _format_exhibit(exhibit)
        yield from (
            _format_claim(row)
            for row in study["claims"]
            if not row["evidence"] and "text" not in row
        )
        if study["claims"]:
            yield r"\subsection*{Conclusion}"
            yield f"{_format_findings(study['findings'])} {text.escape_text(study['tally'])}"
    if errata := [row for row in claims if row["kind"] == "erratum"]:
        yield r"\section{Errata}"
        for row in errata:
            yield from _format_erratum(row)


def _format_findings(findings: list[Row]) -> str:
    sentences = (f"{finding['statement']} {finding['evidence']}" for finding in findings)
    return text.escape_text(" ".join(sentences))


def _format_exhibit(exhibit: Row) -> Iterator[str]:
    name, key = exhibit["name"], text.sanitise_key(exhibit["name"])
    yield rf"\subsection{{\sobolabtitle{{{key}}}}}"
    if exhibit["has_figure"]:
        yield rf"\centerline{{\includegraphics{{figures/{name}.pdf}}}}\nopagebreak"
    if exhibit["has_figure"] or exhibit["caption"] != exhibit["table_caption"]:
        yield rf"\sobolabcaption{{{key}}}"
    caption = rf"\parbox{{0.48\textwidth}}{{\raggedright\small\sobolabtablecaption{{{key}}}}}"
    yield rf"\input{{tables/{name}.tex}}\hfill{caption}"
    if exhibit["claims"]:
        yield r"\begin{multicols}{2}\small"
        yield from map(_format_claim, exhibit["claims"])
        yield r"\end{multicols}"


def _format_claim(row: Row) -> str:
    paragraph = (
        rf"\textbf{{{format_claim_id(row['id'])}: {VERDICT_LABELS[row['verdict']]}.}} "
        f"{text.escape_text(row['statement'])} "
        f"({row['kind']}; {text.escape_text(str(row['source']))}). "
        f"Measured {_format_macro_call(row, 'measured')}, against {_format_range(row)}."
    )
    if not pd.isna(row["control_measured"]):
        control = text.escape_text(row["control"])
        paragraph += f" The control, {control}, gives {_format_macro_call(row, 'control')}."
    return paragraph


def _format_erratum(row: Row) -> Iterator[str]:
    fields = {name: text.format_math_text(source) for name, source in row["text"].items()}
    corrected = "" if pd.isna(row["expected"]) else _format_macro_call(row, "expected")
    header = format_row(["Printed bound", "Corrected bound", "Measurement"])
    numbers = format_row([_format_range(row), corrected, _format_macro_call(row, "measured")])
    yield rf"\subsection{{{fields['title']} ({VERDICT_LABELS[row['verdict']]})}}"
    if fields["printed"]:
        yield rf"\textbf{{As printed.}} {fields['printed']}"
        yield rf"\textbf{{Corrected.}} {fields['corrected']}"
    statement = text.escape_text(row["statement"])
    yield rf"\textbf{{Counterexample.}} {fields['counterexample']} {statement}:"
    yield format_tabular("lll", [header], [numbers], [])
    if fields["consequence"]:
        yield rf"\textbf{{Consequence.}} {fields['consequence']}"


def _format_range(row: Row) -> str:
    bounds = (
        _format_macro_call(row, bound) if pd.notna(row[bound]) else "?" for bound in ("low", "high")
    )
    return " to ".join(bounds)


def _format_macro_call(row: Row, field: str) -> str:
    return rf"\sobolab[{field}]{{{text.sanitise_key(str(row['id']))}}}"
