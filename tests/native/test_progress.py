import io
import time

import pytest

from sobolab.native import progress


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.mark.parametrize("stream_type", [Terminal, io.StringIO])
def test_running_steps_are_shown_only_on_a_terminal(stream_type, monkeypatch):
    monkeypatch.setattr("sys.stderr", stream := stream_type())
    monkeypatch.setattr(progress, "_DELAY_SECONDS", 0)
    monkeypatch.setattr(progress, "_REFRESH_SECONDS", 0.001)
    with pytest.raises(KeyError), progress.show_progress("reading"):
        progress.rename_step("tuning")
        with progress.show_progress("smoothing"):
            deadline = time.monotonic() + 30 * stream.isatty()
            while "smoothing" not in stream.getvalue() and time.monotonic() < deadline:
                time.sleep(0.01)
            raise KeyError
    assert (
        ("s: tuning: smoothing" in stream.getvalue()) == bool(stream.getvalue()) == stream.isatty()
    )
    assert not progress._active_steps
