"""Run benchmarks, and write a table for each job and a plot of the speedups."""

import argparse
from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks import (
    awkward,
    commands,
    cost_estimates,
    edge_cases,
    general_solver,
    graph_learning,
    interpolation,
    interrupts,
    libraries,
    memory,
    methods,
    networks,
    point_clouds,
    regression,
    user_data,
    waits,
)
from benchmarks.harness import Case, Row, measure_case
from sobolab.artifacts.atomic import atomic_path, write_text
from sobolab.plotting import theme

# A job's name is its command-line argument and the stem of its CSV file.
# These jobs yield cases for the harness to time. A case may close over its generator's loop
# variables, so it must be measured before the generator advances.
CASE_JOBS: dict[str, Callable[[], Iterable[Case]]] = {
    "fit": point_clouds.iter_fit_cases,
    "path": point_clouds.iter_path_cases,
    "test": point_clouds.iter_signal_test_cases,
    "knn": point_clouds.iter_knn_cases,
    "trace": point_clouds.iter_trace_cases,
    "eigenvalues": point_clouds.iter_eigenvalue_cases,
    "interpolate": interpolation.iter_cvxpy_cases,
    "tuned": point_clouds.iter_regressor_cases,
    "solvers": interpolation.iter_solver_cases,
    "wide": edge_cases.iter_fit_cases,
    "wide_knn": edge_cases.iter_knn_cases,
    "wide_spectra": edge_cases.iter_spectral_cases,
    "wide_tuned": edge_cases.iter_regressor_cases,
    "networks_soft": networks.iter_nonstiff_cases,
    "networks_stiff": networks.iter_stiff_cases,
    "networks_unlabelled": networks.iter_unlabelled_cases,
    "networks_stiffest": networks.iter_stiffest_cases,
    "networks_eigenvalues": networks.iter_eigenvalue_cases,
    "eigenpairs": networks.iter_eigenpair_cases,
    "networks_freedom": networks.iter_degrees_of_freedom_cases,
    "networks_star": networks.iter_star_cases,
    "knn_many_dimensions": point_clouds.iter_high_dimensional_knn_cases,
    "wide_interpolation": interpolation.iter_edge_cases,
    "propagation": graph_learning.iter_propagation_cases,
    "routes": methods.iter_method_cases,
    "libraries": libraries.iter_library_cases,
}
# These jobs take their own measurements, and return the rows of their tables.
ROW_JOBS: dict[str, Callable[[], Iterable[Row]]] = {
    "call_waits": waits.measure_call_waits,
    "command_waits": waits.measure_command_waits,
    "memory": memory.measure_peak_memory,
    "bandwidth": memory.measure_bandwidth,
    "commands": commands.measure_commands,
    "limits": commands.measure_size_limits,
    "workflow": commands.measure_workflow,
    "features": user_data.measure_interfaces,
    "costs": cost_estimates.measure_cost_ratios,
    "general": general_solver.measure_gamma,
    "general_edge_cases": general_solver.measure_edge_cases,
    "general_growth": general_solver.measure_scaling,
    "awkward": awkward.measure_awkward_errors,
    "few_labels_classes": graph_learning.measure_class_accuracies,
    "few_labels_regression": graph_learning.measure_regression_errors,
    "few_labels_scaling": graph_learning.measure_scaling,
    "library_failures": libraries.count_library_failures,
    "interrupts": interrupts.measure_interrupt_latencies,
    "regression_tables": regression.measure_dataset_errors,
    "regression_signals": regression.measure_signal_errors,
    "regression_coverage": regression.measure_coverage,
    "regression_networks": regression.measure_network_errors,
}
PLOT_LABELS = {
    "fit": "points to fitted values",
    "path": "50 values of rho",
    "test": "999 resamples",
    "knn": "kNN graph",
    "trace": "trace of S squared",
    "eigenvalues": "200 eigenvalues",
    "interpolate": "planar interpolation",
    "tuned": "regression with intervals",
    "networks_soft": "networks, rho = 3",
    "networks_stiff": "networks, rho = 1,000",
    "networks_unlabelled": "networks, 1% labelled",
    "networks_eigenvalues": "networks, 8 eigenvalues",
    "eigenpairs": "8 normalised eigenpairs",
    "propagation": "label propagation",
    "networks_freedom": "networks, degrees of freedom",
    "knn_many_dimensions": "kNN graph, many dimensions",
}


def run_job(name: str) -> pd.DataFrame:
    if name in ROW_JOBS:
        return pd.DataFrame(ROW_JOBS[name]())
    return pd.DataFrame([row for case in CASE_JOBS[name]() for row in measure_case(case)])


def compute_speedups(table: pd.DataFrame) -> pd.Series:
    """Return each case's speedup over its fastest peer."""
    return table.groupby("case", sort=False)["ratio"].min()


def plot_speedups(output_directory: Path) -> None:
    figure, (axes,) = theme.panels(figsize=(6.5, 3.2))
    for name, label in PLOT_LABELS.items():
        if (path := output_directory / f"{name}.csv").exists():
            speedups = compute_speedups(pd.read_csv(path))
            labels = [label] * len(speedups)
            axes.plot(speedups, labels, "o", color=theme.BLUE, markersize=4, alpha=0.7)
    axes.axvline(1, **theme.THEORY)
    theme.log_axes(axes, y=False)
    axes.invert_yaxis()
    axes.grid(axis="y", color="0.92")
    axes.set_xlabel("times as fast as the best peer (a dot for each case)")
    with atomic_path(output_directory / "ratios.png") as temporary_path:
        figure.savefig(temporary_path, dpi=220)


def main() -> None:
    job_names = [*CASE_JOBS, *ROW_JOBS]
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("jobs", nargs="*", metavar="JOB", help=f"default: {' '.join(job_names)}")
    parser.add_argument("--out", type=Path, default=Path(__file__).parent / "measured")
    arguments = parser.parse_args()
    if unknown_names := set(arguments.jobs) - set(job_names):
        parser.error(f"unknown job: {', '.join(unknown_names)}")
    for name in arguments.jobs or job_names:
        table = run_job(name)
        write_text(arguments.out / f"{name}.csv", table.to_csv(index=False, float_format="%.4g"))
        print(f"\n{name}\n{table.to_string(index=False, float_format='{:.3g}'.format)}", flush=True)
        if "ratio" in table:
            print(f"geometric mean ratio: {np.exp(np.log(compute_speedups(table)).mean()):.1f}")
    plot_speedups(arguments.out)


if __name__ == "__main__":
    main()
