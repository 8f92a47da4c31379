"""Write the conda environment from uv.lock. Run it after each change to the lock."""

import tomllib
from pathlib import Path

from packaging.markers import Marker

ENVS_DIRECTORY = Path(__file__).parent
PYTHON_VERSION = (ENVS_DIRECTORY.parent / ".python-version").read_text().strip()
MARKER_ENVIRONMENT = {
    "python_version": PYTHON_VERSION,
    "python_full_version": f"{PYTHON_VERSION}.0",
    "sys_platform": "linux",
    "platform_machine": "x86_64",
}


def read_locked_versions() -> dict[str, str]:
    """Return the locked version of each transitive dependency of sobolab, excluding Snakemake."""
    packages = tomllib.loads((ENVS_DIRECTORY.parent / "uv.lock").read_text())["package"]
    versions: dict[str, str] = {}
    pending = [{"name": "sobolab"}]
    while pending:
        dependency = pending.pop()
        marker = dependency.get("marker")
        is_required = marker is None or Marker(marker).evaluate(MARKER_ENVIRONMENT)
        if is_required and dependency["name"] not in (*versions, "snakemake"):
            (package,) = (
                entry
                for entry in packages
                if entry["name"] == dependency["name"]
                and entry["version"] == dependency.get("version", entry["version"])
            )
            versions[package["name"]] = package["version"]
            pending += package.get("dependencies", [])
    del versions["sobolab"]
    return versions


def format_environment() -> str:
    """Return the contents of sobolab.yaml."""
    lines = [
        "# Written by envs/from_lock.py. The libraries come from PyPI, exactly as locked.",
        "channels:",
        "  - conda-forge",
        "variables:",
        "  SOBOLAB_PYTHON: python",
        "dependencies:",
        f"  - python={PYTHON_VERSION}",
        "  - pip",
        "  - pip:",
        *(f"      - {name}=={version}" for name, version in sorted(read_locked_versions().items())),
    ]
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    (ENVS_DIRECTORY / "sobolab.yaml").write_text(format_environment())
