"""Every study at small sizes: its rules, its report and its audit."""

import hashlib
import os
import re
from contextlib import chdir
from pathlib import Path
from urllib.parse import unquote, urlparse

import numpy as np
import pandas as pd
import pytest
from project import NOTHING_TO_DO, SMOKE_OPTIONS, Project

import sobolab
from sobolab.audit.catalog import Catalog
from sobolab.audit.recompute import find_differing_files


def truncate_dataset(project, row_count):
    path = project.directory / "examples/hillside.csv"
    path.write_text("".join(path.read_text().splitlines(keepends=True)[: row_count + 1]))
    return path


@pytest.fixture(scope="module")
def smoke_run(tmp_path_factory):
    """The smoke run. One process runs its steps, since 300 jobs take minutes to start."""
    project = Project.create_with_shipped_configs(tmp_path_factory.mktemp("smoke"), "smoke")
    truncate_dataset(project, 120)  # each audit fits it again
    project.build_in_process(*SMOKE_OPTIONS)
    project.run("reports/smoke/index.html", "--touch", "--forceall", *SMOKE_OPTIONS)
    project.run(*SMOKE_OPTIONS)
    assert project.executed_rules == {"check_claims"}
    return project


def recompute_and_compare(project, path):
    with chdir(project.directory):
        artifact = Catalog().read_provenance(path)
        return find_differing_files(artifact, Catalog().get_sources(artifact))


@pytest.fixture
def project(smoke_run, tmp_path):
    return smoke_run.copy(tmp_path / "run")


def test_each_file_is_declared_output_or_provenance_and_each_job_has_log(smoke_run):
    lines = smoke_run.run("--summary", *SMOKE_OPTIONS).splitlines()
    rows = [line.split("\t") for line in lines if line.startswith(("results/", "reports/"))]
    files = [
        path for path in smoke_run.read_file_mtimes() if path.startswith(("results/", "reports/"))
    ]
    assert sorted(row[0] for row in rows) == sorted(
        path for path in files if not re.search(r"\.\w+\.json$", path)
    )
    assert all(row[3].startswith(f"logs/smoke/{row[2]}") for row in rows)


def test_every_claim_has_verdict_and_none_fails(smoke_run):
    claims = pd.read_csv(smoke_run.report_directory / "claims.csv", index_col="id")
    released_columns = ["source", "statement", "expected", "measured", "low", "high", "verdict"]
    assert list(claims) == [
        *released_columns,
        "kind",
        "control",
        "control_measured",
        "exhibit",
        "proposition",
    ]
    assert "fails" not in claims["verdict"].to_numpy()
    assert claims.loc["estimation.rate.d2", "verdict"] == "inconclusive"
    assert claims.loc["erratum.lemma14", "verdict"] == "refuted"
    for name, verdict in claims["verdict"].filter(like="overfit.").items():
        is_conclusive = name.split(".")[1] in ("certificate", "gamma", "indegree")
        assert verdict == ("holds" if is_conclusive else "inconclusive"), name


def test_each_figure_has_pdf_csv_and_tex(smoke_run):
    for figure in smoke_run.report_directory.glob("figures/*.png"):
        for template in ("figures/{}.pdf", "tables/{}.csv", "tables/{}.tex"):
            assert (smoke_run.report_directory / template.format(figure.stem)).stat().st_size > 0


def test_dataset_outputs_match_fit_command(smoke_run, tmp_path):
    options = "--target", "moisture", "--features", "east", "north", "--out", tmp_path
    smoke_run.run_cli("fit", "examples/hillside.csv", *options)
    for name in ("fitted.csv", "summary.json"):
        workflow_path = smoke_run.report_directory / "datasets/hillside" / name
        assert (tmp_path / name).read_bytes() == workflow_path.read_bytes()


def test_changed_dataset_content_reruns_fit(project):
    os.utime(truncate_dataset(project, 60), (0, 0))
    project.run("reports/smoke/datasets/hillside/fitted.csv", *SMOKE_OPTIONS)
    assert project.executed_rules == {"fit_dataset"}
    assert len(pd.read_csv(project.report_directory / "datasets/hillside/fitted.csv")) == 60


def test_page_renders_offline_with_valid_links(smoke_run, browser):
    errors, requests, page = [], [], browser.new_page()
    page.on("console", lambda message: errors.append(message.text))
    page.on("pageerror", lambda error: errors.append(error))
    page.on("request", lambda request: requests.append(request.url))
    page.goto((smoke_run.report_directory / "index.html").as_uri())
    widths = page.evaluate("[...document.images].map(image => image.naturalWidth)")
    links = page.evaluate("[...document.links].map(link => link.href)")
    anchors = page.evaluate("[...document.querySelectorAll('[id]')].map(x => x.id)")
    assert page.locator("math").count() > 50
    assert not re.search(r"[$\\]", page.inner_text("body"))
    assert not errors
    assert all(url.startswith("file:") for url in requests)
    assert len(widths) > 20
    assert all(widths)
    assert len(set(anchors)) == len(anchors)
    for link in map(urlparse, links):
        assert Path(unquote(link.path)).is_file()
        assert unquote(link.fragment) in ("", *anchors)

    page.locator("section:has(#figure-rates)").get_by_role("link", name="PNG").click()
    assert page.url == (smoke_run.report_directory / "figures/rates.png").as_uri()
    page.go_back()
    page.get_by_text("Its page").click()
    for name in ("fitted.csv", "summary.json", "model.npz"):
        link = page.get_by_role("link", name=name).evaluate("link => link.href")
        assert link == (smoke_run.report_directory / "datasets/hillside" / name).as_uri()


def test_page_lists_only_exhibits_own_settings_and_links_every_file(smoke_run, browser):
    page = browser.new_page()
    page.goto((smoke_run.report_directory / "index.html").as_uri())
    lineage = page.locator("section:has(#figure-rates) .lineage")
    settings = " ".join(lineage.locator(".settings").all_text_contents())
    assert "n = 200, 400" in settings and "M = 2.0" in settings
    assert "draws" not in settings
    files = lineage.locator("a code").all_text_contents()
    assert [name.split("/")[-2] for name in files if "/data/" in name] == ["d1", "d2"]


def test_explain_prints_claim_and_lineage_of_its_table(smoke_run):
    output = smoke_run.run_cli("explain", "voronoi.ratio")
    assert "verdict: inconclusive" in output and "extend_by_voronoi" in output
    assert "neither a file nor a claim" in smoke_run.run_cli("explain", "voronoi.x", status=2)


def test_paper_includes_every_exhibit_and_claim_and_is_reproducible(project, tex):
    project.run("paper", *SMOKE_OPTIONS)
    assert project.executed_rules == {"typeset_paper"}
    assert NOTHING_TO_DO in project.run("paper", *SMOKE_OPTIONS)
    source = (project.report_directory / "paper.tex").read_text()
    assert source.index("The printed proof has a gap") < source.index(r"\section")
    assert source.count("{Conclusion}") == 8
    for file in (
        *project.report_directory.glob("figures/*.pdf"),
        *project.report_directory.glob("tables/*.tex"),
    ):
        assert f"{{{file.relative_to(project.report_directory)}}}" in source
    for claim in pd.read_csv(project.report_directory / "claims.csv")["id"]:
        assert f"\\sobolab[measured]{{{claim}}}" in source
    assert not recompute_and_compare(project, project.report_directory / "paper.pdf")
    assert (project.report_directory / "paper.pdf").read_bytes().startswith(b"%PDF")


def tamper_with_file(project, path, modify):
    """Apply `modify` to the file at `path`, and update its hash in all provenance."""
    old_hash = hashlib.sha256(path.read_bytes()).hexdigest()
    if path.suffix == ".npz":
        arrays = dict(np.load(path))
        modify(arrays)
        np.savez(path, **arrays)
    else:
        path.write_text(modify(path.read_text()))
    new_hash = hashlib.sha256(path.read_bytes()).hexdigest()
    assert new_hash != old_hash
    for provenance_path in project.directory.glob("re*/**/*.json"):
        if old_hash in (text := provenance_path.read_text()):
            provenance_path.write_text(text.replace(old_hash, new_hash))


def make_perturbation(name):
    def perturb_array(arrays):
        arrays[name].flat[3] += 1

    return perturb_array


# A name that starts with 1/ is in the second cell.
TAMPERINGS = {
    "results/smoke/data/torus_coil4/d2/*.npz": make_perturbation("1/noise"),
    "results/smoke/graphs/cube/d2/figure1/knn.npz": make_perturbation("weights"),
    "results/smoke/graphs/doughnut/d2/*/degree.npz": make_perturbation("indices"),
    "results/smoke/measurements/figure1/cube/d2/figure1/radius.npz": make_perturbation(
        "1/evidence/fitted"
    ),
    "results/smoke/measurements/low_eigenvalues/**/*.npz": make_perturbation(
        "evidence/eigenvalues"
    ),
    "results/smoke/measurements/whole_spectrum/**/*.npz": make_perturbation("evidence/spectrum"),
    "results/smoke/measurements/interpolant_risk/**/*.npz": make_perturbation("evidence/at_sites"),
    "reports/smoke/tables/voronoi.csv": lambda text: text.replace("0.", "1.", 1),
    "results/smoke/claims/assumptions.csv": lambda text: text.replace("inconclusive", "holds", 1),
    "reports/smoke/datasets/*/summary.json": lambda text: text.replace(
        '"rows": 120', '"rows": 121'
    ),
}


def test_valid_run_passes_audit_with_other_blas_kernels(smoke_run):
    project = Project(smoke_run.directory, OPENBLAS_CORETYPE="Nehalem")
    findings = project.run_audit("--recompute", 20)
    assert findings["checked"] > 300
    assert (findings["bad"], findings["superseded"], len(findings["recomputed"])) == ([], [], 20)


def apply_tamperings(project):
    paths = [min(project.directory.glob(pattern)) for pattern in TAMPERINGS]
    for path, modify in zip(paths, TAMPERINGS.values(), strict=True):
        tamper_with_file(project, path, modify)
    return paths


def test_tampered_files_with_matching_hashes_are_detected(project):
    paths = apply_tamperings(project)
    tex = project.report_directory / "tables/rates.tex"
    tamper_with_file(project, tex, lambda text: text.replace("667", "668"))
    measurement = project.find_result("measurements/power/**/*.npz")
    tamper_with_file(project, measurement, make_perturbation("rows/rejected"))
    for path in (tex, measurement):
        assert recompute_and_compare(project, path) == [path]
    # The measurement is too costly to recompute, so the audit reports the table made from it.
    table = project.report_directory / "tables/power_curves.csv"
    assert project.list_bad_files() == {*paths, tex, table}


def test_tampered_files_are_repaired(project, smoke_run):
    paths = apply_tamperings(project)
    project.run_cli("repair")
    assert project.read_tables() == smoke_run.read_tables()
    for path in paths:
        original_path = smoke_run.directory / path.relative_to(project.directory)
        assert path.read_bytes() == original_path.read_bytes()


def test_recomputation_detects_tampered_page(project):
    page = project.report_directory / "index.html"
    tamper_with_file(project, page, lambda text: text.replace("inconclusive", "holds"))
    assert recompute_and_compare(project, page) == [page]


def test_lineage_lists_rules_in_order_and_seed(smoke_run):
    lineage = smoke_run.run_cli("explain", "reports/smoke/figures/figure1.png")
    rules = "plot_figure", "tabulate_figure1", "compute_figure1_errors", "draw_sample"
    positions = [lineage.index(f"─ {rule}: ") for rule in (*rules, "build_knn_graph")]
    assert positions == sorted(positions)
    assert "seed = 0; replicate = 0, 1" in lineage
    assert "not an artifact" in smoke_run.run_cli("explain", "config/smoke.yaml", status=2)


def test_load_opens_each_artifact_format(smoke_run):
    data, graphs = (
        smoke_run.results_directory / name
        for name in ("data/cube/d2/figure1.npz", "graphs/cube/d2")
    )
    for replicate in (None, 1):
        X = sobolab.load(f"{data}.json", replicate, n=400)["X"]
        graph = sobolab.load(graphs / "figure1/knn.npz", replicate, n=400, k=6)
        assert not (graph.laplacian() - sobolab.knn_graph(X, 6).laplacian()).nnz
    assert not np.isin(X, sobolab.load(data, n=400)["X"]).any()
    assert {"d", "n", "mse"} <= set(sobolab.load(smoke_run.report_directory / "tables/figure1.csv"))
    assert set(sobolab.load(smoke_run.report_directory / "figures/rates.pdf")) == {".png", ".pdf"}
    assert "model.npz" in sobolab.load(
        smoke_run.report_directory / "datasets/hillside/summary.json"
    )


@pytest.mark.parametrize(("rho", "error"), [("rho", "mse"), ("rho_radius", "mse_radius")])
def test_fits_behind_reproduces_figure1_errors(smoke_run, rho, error):
    path = smoke_run.report_directory / "tables/figure1.csv"
    for index, row in pd.read_csv(path).iterrows():
        fits = sobolab.fits_behind(path, index, rho)
        assert [fit.labels["replicate"] for fit in fits] == [0, 1]
        errors = []
        for fit in fits:
            assert fit.data["X"].shape == (row["n"], row["d"])
            system = np.eye(fit.graph.n) + row[rho] * fit.graph.laplacian().toarray()
            assert fit.fitted == pytest.approx(np.linalg.solve(system, fit.y), abs=1e-6)
            errors.append(np.mean((fit.fitted - fit.signal) ** 2))
        assert np.mean(errors) == pytest.approx(row[error], rel=1e-6)


@pytest.mark.parametrize(
    ("table", "suffix"), [("sobolev_radius", ""), ("rates", "_theorem"), ("rough_signals", "")]
)
def test_fits_behind_reproduces_worst_case_risk(smoke_run, table, suffix):
    row = pd.read_csv(path := smoke_run.report_directory / f"tables/{table}.csv").iloc[-1]
    risks = []
    for fit in sobolab.fits_behind(path, -1, f"rho{suffix}"):
        S = np.linalg.inv(np.eye(fit.graph.n) + fit.rho * fit.graph.laplacian().toarray())
        risks.append(np.mean((S @ fit.signal - fit.signal) ** 2) + np.sum(S * S) / len(S))
    # The table uses a stochastic trace estimate.
    assert np.mean(risks) == pytest.approx(row[f"risk{suffix}"], rel=0.05)


def test_fits_behind_selects_measurements_by_panel(smoke_run):
    table = pd.read_csv(path := smoke_run.report_directory / "tables/overfitting_plateau.csv")
    for index, row in table.drop_duplicates("panel").iterrows():
        fits = sobolab.fits_behind(path, index)
        squared_risks = [fit.measurement.rows["squared"] for fit in fits]
        assert np.mean(squared_risks) == pytest.approx(row["value"])
        assert fits[0].fitted(fits[0].data["X"]) == pytest.approx(fits[0].y)


def test_fits_behind_finds_first_and_last_row_of_every_figure(smoke_run):
    for figure in smoke_run.report_directory.glob("figures/*.png"):
        if not figure.stem.startswith("dataset-"):
            path = smoke_run.report_directory / f"tables/{figure.stem}.csv"
            assert all(sobolab.fits_behind(path, row) for row in (0, -1))


def test_fits_behind_reproduces_narrowed_interpolant_risk(smoke_run, rng):
    table = pd.read_csv(path := smoke_run.report_directory / "tables/overfitting_map.csv")
    points = rng.uniform(-1, 1, (100_000, 1))
    for index, row in table.query("panel == 'gamma' and d == 1").iterrows():
        (fit,) = sobolab.fits_behind(path, index)
        assert np.mean(fit.fitted(points) ** 2) == pytest.approx(row["value"], rel=0.15)


def test_reference_check_lists_changed_numbers_and_figures_for_any_run(project):
    project.run_cli("reference", "update", "--report", project.report_directory, status=2)
    reference = project.directory / "my_reference"
    options = "--report", project.report_directory, "--reference", reference
    project.run_cli("reference", "update", *options)
    assert "All figures agree" in project.run_cli("reference", "check", *options)
    table = pd.read_csv(path := reference / "tables/figure1.csv")
    table.loc[0, "mse"] *= 1 + 1e-5
    table.loc[1, "mse"] *= 1.01
    table.to_csv(path, index=False)
    (reference / "figures/spline.png").replace(reference / "figures/voronoi.png")
    output = project.run_cli("reference", "check", *options, status=1)
    table_difference, *figures = output.splitlines()
    assert table_difference.startswith("tables/figure1.csv, line 3, mse: was")
    assert figures == ["figures/spline.png: added", "figures/voronoi.png: changed"]
