"""`sobolab reference`: compare a run with the reference report, or update the reference."""

import tempfile
from argparse import ArgumentParser, Namespace
from pathlib import Path

from sobolab.audit.reference import (
    REFERENCE_DIRECTORY,
    list_changed_figures,
    list_table_differences,
    update_reference,
)
from sobolab.pipeline.launch import run_snakemake
from sobolab.report.directory import PAGE_NAME


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("action", choices=["check", "update"])
    parser.add_argument(
        "--cores", default="all", metavar="N", help="cores for Snakemake (default: all)"
    )
    source = parser.add_mutually_exclusive_group()
    source.add_argument(
        "--keep", type=Path, metavar="DIR", help="regenerate in this new directory, and keep it"
    )
    source.add_argument(
        "--report",
        type=Path,
        metavar="DIR",
        help="use this existing report, from any run, instead of regenerating",
    )
    parser.add_argument(
        "--reference",
        type=Path,
        default=REFERENCE_DIRECTORY,
        metavar="DIR",
        help="default: %(default)s",
    )
    parser.epilog = (
        "Without --report, the default run is computed from scratch in a separate directory. "
        "`check` exits with 1 if a table or a verdict differs, and also lists the changed figures."
    )


def run_command(arguments: Namespace) -> int:
    reference = arguments.reference
    if arguments.action == "check" and not reference.is_dir():
        raise ValueError(
            f"--reference {reference} is not a directory: run from the repository root"
        )
    with tempfile.TemporaryDirectory() as temporary_directory:
        report = arguments.report
        if report is None:
            directory = arguments.keep or Path(temporary_directory)
            if directory.exists() and any(directory.iterdir()):
                raise ValueError(
                    f"--keep must be a new or empty directory, but {directory} has files"
                )
            # Target only the page: this command checks for changed verdicts, not failed claims.
            page = Path("reports", "default", PAGE_NAME)
            options = ["--directory", str(directory), "--cores", arguments.cores]
            if status := run_snakemake([str(page), *options, "--quiet", "rules"]):
                return status
            report = directory / page.parent
        if arguments.action == "update":
            warnings = [
                f"  {claim_id} fails in the new reference: document the reason"
                for claim_id in update_reference(report, reference)
            ]
            print(f"Updated {reference}", *warnings, sep="\n")
            return 0
        table_differences = list(list_table_differences(report, reference))
        changed_figures = list(list_changed_figures(report, reference))
    print("\n".join(table_differences) or f"All tables and verdicts agree with {reference}")
    print("\n".join(changed_figures) or f"All figures agree with {reference}")
    return int(bool(table_differences))
