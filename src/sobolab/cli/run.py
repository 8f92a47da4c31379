"""`sobolab run`: run the workflow with Snakemake."""

from argparse import ArgumentParser, Namespace

from sobolab.pipeline.launch import run_snakemake


def add_arguments(parser: ArgumentParser) -> None:
    parser.usage = "sobolab run --cores N [SNAKEMAKE ARGUMENTS]"
    parser.epilog = (
        "Creates config/config.yaml if it does not exist. For a quick first run, try: "
        "sobolab run --cores 2 --configfile config/smoke.yaml"
    )
    parser.allow_abbrev = False
    parser.set_defaults(forwarded_arguments=[])


def run_command(arguments: Namespace) -> int:
    return run_snakemake(arguments.forwarded_arguments)
