import scipy.linalg  # noqa: F401
from threadpoolctl import threadpool_info, threadpool_limits

from sobolab.native.blas import limit_blas_threads


def get_blas_thread_counts():
    # Another test's solver may have loaded a BLAS that was built without threads.
    pools = (pool for pool in threadpool_info() if pool.get("threading_layer") != "disabled")
    return {pool["num_threads"] for pool in pools if pool["user_api"] == "blas"}


def test_overlapping_limits_restore_thread_count():
    with threadpool_limits(2, "blas"):
        first, second = limit_blas_threads(), limit_blas_threads()
        first.__enter__(), second.__enter__(), first.__exit__(None, None, None)
        assert get_blas_thread_counts() == {1}
        second.__exit__(None, None, None)
        assert get_blas_thread_counts() == {2}
