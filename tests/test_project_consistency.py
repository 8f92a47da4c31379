"""Consistency of the configs, the manual, the environments and the package."""

import re
import runpy
import subprocess
import sys
import tomllib
from types import SimpleNamespace
from typing import Annotated, get_origin

import pytest
import yaml
from project import ROOT, Project

import sobolab.studies
from sobolab.pipeline.config import BUILT_IN_STUDIES, parse_config
from sobolab.pipeline.environment import read_conda_versions
from sobolab.pipeline.resources import estimate_fit_memory
from sobolab.pipeline.run import Run
from sobolab.source.fingerprint import collect_library_versions


def read_shipped_config(name):
    return yaml.safe_load((ROOT / "config" / f"{name}.yaml").read_text())


def test_default_config_lists_every_default():
    assert read_shipped_config("config") == Run({}).dump_config()


def test_config_readme_lists_every_key():
    page = (ROOT / "config/README.md").read_text()
    keys = {key for name in BUILT_IN_STUDIES for key in dict(getattr(parse_config({}), name))}
    assert not {key for key in keys if f"`{key}`" not in page}


def test_dry_run_does_not_import_numba_scipy_or_matplotlib(tmp_path):
    project = Project.create_with_shipped_configs(tmp_path)
    project.subprocess_options["env"] |= {"PYTHONPROFILEIMPORTTIME": "1"}
    imported = set(re.findall(r"\| +(\w+)$", project.run("--dry-run", "--quiet"), re.MULTILINE))
    assert "numpy" in imported
    assert not {"numba", "scipy", "matplotlib"} & imported


def test_scaffold_has_under_60_lines():
    assert len((ROOT / "examples/my_study/rules.smk").read_text().splitlines()) < 60


def test_dataset_memory_grows_with_file_size_and_attempt():
    million_rows = SimpleNamespace(size_mb=28)
    first, second = (estimate_fit_memory(million_rows, attempt) for attempt in (1, 2))
    assert 1750 < first < second


def test_config_parses_numeric_strings():
    config = parse_config({"seed": "3", "rates": {"M": "1e-1", "sizes": ["1e3", "200"]}})
    assert (config.seed, config.rates.M, config.rates.sizes) == (3, 0.1, [200, 1000])


@pytest.mark.parametrize(
    ("raw_config", "message"),
    [
        ({"sed": 1}, "sed: no such key"),
        ({"studies": ["figure2"]}, "studies.0"),
        ({"run": "../up"}, "run: must be a plain directory name"),
        ({"run": "reference"}, "reserved for the committed reference"),
        ({"rates": {"sizes": [100, 100]}}, "rates.sizes: must not repeat"),
        ({"rates": {"M": "nan"}}, "rates.M"),
        ({"figure1": {"neighbours": [5000]}}, "neighbours must all be below"),
        ({"datasets": {"mine": {"path": "absent.csv", "target": "y"}}}, "datasets.mine.path"),
        ({"rates": {"kernel": "triangle"}}, "rates.kernel: must be one of boxcar"),
        ({"figure1": {"signal": "wave"}}, 'figure1.signal: must name a function as "module:'),
        ({"figure1": {"signal": "absent:wave"}}, "figure1.signal: cannot be imported"),
        ({"power": {"competitors": ["math:pi"]}}, "power.competitors.0: is a float"),
    ],
)
def test_invalid_config_error_names_key(raw_config, message):
    with pytest.raises(ValueError, match=message):
        parse_config(raw_config)


def test_conda_environment_matches_lockfile():
    format_environment = runpy.run_path(ROOT / "envs/from_lock.py")["format_environment"]
    assert (ROOT / "envs/sobolab.yaml").read_text() == format_environment(), "run envs/from_lock.py"


def test_conda_environment_pins_job_imports_and_omits_snakemake():
    libraries = collect_library_versions("sobolab.studies.datasets.analyse")
    assert "python-calamine" in libraries
    assert set(libraries) <= set(read_conda_versions())
    assert not {"snakemake", "immutables"} & set(read_conda_versions())


def test_library_does_not_import_snakemake_or_matplotlib():
    code = (
        "from sobolab import *; import sys; print({'snakemake', 'matplotlib'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_study_exports_are_documented_and_importable():
    guide = (ROOT / "docs/extending.md").read_text()
    for name in sobolab.studies.__all__:
        assert f"`{name}`" in guide
        assert getattr(sobolab.studies, name) is not None


def test_section_defaults_are_validated_like_config_values():
    class Settings(sobolab.studies.Section):
        signal: sobolab.studies.Function = "math:cos"

    assert Settings() == Settings(signal="math:cos")
    assert callable(Settings().signal)


def test_api_reference_lists_public_functions_and_classes():
    documented = set((ROOT / "docs/reference.md").read_text().split())
    for package in (sobolab, sobolab.studies):
        names = (
            name for name in package.__all__ if get_origin(getattr(package, name)) is not Annotated
        )
        assert not {f"{package.__name__}.{name}" for name in names} - documented


def test_cli_and_citation_match_package_version():
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    output = subprocess.check_output([sys.executable, "-m", "sobolab", "--version"], text=True)
    assert output == f"sobolab {version}\n"
    assert yaml.safe_load((ROOT / "CITATION.cff").read_text())["version"] == version
