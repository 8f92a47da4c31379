"""Run one job of the workflow: run_step.py PACKAGE_DIRECTORY [ARGUMENTS].

The package is loaded from the given directory, so a conda environment needs no copy of it. Adding
its parent to sys.path would also expose the libraries that are installed there.
"""

import multiprocessing
import sys
from importlib import import_module
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path

_, package_directory, *arguments = sys.argv
spec = spec_from_file_location("sobolab", Path(package_directory, "__init__.py"))
sys.modules["sobolab"] = module_from_spec(spec)
spec.loader.exec_module(sys.modules["sobolab"])
import_module("sobolab.startup").defer_garbage_collection()

if __name__ == "__main__":  # a step's multiprocessing workers import this script too
    # With the default, forkserver, numba's threads would start a resource tracker process.
    multiprocessing.set_start_method("spawn")
    sys.exit(import_module("sobolab.artifacts.job").main(arguments, sys.stdin))
