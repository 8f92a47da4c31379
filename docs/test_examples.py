"""Run the manual's examples as a reader would type them: `pytest docs`."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
# A block whose first line is a comment with only a file's name is that file. Others are run.
BLOCK = re.compile(r"^```(sh|python|yaml|latex)\n(?:[#%] (\S+\.\w+)\n)?(.*?)^```", re.M | re.S)
RUNNERS = {"sh": ["bash", "-euo", "pipefail", "-c"], "python": [sys.executable, "-c"]}


def run_code_blocks(page, directory, languages):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    blocks = [x for x in BLOCK.findall((ROOT / page).read_text()) if x[0] in languages or x[1]]
    assert blocks
    for language, name, text in blocks:
        if name:
            (directory / name).write_text(text)
            continue
        options = {"cwd": directory, "env": os.environ | {"PATH": path}, "text": True}
        result = subprocess.run([*RUNNERS[language], text], capture_output=True, **options)
        assert result.returncode == 0, f"{text}\n{result.stdout}\n{result.stderr}"


@pytest.mark.parametrize("name", sorted(x.name for x in ROOT.glob("docs/tutorials/*.md")))
def test_tutorial_runs_in_empty_directory(name, tmp_path):
    if name == "rerun.md" and not shutil.which("pdflatex"):
        pytest.skip("its last step needs pdflatex")
    run_code_blocks(f"docs/tutorials/{name}", tmp_path, RUNNERS)


@pytest.mark.parametrize(
    "page", ["README.md", "docs/library.md", "docs/few-labels.md", "docs/method.md"]
)
def test_python_examples_run(page, tmp_path):
    run_code_blocks(page, tmp_path, ["python"])
