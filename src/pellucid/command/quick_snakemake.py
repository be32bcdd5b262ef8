"""Snakemake's own command, less the waits at its start and its end."""

import gc
import threading

if __name__ == "__main__":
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
