"""`sobolab fit`: fit a table, and print a summary."""

import argparse
import sys
from pathlib import Path
from typing import Any

from sobolab.analysis.output_names import format_edge_columns, format_features, format_pvalue
from sobolab.cli.table_options import add_table_options

_EPILOG = """\
examples:
  sobolab fit examples/hillside.csv --target moisture --out hillside
  sobolab fit trial.xlsx --target yield --features dose age --group farm --out trial
  sobolab fit flowers.csv --target species --out flowers
  sobolab fit members.csv --target score --edges friends.csv --node name --out club

files written to DIR:
  index.html    the report: the fit, the signal test and the held-out error
  fitted.csv    your rows, with the denoised value, its standard error and a note
  summary.json  the report's numbers, and the used and excluded columns with reasons
  model.npz     the model, for `sobolab predict DIR TABLE`

Tuning is automatic. A row with no response still gets a fitted value; a row with a
missing feature gets none. A target of text, or one of numbers with --classify, is a
class. Files that sobolab did not write are never overwritten."""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.formatter_class, parser.epilog = argparse.RawDescriptionHelpFormatter, _EPILOG
    parser.add_argument(
        "--target", required=True, metavar="COLUMN", help="the response to smooth and predict"
    )
    parser.add_argument(
        "--out", required=True, type=Path, metavar="DIR", help="the output directory"
    )
    parser.add_argument(
        "--classify", action="store_true", help="treat the target as classes, even if it is numeric"
    )
    parser.add_argument(
        "--features",
        nargs="+",
        metavar="COLUMN",
        help="the predictor columns (default: every other usable column)",
    )
    parser.add_argument(
        "--weight", metavar="COLUMN", help="each row's precision, such as 1 / standard error^2"
    )
    parser.add_argument(
        "--group",
        metavar="COLUMN",
        help="labels of rows that belong together, such as a site or a patient; "
        "cross-validation holds out whole groups, and the test flips signs by group",
    )
    parser.add_argument(
        "--lonlat",
        nargs=2,
        metavar=("LON", "LAT"),
        help="the columns with the longitude and the latitude, in degrees, for spherical distances",
    )
    parser.add_argument(
        "--edges",
        type=Path,
        metavar="FILE",
        help="smooth over this network instead of features: an edge list with two nodes and an "
        "optional weight per row",
    )
    parser.add_argument(
        "--node", metavar="COLUMN", help="with --edges, the column that names each row's node"
    )
    parser.add_argument(
        "--edge-columns",
        nargs="+",
        metavar="COLUMN",
        help="with --edges, its columns SOURCE TARGET [WEIGHT], by name or by position from 1",
    )
    parser.add_argument(
        "--merge-edges",
        choices=["sum", "mean", "max"],
        help="with --edges, how to combine the weights of an edge that is listed more than once",
    )
    parser.add_argument(
        "--null",
        default="constant",
        help="the null hypothesis: `constant` (default), that the response does not "
        "depend on the features; or a number, that its mean is that number everywhere",
    )
    parser.add_argument(
        "--seed", type=int, default=0, help="random seed for the folds and the test (default: 0)"
    )
    add_table_options(parser)


def run_command(arguments: argparse.Namespace) -> int:
    from sobolab.analysis.fit import fit_table

    summary = fit_table(
        arguments.table,
        arguments.target,
        arguments.features,
        arguments.out,
        classify=arguments.classify,
        weight=arguments.weight,
        group=arguments.group,
        lonlat=arguments.lonlat,
        edges=arguments.edges,
        node=arguments.node,
        edge_columns=arguments.edge_columns,
        merge_edges=arguments.merge_edges,
        null=arguments.null,
        seed=arguments.seed,
        encoding=arguments.encoding,
        names=arguments.names,
        missing=arguments.missing,
    )
    for warning in summary["warnings"]:
        print(f"sobolab fit: {warning}", file=sys.stderr)
    lines = {
        "fitted": f"{summary['target']} on "
        f"{summary['edges'] or format_features(summary['features'])}, "
        f"from {summary['n']:,} of {summary['rows']:,} rows",
        "edges": summary["edges"] and format_edge_columns(summary["edge_columns"]),
        "left out": "; ".join(
            f"{entry['column']!r} ({entry['reason']})" for entry in summary["left_out"][:30]
        ),
        **(_describe_classes if "classes" in summary else _describe_regression)(summary),
        "page": arguments.out / "index.html",
    }
    print("\n".join(f"{label:<15}{text}" for label, text in lines.items() if text))
    return 0


def _describe_classes(summary: dict[str, Any]) -> dict[str, str]:
    held_out, accuracy = summary["held_out"], "unknown: no class has two labels"
    if held_out["rows"]:
        accuracy = (
            f"{held_out['accuracy']:.1%} on {held_out['rows']:,} held-out rows "
            f"(the commonest class {held_out['commonest_class_accuracy']:.1%})"
        )
    return {"classes": f"{len(summary['classes']):,}", "accuracy": accuracy}


def _describe_regression(summary: dict[str, Any]) -> dict[str, str]:
    test, pvalue, rmse = summary["test"], summary["pvalue"], summary["held_out_rmse"]
    test_result = (
        pvalue and f"{format_pvalue(pvalue, test['resamples'])} against the null {test['null']}."
    )
    baselines = {"a linear model": "linear", "neighbours": "knn", "the mean": "mean"}
    baseline_errors = (
        f"{name} {rmse[key]:.4g}" for name, key in baselines.items() if rmse[key] is not None
    )
    return {
        "test": " ".join(filter(None, [test_result, test["caveat"]])),
        "uncertainty": f"{summary['standard_error']['median']:.3g} for a typical fitted value, "
        f"apart from a noise of {summary['noise_level']:.4g}",
        "held-out RMSE": f"{rmse['sobolab']:.4g} ({', '.join(baseline_errors)})",
        "smoothing": f"{summary['degrees_of_freedom']:.1f} degrees of freedom; the graph carries "
        f"{summary['shares']['graph']:.1%}, at order {summary['order']} "
        f"and rho {summary['rho']:.3g}",
    }
