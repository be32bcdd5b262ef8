"""`pellucid explore`: serve the explorer on the loopback address, until interrupted."""

import logging
import secrets
import signal
import socket
from contextlib import suppress
from pathlib import Path

from werkzeug.serving import make_server

from pellucid.errors import InputError
from pellucid.explorer.app import create_app
from pellucid.explorer.workspace import Workspace

LOOPBACK = "127.0.0.1"
NEW_FOLDER = Path("pellucid-explorer")


def explore(folder: Path | None, port: int) -> None:
    """Print the address with its token, and serve."""
    if folder is not None and not folder.is_dir():
        raise InputError(f"{folder} is not a folder; name a run's output folder, or none")
    workspace, token = Workspace((folder or NEW_FOLDER).resolve()), secrets.token_urlsafe(24)
    try:
        listener = socket.create_server((LOOPBACK, port))
    except (OSError, OverflowError) as error:
        raise InputError(
            f"cannot listen on port {port} ({error}); choose another --port"
        ) from error
    # The log of requests would show the token.
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    app, port = create_app(workspace, token), listener.getsockname()[1]
    server = make_server(LOOPBACK, port, app, threaded=True, fd=listener.fileno())
    for ending in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(ending, signal.default_int_handler)
    try:
        with suppress(KeyboardInterrupt):
            print(f"Open http://{LOOPBACK}:{port}/?token={token}", flush=True)
            print(f"From elsewhere, first: ssh -L {port}:{LOOPBACK}:{port} {socket.gethostname()}")
            print(f"Uploads and new runs go under {workspace.own}. Ctrl-C stops.", flush=True)
            server.serve_forever()
    finally:
        workspace.cancel()
