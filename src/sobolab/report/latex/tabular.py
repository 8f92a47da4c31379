"""Format a table as a plain `tabular` that fits one column of a two-column article.

It needs only booktabs. These measures are applied in order until the table fits: wrap the headers,
reduce the column gaps, wrap long text, and split it into stacked blocks that repeat column 0.
"""

import re
from collections.abc import Callable
from itertools import zip_longest
from typing import NamedTuple

from sobolab.report.display_table import Column, DisplayTable
from sobolab.report.latex import text, widths

MAX_WIDTH = 22.0  # ems: `article` with `twocolumn` has 22.1 on A4 paper, and 22.9 on letter
_WORD = re.compile(r"(?:\$.+?\$|\S)+")
WidthFunction = Callable[[str], float]


class _Layout(NamedTuple):
    gap: float  # between columns
    max_header_width: float  # exceeded only if the column's cells are wider
    max_text_width: float


_LAYOUTS = [
    _Layout(1.2, MAX_WIDTH, MAX_WIDTH),
    _Layout(1.2, 5.0, MAX_WIDTH),
    _Layout(0.7, 5.0, MAX_WIDTH),
    _Layout(0.7, 3.0, MAX_WIDTH),
    _Layout(0.7, 3.0, 9.0),
]


class _FormattedColumn(NamedTuple):
    """A column whose header and cells are each a list of lines of LaTeX."""

    header: list[str]
    cells: list[list[str]]
    alignment: str
    width: float


def format_table(table: DisplayTable) -> str:
    for layout in _LAYOUTS:
        columns = [_format_column(column, table.has_formulas, layout) for column in table.columns]
        if _compute_total_width(columns, layout.gap) <= MAX_WIDTH:
            break
    first, *others = columns
    blocks = [[first]]
    for column in others:
        if (
            _compute_total_width([*blocks[-1], column], layout.gap) > MAX_WIDTH
            and len(blocks[-1]) > 1
        ):
            blocks.append([first])
        blocks[-1].append(column)
    return "\\par\\medskip\\noindent\n".join(
        _format_block(block, layout.gap, table.note) for block in blocks
    )


def _format_column(column: Column, has_formulas: bool, layout: _Layout) -> _FormattedColumn:
    if column.is_numeric:
        cells = [[f"${text.format_number(cell)}$" if cell else ""] for cell in column.cells]
        width = max(map(widths.measure_number, column.cells), default=0)
    else:
        wrapped = [
            _wrap_text(cell, layout.max_text_width, layout.max_text_width) for cell in column.cells
        ]
        cells = [list(map(text.escape_text, lines)) for lines in wrapped]
        width = max((widths.measure_text(line) for lines in wrapped for line in lines), default=0)

    max_width = max(width, layout.max_header_width)
    if has_formulas:
        lines = _fill_lines(_WORD.findall(column.header), max_width, widths.measure_math_text)
        header = map(text.format_math_text, lines)
        header_widths = map(widths.measure_math_text, lines)
    else:
        lines = _wrap_text(column.header, max_width, layout.max_text_width)
        header, header_widths = map(text.escape_text, lines), map(widths.measure_text, lines)
    return _FormattedColumn(
        list(header), cells, "r" if column.is_numeric else "l", max(width, *header_widths)
    )


def _wrap_text(content: str, max_width: float, max_word_width: float) -> list[str]:
    """Wrap plain text to lines of `max_width`. A word wider than `max_word_width` is split."""
    pieces = [
        piece
        for word in content.split()
        for piece in _fill_lines(word, max_word_width, widths.measure_text, "")
    ]
    return _fill_lines(pieces, max_width, widths.measure_text)


def _fill_lines(
    words: list[str] | str, max_width: float, measure: WidthFunction, separator: str = " "
) -> list[str]:
    lines: list[str] = []
    for word in words:
        if lines and measure(longer := lines[-1] + separator + word) <= max_width:
            lines[-1] = longer
        else:
            lines.append(word)
    return lines or [""]


def _compute_total_width(columns: list[_FormattedColumn], gap: float) -> float:
    return sum(column.width for column in columns) + gap * (len(columns) - 1)


def _format_block(columns: list[_FormattedColumn], gap: float, note: str) -> str:
    column_spec = rf"@{{\hspace{{{gap}em}}}}".join(column.alignment for column in columns)
    # Headers are aligned at the bottom, and cells at the top.
    header = list(zip_longest(*(column.header[::-1] for column in columns), fillvalue=""))[::-1]
    rows = zip(*(column.cells for column in columns), strict=True)
    body = [line for row in rows for line in zip_longest(*row, fillvalue="")]
    footer = [
        rf"\multicolumn{{{len(columns)}}}{{@{{}}l@{{}}}}{{{text.escape_text(note)}}} \\"
    ] * bool(note)
    return format_tabular(
        column_spec, list(map(format_row, header)), list(map(format_row, body)), footer
    )


def format_tabular(column_spec: str, header: list[str], body: list[str], footer: list[str]) -> str:
    opening = rf"\begin{{tabular}}{{@{{}}{column_spec}@{{}}}}"
    lines = [opening, r"\toprule", *header, r"\midrule", *body, r"\bottomrule", *footer]
    return "\n".join([*lines, "\\end{tabular}%\n"])


def format_row(cells: tuple[str, ...] | list[str]) -> str:
    return " & ".join(cells) + r" \\"
