"""The steps that collect the claims of all studies, and fail the run if one fails."""

import pandas as pd

from sobolab.artifacts.formats.table import encode_table
from sobolab.report.latex.claims import format_claim_tables
from sobolab.report.latex.macros import format_number_macros
from sobolab.report.verdicts import concatenate_claims


def collect_claims(tables: list[pd.DataFrame], exhibits: list[str]) -> dict[str, bytes]:
    claims = concatenate_claims(tables, exhibits)
    return (
        {".csv": encode_table(claims)} | format_claim_tables(claims) | format_number_macros(claims)
    )


def check_claims(claims: pd.DataFrame) -> dict[str, bytes]:
    failed = claims[claims["verdict"] == "fails"]
    if len(failed):
        lines = (
            f"\n  {claim.id}: {claim.measured} against [{claim.low}, {claim.high}]"
            for claim in failed.itertuples()
        )
        raise ValueError(f"these claims fail; the report has their evidence{''.join(lines)}")
    return {".txt": f"None of the {len(claims)} claims fails.\n".encode()}
