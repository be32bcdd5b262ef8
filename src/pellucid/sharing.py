"""Keep Pellucid's own processes to their share of a machine that is doing other work too."""

import os
import sys


def share_cores() -> None:
    """Make idle threads sleep sooner. Call this before torch is imported.

    By default a thread spins for milliseconds while it waits for another. If that one has lost its
    core, to a browser say, training takes many times as long.
    """
    os.environ.setdefault("GOMP_SPINCOUNT", "3000")


def limit_threads() -> None:
    """Hold the loaded libraries to OMP_NUM_THREADS, which they read only while loading."""
    from threadpoolctl import threadpool_limits

    threadpool_limits(n_threads := int(os.environ["OMP_NUM_THREADS"]))
    if "torch" in sys.modules:
        sys.modules["torch"].set_num_threads(n_threads)
