"""Patterns for the numbers and missing values in text cells, and formatting for messages."""

import re
import unicodedata
from collections.abc import Sequence
from typing import Any

SPACES = " \N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}"  # each can separate thousands


def _build_number_pattern(decimal_mark: str, thousands_separator: str) -> str:
    integer_part = rf"(?:[0-9]+|[1-9][0-9]{{0,2}}(?:[{thousands_separator}{SPACES}][0-9]{{3}})+)"
    mantissa = rf"(?:{integer_part}(?:[{decimal_mark}][0-9]*)?|[{decimal_mark}][0-9]+)"
    return rf"[+-]?{mantissa}(?:[eE][+-]?[0-9]+)?"


# These patterns must be valid both in Python's `re` and in Arrow's RE2.
DECIMAL_POINT_PATTERN = _build_number_pattern(".", ",")
DECIMAL_COMMA_PATTERN = _build_number_pattern(",", ".")
NUMBER_PATTERN = f"(?:{DECIMAL_POINT_PATTERN}|{DECIMAL_COMMA_PATTERN})"
_MISSING_WORDS = ("na", "n/a", "n.a.", "<na>", "nan", "null", "none", "nil", "missing", "\\n")
SPREADSHEET_ERRORS = ("#n/a", "#div/0!", "#value!", "#num!", "#ref!", "#name?", "#null!")
MISSING_PUNCTUATION = "[-\N{EN DASH}\N{EM DASH}*.?]*"  # also matches an empty cell
MISSING_PATTERN = "(?:{})".format(  # matched against a lowercased cell
    "|".join([*map(re.escape, _MISSING_WORDS + SPREADSHEET_ERRORS), MISSING_PUNCTUATION])
)
UNICODE_MINUS = "\N{MINUS SIGN}"
_IDENTIFIER_PATTERN = re.compile(r"(?i:(.*[\W_])?id|index|row(names?)?)|.*[a-z]I[Dd]")


def is_identifier_name(name: str) -> bool:
    return bool(_IDENTIFIER_PATTERN.fullmatch(name))


def is_number(cell: str) -> bool:
    return bool(re.fullmatch(NUMBER_PATTERN, cell.strip().replace(UNICODE_MINUS, "-")))


def is_missing(cell: str) -> bool:
    return bool(re.fullmatch(MISSING_PATTERN, cell.strip().lower()))


def normalise_name(name: str) -> str:
    """Return `name` in NFKC form, casefolded, with whitespace collapsed and no leading #."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().lstrip("# ").split())


def format_names(names: Sequence[str]) -> str:
    """Quote and join the first 30 `names`, each truncated to 60 characters."""
    return ", ".join(repr(name[:60]) for name in names[:30]) + (", ..." if len(names) > 30 else "")


def describe_first_cell(text: Any, mask: Any) -> str:
    """Describe the first cell that `mask` selects from `text`, a series indexed by row."""
    return f"row {text[mask].index[0]} has {text[mask].iloc[0][:60]!r}"
