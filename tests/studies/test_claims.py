"""Tests of verdicts, and of the manual's consistency with the reference claims."""

import math
import re
import runpy
from fnmatch import fnmatch

import pandas as pd
import pytest
from project import ROOT

from sobolab.studies import Claim

CLAIMS = pd.read_csv(ROOT / "reports/reference/claims.csv", index_col="id")


@pytest.mark.parametrize(
    ("measured", "control", "verdict"),
    [
        (0.5, 2, "holds"),
        (0.5, -math.inf, "holds"),
        (0.5, 0.9, "inconclusive"),
        (0.5, 1, "inconclusive"),
        (0.5, math.nan, "inconclusive"),
        (2, 2, "fails"),
        (2, 0.5, "fails"),
        (math.nan, 2, "fails"),
    ],
)
@pytest.mark.parametrize("kind", ["theorem", "open", "check"])
def test_claim_holds_only_if_control_is_outside_range(kind, measured, control, verdict):
    claim = Claim("a", "", "", measured, 0, 1, kind=kind, control="b", control_measured=control)
    assert claim.verdict == verdict


def test_default_kind_is_check():
    claim = Claim("a", "", "", 0.5, 0, 1)
    assert (claim.kind, claim.verdict) == ("check", "holds")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"kind": "theorem"}, "needs a `control`"),
        ({"kind": "open"}, "needs a `control`"),
        ({"control_measured": 2}, "needs a `control`"),
        ({"kind": "lemma"}, "must be one of theorem, open, reproduction, check, erratum"),
    ],
)
def test_invalid_claim_raises(arguments, message):
    with pytest.raises(ValueError, match=message):
        Claim("a", "", "", 0.5, 0, 1, **arguments)


def test_only_evidence_has_proposition():
    is_evidence = CLAIMS["kind"].isin(["theorem", "open"])
    assert CLAIMS["proposition"].notna().equals(is_evidence)
    assert CLAIMS["control_measured"][is_evidence].notna().all()


def test_statements_page_lists_every_statement_and_theorem_claim():
    page = (ROOT / "docs/statements.md").read_text()
    patterns = re.findall(r"`([\w*]+\.[\w.*\[\]-]+)`", page)
    assert not [
        pattern
        for pattern in patterns
        if not any(fnmatch(claim_id, pattern) for claim_id in CLAIMS.index)
    ]
    cited_ids = CLAIMS.index[CLAIMS["kind"] != "check"]
    assert not [
        claim_id
        for claim_id in cited_ids
        if not any(fnmatch(claim_id, pattern) for pattern in patterns)
    ]

    smoothing_counts = {"Theorem": 6, "Lemma": 19, "Proposition": 9}
    labels = [f"{kind} {i + 1}" for kind, count in smoothing_counts.items() for i in range(count)]
    overfitting_counts = {"3": 8, "4": 6, "A": 1, "C": 14}
    labels += [
        f" {section}.{i + 1}" for section, count in overfitting_counts.items() for i in range(count)
    ]
    first_cells = "\n".join(re.findall(r"^\|([^|]+)", page, re.MULTILINE))
    assert not [label for label in labels if not re.search(rf"{re.escape(label)}\b", first_cells)]


def test_errata_page_is_up_to_date():
    page = runpy.run_path(ROOT / "docs/write_errata.py")["build_page"]()
    assert (ROOT / "docs/errata.md").read_text() == page, "run docs/write_errata.py"
    assert all(f"`{claim_id}`" in page for claim_id in CLAIMS.index[CLAIMS["kind"] == "erratum"])
