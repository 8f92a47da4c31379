"""A status line on a terminal, which names the running steps of a long call and its duration."""

import contextlib
import sys
import threading
from collections.abc import Iterator
from time import monotonic

from sobolab.home import PACKAGE_DIRECTORY

# Warnings skip the frames of sobolab and of these decorators, to point at the user's call.
WRAPPER_PATHS = str(PACKAGE_DIRECTORY), contextlib.__file__.removesuffix(".py")
_DELAY_SECONDS, _REFRESH_SECONDS = 2.0, 0.5
_active_steps: list[str] = []  # of the main thread, from the outermost


@contextlib.contextmanager
def show_progress(step: str) -> Iterator[None]:
    """Name a step, as a context manager or a decorator. Off a terminal, nothing is written."""
    is_main_thread = threading.current_thread() is threading.main_thread()
    if not (is_main_thread and sys.stderr and sys.stderr.isatty()):
        yield
        return
    is_outermost, is_finished = not _active_steps, threading.Event()
    _active_steps.append(step)
    display = threading.Thread(target=_display_steps, args=[is_finished], daemon=True)
    if is_outermost:
        display.start()
    try:
        yield
    finally:
        is_finished.set()
        if is_outermost:
            display.join()
        _active_steps.pop()


def rename_step(step: str) -> None:
    """Rename the innermost step, as its next stage starts."""
    _active_steps[-1:] = [step] * bool(_active_steps)


def _display_steps(is_finished: threading.Event) -> None:
    if is_finished.wait(_DELAY_SECONDS):
        return
    from tqdm import tqdm

    start = monotonic() - _DELAY_SECONDS
    with tqdm(bar_format="{desc}", leave=False) as line:
        while not is_finished.is_set():
            steps = ": ".join(_active_steps[:3])
            line.set_description_str(f"sobolab, {monotonic() - start:.0f} s: {steps}")
            is_finished.wait(_REFRESH_SECONDS)
