"""The studies use the configured kernel, noise level, signal, competing tests and losses."""

import sys

import numpy as np
import pytest
import yaml
from project import Project

import sobolab

USER_MODULE_SOURCE = """
import numpy as np
from scipy import stats

def evaluate_sine(X):
    return np.sin(3 * X[:, 0])

def return_matrix(X):
    return X

def mean_test(X, y, rng):
    return stats.ttest_1samp(y, 0).pvalue

def return_boolean(X, y, rng):
    return True

def double_squares(prediction, y):
    return 2 * (prediction - y) ** 2
"""
PUBLISHED_SETTINGS = {"dimensions": [2], "sizes": [1000, 10000], "replicates": 3}
POWER_SETTINGS = {"curves": [[1, 50]], "level_size": 50, "curve_trials": 20, "level_trials": 400}


@pytest.fixture
def project(tmp_path, monkeypatch):
    (project := Project(tmp_path)).write("settings_lab.py", USER_MODULE_SOURCE)
    monkeypatch.syspath_prepend(tmp_path)
    yield project
    sys.modules.pop("settings_lab", None)


def build_targets(project, study, settings, *targets):
    """Build `targets` in the report directory, or else the claims, and load the first file."""
    project.write("config/config.yaml", yaml.safe_dump({"studies": [study], study: settings}))
    report_paths = [f"reports/default/{target}" for target in targets]
    paths = report_paths or [f"results/default/claims/{study}.csv"]
    project.build_in_process(*paths)
    return sobolab.load(project.directory / paths[0])


@pytest.mark.parametrize(
    ("overrides", "expected_verdict"),
    [
        ({}, "holds"),
        ({"kernel": "gaussian"}, "holds"),  # the published curve is on kNN graphs
        ({"sigma": 0.5}, "inconclusive"),
        ({"signal": "settings_lab:evaluate_sine"}, "inconclusive"),
        ({"neighbours": [1]}, "inconclusive"),
    ],
)
def test_figure1_is_conclusive_only_with_published_settings(project, overrides, expected_verdict):
    claims = build_targets(project, "figure1", PUBLISHED_SETTINGS | overrides)
    assert set(claims["verdict"]) == {expected_verdict}


def test_figure1_uses_configured_signal_sigma_and_kernel(project):
    small_settings = {"dimensions": [2], "sizes": [200, 400], "replicates": 2}
    settings = small_settings | {
        "kernel": "gaussian",
        "sigma": 0.5,
        "signal": "settings_lab:evaluate_sine",
    }
    row = build_targets(project, "figure1", settings, "tables/figure1.csv").iloc[0]
    errors = []
    for replicate in range(2):
        data = sobolab.load(project.results_directory / "data/cube/d2/figure1.npz", replicate)
        X, signal = data["X"], np.sin(3 * data["X"][:, 0])
        squared_distances = ((X[:, None] - X) ** 2).sum(axis=2) / row["radius"] ** 2
        W = np.exp(-2 * squared_distances) * (squared_distances <= 1)
        system = np.eye(len(X)) + row["rho_radius"] * (np.diag(W.sum(axis=1)) - W)
        errors.append(
            np.mean((np.linalg.solve(system, signal + 0.5 * data["noise"]) - signal) ** 2)
        )
    assert row["mse_radius"] == pytest.approx(np.mean(errors), rel=1e-6)
    rhos = sobolab.load(project.find_result("measurements/figure1/**/radius.npz")).rows["rho"]
    assert rhos.min() < row["rho_radius"] < rhos.max()
    project.run_cli("audit")


def test_energy_limit_depends_on_configured_kernel(project):
    energy = build_targets(
        project, "spectrum", {"kernel": "gaussian", "limit_size": 4000}, "tables/energy.csv"
    )
    max_size_row = energy[energy["d"] == 1].iloc[-1]
    assert max_size_row["energy"] == pytest.approx(max_size_row["corrected"], rel=0.1)
    assert max_size_row["corrected"] / max_size_row["printed"] < 0.7 / 6  # the boxcar's is 1 / 6


def test_competitor_is_included_in_levels_and_power_curves(project):
    settings = POWER_SETTINGS | {"competitors": ["settings_lab:mean_test"]}
    targets = "tables/levels.csv", "figures/levels.png", "figures/power_curves.png"
    levels = build_targets(project, "power", settings, *targets).query("noise == 'Gaussian'")
    rates = levels.set_index(["calibration", "mean"])["rate"]["settings_lab:mean_test"]
    assert 0.02 < rates[0] < 0.09
    assert rates[1] == 1
    curves = sobolab.load(project.report_directory / "tables/power_curves.csv")
    assert curves.groupby("calibration").size()["settings_lab:mean_test"] == 7


def test_only_configured_losses_are_tabulated_and_plotted(project):
    sizes = {f"{name}_sizes": [20, 40] for name in ("line", "plane", "space", "disc", "edge")}
    losses = ["huber", "settings_lab:double_squares"]
    settings = sizes | {"replicates": 2, "certified": 1, "losses": losses}
    targets = "tables/overfitting_settings.csv", "figures/overfitting_settings.png"
    table = build_targets(project, "overfitting", settings, *targets)
    table = table.query("d == 1 and domain == 'ball' and law == 'gaussian'")
    assert set(table["loss"]) == {"squared", *losses}
    assert set(table["replicates"]) == {2}
    squared, custom = (table[table["loss"] == loss] for loss in ("squared", losses[1]))
    for column in ("risk", "risk_smoother"):  # each loss draws different test points
        assert list(custom[column]) == pytest.approx(list(2 * squared[column]), rel=0.05)


def test_invalid_return_value_of_user_function_raises(project):
    with pytest.raises(ValueError, match="must return a p-value"):
        build_targets(
            project,
            "power",
            POWER_SETTINGS | {"competitors": ["settings_lab:return_boolean"]},
            "tables/levels.csv",
        )
    with pytest.raises(ValueError, match=r"return value of figure1\.signal must have length"):
        build_targets(
            project, "figure1", PUBLISHED_SETTINGS | {"signal": "settings_lab:return_matrix"}
        )
