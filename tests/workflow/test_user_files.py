"""The user's files are never overwritten or deleted."""

import pytest


def test_run_fails_if_it_would_overwrite_user_page(new_project):
    page = new_project.write("reports/default/index.html", "mine")
    for arguments in ((), ("--delete-all-output",)):
        assert "index.html is not sobolab's" in new_project.run(*arguments, succeeds=False)
    assert page.read_text() == "mine"
    assert not (new_project.directory / "results").exists()


def test_edited_file_fails_run_and_is_backed_up_by_repair(project, baseline):
    project.replace_text("reports/default/tables/mine.tex", "Smoothed", "Error")
    edited = (path := project.report_directory / "tables/mine.tex").read_text()
    assert "mine.tex has been changed" in project.run("--forceall", succeeds=False)
    assert path.read_text() == edited
    assert "mine.changed.tex" in project.run_cli("repair")
    assert path.with_name("mine.changed.tex").read_text() == edited
    assert path.read_text() == (baseline.report_directory / "tables/mine.tex").read_text()


def test_paper_replaces_no_user_file(project, tex):
    manuscript = project.write("reports/default/paper.tex", "my manuscript")
    for arguments in ((), ("--delete-all-output",)):
        assert "paper.tex is not sobolab's" in project.run("paper", *arguments, succeeds=False)
    assert manuscript.read_text() == "my manuscript"


def test_removing_study_prunes_only_unedited_files(project):
    project.replace_text("reports/default/tables/mine.tex", "Smoothed", "Error")
    project.run("--config", "studies=[]")
    assert [path.name for path in project.report_directory.glob("[!.]*/*")] == ["mine.tex"]
    project.run_cli("audit")


def test_repair_and_clean_keep_user_files_in_artifact_directories(project):
    claims = project.results_directory / "claims/mine.csv"
    paths = [
        claims.with_suffix(".xlsx"),
        claims.with_suffix(".xlsx.json"),
        claims.with_name("notes.v1.json"),
        claims.with_name(".partial-draft.csv"),
        project.results_directory / "measurements/mine_errors/mine.csv",
        project.report_directory / "figures/mine.annotated.png",
    ]
    for path in paths:
        path.write_text("mine")
    claims.write_text("corrupt")
    project.run_cli("repair")
    project.replace_text("studies/mine/measure.py", "** 2", "** 4")
    project.run_cli("clean")
    assert not claims.exists()
    assert [path.read_text() for path in paths] == ["mine"] * len(paths)
    assert (project.report_directory / "tables/mine.csv").exists()
    project.run_cli("audit")


@pytest.mark.parametrize(
    ("name", "cause"),
    [("mine", "already exists"), ("rates", "uses that name"), ("../up", "use letters")],
)
def test_new_rejects_existing_reserved_or_invalid_name(new_project, name, cause):
    mtimes_before = new_project.read_file_mtimes()
    assert cause in new_project.run_cli("new", name, status=2)
    assert new_project.read_file_mtimes() == mtimes_before
