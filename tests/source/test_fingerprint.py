import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from project import ROOT

from sobolab.source import syntax
from sobolab.source.fingerprint import collect_library_versions

# The source of a module that imports lab/signals/wave.py, and the extra files that it needs.
TRACKED_IMPORTS = {
    "from import": ("from lab.signals.wave import f", {}),
    "plain import": ("import lab.signals.wave", {}),
    "inside a function": ("def g():\n    from lab.signals import wave", {}),
    "relative": ("from ..signals import wave", {}),
    "via sibling": ("from . import other", {"lab/study/other.py": "import lab.signals.wave"}),
    "via re-export": ("from lab import f", {"lab/__init__.py": "from .signals.wave import f"}),
    "star import": ("from lab.signals import *", {"lab/signals/__init__.py": "__all__ = ['wave']"}),
    "via top-level module": ("import helper", {"helper.py": "from lab.signals import wave"}),
    "literal dynamic": ("import importlib\nimportlib.import_module('lab.signals.wave')", {}),
    "computed dynamic": ("import importlib\ng = lambda x: importlib.import_module(x)", {}),
    "optional": ("try:\n    import absent\nexcept ImportError:\n    import lab.signals.wave", {}),
}
UNTRACKED_IMPORTS = {
    "no import": "import numpy",
    "type checking only": "import typing\nif typing.TYPE_CHECKING:\n    import lab.signals.wave",
    "beyond top-level package": "from ..... import wave",
}
FINGERPRINT_SCRIPT = """
import json, sys
from sobolab.source.fingerprint import compute_code_fingerprint
print(json.dumps([compute_code_fingerprint(name) for name in sys.argv[1:]]))
"""


def test_fingerprint_tracks_each_import_form_in_user_package(tmp_path):
    cases = TRACKED_IMPORTS | {name: (code, {}) for name, code in UNTRACKED_IMPORTS.items()}

    def compute_fingerprints(wave_source):
        for index, (code, extra_files) in enumerate(cases.values()):
            files = {"lab/study/measure.py": code, "lab/signals/wave.py": wave_source} | extra_files
            for name, text in files.items():
                unique_names = {"lab": f"lab{index}", "helper": f"helper{index}"}
                for common, unique in unique_names.items():
                    name, text = name.replace(common, unique), text.replace(common, unique)
                (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
                (tmp_path / name).write_text(text)
        names = [f"lab{index}.study.measure" for index in range(len(cases))]
        # On the path and outside site-packages, as an editable install is.
        environment = os.environ | {"PYTHONPATH": str(tmp_path)}
        output = subprocess.check_output(
            [sys.executable, "-c", FINGERPRINT_SCRIPT, *names], env=environment
        )
        return dict(zip(cases, json.loads(output), strict=True))

    baseline = compute_fingerprints("def f(x):\n    return x")
    assert (
        compute_fingerprints('def f(x):  # the identity\n    """Reworded."""\n    return (x)')
        == baseline
    )
    changed = compute_fingerprints("def f(x):\n    return -x")
    assert {name for name in cases if changed[name] != baseline[name]} == set(TRACKED_IMPORTS)


@pytest.mark.parametrize(
    "code",
    [
        "from sobolab import smooth",
        "import sobolab as lab\nlab.smooth",
        "from sobolab import *",
        "import sobolab\ngetattr(sobolab, 'smooth')",
    ],
)
def test_lazy_export_is_dependency_of_module_that_uses_it(code):
    referenced_names = syntax.summarise_source(code.encode(), "").referenced_names
    assert "threadpoolctl" in {
        library for name in referenced_names for library in collect_library_versions(name)
    }


def test_library_versions_cover_exactly_transitive_imports():
    assert collect_library_versions("sobolab") == {}
    assert {"numba", "scipy"} <= set(collect_library_versions("sobolab.smooth"))
    assert not {"matplotlib", "scikit-learn"} & set(collect_library_versions("sobolab.smooth"))
    assert "scikit-learn" in collect_library_versions("sobolab.LaplacianRegressor")
    assert "numba" not in collect_library_versions("sobolab.studies.figure1.figures")


DIGEST_SCRIPT = """
import pathlib, runpy, sys
summarise_source = runpy.run_path(sys.argv[1])["summarise_source"]
for path in sorted(pathlib.Path(sys.argv[2]).rglob("*.py")):
    print(path.name, summarise_source(path.read_bytes(), "a.b.c").digest)
"""
EDGE_CASE_SOURCE = """
class A(B, metaclass=C):
    async def f(self, x=1, /, *, y: int = 2, **z):
        return f"{x!r:>{y}} {x:.2f}{y=} é" "\\U0001fae8", u"", b"", 1.0, -1j, ..., [], lambda: None
"""


def test_digest_of_edge_case_syntax_matches_pinned_value():
    assert syntax.summarise_source(EDGE_CASE_SOURCE.encode(), "").digest[:16] == "c173ffaaae7aa3ad"


@pytest.mark.parametrize("version", ["3.14", "3.15"])
def test_digests_match_across_python_versions(version):
    installed = Path(sys.base_prefix).parent.glob(f"*{version}*/bin/python{version}")
    if not (python := next(installed, None) or shutil.which(f"python{version}")):
        pytest.skip(f"Python {version} is not installed")
    expected, actual = (
        subprocess.check_output(
            [executable, "-B", "-c", DIGEST_SCRIPT, syntax.__file__, ROOT / "src"]
        )
        for executable in (sys.executable, python)
    )
    assert actual == expected


def test_library_version_includes_record_hash_only_for_local_build(tmp_path):
    def read_versions(**files):
        for name, text in files.items():
            (tmp_path / "kit-1.0.dist-info" / name.replace("_json", ".json")).write_text(text)
        code = "from sobolab.source.fingerprint import *; print(collect_library_versions('kit'))"
        environment = os.environ | {"PYTHONPATH": str(tmp_path)}
        return subprocess.check_output([sys.executable, "-c", code], env=environment, text=True)

    (tmp_path / "kit.py").touch()
    (tmp_path / "kit-1.0.dist-info").mkdir()
    assert (
        read_versions(METADATA="Name: kit\nVersion: 1.0\n", RECORD="kit.py,a") == "{'kit': '1.0'}\n"
    )
    assert read_versions(direct_url_json="{}") != read_versions(RECORD="kit.py,b")
