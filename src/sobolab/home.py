"""The locations of the workflow files and of the per-user cache."""

import os
from pathlib import Path

from platformdirs import user_cache_path

PACKAGE_DIRECTORY = Path(__file__).parent
# The directory of the Snakefile: bundled/ in a wheel, or the root of a checkout.
HOME = (
    PACKAGE_DIRECTORY / "bundled"
    if (PACKAGE_DIRECTORY / "bundled").is_dir()
    else PACKAGE_DIRECTORY.parents[1]
)
# If this file is missing, Snakemake's metadata, which records each job's params, has been lost.
METADATA_MARKER = ".snakemake/metadata/sobolab.marker"
# Compiled kernels and parsed source files.
CACHE_DIRECTORY = Path(os.environ.get("NUMBA_CACHE_DIR") or user_cache_path("sobolab"))
