"""Remove the report files of an earlier config: prune_report.py PAGE [NAME_TO_KEEP ...]."""

import sys
from pathlib import Path

from sobolab.report.directory import prune_report

_, page, *names = sys.argv
for path in prune_report(Path(page).parent, set(names)):
    print(f"removed {path}")
