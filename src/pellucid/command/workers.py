"""A warm process that has imported the libraries once, and forks itself for each step.

Importing them again in every step would take longer than most runs' work.
"""

import gc
import json
import os
import secrets
import select
import signal
import socket
import subprocess
import sys
import traceback
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from importlib import import_module
from threading import Thread
from typing import IO, NoReturn

from pellucid._launch import KILLED, WORKERS, is_same_user
from pellucid.workflow.running import run_step

# Requests are served only between these. torch takes longest, and loads while `prepare` runs.
EXPECTED = (
    *("pellucid.steps.read", "pellucid.steps.prepare", "pellucid.steps.design"),
    *("sklearn.base", "pellucid.steps.plot_maps", "matplotlib.backends.backend_pdf"),
    *("fontTools.subset", "pellucid.steps.evnet"),
)
# The command holds the other end, and writes nothing. It closes however the command ends.
LIFELINE = 0


@contextmanager
def warm_workers(
    environment: dict[str, str], log: IO[bytes], lock: int, *, eager: bool
) -> Iterator[dict[str, str]]:
    """Yield the environment in which steps use the workers. If `eager`, import ahead of need."""
    # Elsewhere, the system's numerical libraries do not survive a fork.
    if sys.platform != "linux":
        yield environment
        return
    address = f"pellucid-{secrets.token_hex(16)}"
    with socket.create_server(f"\0{address}", family=socket.AF_UNIX) as listener:
        server = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, str(listener.fileno()), *(EXPECTED * eager)],
            stdin=subprocess.PIPE,
            stderr=log,
            pass_fds=[listener.fileno(), lock],
            # Threads would not survive a fork, so none is started before it.
            env=environment | dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1"),
        )
    with server:
        try:
            yield environment | {WORKERS: address}
        finally:
            server.kill()


def _serve(listener: socket.socket, expected: Sequence[str]) -> None:
    gc.disable()
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    ahead = list(expected)
    while LIFELINE not in (
        ready := select.select([listener.fileno(), LIFELINE], [], [], 0 if ahead else None)[0]
    ):
        if not ready:
            _load(ahead.pop(0))
            continue
        with listener.accept()[0] as connection, connection.makefile("rb") as lines:
            if is_same_user(connection) and (line := lines.readline()).endswith(b"\n"):
                request = json.loads(line)
                _load(f"pellucid.steps.{request['arguments'][0]}")
                gc.freeze()
                if not os.fork():
                    listener.close()
                    _work(connection, **request)


def _load(module: str) -> None:
    # The step imports it again, and then reports a failure in its own log.
    with suppress(Exception):
        import_module(module)


def _work(
    connection: socket.socket, arguments: list[str], folder: str, environment: dict[str, str]
) -> NoReturn:
    status = 1
    try:
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        Thread(target=_end_with, args=(connection,), daemon=True).start()
        os.chdir(folder)
        os.environ.update(environment)
        status = run_step(*arguments)
    except BaseException:
        traceback.print_exc()
    finally:
        with suppress(OSError):
            connection.sendall(bytes([status]))
        os._exit(status)


def _end_with(connection: socket.socket) -> None:
    """End this worker as soon as its job or the command has ended."""
    select.select([connection.fileno(), LIFELINE], [], [])
    os._exit(KILLED)


if __name__ == "__main__":
    _serve(socket.socket(fileno=int(sys.argv[1])), sys.argv[2:])
    os._exit(0)
