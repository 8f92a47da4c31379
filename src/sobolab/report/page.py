"""The offline HTML page of a run. Formulas are MathML, which browsers render natively."""

import json
import re
import shlex
from pathlib import Path
from typing import Any

import pandas as pd
from jinja2 import Environment, StrictUndefined
from latex2mathml.converter import convert
from markupsafe import Markup, escape

from sobolab.report.display_table import build_display_table
from sobolab.report.findings import evaluate_findings, group_by_topic
from sobolab.report.formulas import Segment, parse_segments, split_formula
from sobolab.report.latex.macros import format_caption_macros
from sobolab.report.lineage import LineageReader
from sobolab.report.number_format import count_required_digits, format_significant
from sobolab.report.outline import attach_conclusions, join_claims, list_exhibits
from sobolab.report.verdicts import (
    VERDICT_LABELS,
    count_verdicts,
    format_counts,
    format_headline,
    judge_propositions,
)

FEATURED_EXHIBITS = ("overfitting", "figure1")
_BARE_FUNCTION = re.compile(r"\\(?:log|sin|cos|exp) ")  # latex2mathml omits the space after it
# A formula and its trailing punctuation are kept on one line.
_FORMULA_WITH_PUNCTUATION = re.compile(r"<math(?:(?!</math>).)*</math>[.,:;)]+")
_EXPONENT = re.compile(r"e([+-]\d+)$")


def write_page(
    config: dict[str, Any],
    version: str,
    studies: list[dict[str, Any]],
    findings: list[dict[str, Any]],
    claims: list[pd.DataFrame],
    summaries: list[pd.DataFrame],
    numbers: Path,
) -> dict[str, bytes]:
    """Write the page, the captions and the config. `numbers` locates the report's directory."""
    lineage = LineageReader(directory := numbers.parent)
    for exhibit in list_exhibits(studies):
        figures = [directory / "figures" / f"{exhibit['name']}.png"] * exhibit["has_figure"]
        exhibit["lineage"] = lineage.list_steps(
            [directory / "tables" / f"{exhibit['name']}.tex", *figures]
        )
    return format_caption_macros(list_exhibits(studies)) | {
        "index.html": render_page(config, version, studies, findings, claims, summaries).encode(),
        "config.json": f"{json.dumps(config, indent=1)}\n".encode(),
    }


def render_page(
    config: dict[str, Any],
    version: str,
    studies: list[dict[str, Any]],
    findings: list[dict[str, Any]],
    claims: list[pd.DataFrame],
    summaries: list[pd.DataFrame],
) -> str:
    """Render page.html. `summaries` has one table for each exhibit, in the order of `studies`."""
    rows = join_claims(studies, claims)
    attach_conclusions(studies, findings := evaluate_findings(findings, rows))
    exhibits = {exhibit["name"]: exhibit for exhibit in list_exhibits(studies)}
    for exhibit, table in zip(exhibits.values(), summaries, strict=True):
        exhibit["table"] = build_display_table(table, exhibit["is_summary"])

    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    environment.filters |= {
        "render_math_text": render_math_text,
        "render_number": _render_number,
        "render_claim_field": lambda claim, field: _render_number(
            format_significant(claim[field], count_required_digits(claim, 4))
        ),
        "count_verdicts": count_verdicts,
        "shell_quote": shlex.quote,
        "judge_propositions": judge_propositions,
    }
    return environment.from_string(Path(__file__).with_suffix(".html").read_text("utf-8")).render(
        config=config,
        version=version,
        studies=studies,
        claims=rows,
        exhibits=exhibits,
        headline=format_headline(rows),
        counts_text=format_counts(rows),
        topics=group_by_topic(findings),
        verdict_labels=VERDICT_LABELS,
        featured_exhibits=[exhibits[name] for name in FEATURED_EXHIBITS if name in exhibits],
    )


def render_math_text(text: str) -> Markup:
    """Render `text` as HTML, with its $inline$ and $$display$$ TeX as MathML."""
    html = "".join(
        _render_mathml(segment) if segment.is_formula else escape(segment.source)
        for segment in parse_segments(text)
    )
    return Markup(_FORMULA_WITH_PUNCTUATION.sub(r'<span class="whole">\g<0></span>', html))


def _render_mathml(formula: Segment) -> str:
    """Render `formula` as several MathML elements, since browsers break no line inside one."""
    style = r"\displaystyle " * formula.is_display
    source = _BARE_FUNCTION.sub(r"\g<0>\\,", formula.source)
    *leading, last = split_formula(source) or ["{}"]
    pieces = [f"{piece} {{}}" for piece in leading] + [last]  # {} keeps a relation's spacing
    html = "<wbr>".join(convert(style + piece) for piece in pieces)
    return f'<span class="display">{html}</span>' if formula.is_display else html


def _render_number(text: str) -> Markup:
    text = _EXPONENT.sub(
        lambda match: f"\N{MULTIPLICATION SIGN}10<sup>{int(match[1])}</sup>", escape(text)
    )
    return Markup(text.replace("-", "\N{MINUS SIGN}").replace("inf", "∞"))
