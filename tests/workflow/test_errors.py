"""Errors in a config or a study are reported with their cause, before any job if possible."""

import re

import pytest

RULES_PATH = "studies/mine/rules.smk"


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("mine={sizez: [100]}", "mine.sizez: no such key"),
        (
            "datasets={plots: {path: plots.csv, target: height, features: [east, nroth]}}",
            "datasets.plots: there is no column 'nroth'",
        ),
    ],
)
def test_bad_config_starts_no_job(new_project, setting, message):
    new_project.write("plots.csv", "east,north,height\n1,2,3\n")
    assert message in new_project.run("--config", setting, succeeds=False)
    assert not (new_project.directory / "results").exists()


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("measure:error", "measure:eror", "has no function 'eror'; it defines: error"),
        ("tables:for_print", "tables:for_prnt", "has no function 'for_prnt'"),
        ("mine.figures:", "mine.figure:", "there is no module studies.mine.figure"),
        ('"rho", "sigma"', '"rho", "sigam"', "has no parameter 'sigam'"),
        ('"rho", "sigma"', '"rho"', "is not given 'sigma'"),
        ("input: rows=", "input: row=", "has no parameter 'row'"),
        ("    rho=lambda", "    roh=lambda", "'rho' is not a wildcard, case, grid parameter"),
    ],
)
def test_misspelt_function_or_argument_starts_no_job(new_project, old, new, message):
    new_project.replace_text(RULES_PATH, old, new)
    assert message in new_project.run(succeeds=False)
    assert not (new_project.directory / "results").exists()


def test_dataset_path_with_braces_and_quotes_is_literal(new_project):
    new_project.write("a {dataset} 'b'.csv", "x,y\n" + "".join(f"{i},{i % 7}\n" for i in range(30)))
    new_project.write(
        "config/config.yaml", """datasets: {my plots: {path: "a {dataset} 'b'.csv", target: y}}"""
    )
    new_project.run("reports/default/datasets/my plots/fitted.csv")
    assert new_project.executed_rules == {"fit_dataset"}


def test_plan_py_error_refers_to_changelog(new_project):
    (new_project.directory / RULES_PATH).rename(new_project.directory / "studies/mine/plan.py")
    assert re.search(
        r"mine/plan\.py is no longer read.*CHANGELOG\.md", new_project.run(succeeds=False)
    )


def test_user_step_error_shows_only_user_frames(project):
    project.replace_text("studies/mine/tables.py", '["unsmoothed"].mean', '["absent"].mean')
    error_summary = project.run(succeeds=False).rpartition("sobolab: rule tabulate_mine_errors")[2]
    (frame,) = re.findall(r'File "(.*)", line (\d+), in (\w+)', error_summary)
    assert frame == (str(project.directory / "studies/mine/tables.py"), "10", "mean_errors")
    assert "KeyError: 'Column not found: absent'" in error_summary
    assert "pandas" in (project.directory / "logs/default/tabulate_mine_errors.log").read_text()


def test_root_step_without_metadata_marker_fails(new_project):
    new_project.write("lab.py", "def draw(rng):\n    return {'X': rng.random(3)}")
    rule = """
use rule run_step as draw_points with:
    output: "<results>/points.npz"
    params: **describe_call("lab:draw", stream="points")
"""
    new_project.write(RULES_PATH, (new_project.directory / RULES_PATH).read_text() + rule)
    assert "add METADATA_MARKER" in new_project.run("draw_points", succeeds=False)
    new_project.replace_text(
        RULES_PATH,
        '    output: "<results>/p',
        '    input: METADATA_MARKER\n    output: "<results>/p',
    )
    new_project.run("draw_points")
