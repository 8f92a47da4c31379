"""The sentences that state a run's findings, with their numbers and verdicts from its claims."""

import re
from fnmatch import fnmatchcase
from itertools import groupby
from operator import itemgetter

from sobolab.report.number_format import count_required_digits, format_significant
from sobolab.report.verdicts import Row, count_verdicts

_PLACEHOLDER = re.compile(r"\{([\w.]+)(?::(\w+))?\}")
_FIELD_COLUMNS = {None: "measured", "control": "control_measured", "expected": "expected"}


def evaluate_findings(findings: list[Row], claims: list[Row]) -> list[Row]:
    """Fill in the entries of workflow/report/findings.toml. Omit those with no claim in the run.

    Each result has the `study`, `topic` and matching `claims`, a `status`, the `statement` with
    a prefix unless all its claims hold, and the `evidence` as one string.
    """
    claims_by_id, results = {claim["id"]: claim for claim in claims}, []
    for finding in findings:
        matches = [
            claim
            for claim in claims
            if any(fnmatchcase(str(claim["id"]), pattern) for pattern in finding["claims"])
        ]
        if matches:
            status, prefix = _judge_finding(matches)
            sentences = (_fill_numbers(text, claims_by_id) for text in finding.get("evidence", []))
            results.append(
                {"study": finding["study"], "topic": finding.get("topic"), "claims": matches}
                | {"status": status, "statement": f"{prefix}{finding['statement']}."}
                | {"evidence": " ".join(filter(None, sentences))}
            )
    return results


def group_by_topic(findings: list[Row]) -> dict[str, list[Row]]:
    """Return the findings that open the report."""
    featured = (finding for finding in findings if finding["topic"])
    return {topic: list(group) for topic, group in groupby(featured, itemgetter("topic"))}


def _judge_finding(claims: list[Row]) -> tuple[str, str]:
    counts = count_verdicts(claims)
    if counts["fails"]:
        return "fails", f"Expected, but {counts['fails']} of {len(claims)} claims fail: "
    if counts["inconclusive"]:
        undecided = f"{counts['inconclusive']} of {len(claims)}"
        return "inconclusive", f"Expected, but inconclusive in {undecided} claims: "
    return "holds", ""


def _fill_numbers(sentence: str, claims_by_id: dict[str, Row]) -> str:
    """Replace the placeholders. Return "" if the run lacks one of their numbers."""

    def format_field(match: re.Match[str]) -> str:
        if (claim := claims_by_id.get(match[1])) is None:
            return ""
        text = format_significant(claim[_FIELD_COLUMNS[match[2]]], count_required_digits(claim))
        return text.replace("-", "\N{MINUS SIGN}")

    is_complete = all(map(format_field, _PLACEHOLDER.finditer(sentence)))
    return _PLACEHOLDER.sub(format_field, sentence) if is_complete else ""
