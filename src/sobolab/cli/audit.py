"""`sobolab audit`: verify the artifacts and reports."""

import json
from argparse import ArgumentParser, Namespace

from sobolab.audit.check import Findings, run_audit

REPAIR_COMMAND = "sobolab repair"


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--recompute",
        type=int,
        default=0,
        metavar="N",
        help="also recompute N random artifacts from their provenance, and compare the results",
    )
    parser.add_argument("--json", action="store_true", help="print the findings as JSON")
    parser.epilog = "The exit status is 0 if every file passes, and 1 otherwise."


def run_command(arguments: Namespace) -> int:
    if arguments.recompute < 0:
        raise ValueError(f"--recompute must not be negative, but is {arguments.recompute}")
    return print_findings(run_audit(arguments.recompute), arguments.json)


def print_findings(findings: Findings, as_json: bool = False) -> int:
    """Print `findings` as text or JSON, and return the exit status."""
    failures = [
        {"path": str(path), "problem": problem, "repair": REPAIR_COMMAND}
        for path, problem in findings.bad.items()
    ]
    if as_json:
        print(json.dumps({"ok": not failures, **vars(findings), "bad": failures}, indent=1))
        return int(bool(failures))
    for failure in failures:
        print("BAD {path} {problem}. To rebuild it, run: {repair}".format(**failure))
    for name in findings.outdated_runs:
        print(f"The report of run {name} is out of date, in whole or in part: run it again.")
    if findings.superseded:
        print("Superseded artifacts have older code or inputs. `sobolab clean` frees them.")
    if findings.old:
        print(
            f"{len(findings.old):,} artifacts have an old format, and were not checked. "
            "`sobolab.load` opens them, and `sobolab clean` removes them."
        )
    print(
        f"{findings.checked:,} artifacts: {len(failures):,} bad, {len(findings.superseded):,} "
        f"superseded, {len(findings.recomputed):,} sampled for recomputing"
    )
    return int(bool(failures))
