"""Snakemake's options and targets behave as documented."""

import re
import shlex
import shutil
from html import unescape

import numpy as np
import pytest
from project import NOTHING_TO_DO, ROOT, SMOKE_OPTIONS, Project
from scipy import sparse
from scipy.spatial.distance import cdist

import sobolab

SAMPLE_RULES = {"draw_sample", "build_radius_graph"}
FIT_RULES = {"measure_mine_errors", "tabulate_mine_errors"}
EXHIBIT_RULES = {"plot_figure", "summarise_table", "judge_mine"}
REPORT_RULES = {"collect_claims", "write_page", "check_claims"}


def test_forceall_recomputes_everything(project, baseline):
    project.run("--forceall")
    assert project.executed_rules == SAMPLE_RULES | FIT_RULES | EXHIBIT_RULES | REPORT_RULES
    assert project.read_tables() == baseline.read_tables()


def test_forcerun_recomputes_rule_and_its_descendants(project):
    project.run("--forcerun", "measure_mine_errors")
    assert FIT_RULES <= project.executed_rules <= FIT_RULES | EXHIBIT_RULES | REPORT_RULES


def test_force_recomputes_only_its_target(project):
    project.run("--force", "./reports/default/figures/mine.png")
    assert project.executed_rules == {"plot_figure"}


def test_dry_run_dag_and_summary_write_nothing(project):
    project.replace_text("studies/mine/tables.py", "(control)", "(control).copy()")
    mtimes_before = project.read_file_mtimes()
    assert "tabulate_mine_errors" in project.list_planned_rules()
    assert "measure_mine_errors" in project.run("--dag")
    assert "results/default/graphs/cube/d2/mine/radius.npz" in project.run("--summary")
    assert project.read_file_mtimes() == mtimes_before


def test_delete_all_output_and_clean_leave_only_user_files(project, baseline):
    user_files = {"reports/default/notes.txt", "results/default/graphs/notes.txt"}
    for name in user_files:
        project.write(name, "mine")
    project.run("--delete-all-output")
    assert not project.run_audit()["checked"]
    project.run_cli("clean")
    paths = project.read_file_mtimes()
    assert {path for path in paths if path.startswith(("results", "reports"))} == user_files
    project.run()
    assert project.read_tables() == baseline.read_tables()


def test_file_target_builds_only_its_ancestors(new_project):
    new_project.run("results/default/graphs/cube/d2/mine/radius.npz")
    assert new_project.executed_rules == SAMPLE_RULES
    assert "is not written yet" in new_project.run("reports/default/tables/mine.tex")
    assert new_project.executed_rules == FIT_RULES | {"summarise_table"}
    assert {path.name for path in new_project.report_directory.glob("[!.]*")} == {"tables"}
    new_project.run_cli("audit")


def test_every_output_is_a_target(project):
    files = [path for path in project.read_file_mtimes() if path.startswith(("results", "reports"))]
    outputs = [path for path in files if not re.search(r"\.\w+\.json$", path)]
    for name in files:
        (project.directory / name).unlink()
    assert "check_claims" in project.list_planned_rules(*outputs)


def test_single_size_outputs_load_with_numpy_and_scipy(project):
    directory = "results/default/graphs/{}/n200"
    cube, torus = (
        project.directory / directory.format(design) for design in ("cube/d2", "torus/d1")
    )
    targets = cube / "knn7.npz", cube / "radius0.35.npz", torus / "radius2e-1.npz"
    project.run(*(path.relative_to(project.directory) for path in targets))

    with np.load(project.results_directory / "data/cube/d2/n200.npz") as sample:
        assert sample.files == ["X", "noise"]
        X = sample["X"]
    study_sample = sobolab.load(
        project.results_directory / "data/cube/d2/mine.npz", replicate=0, n=200
    )
    assert np.array_equal(X, study_sample["X"])
    distances = cdist(X, X) + np.diag(np.full(200, np.inf))
    assert np.array_equal(sparse.load_npz(targets[1]).toarray(), distances <= 0.35)
    is_neighbour = 1.0 * (distances <= np.sort(distances)[:, [6]])
    assert np.array_equal(
        sparse.load_npz(targets[0]).toarray(), (is_neighbour + is_neighbour.T) / 2
    )
    assert not (sobolab.load(targets[0]).adjacency() != sparse.load_npz(targets[0])).nnz
    project.run_cli("audit")


def test_figure_target_plans_only_its_ancestors(tmp_path):
    project = Project.create_with_shipped_configs(tmp_path)
    planned_rules = project.list_planned_rules("reports/default/figures/voronoi.png")
    assert planned_rules == SAMPLE_RULES | {"extend_by_voronoi", "tabulate_rates", "plot_figure"}


def test_figures_target_builds_only_figures_and_their_inputs(tmp_path):
    jobs = Project.create_with_shipped_configs(tmp_path).list_jobs("figures")
    outputs = {path for job in jobs for path in job.files["outputs"]}
    expected = {path.name for path in ROOT.glob("reports/reference/figures/*.png")}
    assert {path.rpartition("/")[2] for path in outputs if path.endswith(".png")} == expected
    assert not [path for path in outputs if path.endswith((".tex", ".html", "/type_two.csv"))]


def test_study_is_a_target(tmp_path):
    project = Project.create_with_shipped_configs(tmp_path)
    planned_rules = project.list_planned_rules("spectrum", *SMOKE_OPTIONS)
    assert {"tabulate_spectrum", "plot_figure", "judge_spectrum"} <= planned_rules
    assert not {"write_page", "tabulate_rates"} & planned_rules


def test_large_sizes_get_separate_jobs_and_more_resources(tmp_path):
    target, config = "reports/large/tables/rates.csv", "config/large.yaml"
    project = Project.create_with_shipped_configs(tmp_path)
    output = project.run(target, "--dry-run", "--configfile", config)
    jobs = re.findall(r"grid=rates-(\w+), order=1\n(?:.+\n)*? +resources: (.*)", output)
    requests = {
        part: [int(re.search(rf"{name}=(\d+)", line)[1]) for name in ("mem_mb", "runtime")]
        for part, line in jobs
    }
    assert set(requests) == {"small", "n320000", "n1000000"}
    assert all(np.greater(requests["n1000000"], requests["small"]))
    assert "threads: 2" in output


IMPORTING_SNAKEFILE = """
module lab:
    snakefile: {snakefile!r}
    config: {{"studies": ["mine"], "mine": {{"sizes": [100, 200], "replicates": 2}}}}
    pathvars:
        results="inner/results/default",
        reports="inner/reports/default",
        logs="inner/logs/default",

use rule {rules} from lab as lab_*

rule copy:
    default_target: True
    input: {source!r}
    output: "copy"
    shell: "cp {{input}} {{output}}"
"""


def write_importing_workflow(project, rules, source):
    text = IMPORTING_SNAKEFILE.format(snakefile=str(ROOT / "Snakefile"), rules=rules, source=source)
    project.snakefile = project.write("Snakefile", text)


def test_workflow_is_importable_as_snakemake_module(new_project, baseline):
    write_importing_workflow(new_project, "*", table := "inner/reports/default/tables/mine.csv")
    new_project.run()
    assert (new_project.directory / "copy").read_bytes() == baseline.read_tables()["mine.csv"]
    assert not (new_project.directory / "results").exists()
    assert NOTHING_TO_DO in new_project.run()
    new_project.run(graph_path := "inner/results/default/graphs/ball/d3/n50/knn3.npz")
    assert sobolab.load(new_project.directory / graph_path).n == 50

    inner_project = Project(new_project.directory / "inner", PYTHONPATH=str(new_project.directory))
    assert inner_project.run_audit()["checked"] == 6

    new_project.write(table, "edited")
    output = new_project.run("--forcerun", "lab_tabulate_mine_errors", succeeds=False)
    assert "has been changed" in output


def test_sobolab_run_prints_verdicts_when_up_to_date(project, tmp_path):
    # With --directory, Snakemake resolves --configfile from where it was started.
    (tmp_path / "extra.yaml").write_text("seed: 0")
    options = "--cores", 2, "-d", project.directory, "--configfile", "extra.yaml"
    output = Project(tmp_path).run_cli("run", *options)
    assert NOTHING_TO_DO in output
    assert output.splitlines()[-2:] == [
        "Claims: 0 hold, 0 fail, 1 inconclusive; 0 errata confirmed",
        f"Report: {project.report_directory / 'index.html'}",
    ]
    assert project.run_cli("run", "--cores", 2, "--forcerun", "write_page").count("Claims:") == 1


def test_snakemake_report_has_captions_and_categories(project):
    project.run("--report", "report.html")
    text = (project.directory / "report.html").read_text()
    assert "mine: the error at the theorem" in text
    assert "The mean squared error at the design points" in text


@pytest.mark.parametrize(
    ("svg_name", "config"),
    [("rulegraph.svg", "seed=0"), ("rulegraph-figure1.svg", "studies=figure1")],
)
def test_manual_shows_current_rule_graph(svg_name, config, tmp_path):
    graph = Project.create_with_shipped_configs(tmp_path).run("--rulegraph", "--config", config)
    documented_rules = re.findall(r">(\w+)</text>", (ROOT / "docs" / svg_name).read_text())
    assert set(documented_rules) == set(re.findall(r'label = "(\w+)"', graph)), (
        "run docs/draw_rulegraphs.sh"
    )


def test_paper_target_fails_before_any_job_without_pdflatex(new_project, tmp_path):
    (bin_directory := tmp_path / "bin").mkdir()
    (bin_directory / "bash").symlink_to(shutil.which("bash"))
    output = Project(new_project.directory, PATH=str(bin_directory)).run("paper", succeeds=False)
    assert "needs the program pdflatex" in output
    assert not new_project.read_provenance_ctimes()


def test_page_commands_rebuild_and_explain_its_exhibit(project, baseline):
    page = (project.report_directory / "index.html").read_text()
    rebuild_arguments, explain_arguments = (
        shlex.split(unescape(command)) for command in re.findall(r">sobolab ([re].+)</pre>", page)
    )
    project.write("config/config.yaml", "mine: {sizes: [300, 400]}")  # must be overridden
    ctimes_before = project.read_provenance_ctimes()
    project.run_cli(*rebuild_arguments)
    assert project.list_rules_since(ctimes_before) == SAMPLE_RULES | FIT_RULES | {"plot_figure"}
    assert project.read_tables() == baseline.read_tables()
    lineage = project.run_cli(*explain_arguments)
    listed_paths = re.findall(r'"><code>(\S+)</code></a>', page)
    assert len(listed_paths) == 6
    # The summary is not an ancestor of the figure.
    missing_paths = [path for path in listed_paths if path not in lineage]
    assert missing_paths == ["results/default/summaries/mine.csv"]
