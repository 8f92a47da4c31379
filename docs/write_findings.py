"""Write the README's findings from the reference claims. A test fails if they are stale."""

import re
from pathlib import Path

import pandas as pd

from sobolab.report.description import read_findings
from sobolab.report.findings import evaluate_findings, group_by_topic
from sobolab.report.verdicts import format_counts, format_headline

ROOT = Path(__file__).parents[1]
_GENERATED_BLOCK = re.compile(r"(?<=<!-- findings -->\n).*?(?=<!-- end of findings -->)", re.S)


def build_readme() -> str:
    claims = pd.read_csv(ROOT / "reports/reference/claims.csv").to_dict("records")
    lines = [f"**{format_headline(claims)}.** {format_counts(claims)}", ""]
    for topic, findings in group_by_topic(evaluate_findings(read_findings(), claims)).items():
        sentences = (f"{finding['statement']} {finding['evidence']}" for finding in findings)
        lines.append(f"- **{topic}.** {' '.join(map(str.strip, sentences))}")
    readme = (ROOT / "README.md").read_text("utf-8")
    return _GENERATED_BLOCK.sub(lambda _: "\n".join([*lines, ""]), readme)


if __name__ == "__main__":
    (ROOT / "README.md").write_text(build_readme(), "utf-8")
