"""The step that reduces an exhibit's table to the summary shown on the page and in LaTeX."""

from collections.abc import Callable
from typing import Any

import pandas as pd

from sobolab.artifacts.formats.table import decode_table, encode_table
from sobolab.report.display_table import build_display_table
from sobolab.report.latex.tabular import format_table


def summarise_table(
    table: pd.DataFrame, summarise: Callable[..., pd.DataFrame] | None, options: dict[str, Any]
) -> dict[str, bytes]:
    content = encode_table(summarise(table=table, **options) if summarise else table)
    # The page reads the CSV, so the LaTeX is made from the same decoded values.
    display_table = build_display_table(decode_table(content), is_summary=summarise is not None)
    return {".csv": content, ".tex": format_table(display_table).encode()}
