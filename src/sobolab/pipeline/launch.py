"""Run the packaged workflow in any directory."""

import runpy
import sys
from argparse import ArgumentParser
from contextlib import chdir
from pathlib import Path

from sobolab.artifacts.atomic import write_bytes
from sobolab.home import HOME
from sobolab.pipeline.summary import RunSummary

# The default profile is not copied, so Snakemake reads the installed release's version of it.
_STARTER_FILE_PATTERNS = ("config/*", "examples/*.csv", "profiles/slurm/config.yaml")


def run_snakemake(arguments: list[str]) -> int:
    """Run `python -m snakemake` in this process, so that it receives signals. Return its status."""
    parser = ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument("-d", "--directory", type=Path, default=Path())
    parser.add_argument("-n", "--dry-run", "--dryrun", action="store_true")
    options, _ = parser.parse_known_args(arguments)
    _copy_starter_files(options.directory)

    original_argv, status = sys.argv, 0
    sys.argv = ["snakemake", "--snakefile", str(HOME / "Snakefile"), *arguments]
    try:
        with chdir(Path.cwd()):
            runpy.run_module("snakemake", run_name="__main__")
    except SystemExit as exit_request:
        if isinstance(exit_request.code, str):
            raise
        status = exit_request.code or 0
    finally:
        sys.argv = original_argv
    if RunSummary.pending and status == 0 and not options.dry_run:
        RunSummary.pending.print()
    return status


def _copy_starter_files(directory: Path) -> None:
    if not (config_path := directory / "config" / "config.yaml").exists():
        for source in (path for pattern in _STARTER_FILE_PATTERNS for path in HOME.glob(pattern)):
            if not (destination := directory / source.relative_to(HOME)).exists():
                write_bytes(destination, source.read_bytes())
        print(f"Wrote {config_path}, with the default settings", file=sys.stderr)
