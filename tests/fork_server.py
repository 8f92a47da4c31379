"""A replacement for `python` that forks from a server which has already imported the libraries.

The workflow tests start about a thousand processes, and imports are most of their run time. The
server also imports the parts of sobolab that most processes use. Tests of a modified copy of the
package set PYTHONPATH, and so start a real process.

    python fork_server.py --wrap COMMAND [ARGUMENT ...]    # runs a workflow with forked jobs
    python fork_server.py --serve     # listens at $FORK_SERVER_SOCKET until its stdin closes
    python -S fork_server.py SCRIPT [ARGUMENT ...]
    python -S fork_server.py -m MODULE [ARGUMENT ...]
"""

import marshal
import os
import socket
import sys
from functools import cache

_PRELOADED_MODULES = (
    "fontTools.subset jinja2 matplotlib.backends.backend_agg matplotlib.backends.backend_pdf "
    "numba.cpython.unicode numba.np.arrayobj pandas pyarrow.pandas_compat pydantic scipy.linalg "
    "seaborn smart_open snakemake.cli snakemake.persistence snakemake.report.html_reporter yte "
    "sobolab.artifacts.job sobolab.pipeline.config sobolab.report.page sobolab.smoothing.fit "
    "sobolab.studies.shared.neighbours sobolab.plotting.theme"
)
# A job's command sets these, but they take effect only as a process starts.
_JOB_VARIABLES = {
    "MALLOC_MMAP_THRESHOLD_": "33554432",
    "MALLOC_TRIM_THRESHOLD_": "268435456",
    "OPENBLAS_NUM_THREADS": "1",
}


@cache
def start_fork_server():
    """Start this process's fork server, and return its client command and environment."""
    import atexit
    import shlex
    import subprocess
    import tempfile
    from pathlib import Path

    directory = tempfile.TemporaryDirectory()
    client = [sys.executable, "-S", __file__]
    environment = {"FORK_SERVER_SOCKET": f"{directory.name}/socket", "NUMBA_NUM_THREADS": "1"}
    inherited = {x: value for x, value in os.environ.items() if x != "PYTHONDONTWRITEBYTECODE"}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    server = subprocess.Popen(
        [sys.executable, __file__, "--serve"], env=inherited | environment | _JOB_VARIABLES, **pipes
    )
    assert server.stdout.readline()
    (script := Path(directory.name, "python")).write_text(
        f'#!/bin/sh\nexec {shlex.join(client)} "$@"'
    )
    script.chmod(0o755)
    atexit.register(lambda: (server.communicate(), directory.cleanup()))
    return client, environment | {"SOBOLAB_PYTHON": str(script)}


def serve_requests(address):
    import gc
    import importlib
    import select
    import signal

    listener = socket.socket(socket.AF_UNIX)
    listener.bind(address)
    listener.listen()
    print("listening", flush=True)
    for name in _PRELOADED_MODULES.split():
        importlib.import_module(name)
    sys.modules["snakemake.cli"].get_argument_parser()  # loads Snakemake's plugins
    gc.freeze()
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # reaps the children
    while sys.stdin not in select.select([listener, sys.stdin], [], [])[0]:
        connection, _ = listener.accept()
        if not os.fork():
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            listener.close()
            try:
                connection.send(bytes([run_request(connection)]))
            finally:
                os._exit(0)
        connection.close()


def run_request(connection):
    """Adopt the client's streams, directory and environment, run it, and return its status."""
    import runpy
    import traceback

    for target, descriptor in enumerate(socket.recv_fds(connection, 1, 3)[1]):
        os.dup2(descriptor, target)
        os.close(descriptor)
    arguments, directory, environment = marshal.loads(connection.makefile("rb").read())
    os.chdir(directory)
    os.environ.clear()
    os.environ.update(environment)
    is_module = arguments[0] == "-m"
    sys.argv = arguments[is_module:]
    sys.path[0] = directory if is_module else os.path.dirname(sys.argv[0])  # noqa: PTH120
    status = 0
    try:
        if is_module:
            runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)
        else:
            runpy.run_path(sys.argv[0], run_name="__main__")
    except SystemExit as request:
        status = request.code or 0
    except BaseException:
        status = traceback.format_exc()
    if isinstance(status, str):
        print(status, file=sys.stderr)
    sys.stdout.flush()
    return 1 if isinstance(status, str) else status


def send_request(address):
    with socket.socket(socket.AF_UNIX) as connection:
        connection.connect(address)
        socket.send_fds(connection, [b"."], [0, 1, 2])
        connection.sendall(marshal.dumps((sys.argv[1:], os.getcwd(), dict(os.environ))))  # noqa: PTH109
        connection.shutdown(socket.SHUT_WR)
        return (connection.recv(1) or b"\1")[0]


if __name__ == "__main__":
    if sys.argv[1] == "--wrap":
        import subprocess

        sys.exit(subprocess.call(sys.argv[2:], env=os.environ | start_fork_server()[1]))
    run = serve_requests if sys.argv[1] == "--serve" else send_request
    sys.exit(run(os.environ["FORK_SERVER_SOCKET"]))
