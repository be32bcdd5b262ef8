"""Run one step: `python -P _launch.py STEP FILES_JSON SETTINGS_JSON LOG`.

If the command keeps a warm process, a fork of that does the work. Otherwise the package is loaded
from beside this file, so a conda environment need not have it installed.
"""

import gc
import importlib.util
import json
import os
import socket
import struct
import sys
from pathlib import Path

WORKERS = "PELLUCID_WORKERS"
KILLED = 137


def is_same_user(connection: socket.socket) -> bool:
    """Tell whether the other end is this user's. Anyone on the machine can reach the socket."""
    credentials = connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12)
    return struct.unpack("iII", credentials)[1] == os.geteuid()


def _hand_over(address: str, arguments: list[str]) -> int:
    with socket.socket(socket.AF_UNIX) as connection:
        connection.connect(f"\0{address}")
        if not is_same_user(connection):
            raise SystemExit("the command that started this run has ended")
        request = {
            "arguments": arguments,
            "folder": str(Path.cwd()),
            "environment": dict(os.environ),
        }
        connection.sendall(json.dumps(request).encode() + b"\n")
        status = connection.recv(1)
    return status[0] if status else KILLED


def _run_here(arguments: list[str]) -> int:
    # Imports make no garbage worth collecting, and looking for it takes a fifth of their time.
    gc.disable()
    spec = importlib.util.spec_from_file_location(
        "pellucid", Path(__file__).with_name("__init__.py")
    )
    assert spec is not None and spec.loader is not None
    sys.modules["pellucid"] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules["pellucid"])
    from pellucid.workflow.running import run_step

    return run_step(*arguments)


if __name__ == "__main__":
    workers = os.environ.get(WORKERS)
    # Every file is closed by now, and unloading torch would take another half second.
    os._exit(_hand_over(workers, sys.argv[1:]) if workers else _run_here(sys.argv[1:]))
