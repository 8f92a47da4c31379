"""All claims as a sequence of short LaTeX tables, which flow across an article's columns."""

from textwrap import wrap

import pandas as pd

from sobolab.report.latex import text, widths
from sobolab.report.latex.tabular import format_row, format_tabular
from sobolab.report.number_format import count_required_digits, format_significant
from sobolab.report.verdicts import VERDICT_LABELS

_CLAIMS_PER_TABLE = 6  # a `tabular` cannot break across columns
_NUMERIC_HEADERS = {
    "measured": "Measured",
    "low": "Low",
    "high": "High",
    "control_measured": "Control",
}
_CELL_WIDTH, _DIGITS_PER_LINE = 5.5, 9  # a cell's width in ems, and in digits
_COLUMN_SPEC = "@{}".join([f"p{{{_CELL_WIDTH}em}}"] * len(_NUMERIC_HEADERS))


def format_claim_tables(claims: pd.DataFrame) -> dict[str, bytes]:
    rows = claims.to_dict("records")
    header = [
        _format_verdict_row("Claim", "Verdict"),
        _format_number_row(list(_NUMERIC_HEADERS.values())),
    ]
    tables = []
    for start in range(0, len(rows), _CLAIMS_PER_TABLE):
        body = []
        for row in rows[start : start + _CLAIMS_PER_TABLE]:
            digit_count = count_required_digits(row)
            body += [
                _format_verdict_row(format_claim_id(row["id"]), VERDICT_LABELS[row["verdict"]]),
                _format_number_row(
                    [_format_cell(row[name], digit_count) for name in _NUMERIC_HEADERS]
                ),
                r"\addlinespace",
            ]
        tables.append("\\noindent" + format_tabular(_COLUMN_SPEC, header, body[:-1], []))
    return {"claims.tex": "\\par\\medskip\n".join(tables).encode()}


def format_claim_id(claim_id: object) -> str:
    """Escape an id, and allow line breaks after "." and "_", or anywhere if it is very long."""
    characters = (
        text.escape_text(character) + r"\allowbreak{}" * (character in "._")
        for character in str(claim_id)
    )
    return (r"\penalty9999{}" if len(str(claim_id)) > 40 else "").join(characters)


def _format_cell(value: float, digit_count: int) -> str:
    """Format `value`. A wide number is wrapped, since its last digits may decide the verdict."""
    formatted = format_significant(value, digit_count)
    if widths.measure_number(formatted) <= _CELL_WIDTH:
        return f"${text.format_number(formatted)}$" if formatted else ""
    mantissa, _, exponent = f"{value:.{digit_count - 1}e}".partition("e")
    lines = [*wrap(mantissa, _DIGITS_PER_LINE), rf"\times 10^{{{int(exponent)}}}"]
    return r"\newline\mbox{}\hfill ".join(f"${line}$" for line in lines)


def _format_verdict_row(name: str, verdict: str) -> str:
    return format_row(
        [
            rf"\multicolumn{{3}}{{@{{}}p{{{3 * _CELL_WIDTH}em}}@{{}}}}{{\raggedright {name}}}",
            rf"\hfill {verdict}",
        ]
    )


def _format_number_row(cells: list[str]) -> str:
    return format_row([rf"\hfill {cell}" for cell in cells])
