"""The command-line options shared by the commands that read a table."""

import argparse
import re
from pathlib import Path


def add_table_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "table",
        type=Path,
        metavar="TABLE",
        help="delimited text, which may be compressed; Parquet; or xlsx",
    )
    parser.add_argument(
        "--missing",
        nargs="+",
        action="extend",
        default=[],
        metavar="VALUE",
        help="numbers or words that mark a missing value, such as -99.99; "
        "`none` treats numbers that resemble such markers as data",
    )
    parser.add_argument(
        "--names", nargs="+", metavar="NAME", help="column names, for a file with no header"
    )
    parser.add_argument(
        "--encoding", default="utf-8-sig", help="the text encoding, such as cp1252 (default: UTF-8)"
    )
    # By default, argparse parses values such as -1e30 and -99,9 as options.
    parser._negative_number_matcher = re.compile(r"-\.?\d")
