"""Matching of labels, the names of nodes and category levels, across their spellings.

There are three stages of normalisation, and each includes those before it:

0. Unicode form, whitespace, and the ".0" that spreadsheets add to integers
1. letter case
2. a final full stop, and other spellings of an integer, as in 06001 or 1e+05
"""

from collections.abc import Sequence
from decimal import Decimal
from functools import cache

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from sobolab.checks import Array

EXACT_STAGE, CASE_STAGE, LAST_STAGE = 0, 1, 2
_DECIMAL_PATTERN = r"[0-9]+(?:\.[0-9]*(?:e[+-]?[0-9]{1,2})?|e[+-][0-9]{1,2})"


def normalise_labels(labels: pd.Series, stage: int) -> pd.Series:
    if stage == EXACT_STAGE:
        text = labels.astype(str)
        text = text if text.str.isascii().all() else text.str.normalize("NFKC")
        text = _replace_rare(text.str.strip(), r"\s\s+|[\t-\r]", " ")
        return _replace_rare(text, r"^([0-9]+)\.0$", r"\1")
    text = normalise_labels(labels, stage - 1)
    if stage == CASE_STAGE:
        return text.str.lower()
    if (is_decimal := text.str.fullmatch(_DECIMAL_PATTERN)).any():
        text = text.mask(is_decimal, text[is_decimal].map(_format_integer))
    return _replace_rare(text, r"^0+([0-9]+)$|^(.*[^. ])[. ]+$", r"\1\2")


def _replace_rare(text: pd.Series, pattern: str, replacement: str) -> pd.Series:
    """Replace `pattern`. Matching is much faster than replacing, so select the rows first."""
    is_match = np.asarray(pc.match_substring_regex(pa.array(text), pattern))
    if not is_match.any():
        return text
    return text.mask(is_match, text[is_match].str.replace(pattern, replacement, regex=True))


def _format_integer(text: str) -> str:
    return str(int(value)) if (value := Decimal(text)) == int(value) else text


class LabelIndex:
    """Finds each label among `names`, at the first stage where it matches exactly one."""

    def __init__(self, names: Sequence[str] | Array | pd.Series) -> None:
        self._names = pd.Series(names, dtype=str)
        self._get_keys = cache(self._build_keys)

    def find(self, labels: pd.Series) -> Array:
        """Return each label's index in `names`, or -1."""
        inverse, spellings = pd.factorize(labels)
        indices = np.full(len(spellings), -1)
        for stage in range(LAST_STAGE + 1):
            if (is_unmatched := indices < 0).any():
                keys = normalise_labels(pd.Series(spellings[is_unmatched]), stage)
                indices[is_unmatched] = self._get_keys(stage).reindex(keys, fill_value=-1)
        return indices[inverse]

    def _build_keys(self, stage: int) -> pd.Series:
        keys = pd.Series(np.arange(len(self._names)), normalise_labels(self._names, stage))
        return keys[~keys.index.duplicated(keep=False)]
