import numba
import pytest

from sobolab.native.pool import ContentionMonitor, ThreadPool
from sobolab.native.threads import get_thread_count


def simulate_calls(count_cores, duration=60, call_seconds=0.002):
    """Return each call's start time and thread count, of 8, given the free cores at each time."""
    monitor, calls = ContentionMonitor(), []
    for index in range(round(duration / call_seconds)):
        start = index * call_seconds
        count = monitor.limit_threads(8, start)
        preemptions = count // 2 if count > count_cores(start) else index % 10 == 0
        monitor.record_call(count, start, start + call_seconds, preemptions)
        calls.append((start, count))
    return calls


def test_idle_machine_keeps_all_threads():
    assert {count for _, count in simulate_calls(lambda _: 8)} == {8}


@pytest.mark.parametrize("core_count", [1, 2, 4])
def test_busy_machine_mostly_uses_only_free_cores(core_count):
    counts = [count for _, count in simulate_calls(lambda _: core_count)]
    assert counts.count(core_count) > 0.85 * len(counts)


def test_all_threads_return_after_contention_ends():
    calls = simulate_calls(lambda now: 1 if now < 10 else 8)
    assert {count for start, count in calls if start > 12} == {8}


def test_backoff_after_long_call_is_bounded():
    monitor = ContentionMonitor()
    monitor.record_call(8, 0, 100, 10**6)
    assert (monitor.limit_threads(8, 101), monitor.limit_threads(8, 106)) == (4, 8)


@pytest.mark.skipif(get_thread_count() < 2, reason="needs two threads")
def test_limit_applies_only_during_call(monkeypatch):
    requested_count = numba.get_num_threads()
    monkeypatch.setattr(ContentionMonitor, "limit_threads", lambda *_: 1)
    assert ThreadPool().run_kernel(numba.get_num_threads, ()) == 1
    with pytest.raises(ZeroDivisionError):
        ThreadPool().run_kernel(divmod, (1, 0))
    assert numba.get_num_threads() == requested_count
