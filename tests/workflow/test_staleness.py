"""A change reruns exactly the jobs that depend on it."""

import os
import py_compile
import shutil
import subprocess

import pandas as pd
import pytest
from project import NOTHING_TO_DO, ROOT, Project

from sobolab.pipeline.triggers import identify_main_process, read_rerun_token

TABLE_PATH = "reports/default/tables/mine.csv"
FIT_RULES = {"measure_mine_errors", "tabulate_mine_errors"}
SAMPLE_RULES = {"draw_sample", "build_radius_graph"}
REPORT_RULES = {"collect_claims", "write_page", "prune_report", "check_claims", "all"}
DOWNSTREAM_RULES = {"plot_figure", "summarise_table", "judge_mine"} | REPORT_RULES


def scale_noise(project, expression, imports):
    project.replace_text(
        "studies/mine/measure.py", "import numpy as np", f"{imports}\nimport numpy as np"
    )
    project.replace_text(
        "studies/mine/measure.py", "signal + sigma", f"signal + {expression} * sigma"
    )


def append_statement(path):
    path.write_text(f"{path.read_text()}\nIS_EDITED = True\n")


def read_noise_variance(project):
    return pd.read_csv(project.directory / TABLE_PATH)["unsmoothed"].mean()


def test_comment_or_touch_reruns_nothing(project):
    for path in project.directory.glob("studies/mine/*"):
        path.touch()
    project.replace_text(
        "studies/mine/measure.py", '"""The measurement', '# A comment.\n"""A measurement'
    )
    project.replace_text(
        "studies/mine/rules.smk", "Average the errors", "Reworded: average the errors"
    )
    assert NOTHING_TO_DO in project.run()


def test_cache_restored_into_new_checkout_reruns_nothing(baseline, tmp_path):
    archive = tmp_path / "cache.tar"
    cached_directories = ["results", "reports", ".snakemake"]
    subprocess.run(
        ["tar", "--posix", "-cf", archive, *cached_directories],
        cwd=baseline.directory,
        check=True,
    )
    checkout = Project.create_with_small_study(tmp_path)
    subprocess.run(["tar", "-xf", archive], cwd=tmp_path, check=True)
    assert NOTHING_TO_DO in checkout.run()


def test_new_colour_redraws_only_figure(project, baseline):
    project.replace_text("studies/mine/figures.py", "theme.BLUE", "theme.GREEN")
    project.run()
    assert project.executed_rules == {"plot_figure", "write_page", "check_claims"}
    baseline_png = (baseline.report_directory / "figures/mine.png").read_bytes()
    assert (project.report_directory / "figures/mine.png").read_bytes() != baseline_png


def test_study_depends_only_on_library_code_that_it_calls(project, tmp_path):
    shutil.copytree(ROOT / "src", source := tmp_path / "copy/src")
    for name in ("workflow", "envs"):
        shutil.copytree(ROOT / name, source.parent / name)
    project.subprocess_options["env"] |= {"PYTHONPATH": str(source)}

    append_statement(source / "sobolab/smoothing/signal.py")
    assert project.list_planned_rules() == set()
    append_statement(source / "sobolab/smoothing/fit.py")
    assert project.list_planned_rules() == FIT_RULES | DOWNSTREAM_RULES
    assert project.run_audit()["outdated_runs"] == ["default"]


def test_new_library_version_reruns_steps_that_import_it(project):
    def install_library(version):
        project.write("site/kit.py", "")
        project.write("site/kit-1.dist-info/METADATA", f"Name: kit\nVersion: {version}\n")

    project.subprocess_options["env"] |= {"PYTHONPATH": str(project.directory / "site")}
    install_library("1.0")
    project.replace_text("studies/mine/tables.py", "import pandas", "import kit\nimport pandas")
    project.run(TABLE_PATH)
    assert project.list_planned_rules(TABLE_PATH) == set()
    install_library("2.0")
    assert project.list_planned_rules(TABLE_PATH) == {"tabulate_mine_errors"}


def test_edit_to_user_module_reruns_and_supersedes(project):
    project.write("lab.py", "LEVEL = 1\n")
    scale_noise(project, "lab.LEVEL", "import lab")
    project.run(TABLE_PATH)
    variance = read_noise_variance(project)

    # The same size and modification time, so Python would accept the old bytecode.
    py_compile.compile(path := project.directory / "lab.py")
    mtime_ns = path.stat().st_mtime_ns
    os.utime(project.write("lab.py", "LEVEL = 5\n"), ns=(mtime_ns, mtime_ns))
    project.run(TABLE_PATH)
    assert project.executed_rules == FIT_RULES
    assert read_noise_variance(project) == pytest.approx(25 * variance)

    assert "results/default/claims/mine.csv" in project.run_audit()["superseded"]
    paths_before = project.read_file_mtimes().keys()
    project.run_cli("clean")
    removed = {
        path
        for path in paths_before - project.read_file_mtimes().keys()
        if not path.endswith(".json")
    }
    stale = ("claims/mine.csv", "passed.txt")
    assert removed == {f"results/default/{name}" for name in stale}
    assert project.run_audit()["outdated_runs"] == ["default"]
    project.run()
    assert not project.executed_rules & FIT_RULES
    assert project.run_audit()["superseded"] == []


@pytest.mark.parametrize("deleted_directory", [None, ".snakemake"])
@pytest.mark.parametrize(
    ("change", "rules"),
    [
        ("seed=1", SAMPLE_RULES | FIT_RULES),
        ("mine={sigma: 2}", FIT_RULES),
        ("mine={sizes: [100, 200, 555]}", SAMPLE_RULES | FIT_RULES),
    ],
)
def test_changed_config_reruns(project, baseline, change, rules, deleted_directory):
    if deleted_directory:
        shutil.rmtree(project.directory / deleted_directory)
    project.run(TABLE_PATH, "--config", change)
    assert project.executed_rules == (SAMPLE_RULES | FIT_RULES if deleted_directory else rules)
    assert project.read_tables() != baseline.read_tables()


def test_changed_code_reruns_after_metadata_is_lost_and_partly_rebuilt(project):
    shutil.rmtree(project.directory / ".snakemake/metadata")
    project.run("results/default/data/cube/d2/mine.npz")
    project.replace_text("studies/mine/tables.py", "(control)", "(control).assign(added=1)")
    project.run(TABLE_PATH)
    assert "added" in pd.read_csv(project.directory / TABLE_PATH)


def test_passing_same_file_under_another_name_reruns(project):
    measurement_path = "results/default/measurements/mine_errors/mine.npz"
    project.replace_text("studies/mine/tables.py", "(rows: pd.DataFrame", "(rows, other, more=None")
    project.replace_text(
        "studies/mine/rules.smk", "input: rows=", f"input: other={measurement_path!r}, rows="
    )
    project.run(TABLE_PATH)
    project.replace_text("studies/mine/rules.smk", "other=", f"more={measurement_path!r}, other=")
    assert project.list_planned_rules(TABLE_PATH) == {"tabulate_mine_errors"}


def test_restoring_seed_restores_table(project, baseline):
    project.run(TABLE_PATH, "--config", "seed=1")
    assert project.run_audit()["outdated_runs"] == ["default"]
    project.run(TABLE_PATH)
    assert project.read_tables() == baseline.read_tables()


def test_core_and_thread_counts_change_no_table(new_project, baseline):
    new_project.run(TABLE_PATH, cores=1)
    assert new_project.read_tables() == baseline.read_tables()
    new_project.run(
        TABLE_PATH,
        "--forceall",
        "--set-threads",
        "measure_mine_errors=2",
        "build_radius_graph=2",
        can_fork=False,
    )
    assert new_project.read_tables() == baseline.read_tables()


def test_undeclared_data_file_fails_and_declared_one_is_tracked(project):
    path = project.write("level.txt", "1")
    project.write("lab.py", "import numpy\nLEVEL = float(numpy.loadtxt('level.txt'))\n")
    scale_noise(project, "lab.LEVEL", "import lab")
    output = project.run(TABLE_PATH, succeeds=False)
    assert "the step read level.txt, which is not declared" in output

    arguments = TABLE_PATH, "--config", "inputs=[level.txt]"
    project.run(*arguments)
    variance = read_noise_variance(project)
    os.utime(project.write(path, "3"), (0, 0))
    assert TABLE_PATH in project.run_audit()["superseded"]
    project.run(*arguments)
    assert read_noise_variance(project) == pytest.approx(9 * variance)


@pytest.mark.parametrize("declared_path", ["raw/level.txt", "raw"])
def test_content_of_rule_input_is_tracked(project, declared_path):
    project.write("raw/level.txt", "1")
    scale_noise(project, "float(open('raw/level.txt').read())", "")
    project.replace_text(
        "studies/mine/rules.smk", "        data=", f"        {declared_path!r}, data="
    )
    project.run(TABLE_PATH)
    variance = read_noise_variance(project)
    os.utime(project.write("raw/level.txt", "3"), (0, 0))
    project.run(TABLE_PATH)
    assert read_noise_variance(project) == pytest.approx(9 * variance)
    assert NOTHING_TO_DO in project.run(TABLE_PATH)


def test_dry_run_with_other_settings_makes_nothing_stale(project):
    assert project.list_planned_rules("--config", "seed=1") >= SAMPLE_RULES
    assert "write_page" in project.list_planned_rules("--config", "studies=[mine, figure1]")
    assert NOTHING_TO_DO in project.run()


def test_signal_that_reads_undeclared_file_fails(tmp_path):
    project = Project.create_with_shipped_configs(tmp_path)
    project.write("level.txt", "1")
    project.write("lab.py", "def wave(X):\n    return X[:, 0] * float(open('level.txt').read())")
    config = "figure1={dimensions: [2], sizes: [20, 30], replicates: 1, signal: 'lab:wave'}"
    target = "results/default/measurements/figure1/cube/d2/figure1/knn.npz"
    assert "the step read level.txt" in project.run(target, "--config", config, succeeds=False)


@pytest.mark.parametrize("setting", ["rerun-triggers: [mtime]", "drop-metadata: true"])
def test_profile_with_unsafe_rerun_settings_is_rejected(project, setting):
    project.write("profiles/default/config.yaml", setting)
    output = project.run("--config", "seed=1", succeeds=False)
    assert "remove both from profiles/default/config.yaml" in output
    assert not project.executed_rules
    assert "remove both from" in project.run_cli("run", "--cores", 1, TABLE_PATH, status=1)


def test_failed_claim_fails_every_run_and_writes_report(project):
    project.replace_text("studies/mine/claims.py", "low=-1,", "low=5,")
    project.replace_text(
        "studies/mine/claims.py", 'spans(table["n"], largest=8000, ratio=8)', "True"
    )
    for _ in range(2):
        summary = project.run(succeeds=False).rpartition("Claims: ")[2]
        assert summary.startswith("0 hold, 1 fail")
        assert f"Report: {project.report_directory / 'index.html'}\n" in summary
        assert "mine.rate: " in summary
        assert "verdict fails" in (project.report_directory / "index.html").read_text()


def test_import_through_modified_sys_path_is_rejected(project):
    project.write("lib/far.py", "")
    imports = "import sys\nsys.path.insert(0, 'lib')\nimport far\nimport pandas as pd"
    project.replace_text("studies/mine/tables.py", "import pandas as pd", imports)
    assert "far is importable only after sys.path" in project.run(TABLE_PATH, succeeds=False)


def test_rerun_token_changes_between_runs_in_one_process(project, monkeypatch):
    monkeypatch.chdir(project.directory)
    monkeypatch.setattr(os, "environ", {})
    unrecorded_inputs, tokens = ["studies/mine/rules.smk"], []
    for _ in range(2):
        identify_main_process()
        tokens += [read_rerun_token(unrecorded_inputs, [TABLE_PATH]) for _ in range(2)]
    assert tokens[0] == tokens[1] != tokens[2] == tokens[3]
