"""LaTeX macros for a run's numbers and captions. An undefined name is a LaTeX error."""

from typing import Any, get_args

import pandas as pd

from sobolab.report.latex import text
from sobolab.report.number_format import count_required_digits, format_significant
from sobolab.report.verdicts import count_verdicts
from sobolab.studies.shared.claims import Kind

_FIELD_COLUMNS = {name: name for name in ("measured", "expected", "low", "high")} | {
    "control": "control_measured"
}
_LOOKUP_MACROS = r"""\providecommand*{\sobolabdefine}[2]{%
  \expandafter\def\csname sobolab/\detokenize{#1}\endcsname{#2}}
\providecommand*{\sobolablookup}[1]{\ifcsname sobolab/\detokenize{#1}\endcsname
  \csname sobolab/\detokenize{#1}\expandafter\endcsname
  \else\PackageError{sobolab}{This run has no \detokenize{#1}}{}\fi}
"""
_NUMBERS_HEADER = r"""% The numbers of a sobolab run. \input this in the preamble, then write
%   \sobolab{ID}                  what a claim measured, as \sobolab{estimation.theorem.d2}
%   \sobolab[FIELD]{ID}           its expected, low, high, control or verdict
%   \sobolabcount{KIND}{VERDICT}  how many claims, as \sobolabcount{theorem}{holds}
\DeclareRobustCommand*{\sobolab}[2][measured]{\sobolablookup{#1/#2}}
\DeclareRobustCommand*{\sobolabcount}[2]{\sobolablookup{count/#1/#2}}
"""
_CAPTIONS_HEADER = r"""% The captions of a sobolab run, which need amsmath and amssymb.
% \input this in the preamble, then write
%   \sobolabtitle{NAME}         the title of figures/NAME.pdf and tables/NAME.tex
%   \sobolabcaption{NAME}       the figure's caption
%   \sobolabtablecaption{NAME}  the table's caption
\DeclareRobustCommand*{\sobolabtitle}[1]{\sobolablookup{title/#1}}
\DeclareRobustCommand*{\sobolabcaption}[1]{\sobolablookup{caption/#1}}
\DeclareRobustCommand*{\sobolabtablecaption}[1]{\sobolablookup{tablecaption/#1}}
"""


def format_number_macros(claims: pd.DataFrame) -> dict[str, bytes]:
    rows, entries = claims.to_dict("records"), []
    for row in rows:
        name = text.sanitise_key(str(row["id"]))
        for field, column in _FIELD_COLUMNS.items():
            # Define a missing measurement too, so that the manuscript still compiles.
            if (
                formatted := format_significant(row[column], count_required_digits(row))
            ) or field == "measured":
                value = (
                    rf"\ensuremath{{{text.format_number(formatted)}}}"
                    if formatted
                    else "not measured"
                )
                entries.append((f"{field}/{name}", value))
        entries.append((f"verdict/{name}", row["verdict"]))
    for kind in get_args(Kind):
        counts = count_verdicts(row for row in rows if row["kind"] == kind)
        entries += [(f"count/{kind}/{verdict}", str(count)) for verdict, count in counts.items()]
    return {"numbers.tex": _format_definitions(_NUMBERS_HEADER, entries)}


def format_caption_macros(exhibits: list[dict[str, Any]]) -> dict[str, bytes]:
    entries = []
    for exhibit in exhibits:
        name = text.sanitise_key(exhibit["name"])
        entries += [
            (f"title/{name}", text.escape_text(exhibit["title"])),
            (f"caption/{name}", text.format_math_text(exhibit["caption"])),
            (f"tablecaption/{name}", text.format_math_text(exhibit["table_caption"])),
        ]
    return {"captions.tex": _format_definitions(_CAPTIONS_HEADER, entries)}


def _format_definitions(header: str, entries: list[tuple[str, str]]) -> bytes:
    definitions: dict[str, str] = {}
    for key, value in entries:
        if key in definitions:
            raise ValueError(
                f"two names would both be {key.partition('/')[2]} in LaTeX: rename one"
            )
        definitions[key] = f"\\sobolabdefine{{{key}}}{{{value}}}\n"
    return (header + _LOOKUP_MACROS + "".join(definitions.values())).encode()
