"""Corruption, failed jobs and signals cause no wrong results and lose no finished jobs."""

import os
import resource
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress

import psutil
import pytest
from project import NOTHING_TO_DO

TABLE_PATH = "reports/default/tables/mine.csv"
GRAPH_PATH = "graphs/cube/d2/mine/radius.npz"


def flip_bit(path):
    """Simulate disk corruption: flip one bit, and keep the size and the modification time."""
    content, file_stat = bytearray(path.read_bytes()), path.stat()
    content[len(content) // 2] ^= 1
    path.write_bytes(content)
    os.utime(path, ns=(file_stat.st_atime_ns, file_stat.st_mtime_ns))


CORRUPTIONS = {
    "truncated": lambda path: path.write_bytes(path.read_bytes()[:40]),
    "flipped": flip_bit,
    "deleted": lambda path: path.unlink(),
}


@pytest.mark.parametrize("corruption", CORRUPTIONS)
def test_corrupt_files_are_reported_and_repaired(corruption, project):
    results = "data/cube/d2/mine.npz", GRAPH_PATH, "measurements/mine_errors/mine.npz"
    paths = {project.results_directory / name for name in results}
    paths |= {
        project.report_directory / name
        for name in ("tables/mine.csv", "figures/mine.png", "claims.tex")
    }
    contents = {path: path.read_bytes() for path in paths}
    for path in paths:
        CORRUPTIONS[corruption](path)
    assert project.list_bad_files() == paths
    project.run_cli("repair")
    assert {path: path.read_bytes() for path in paths} == contents
    assert NOTHING_TO_DO in project.run()


@pytest.mark.parametrize("corruption", ["truncated", "deleted"])
def test_corrupt_provenance_is_reported_and_rebuilt_by_snakemake(corruption, project, baseline):
    paths = {
        project.results_directory / f"{GRAPH_PATH}.json",
        project.report_directory / ".sobolab/claims.tex.json",
    }
    for path in paths:
        CORRUPTIONS[corruption](path)
    assert project.list_bad_files() == paths
    project.run_cli("repair")
    assert all(path.exists() for path in paths)
    assert project.read_tables() == baseline.read_tables()


def test_run_rebuilds_deleted_files(project):
    paths = (
        project.report_directory / "figures/mine.pdf",
        project.results_directory / GRAPH_PATH,
    )
    for path in paths:
        path.unlink()
    project.run()
    assert all(path.exists() for path in paths)
    assert NOTHING_TO_DO in project.run()
    project.run_cli("audit")


FAILING_ARGUMENTS = TABLE_PATH, "--config", "mine={sigma: 2}"


@pytest.fixture(scope="module")
def failed_run(baseline, tmp_path_factory):
    """A finished run, after which a job with another setting failed twice."""
    project = baseline.copy(tmp_path_factory.mktemp("failed") / "run")
    failure = "    assert sigma == 1 or 'LAB_READY' in __import__('os').environ\n    signal ="
    project.replace_text("studies/mine/measure.py", "    signal =", failure)
    project.run()
    for _ in range(2):
        assert "AssertionError" in project.run(*FAILING_ARGUMENTS, succeeds=False)
    return project


@pytest.mark.parametrize("command", [None, "clean", "repair"])
def test_failed_job_is_retried_and_leaves_no_stale_table(failed_run, baseline, command, tmp_path):
    project = failed_run.copy(tmp_path / "run")
    if command:
        project.run_cli(command)
    project.subprocess_options["env"] |= {"LAB_READY": "1"}
    project.run(*FAILING_ARGUMENTS)
    assert project.read_tables() != baseline.read_tables()
    assert NOTHING_TO_DO in project.run(*FAILING_ARGUMENTS)


SHELL_RULES = """
rule write_level:
    output: "<results>/level.txt"
    params: level=os.environ["LAB_LEVEL"]
    shell: "test {params.level} = 1 && echo 1 >{output}"

use rule run_step as read_level with:
    input: METADATA_MARKER, path="<results>/level.txt"
    output: "<results>/level.csv"
    params: **describe_call("lab:read_level")

rule copy_level:
    input: "<results>/level.csv"
    output: "copy.csv"
    shell: "cp {input} {output}"
"""


@pytest.mark.parametrize("failing", ["step", "shell rule"])
def test_failed_job_is_retried_in_chain_with_shell_rules(new_project, failing):
    rules = new_project.directory / "studies/mine/rules.smk"
    rules.write_text(f"import os\n{rules.read_text()}{SHELL_RULES}")
    new_project.write("lab.py", "def read_level(path):\n    return {'.csv': path.read_bytes()}")
    new_project.subprocess_options["env"] |= {"LAB_LEVEL": "1"}
    new_project.run("copy.csv")
    assert NOTHING_TO_DO in new_project.run("copy.csv")
    if failing == "step":
        new_project.replace_text("lab.py", "read_bytes", "absent")
    else:
        new_project.subprocess_options["env"] |= {"LAB_LEVEL": "2"}
    for _ in range(2):
        new_project.run("copy.csv", succeeds=False)


def test_repair_works_without_report(project):
    shutil.rmtree(project.report_directory)
    content = (path := project.results_directory / GRAPH_PATH).read_bytes()
    flip_bit(path)
    project.run_cli("repair")
    assert path.read_bytes() == content


@pytest.mark.parametrize("name", [GRAPH_PATH, f"{GRAPH_PATH}.json"])
def test_job_with_corrupt_input_fails_and_suggests_repair(project, name):
    CORRUPTIONS["flipped" if name == GRAPH_PATH else "truncated"](project.results_directory / name)
    output = project.run(TABLE_PATH, "--config", "mine={sigma: 2}", succeeds=False)
    (line,) = {line for line in output.splitlines() if "sobolab repair" in line}
    assert f"results/default/{name} " in line


def wait_until_exists(pattern, project, process):
    while process.poll() is None and not any(project.directory.glob(pattern)):
        time.sleep(0.002)


def test_run_recovers_from_repeated_kills(new_project, baseline):
    kill_patterns = "results/*/data/**/*.json", "results/*/measurements/*/*", "reports/*/figures/*"
    for pattern in kill_patterns:
        wait_until_exists(pattern, new_project, process := new_project.start())
        root_process = psutil.Process(process.pid)
        for target_process in [root_process, *root_process.children(recursive=True)]:
            with suppress(psutil.NoSuchProcess):
                target_process.kill()
        process.communicate()
        assert process.returncode == -signal.SIGKILL
        new_project.run("--unlock")
    new_project.run()
    assert not {"draw_sample", "measure_mine_errors"} & new_project.executed_rules
    assert new_project.read_tables() == baseline.read_tables()
    new_project.run_cli("audit")


@pytest.mark.parametrize("signal_number", [signal.SIGINT, signal.SIGTERM])
def test_signal_to_sobolab_run_leaves_no_lock_or_orphan(new_project, signal_number):
    command = [sys.executable, "-m", "sobolab", "run", "--cores", "2"]
    process = subprocess.Popen(command, **new_project.subprocess_options, start_new_session=True)
    wait_until_exists("results/*/graphs/*", new_project, process)
    # A terminal sends Ctrl-C to the whole process group.
    (os.killpg if signal_number == signal.SIGINT else os.kill)(process.pid, signal_number)
    process.communicate()  # returns only when no child holds the pipe
    assert process.returncode != 0
    assert not list(new_project.directory.glob(".snakemake/locks/*"))
    assert not (new_project.report_directory / "index.html").exists()


def test_failed_write_leaves_no_partial_file(project):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))

    project.replace_text("studies/mine/figures.py", "theme.BLUE", "theme.RED")
    output = project.run("figures", succeeds=False, preexec_fn=limit_file_size)
    assert "could not write reports/default/figures/mine." in output
    assert not list(project.directory.rglob(".partial-*"))
    project.run("figures")
    assert project.executed_rules == {"plot_figure"}


def test_concurrent_run_fails_on_lock(new_project, baseline):
    first_process = new_project.start(TABLE_PATH)
    wait_until_exists("results/*/data/*", new_project, first_process)
    first_process.send_signal(signal.SIGSTOP)
    try:
        assert "cannot be locked" in new_project.run(succeeds=False)
        assert "a run is using this directory" in new_project.run_cli("clean", status=2)
    finally:
        first_process.send_signal(signal.SIGCONT)
    output, _ = first_process.communicate()
    assert first_process.returncode == 0, output
    assert new_project.read_tables() == baseline.read_tables()


def test_simultaneous_runs_corrupt_nothing(new_project, baseline):
    for process in [new_project.start(TABLE_PATH, can_fork=True) for _ in range(2)]:
        process.communicate()
    new_project.run(TABLE_PATH)
    assert new_project.read_tables() == baseline.read_tables()
    new_project.run_cli("audit")
