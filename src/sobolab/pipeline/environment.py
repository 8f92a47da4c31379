"""The interpreter that jobs run in: this one, or that of the conda environment."""

import shlex
import sys
from functools import cache
from typing import Any

from sobolab.home import HOME, PACKAGE_DIRECTORY

CONDA_ENVIRONMENT = HOME / "envs" / "sobolab.yaml"


def format_job_command(wildcards: Any, output: Any) -> str:
    """Return the shell command that starts the runner.

    Snakemake ignores changes to a param that takes `output`, so moving the checkout reruns nothing.
    The conda environment sets SOBOLAB_PYTHON, to select its own interpreter.
    """
    python = f"${{SOBOLAB_PYTHON:-{shlex.quote(sys.executable)}}}"
    script = HOME / "scripts" / "run_step.py"
    return f"{python} {shlex.join([str(script), str(PACKAGE_DIRECTORY)])}"


@cache
def read_conda_versions() -> dict[str, str]:
    import yaml

    requirements = yaml.safe_load(CONDA_ENVIRONMENT.read_text())["dependencies"][-1]["pip"]
    return dict(line.split("==") for line in requirements)
