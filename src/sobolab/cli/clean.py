"""`sobolab clean`: remove obsolete artifacts."""

from argparse import ArgumentParser, Namespace


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--dry-run", action="store_true", help="list the files without removing them"
    )
    parser.epilog = "Reports, and the up-to-date artifacts of other runs, are not removed."


def run_command(arguments: Namespace) -> int:
    from sobolab.audit.catalog import Catalog
    from sobolab.audit.clean import list_obsolete_files, remove_files

    paths = list_obsolete_files(Catalog())
    if arguments.dry_run:
        print(*paths, sep="\n")
    else:
        print(f"Removed {len(paths):,} files, {remove_files(paths) / 1e6:,.1f} MB")
    return 0
