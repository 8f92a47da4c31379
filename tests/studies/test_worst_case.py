"""Tests of the worst-case computations against dense linear algebra and simulation."""

import dense_reference
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from project import Project

from sobolab import Graph, load, radius_graph
from sobolab.artifacts.formats.table import concatenate_rows
from sobolab.artifacts.provenance import read_provenance
from sobolab.designs.sampling import sample
from sobolab.designs.signals import evaluate_first_axis_cosine
from sobolab.studies.rates.splines import measure_spline_profile
from sobolab.studies.shared.worst_case import grid
from sobolab.studies.shared.worst_case.claims import ESTIMATION, TESTING, judge_theorem_rate
from sobolab.studies.shared.worst_case.detection import compute_power, tabulate_critical_radii
from sobolab.studies.shared.worst_case.estimation import tabulate_worst_case_risks
from sobolab.studies.shared.worst_case.measure import compute_profile_columns
from sobolab.studies.shared.worst_case.settings import WorstCaseSettings
from sobolab.theory import rates

COLUMNS = ["bias", "trace2", "trace4", "trace6", "form2", "form4", "form6"]


def compute_dense_columns(S, f):
    powers = [np.linalg.matrix_power(S, p) for p in (2, 4, 6)]
    totals = [
        np.sum((f - S @ f) ** 2),
        *map(np.trace, powers),
        *(f @ power @ f for power in powers),
    ]
    return np.array(totals) / len(f)


@pytest.fixture(scope="module")
def profile(tmp_path_factory):
    project = Project.create_with_shipped_configs(tmp_path_factory.mktemp("profile"))
    target = "results/default/measurements/profile/cube/d2/rates/order1.npz"
    config = "rates={sizes: [100, 1000, 4000, 16000]}"
    project.build_in_process(target, "--config", config)
    cells = read_provenance(path := project.directory / target).cells
    return concatenate_rows(cell.labels | load(path, **cell.labels).rows for cell in cells)


@pytest.fixture
def small_problem(rng):
    X = rng.uniform(-1, 1, (60, 2))  # fewer points than probes, so the traces are exact
    return radius_graph(X, 0.5), evaluate_first_axis_cosine(X)


@pytest.mark.parametrize("order", [1, 2])
def test_profile_matches_dense_algebra(small_problem, rng, order):
    graph, f = small_problem
    row = compute_profile_columns(graph, f[:, None], np.array([0.7]), rng, order)
    expected = compute_dense_columns(dense_reference.build_smoother_matrix(graph, 0.7, order), f)
    assert_allclose([row[name][0] for name in COLUMNS], expected, rtol=1e-3)


@pytest.mark.parametrize("rho", [0, 0.013, 0.21, 1.7])
def test_interpolated_profile_matches_dense_algebra(small_problem, rng, rho):
    graph, f = small_problem
    rhos = np.append(0, 2.0 ** np.arange(-7, 2.1, 0.5))
    rows = pd.DataFrame(compute_profile_columns(graph, f[:, None], rhos, rng)).assign(d=2)
    actual = grid.interpolate_at_rho(rows, pd.DataFrame({"d": [2], "rho": [rho]}))
    expected = compute_dense_columns(dense_reference.build_smoother_matrix(graph, rho), f)
    assert_allclose(actual[COLUMNS].iloc[0], expected, rtol=1e-3, atol=1e-5)


def test_spline_profile_matches_dense_algebra(rng):
    data = sample("cube", 1, 200, 0, rng)
    x, rows = np.sort(data["X"], axis=0), pd.DataFrame(measure_spline_profile(data, 2.0, 150).rows)
    W = np.diag(1 / np.diff(x[:, 0]), 1)
    for _, row in rows.drop_duplicates("rho").iloc[::4].iterrows():
        S = dense_reference.build_smoother_matrix(Graph.from_adjacency(W + W.T), row["rho"])
        assert_allclose(
            row[COLUMNS],
            compute_dense_columns(S, evaluate_first_axis_cosine(x)),
            rtol=2e-3,
            atol=1e-9,
        )


def test_power_at_chebyshev_threshold_matches_simulation(small_problem, rng):
    graph, f = small_problem
    S = dense_reference.build_smoother_matrix(graph, 0.3)
    row = compute_profile_columns(graph, f[:, None], np.array([0.3]), rng)
    eigenvalues = np.linalg.eigvalsh(S)
    threshold = np.sum(eigenvalues**2) + np.sqrt(2 / 0.05 * np.sum(eigenvalues**4))
    statistics = np.sum(((0.6 * f + rng.standard_normal((20_000, 60))) @ S) ** 2, axis=1)
    (power,) = compute_power(pd.DataFrame(row).assign(n=60), 0.6**2, "chebyshev")
    assert 0.2 < power < 0.8
    assert power == pytest.approx(np.mean(statistics > threshold), abs=0.02)


@pytest.mark.parametrize(
    ("tabulate", "formula"),
    [
        (tabulate_worst_case_risks, rates.compute_estimation_rho),
        (tabulate_critical_radii, rates.compute_testing_rho),
    ],
)
def test_theorem_rho_uses_one_constant_for_all_sizes(profile, tabulate, formula):
    table = tabulate(profile).merge(profile[["n", "radius"]].drop_duplicates())
    unscaled_rho = [formula(2, row.n, row.radius, 2.0) for row in table.itertuples()]
    assert table["constant"].nunique() == 1
    assert_allclose(table["rho_theorem"], table["constant"] * unscaled_rho)


def test_rho_constant_is_independent_of_larger_sizes(profile):
    assert (
        tabulate_worst_case_risks(profile[profile["n"] <= 4000])["constant"][0]
        == tabulate_worst_case_risks(profile)["constant"][0]
    )


def get_verdict(table, task):
    return judge_theorem_rate(table, task, "", "", "", in_regime=True).verdict


def test_estimation_rate_claim_reaches_each_verdict(profile):
    def compute_wrong_rho(d, n, radius, M, kernel):
        return rates.compute_estimation_rho(d, n, radius, M, kernel) * n**-0.4

    table = tabulate_worst_case_risks(profile)
    assert get_verdict(table, ESTIMATION) == "holds"  # n = 100 is excluded from the fit
    assert get_verdict(tabulate_worst_case_risks(profile, compute_wrong_rho), ESTIMATION) == "fails"
    assert get_verdict(table.assign(risk_theorem=1.0, se_theorem=0.0), ESTIMATION) == "fails"
    assert get_verdict(table.assign(risk_control=table["risk"]), ESTIMATION) == "inconclusive"
    assert get_verdict(table[table["n"] < 16000], ESTIMATION) == "inconclusive"


def test_testing_rate_claim_fails_without_smoothing(profile):
    table = tabulate_critical_radii(profile)
    assert get_verdict(table, TESTING) == "holds"
    assert (
        get_verdict(table.assign(radius2_theorem=table["radius2_unsmoothed"]), TESTING) == "fails"
    )


@pytest.mark.parametrize(("relative_error", "expected"), [(0.001, "fails"), (0.02, "inconclusive")])
def test_slope_outside_range_within_sampling_error_is_inconclusive(relative_error, expected):
    n = np.array([1000, 4000, 16000])
    curves = {"risk_theorem": n**-0.45, "se_theorem": relative_error * n**-0.45, "risk_control": 1}
    assert get_verdict(pd.DataFrame({"d": 2, "n": n} | curves), ESTIMATION) == expected


@pytest.mark.parametrize(
    ("overrides", "expected"),
    [
        ({}, True),
        ({"M": 1.5}, True),
        ({"M": 4}, False),
        ({"M": 4, "sizes": [8000, 64_000, 256_000]}, True),
        ({"M": 0.1}, False),
        ({"degree_constant": 3}, False),
        ({"degree_constant": 1}, False),
        ({"replicates": 1}, False),
    ],
)
def test_in_regime_depends_on_sizes_radius_degree_and_replicates(overrides, expected):
    assert WorstCaseSettings(**overrides).in_regime == expected
