"""`sobolab repair`: rebuild the files that fail the audit."""

from argparse import ArgumentParser, Namespace
from functools import partial

from sobolab.audit.repair import repair_artifacts
from sobolab.cli.audit import print_findings


def add_arguments(parser: ArgumentParser) -> None:
    parser.epilog = "Finishes with an audit, and returns that audit's exit status."


def run_command(arguments: Namespace) -> int:
    return print_findings(repair_artifacts(partial(print, flush=True)))
