"""Snakemake's own command, less the waits at its start and its end. It ends when ours does."""

import gc
import os
import signal
import threading


def _stop_with_the_command() -> None:
    """The command holds the other end of the input, and writes nothing."""
    os.read(0, 1)
    os.kill(os.getpid(), signal.SIGINT)


if __name__ == "__main__":
    threading.Thread(target=_stop_with_the_command, daemon=True).start()
    # Looking for garbage among its imports would take a quarter of its start.
    gc.set_threshold(200_000)
    from snakemake.cli import main

    try:
        main()
    finally:
        gc.freeze()
        # Its scheduler leaves a timer, which Python would wait a second for.
        for thread in threading.enumerate():
            if isinstance(thread, threading.Timer):
                thread.cancel()
