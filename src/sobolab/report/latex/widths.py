r"""Estimates of typeset widths, in ems of Computer Modern. Uncertain widths are overestimated.

Matplotlib's text metrics cannot replace these: its mathtext rejects valid LaTeX such as \le and
\tfrac, and it underestimates some widths (`python -m benchmarks library_failures`).
"""

import re

from sobolab.report.formulas import parse_segments

_GLYPH_GROUP_WIDTHS = {
    "il.,:;'!|[]": 0.28,
    "jf- ": 0.34,
    "rstI()": 0.4,
    "cez": 0.45,
    "0123456789ago/": 0.5,
    "kvxyJ": 0.53,
    "bdhnpquS": 0.56,
    "wBCEFLPTZ": 0.73,
    "mADGHKNOQRUVXY_": 0.84,
}
_GLYPH_WIDTHS = {glyph: width for glyphs, width in _GLYPH_GROUP_WIDTHS.items() for glyph in glyphs}
_MAX_GLYPH_WIDTH = 1.03
_SYMBOL = re.compile(r"\\[a-zA-Z]+|[^\s{}^_]")
_MATH_WIDTHS = {"=": 1.34, "+": 1.23, "-": 1.23, ",": 0.45, "(": 0.39, ")": 0.39, "/": 0.5}
_RELATIONS = ("<", ">", *(rf"\{name}" for name in ("le", "leq", "ge", "geq", "ne", "approx", "in")))
_MATH_WIDTHS |= dict.fromkeys(_RELATIONS, _MATH_WIDTHS["="])
_LETTER_WIDTH, _COMMAND_WIDTH = 0.62, 0.8  # in math mode
_MINUS_WIDTH, _TIMES_TEN_WIDTH, _SUPERSCRIPT_SCALE = 0.78, 1.83, 0.8


def measure_text(text: str) -> float:
    return sum(_GLYPH_WIDTHS.get(glyph, _MAX_GLYPH_WIDTH) for glyph in text)


def measure_math_text(text: str) -> float:
    return sum(
        _measure_formula(segment.source) if segment.is_formula else measure_text(segment.source)
        for segment in parse_segments(text)
    )


def measure_number(formatted: str) -> float:
    mantissa, _, exponent = formatted.partition("e")
    width = sum(_MINUS_WIDTH if glyph == "-" else measure_text(glyph) for glyph in mantissa)
    return width + (
        _TIMES_TEN_WIDTH + _SUPERSCRIPT_SCALE * measure_number(str(int(exponent)))
        if exponent
        else 0
    )


def _measure_formula(formula: str) -> float:
    def measure_symbol(symbol: str) -> float:
        if symbol.startswith("\\"):
            return _MATH_WIDTHS.get(symbol, _COMMAND_WIDTH)
        return _MATH_WIDTHS.get(symbol, max(_LETTER_WIDTH, measure_text(symbol)))

    return sum(map(measure_symbol, _SYMBOL.findall(formula)))
