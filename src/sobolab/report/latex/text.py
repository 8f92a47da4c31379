"""Conversion of text and numbers to LaTeX."""

import re
import unicodedata

from sobolab.report.formulas import Segment, parse_segments

_GREEK = "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΦΨΩ"
_SYMBOLS = {"≤": r"\le", "≥": r"\ge", "≈": r"\approx", "≠": r"\ne", "∞": r"\infty"}


def _get_greek_command(letter: str) -> str:
    name = unicodedata.name(letter).split()[-1].replace("LAMDA", "LAMBDA")
    return "\\" + (name.lower() if letter.islower() else name.title())


# pdfLaTeX supports accented Latin letters, but these characters need math commands.
_MATH_COMMANDS = (
    {letter: _get_greek_command(letter) for letter in _GREEK} | _SYMBOLS | {"\N{MINUS SIGN}": "-"}
)
_ESCAPES = str.maketrans(
    {character: "\\" + character for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    # The default font encoding, OT1, has other glyphs at these code points.
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"}
    | {symbol: rf"\ensuremath{{{command}}}" for symbol, command in _MATH_COMMANDS.items()}
    # After a row's \\, these would be parsed as its optional arguments.
    | {"[": "{[}", "*": "{*}"}
    | dict.fromkeys(map(chr, [*range(32), 127]), " ")
)
_QUOTED = re.compile(r'"([^"]*)"')
_INVALID_KEY_CHARACTER = re.compile(r"[^\w.:+-]", re.ASCII)


def escape_text(text: str) -> str:
    return _QUOTED.sub(r"``\1''", text.translate(_ESCAPES))


def format_math_text(text: str) -> str:
    return "".join(
        _format_formula(segment) if segment.is_formula else escape_text(segment.source)
        for segment in parse_segments(text)
    )


def _format_formula(formula: Segment) -> str:
    """Format `formula`. A display becomes centred inline math, which TeX can break across lines."""
    if not formula.is_display:
        return f"${formula.source}$"
    source = formula.source.replace(r"\qquad", r"$\quad $\displaystyle")
    return rf"\begin{{center}}$\displaystyle {source}$\end{{center}}"


def format_number(formatted: str) -> str:
    r"""Convert a formatted number to LaTeX for math mode.

    >>> print(format_number("-1,200"), format_number("2.1e-08"), format_number("inf"))
    -1{,}200 2.1{\times}10^{-8} \infty
    """
    mantissa, _, exponent = formatted.replace(",", "{,}").replace("inf", r"\infty").partition("e")
    return rf"{mantissa}{{\times}}10^{{{int(exponent)}}}" if exponent else mantissa


def sanitise_key(name: str) -> str:
    """Return `name` as a macro argument: invalid ASCII becomes "-", and non-ASCII becomes uHEX."""
    return _INVALID_KEY_CHARACTER.sub(
        lambda match: "-" if match[0].isascii() else f"u{ord(match[0]):x}", name
    )
