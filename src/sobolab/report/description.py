"""Study descriptions as JSON values, which are arguments of the page and paper steps."""

import tomllib
from pathlib import Path
from typing import Any

from sobolab.home import HOME
from sobolab.studies.shared.study import Exhibit, Listing, Study


def read_findings() -> list[dict[str, Any]]:
    return tomllib.loads((HOME / "workflow/report/findings.toml").read_text("utf-8"))["findings"]


def describe_study(study: Study) -> dict[str, Any]:
    judged_from = None
    if study.claims:
        inputs = {Path(path).name for path in study.claims.input if isinstance(path, str)}
        judged_from = [
            listing.name for listing in study.all_listings if f"{listing.name}.csv" in inputs
        ]
    return {
        "title": study.title,
        "statement": study.statement,
        "folder": study.folder,
        "shown": list(map(_describe_listing, study.all_listings)),
        "judged_from": judged_from,
        "errata": [vars(erratum) for erratum in study.errata],
    }


def _describe_listing(listing: Listing) -> dict[str, Any]:
    has_figure = isinstance(listing, Exhibit)
    default_caption = "The figure's data." if has_figure else listing.caption
    return {
        "name": listing.name,
        "title": listing.title,
        "caption": listing.caption,
        "table_caption": listing.summary.caption if listing.summary else default_caption,
        "has_figure": has_figure,
        "is_summary": listing.summary is not None,
    }
