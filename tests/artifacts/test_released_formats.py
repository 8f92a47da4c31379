"""Compatibility with the runs, models and predictions stored by commits c0c6059 and 0457406."""

import io
import json
import tarfile

import numpy as np
import pandas as pd
import pytest
from project import ROOT, Project

import sobolab
from sobolab.cli.main import main

# Each commit's artifact format, and its number of artifacts.
RELEASES = {"c0c6059": (1, 17), "0457406": (2, 26)}


@pytest.fixture(params=RELEASES)
def commit(request):
    return request.param


@pytest.fixture
def legacy_project(tmp_path, commit):
    with tarfile.open(ROOT / f"tests/stored/{commit}.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    return Project(tmp_path, "old")


def list_provenance_paths(legacy_project):
    paths = legacy_project.directory.glob("results/*/*/*@*.json")
    return [path for path in paths if path.parts[-3] not in ("jobs", "runs")]


def test_every_legacy_artifact_loads(legacy_project, commit):
    def find_result(pattern):
        return min(legacy_project.directory.glob(f"results/{pattern}"))

    version, artifact_count = RELEASES[commit]
    values = {path: sobolab.load(path) for path in list_provenance_paths(legacy_project)}
    assert len(values) == artifact_count
    assert {json.loads(path.read_text())["format_version"] for path in values} == {version}

    replicate = version - 1  # the last replicate in the file
    X = sobolab.load(find_result("data/sample/*_n20_*.json"), replicate)["X"]
    graph = sobolab.load(find_result("graph/knn/*_n20_*.npz"), replicate)
    assert not (graph.laplacian() - sobolab.knn_graph(X, 2).laplacian()).nnz
    fit = sobolab.load(find_result("solve/errors_along_path/*_n20_*_k2_*.npz"), replicate).evidence
    assert sobolab.smooth(graph, fit["y"], fit["rho"]) == pytest.approx(fit["fitted"], abs=1e-7)
    assert list(values[find_result("table/least_errors/*.json")]["n"]) == [20, 30]
    assert values[find_result("figure/figure1/*.json")][".png"].startswith(b"\x89PNG")
    assert "model.npz" in values[find_result("solve/fit_dataset/*.json")]

    (path := find_result("graph/knn/*.npz")).write_bytes(b"")
    with pytest.raises(ValueError, match="recorded hash"):
        sobolab.load(path)


def test_audit_lists_legacy_artifacts_and_clean_removes_them(legacy_project, commit):
    findings = legacy_project.run_audit()
    assert (len(findings["old"]), findings["outdated_runs"]) == (RELEASES[commit][1], ["old"])
    path = list_provenance_paths(legacy_project)[0]
    assert "earlier release" in legacy_project.run_cli("explain", path, status=2)
    user_file = legacy_project.write(path.with_suffix(".txt"), "mine")
    report_paths = {
        path for path in legacy_project.read_file_mtimes() if path.startswith("reports")
    }
    legacy_project.run_cli("clean")
    remaining_paths = {
        path
        for path in legacy_project.read_file_mtimes()
        if not path.startswith(("results/jobs", "results/runs"))
    }
    assert remaining_paths == {
        *report_paths,
        str(user_file.relative_to(legacy_project.directory)),
        "plots.csv",
        "predictions.csv",
    }


def test_run_replaces_legacy_report_and_keeps_user_files(legacy_project):
    legacy_project.write("config/config.yaml", "run: old\nstudies: []\n")
    legacy_project.write("reports/old/notes.txt", "mine")
    legacy_project.write("reports/old/index.html", "edited")
    assert "index.html has been changed" in legacy_project.run(succeeds=False)
    legacy_project.run_cli("repair")
    legacy_project.run()
    remaining_names = {
        path.name
        for path in legacy_project.report_directory.rglob("*.*")
        if ".sobolab" not in path.parts
    }
    generated_names = {"index.html", "claims.csv", "claims.tex", "numbers.tex", "captions.tex"}
    assert remaining_names == generated_names | {"notes.txt", "index.changed.html"}


def test_legacy_model_reproduces_stored_predictions(legacy_project, commit, capsys):
    arguments = (
        legacy_project.report_directory / "datasets/plots",
        legacy_project.directory / "plots.csv",
    )
    assert main(["predict", *map(str, arguments)]) == 0
    output, warning = capsys.readouterr()
    actual = pd.read_csv(io.StringIO(output))
    expected = pd.read_csv(legacy_project.directory / "predictions.csv")
    np.testing.assert_allclose(actual["prediction"], expected["prediction"], rtol=1e-9)
    if commit == "c0c6059":
        assert actual["prediction_se"].isna().all() and "holds no uncertainty" in warning
    else:
        np.testing.assert_allclose(actual["prediction_se"], expected["prediction_se"], rtol=1e-9)


@pytest.mark.parametrize("name", ["typed", "network"])
def test_legacy_model_keeps_its_dates_levels_and_nodes(name, tmp_path, capsys):
    with tarfile.open(ROOT / "tests/stored/0457406-models.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    assert main(["predict", str(tmp_path / name), str(tmp_path / f"{name}.csv")]) == 0
    expected = pd.read_csv(tmp_path / f"{name}-predictions.csv")
    assert expected["prediction"].notna().all()
    pd.testing.assert_frame_equal(pd.read_csv(io.StringIO(capsys.readouterr().out)), expected)
