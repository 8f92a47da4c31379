import os
import resource
import subprocess
import sys
from contextlib import ExitStack

import pytest
from filelock import FileLock

from sobolab.home import PACKAGE_DIRECTORY
from sobolab.source.fingerprint import compute_code_fingerprint

KERNEL_CALL_CODE = (
    "import sobolab; print(sobolab.Graph.from_adjacency([[0, 1], [1, 0]]).n_components)"
)


def start_process(cache_directory, code=KERNEL_CALL_CODE, **options):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(cache_directory)}
    command = [sys.executable, "-c", code]
    return subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, **options)


@pytest.fixture(scope="module")
def warm_cache_template(tmp_path_factory):
    start_process(directory := tmp_path_factory.mktemp("cache")).communicate()
    return directory


@pytest.fixture
def warm_cache(warm_cache_template, tmp_path):
    return warm_cache_template.copy(tmp_path / "cache")


def test_concurrent_processes_compile_once(tmp_path):
    processes = [start_process(tmp_path) for _ in range(3)]
    assert [process.communicate()[0] for process in processes] == [b"1\n"] * 3
    (cache_path,) = tmp_path.rglob("*.label_components*.nbc")
    assert compute_code_fingerprint("sobolab.graphs.structure") in cache_path.parts


def test_second_installation_loads_kernels_of_first(warm_cache, tmp_path):
    PACKAGE_DIRECTORY.copy(tmp_path / "sobolab")
    code = f"{KERNEL_CALL_CODE}; print(sobolab.__path__[0])"
    stdout, stderr = start_process(
        warm_cache, code, cwd=tmp_path, stderr=subprocess.PIPE, text=True
    ).communicate()
    assert stdout.splitlines() == ["1", str(tmp_path / "sobolab")]
    assert "compiling" not in stderr


def test_child_forked_after_import_loads_kernels():
    code = f"import os, sobolab.graphs.graph\nif os.fork(): os.wait()\nelse: {KERNEL_CALL_CODE}"
    assert subprocess.check_output([sys.executable, "-c", code]) == b"1\n"


def test_kernels_run_without_cache_directory(tmp_path):
    (tmp_path / "file").touch()
    assert start_process(tmp_path / "file" / "cache").communicate()[0] == b"1\n"


def test_warm_call_does_not_acquire_lock(warm_cache):
    code = f"{KERNEL_CALL_CODE}; import sys; print('filelock' in sys.modules)"
    assert start_process(warm_cache, code).communicate()[0] == b"1\nFalse\n"


def test_kernel_is_compiled_and_saved_while_others_are_locked(warm_cache):
    lock_paths = list(warm_cache.rglob("*.lock"))
    assert lock_paths
    code = f"{KERNEL_CALL_CODE}; sobolab.Graph.from_adjacency([[0, 1], [1, 0]]).inner.bandwidth"
    with ExitStack() as stack:
        for path in lock_paths:
            stack.enter_context(FileLock(path))
        start_process(warm_cache, code).communicate()
    assert list(warm_cache.rglob("*.compute_bandwidth*.nbc"))


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
def test_empty_cache_file_is_rebuilt(warm_cache, suffix):
    (path,) = warm_cache.rglob(f"*.label_components*.{suffix}")
    path.write_bytes(b"")
    assert start_process(warm_cache).communicate()[0] == b"1\n"
    assert path.stat().st_size > 0


def test_kernels_run_when_cache_writes_fail(tmp_path):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

    assert start_process(tmp_path, preexec_fn=limit_file_size).communicate()[0] == b"1\n"
    assert not list(tmp_path.rglob("*.nbc"))
