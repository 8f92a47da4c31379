"""Compilation with pdfLaTeX, which only the `paper` target requires."""

import shutil
import subprocess
import tempfile
from pathlib import Path

PROGRAM = "pdflatex"
_ERROR_LINE_COUNT = 6


def require_pdflatex() -> None:
    if shutil.which(PROGRAM) is None:
        raise ValueError(
            f"the paper needs the program {PROGRAM}, which is not on the PATH. Install TeX Live: "
            "on Debian or Ubuntu, the package texlive-latex-recommended"
        )


def compile_pdf(main_name: str, files: dict[str, bytes]) -> tuple[bytes, str]:
    """Compile `main_name`, a key of `files`, in one pass. Return the PDF and the log."""
    require_pdflatex()
    with tempfile.TemporaryDirectory() as build_directory:
        for name, content in files.items():
            (path := Path(build_directory, name)).parent.mkdir(exist_ok=True)
            path.write_bytes(content)
        command = [
            PROGRAM,
            "-no-shell-escape",
            "-halt-on-error",
            "-interaction=nonstopmode",
            main_name,
        ]
        process = subprocess.run(command, cwd=build_directory, capture_output=True, check=False)
        log = process.stdout.decode(errors="replace")
        if process.returncode:
            error_lines = log[max(log.find("\n!"), 0) :].strip().splitlines()[:_ERROR_LINE_COUNT]
            raise ValueError("\n".join([f"{PROGRAM} could not compile {main_name}:", *error_lines]))
        return Path(build_directory, main_name).with_suffix(".pdf").read_bytes(), log
