"""`sobolab predict`: print a saved model's predictions as CSV."""

import argparse
import sys
from pathlib import Path

from sobolab.cli.table_options import add_table_options

_EPILOG = """\
example:
  sobolab predict hillside new_plots.csv > predictions.csv

The table needs the fit's features, in any order. Its rows go to standard output as CSV, with
  prediction                       the mean response
  prediction_note                  marks a row outside the data, or with a missing feature
  prediction_se                    the standard error of that mean
  prediction_low, prediction_high  a 95% interval for a new response
A classifier predicts the class, and has prediction_probability for the last three."""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.formatter_class, parser.epilog = argparse.RawDescriptionHelpFormatter, _EPILOG
    parser.add_argument(
        "model_directory", type=Path, metavar="DIR", help="the output directory of `sobolab fit`"
    )
    add_table_options(parser)


def run_command(arguments: argparse.Namespace) -> int:
    from sobolab.analysis.predict import predict_table
    from sobolab.io.read import ReadOptions

    read_options = ReadOptions(arguments.encoding, arguments.names, arguments.missing)
    csv_content, warnings = predict_table(arguments.model_directory, arguments.table, read_options)
    for warning in warnings:
        print(f"sobolab predict: {warning}", file=sys.stderr)
    sys.stdout.buffer.write(csv_content)
    return 0
