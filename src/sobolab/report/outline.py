"""The structure shared by the page and the PDF: studies, their exhibits and their claims."""

from typing import Any

import pandas as pd

from sobolab.report.verdicts import Row, attach_evidence, format_counts, format_headline


def join_claims(studies: list[Row], claims: list[pd.DataFrame]) -> list[Row]:
    """Add "claims" to each study and exhibit, and "text" to each erratum. Return all claim rows.

    `claims` has one table for each study that has claims, in the order of `studies`.
    """
    tables = iter(claims)
    for study in studies:
        is_judged = study["judged_from"] is not None
        study["claims"] = attach_evidence(next(tables), study["judged_from"]) if is_judged else []
    rows = [row for study in studies for row in study["claims"]]
    erratum_texts = {text["claim"]: text for study in studies for text in study["errata"]}
    for row in rows:
        if row["kind"] == "erratum":
            row["text"] = erratum_texts.get(row["id"]) or _build_default_erratum_text(row)
    for exhibit in list_exhibits(studies):
        exhibit["claims"] = [row for row in rows if exhibit["name"] in row["evidence"]]
    return rows


def attach_conclusions(studies: list[Row], findings: list[Row]) -> None:
    """Add to each study its evaluated "findings", and a "tally" of its claims."""
    for study in studies:
        study["findings"] = [finding for finding in findings if finding["study"] == study["name"]]
        study["tally"] = f"{format_headline(study['claims'])}. {format_counts(study['claims'])}"


def list_exhibits(studies: list[Row]) -> list[Row]:
    return [exhibit for study in studies for exhibit in study["shown"]]


def _build_default_erratum_text(row: Row) -> dict[str, Any]:
    blank = dict.fromkeys(["printed", "corrected", "counterexample", "consequence"], "")
    return blank | {"title": row["source"]}
