"""Settings for the processes that sobolab starts: its command, Snakemake and each job."""

import atexit
import gc


def defer_garbage_collection() -> None:
    """Collect rarely, and not at exit. Collections take a fifth of a short process's time."""
    gc.set_threshold(1_000_000)
    atexit.register(gc.freeze)
