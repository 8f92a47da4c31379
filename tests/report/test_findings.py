"""The findings follow the run's claims, and each claim's number is in its linked table."""

import re
import runpy
from fnmatch import fnmatch

import pandas as pd
import pytest
from project import ROOT
from reference import Replay

from sobolab.artifacts.formats.table import decode_table
from sobolab.pipeline.config import BUILT_IN_STUDIES
from sobolab.report.description import read_findings
from sobolab.report.display_table import build_display_table
from sobolab.report.findings import evaluate_findings
from sobolab.report.verdicts import format_counts, format_headline
from sobolab.studies import Claim, claims_table

CLAIMS = pd.read_csv(ROOT / "reports/reference/claims.csv")
REPLAY = Replay()


def build_claims(*specifications):
    """Build claims from (proposition, measured) pairs. 0.5 holds, 2 fails, None is inconclusive."""
    options = {"kind": "theorem", "control": "none", "control_measured": -3}
    claims = (
        Claim(f"a.{i}", name, "", value or 0, 0, 1, conclusive=value is not None, **options)
        for i, (name, value) in enumerate(specifications)
    )
    return claims_table(claims).to_dict("records")


@pytest.mark.parametrize(
    ("specifications", "expected"),
    [
        ([], "This run judges no claim"),
        ([("A", 0.5), ("A", 0.5)], "1 of 1 proposition holds"),
        ([("A", 0.5), ("A", None), ("B", 0.5)], "1 of 2 propositions holds (1 inconclusive)"),
        ([("A", 2), ("A", None), ("B", 2)], "2 claims fail; 0 of 2 propositions hold"),
    ],
)
def test_headline_counts_propositions(specifications, expected):
    assert format_headline(build_claims(*specifications)) == expected


def test_checks_are_counted_apart_but_failing_check_leads_headline():
    checks = claims_table([Claim("b", "", "", 2, 0, 1), Claim("c", "", "", 1, 0, 1)])
    claims = build_claims(("A", 0.5), ("A", 0.5)) + checks.to_dict("records")
    assert format_headline(claims) == "1 claim fails; 1 of 1 proposition holds"
    assert format_counts(claims) == (
        "Of their settings, 2 of 2 hold. Not counted as evidence: 1 of 2 checks holds."
    )


@pytest.mark.parametrize(
    ("value", "statement", "evidence"),
    [
        (0.25, "It falls.", "It is 0.25, not \N{MINUS SIGN}3."),
        (2, "Expected, but 1 of 2 claims fail: It falls.", "It is 2, not \N{MINUS SIGN}3."),
        (
            None,
            "Expected, but inconclusive in 1 of 2 claims: It falls.",
            "It is 0, not \N{MINUS SIGN}3.",
        ),
    ],
)
def test_finding_follows_verdicts_and_numbers(value, statement, evidence):
    finding = {"study": "s", "claims": ["a.*"], "statement": "It falls"}
    finding["evidence"] = ["It is {a.0}, not {a.0:control}.", "Absent: {a.9}."]
    findings = [finding, finding | {"claims": ["absent"]}]
    (result,) = evaluate_findings(findings, build_claims(("A", value), ("A", 0.5)))
    assert (result["statement"], result["evidence"]) == (statement, evidence)


def test_findings_name_reference_claims_and_cover_every_study():
    findings = read_findings()
    patterns = {pattern for finding in findings for pattern in finding["claims"]}
    patterns |= set(re.findall(r"\{([\w.]+)[:}]", str(findings)))
    unmatched = {
        pattern for pattern in patterns if not any(fnmatch(x, pattern) for x in CLAIMS["id"])
    }
    assert unmatched == {"open.extrapolation.*"}  # only config/large.yaml has it
    assert {finding["study"] for finding in findings} == set(BUILT_IN_STUDIES)


def test_readme_findings_are_up_to_date():
    readme = runpy.run_path(ROOT / "docs/write_findings.py")["build_readme"]()
    assert (ROOT / "README.md").read_text() == readme, "run docs/write_findings.py"
    assert "The printed proof has a gap" in readme


def is_rounded_value(cell, value):
    """Return whether `cell` is `value` to its last digit. Under two decimals, it must be exact."""
    mantissa, _, exponent = cell.replace(",", "").partition("e")
    decimals = len(mantissa.partition(".")[2]) - int(exponent or 0)
    tolerance = 0.501 * 10.0**-decimals if decimals >= 2 else 0
    return abs(float(cell.replace(",", "")) - value) <= tolerance


@pytest.mark.parametrize("exhibit", CLAIMS["exhibit"].dropna().unique())
def test_linked_table_shows_each_claims_number(exhibit):
    summary = decode_table(REPLAY.compute_output(f"reports/default/tables/{exhibit}.tex")[".csv"])
    columns = build_display_table(summary, is_summary=True).columns
    cells = [cell for column in columns if column.is_numeric for cell in column.cells if cell]
    claims = CLAIMS[CLAIMS["exhibit"] == exhibit].set_index("id")["measured"]
    is_shown = claims.map(lambda value: any(is_rounded_value(cell, value) for cell in cells))
    assert claims[~is_shown].to_dict() == {}
