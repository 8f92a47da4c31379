"""A driver for the real workflow and command line in a temporary directory."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from contextlib import chdir
from pathlib import Path
from typing import NamedTuple

from fork_server import start_fork_server

from sobolab.artifacts.call import Call
from sobolab.artifacts.job import parse_rule_name, run_job

ROOT = Path(__file__).parents[1]
NOTHING_TO_DO = "Nothing to be done"
SMOKE_OPTIONS = ("--configfile", "config/smoke.yaml")
# The study that `sobolab new` writes, at small sizes: every stage, in 11 jobs.
SMALL_CONFIG = "studies: [mine]\nmine: {sizes: [100, 200], replicates: 2}\n"


# These variables are read as Python or a library starts, which a forked process has done already.
START_UP_VARIABLES = {"PYTHONPATH", "PYTHONPROFILEIMPORTTIME", "OPENBLAS_CORETYPE"}


class Job(NamedTuple):
    """A job's command, as a dry run prints it."""

    rule: str
    call: Call
    files: dict

    @classmethod
    def from_command(cls, command):
        tokens = shlex.split(command)
        call, files = Call.from_json(tokens[2]), json.loads(tokens[3])
        log_path = Path(tokens[tokens.index("--log") + 1])
        return cls(parse_rule_name(log_path, files["log_directory"]), call, files)


class Project:
    def __init__(self, directory, run="default", **environment):
        self.directory = directory
        self.report_directory = directory / "reports" / run
        self.results_directory = directory / "results" / run
        self.snakefile = ROOT / "Snakefile"
        # Allow bytecode, as Python does by default, so that tests detect any that a dry run writes.
        inherited = {
            name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"
        }
        self.subprocess_options = {
            "cwd": directory,
            "env": inherited | environment,
            "stdout": subprocess.PIPE,
            "stderr": subprocess.STDOUT,
            "text": True,
        }

    @classmethod
    def create_with_shipped_configs(cls, directory, run="default"):
        """Create a project with copies of config/ and examples/."""
        for name in ("config", "examples"):
            shutil.copytree(ROOT / name, directory / name)
        return cls(directory, run)

    @classmethod
    def create_with_small_study(cls, directory):
        project = cls(directory)
        project.write("config/config.yaml", SMALL_CONFIG)
        project.run_cli("new", "mine")
        return project

    def copy(self, directory):
        """Copy the project with its modification times, as a CI cache does."""
        shutil.copytree(self.directory, directory)
        return Project(directory, self.report_directory.name)

    def start_python(self, *arguments, can_fork=False, **options):
        """Start Python. With `can_fork`, it and its jobs come from the fork server if possible."""
        command, options = [sys.executable], self.subprocess_options | options
        environment = options["env"]
        if can_fork and all(environment.get(x) == os.environ.get(x) for x in START_UP_VARIABLES):
            command, server_environment = start_fork_server()
            options |= {"env": environment | server_environment, "stdin": subprocess.DEVNULL}
        return subprocess.Popen([*command, *map(str, arguments)], **options)

    def start(self, *arguments, cores=2, **options):
        command = "-m", "snakemake", "--snakefile", self.snakefile, "--cores", cores
        return self.start_python(*command, *arguments, **options)

    def run(self, *arguments, succeeds=True, **options):
        """Run Snakemake and return its output. Set `executed_rules` to those that wrote files."""
        ctimes_before = self.read_provenance_ctimes()
        process = self.start(*arguments, **{"can_fork": not options} | options)
        output, _ = process.communicate()
        assert (process.returncode == 0) == succeeds, output
        self.executed_rules = self.list_rules_since(ctimes_before)
        return output

    def list_planned_rules(self, *arguments):
        output = self.run(*arguments, "--dry-run")
        return set(re.findall(r"^(?:local)?rule (\w+):$", output, re.MULTILINE))

    def list_jobs(self, *arguments):
        """Return the steps of a dry run, in topological order."""
        output = self.run(*arguments, "--dry-run", "--printshellcmds")
        return list(map(Job.from_command, re.findall(r"printf '%s.*", output)))

    def build_in_process(self, *arguments):
        """Run a dry run's steps in this process, which saves the start-up of each job."""
        jobs = self.list_jobs(*arguments)
        with chdir(self.directory):
            for job in jobs:
                if job.rule != "check_claims":
                    run_job(*job)

    def run_cli(self, *arguments, status=0):
        process = self.start_python("-m", "sobolab", *arguments, can_fork=True)
        output, _ = process.communicate()
        assert process.returncode == status, output
        return output

    def run_audit(self, *arguments, status=0):
        output = self.run_cli("audit", "--json", *arguments, status=status)
        return json.loads(re.sub("sobolab: compiling .*", "", output))  # that line is stderr's

    def list_bad_files(self):
        return {self.directory / finding["path"] for finding in self.run_audit(status=1)["bad"]}

    def read_provenance_ctimes(self):
        """Return the ctime of each provenance file, which every write updates."""
        paths = self.directory.glob("re[sp]*/**/*.*.json")
        return {
            path: path.stat().st_ctime_ns for path in paths if not path.name.startswith(".partial")
        }

    def list_rules_since(self, ctimes_before):
        paths = (
            path
            for path, ctime in self.read_provenance_ctimes().items()
            if ctimes_before.get(path) != ctime
        )
        return {json.loads(path.read_text())["rule"] for path in paths}

    def read_file_mtimes(self):
        """Return the mtime of each file outside .snakemake/, by relative path."""
        paths = (
            path
            for path in self.directory.rglob("*")
            if path.is_file() and ".snakemake" not in path.parts
        )
        return {
            path.relative_to(self.directory).as_posix(): path.stat().st_mtime_ns for path in paths
        }

    def find_result(self, pattern):
        return min(self.results_directory.glob(pattern))

    def read_tables(self):
        return {path.name: path.read_bytes() for path in self.report_directory.glob("tables/*.csv")}

    def write(self, name, text):
        (path := self.directory / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path

    def replace_text(self, name, old, new):
        text = (self.directory / name).read_text()
        assert old in text
        self.write(name, text.replace(old, new))
