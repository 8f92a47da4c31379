"""`sobolab explain`: print the lineage of a file or claim."""

from argparse import ArgumentParser, Namespace
from pathlib import Path


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("target", help="a file under results/ or reports/RUN/, or a claim's id")
    parser.add_argument("--full", action="store_true", help="list each artifact individually")


def run_command(arguments: Namespace) -> int:
    from sobolab.audit.explain import format_claim_evidence, format_lineage

    if (path := Path(arguments.target)).exists() or len(path.parts) > 1:
        lines = format_lineage(path, arguments.full)
    else:
        lines = format_claim_evidence(arguments.target, arguments.full)
    print("\n".join(lines))
    return 0
