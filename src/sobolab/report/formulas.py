r"""Parsing of text with $inline$ and $$display$$ TeX. A literal dollar sign is written \$."""

import re
from collections.abc import Iterator
from typing import NamedTuple

_FORMULA = re.compile(r"(?<!\\)(\$\$.+?\$\$|\$.+?(?<!\\)\$)")
_TOKEN = re.compile(r"\\[a-zA-Z]+|\\.|.")
_OPENING = {"{", "(", "[", r"\{", r"\left", r"\begin"}
_CLOSING = {"}", ")", "]", r"\}", r"\right", r"\end"}
_BREAK_TOKENS = {"=", r"\le", r"\ge", r"\lesssim", r"\asymp", r"\to", r"\quad", r"\qquad"}
_MAX_UNBROKEN_LENGTH = 30  # characters of TeX


class Segment(NamedTuple):
    source: str
    is_formula: bool
    is_display: bool


def parse_segments(text: str) -> Iterator[Segment]:
    for index, part in enumerate(_FORMULA.split(" ".join(text.split()))):
        if index % 2 == 0:
            yield Segment(part.replace(r"\$", "$"), is_formula=False, is_display=False)
        else:
            delimiter_length = 2 if part.startswith("$$") else 1
            yield Segment(
                part[delimiter_length:-delimiter_length],
                is_formula=True,
                is_display=delimiter_length == 2,
            )


def split_formula(formula: str) -> list[str]:
    r"""Split a long formula after each relation or wide space that is outside all brackets.

    >>> split_formula(r"P(|S - \mu| \ge \delta) \le 2 e^{-\delta^2}")
    ['P(|S - \\mu| \\ge \\delta) \\le', ' 2 e^{-\\delta^2}']
    """
    pieces, depth = [""], 0
    for token in _TOKEN.findall(formula):
        pieces[-1] += token
        depth += (token in _OPENING) - (token in _CLOSING)
        if depth == 0 and token in _BREAK_TOKENS and len(formula) > _MAX_UNBROKEN_LENGTH:
            pieces.append("")
    return [piece for piece in pieces if piece.strip()]
