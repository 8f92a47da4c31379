import gc
import os
import shutil

# The tests run in several processes, whose idle threads would otherwise busy-wait for a core.
os.environ.setdefault("OMP_WAIT_POLICY", "passive")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import numpy as np
import pytest
from hypothesis import HealthCheck, settings

# "quick" is deterministic. `--hypothesis-profile=thorough` runs many more examples, at random.
_COMMON_SETTINGS = {"deadline": None, "database": None, "suppress_health_check": list(HealthCheck)}
settings.register_profile("quick", max_examples=40, derandomize=True, **_COMMON_SETTINGS)
settings.register_profile("thorough", max_examples=1000, **_COMMON_SETTINGS)
settings.load_profile("quick")
gc.set_threshold(100_000)  # the default makes imports and Matplotlib several per cent slower

# Files that share an expensive fixture run in one worker. These groups are long, so they run first.
_WORKER_GROUPS = {
    "smoke": ("tests/workflow/test_smoke.py",),
    "workflow": ("tests/workflow/",),
    "replay": (
        "tests/report/",
        "tests/studies/test_claim_mutations.py",
        "tests/studies/test_overfitting.py",
    ),
    "settings": ("tests/studies/test_settings.py",),
}
_BROWSER_COMMANDS = ("chromium-headless-shell", "chromium", "google-chrome")  # fastest first


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    def find_group(item):
        groups = (name for name, paths in _WORKER_GROUPS.items() if item.nodeid.startswith(paths))
        return next(groups, item.path.stem)

    for item in items:
        item.add_marker(pytest.mark.xdist_group(find_group(item)))
    items.sort(key=lambda item: find_group(item) not in _WORKER_GROUPS)


def pytest_sessionfinish():
    gc.freeze()  # the collections at exit would take seconds


@pytest.fixture(scope="module")
def browser():
    if not (chromium := next(filter(None, map(shutil.which, _BROWSER_COMMANDS)), None)):
        pytest.skip("Chromium is not on the PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture(scope="session")
def tex():
    if not shutil.which("pdflatex"):
        pytest.skip("pdflatex is not on the PATH")


@pytest.fixture
def rng():
    return np.random.default_rng(2021)
