"""Validation and aggregation of the claims of all studies in a run."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import Any

import pandas as pd

from sobolab.studies.shared.claims import COLUMNS

Row = dict[str, Any]
VERDICTS = ("fails", "holds", "inconclusive", "refuted")
# "refuted" refers to the printed line, but next to an erratum's title it reads as the opposite.
VERDICT_LABELS = {verdict: verdict for verdict in VERDICTS} | {"refuted": "confirmed"}


def concatenate_claims(tables: list[pd.DataFrame], exhibits: list[str]) -> pd.DataFrame:
    """Concatenate claim tables. Ids must be unique, and named exhibits must be in `exhibits`."""
    if any(list(table) != COLUMNS for table in tables):
        raise ValueError("a study's claims must be what `claims_table` returns")
    claims = pd.concat(tables, ignore_index=True) if tables else pd.DataFrame(columns=COLUMNS)
    if (is_duplicate := claims["id"].duplicated()).any():
        raise ValueError(f"two claims have the id {claims['id'][is_duplicate].iloc[0]!r}")
    for claim, exhibit in claims[["id", "exhibit"]].dropna().itertuples(index=False):
        if exhibit not in exhibits:
            raise ValueError(
                f"the claim {claim!r} is shown in {exhibit!r}, but no exhibit has that name"
            )
    return claims


def attach_evidence(claims: pd.DataFrame, judged_from: list[str]) -> list[Row]:
    """Return a study's claims as rows, each with the names of its exhibits under "evidence".

    A claim that names no exhibit gets all of `judged_from`. An erratum that names none gets no
    exhibit, since its counterexample may be a closed form.
    """
    rows = claims.to_dict("records")
    for row in rows:
        default_evidence = [] if row["kind"] == "erratum" else judged_from
        row["evidence"] = default_evidence if pd.isna(row["exhibit"]) else [row["exhibit"]]
    return rows


def count_verdicts(claims: Iterable[Row]) -> dict[str, int]:
    counts = Counter(claim["verdict"] for claim in claims)
    return {verdict: counts[verdict] for verdict in VERDICTS}


def judge_propositions(claims: list[Row], kind: str) -> dict[str, str]:
    """Return each proposition's verdict. It holds only if the claims of all its settings do."""
    verdicts = defaultdict(set)
    for claim in claims:
        if claim["kind"] == kind:
            verdicts[claim["proposition"]].add(claim["verdict"])
    precedence = ("fails", "inconclusive", "holds")
    return {name: min(settings, key=precedence.index) for name, settings in verdicts.items()}


def format_headline(claims: list[Row]) -> str:
    """State the number of failing claims, if any, and of the propositions that hold."""
    fail_count = count_verdicts(claims)["fails"]
    clauses = [f"{fail_count} {'claim fails' if fail_count == 1 else 'claims fail'}"] * bool(
        fail_count
    )
    if verdicts := list(judge_propositions(claims, "theorem").values()):
        clauses.append(_format_tally(verdicts, "proposition"))
    return "; ".join(clauses) or ("No claim fails" if claims else "This run judges no claim")


def format_counts(claims: list[Row]) -> str:
    """Count the claims of each kind, in sentences that follow the headline."""

    def list_verdicts(kind: str) -> list[str]:
        return [claim["verdict"] for claim in claims if claim["kind"] == kind]

    sentences = []
    if settings := list_verdicts("theorem"):
        sentences.append(f"Of their settings, {_format_tally(settings)}")
    if predictions := list(judge_propositions(claims, "open").values()):
        sentences.append(f"For open questions, {_format_tally(predictions, 'prediction')}")
    others = [
        _format_tally(verdicts, noun)
        for kind, noun in (("reproduction", "published number"), ("check", "check"))
        if (verdicts := list_verdicts(kind))
    ]
    if others:
        sentences.append(f"Not counted as evidence: {'; '.join(others)}")
    if errata := list_verdicts("erratum"):
        sentences.append(
            f"Errors confirmed in the papers: {errata.count('refuted')} of {len(errata)}"
        )
    return " ".join(f"{sentence}." for sentence in sentences)


def _format_tally(verdicts: list[str], noun: str = "") -> str:
    """Format a count such as "3 of 4 checks hold (1 inconclusive)"."""
    hold_count, noun = verdicts.count("holds"), noun and f" {noun}{'s' * (len(verdicts) != 1)}"
    tally = f"{hold_count} of {len(verdicts)}{noun} {'holds' if hold_count == 1 else 'hold'}"
    return tally + (f" ({count} inconclusive)" if (count := verdicts.count("inconclusive")) else "")
