"""The `sobolab` command."""

import argparse
import sys
from importlib import import_module
from typing import Any

from sobolab.startup import defer_garbage_collection

# Each subcommand is a module of this package. Only the selected one is imported, for fast startup.
COMMANDS = {
    "fit": "smooth a column of your table, test it for a signal, and write a report",
    "predict": "predict at new rows with a saved fit",
    "run": "run the workflow in this directory; arguments are forwarded to Snakemake",
    "new": "create a study from a template, in ./studies/NAME",
    "audit": "check the hashes, lineage and mathematics of results/ and reports/",
    "repair": "rebuild the files that fail the audit",
    "explain": "print the lineage of a figure, table, artifact or claim",
    "clean": "remove the artifacts of superseded code",
    "reference": "regenerate a run and compare it with the reference, or update the reference",
}


class _VersionAction(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: Any) -> None:
        from importlib.metadata import version

        print(f"sobolab {version('sobolab')}")
        parser.exit()


def run_program() -> int:
    """Run `main` as the whole process."""
    defer_garbage_collection()
    return main()


def main(argv: list[str] | None = None) -> int:
    argv = sys.argv[1:] if argv is None else argv
    parser = argparse.ArgumentParser(
        prog="sobolab",
        description="Laplacian smoothing and Sobolev interpolation.",
        epilog="See `sobolab COMMAND --help` for more.",
    )
    parser.add_argument(
        "--version", action=_VersionAction, nargs=0, help="print the version and exit"
    )
    subparsers = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, summary in COMMANDS.items():
        subparser = subparsers.add_parser(
            name, help=summary, description=summary.capitalize() + "."
        )
        if argv[:1] == [name]:
            module = import_module(f"sobolab.cli.{name}")
            module.add_arguments(subparser)
    arguments, unknown_arguments = parser.parse_known_args(argv)
    if unknown_arguments and "forwarded_arguments" not in arguments:
        parser.error(f"unrecognized arguments: {' '.join(unknown_arguments)}")
    arguments.forwarded_arguments = unknown_arguments
    try:
        return module.run_command(arguments)
    except (ValueError, OSError, ArithmeticError, SyntaxError) as error:
        print(f"sobolab {arguments.command}: {error}", file=sys.stderr)
        return 2
    except MemoryError:
        print(f"sobolab {arguments.command}: out of memory", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
