"""Keep Pellucid's own processes quick on a machine that is doing other work too."""

import os


def share_cores() -> None:
    """Make idle threads sleep sooner. Call this before torch is imported.

    By default a thread spins for milliseconds while it waits for another. If that one has lost its
    core, to a browser say, training takes many times as long.
    """
    os.environ.setdefault("GOMP_SPINCOUNT", "3000")
