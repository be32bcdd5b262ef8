"""Run one step in this process, with its output in its log, and find the errors in such logs."""

import fcntl
import gc
import hashlib
import importlib
import json
import logging
import os
import shutil
import sys
import traceback
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from pellucid.errors import InputError, is_out_of_space, one_line, out_of_space
from pellucid.layout import PACKAGE, STEP_LOGS, STEPS_LOCK, WORK
from pellucid.sharing import limit_threads, share_cores
from pellucid.storage import checkpoints
from pellucid.workflow.wiring import stamps

# How the line of an error starts when it is no mistake of the user's.
CRASH = "the step "


def run_step(name: str, files: str, settings: str, log: str) -> int:
    """Return the exit status. If the step fails, its log ends with one `error:` line."""
    share_cores()
    out = Path(log).parents[1]
    progress = _send_output_to(Path(log), f"{name:<13} {out.name + ': ' if out.name else ''}")
    inputs, outputs = (_as_paths(each) for each in json.loads(files))
    try:
        # The first line of a step's source says what it does, and can be shown before it loads.
        with (PACKAGE / "steps" / f"{name}.py").open(encoding="utf-8") as source:
            progress.info(source.readline().strip('".\n'))
        step = importlib.import_module(f"pellucid.steps.{name}")
        limit_threads()
        gc.freeze()
        gc.enable()
        with (
            _holding(out),
            _resuming(out / WORK / "checkpoints" / Path(log).stem, settings, inputs),
        ):
            step.run(**inputs, **outputs, **json.loads(settings)["settings"])
    except Exception as error:
        # On a full disk, this makes room for the message.
        for path in _flat(outputs):
            path.unlink(missing_ok=True)
        with suppress(OSError):
            traceback.print_exc()
            print("error:", one_line(_cause(error, name, Path(log).resolve())), flush=True)
        return 1
    return 0


def reported_errors(folders: Iterable[Path], since: float) -> Iterator[tuple[Path, str]]:
    """Yield the folders and the errors of steps that have failed since a time, earliest first."""
    found = []
    for log in (log for folder in folders for log in folder.glob(STEP_LOGS)):
        # A job that is tried again loses its log.
        with suppress(FileNotFoundError):
            if (written := log.stat().st_mtime) >= since:
                found.append((written, log, log.read_text("utf-8", "replace").splitlines()[-1:]))
    for _, log, last in sorted(found):
        if last and last[0].startswith("error: "):
            yield log.parents[1], last[0].removeprefix("error: ")


def _cause(error: Exception, name: str, log: Path) -> str:
    if is_out_of_space(error):
        return out_of_space(log.parents[1])
    if isinstance(error, InputError):
        return str(error)
    return f"{CRASH}{name} failed ({type(error).__name__}: {error}); see {log}"


@contextmanager
def _holding(out: Path) -> Iterator[None]:
    """Make a later run wait, should this step outlive the run that started it."""
    with (out / STEPS_LOCK).open("a+") as lock:
        # Some clusters mount their file systems without locks on the nodes.
        with suppress(OSError):
            fcntl.flock(lock, fcntl.LOCK_SH)
        yield


@contextmanager
def _resuming(folder: Path, settings: str, inputs: dict[str, Any]) -> Iterator[None]:
    """Keep checkpoints until the step is done, for the same code, settings and files only."""
    computation = settings + stamps(map(str, _flat(inputs)))
    with checkpoints.kept_in(folder / hashlib.sha256(computation.encode()).hexdigest()):
        yield
    shutil.rmtree(folder, ignore_errors=True)


def _as_paths(files: dict[str, str | list[str]]) -> dict[str, Any]:
    return {
        key: [Path(item) for item in value] if isinstance(value, list) else Path(value)
        for key, value in files.items()
    }


def _flat(files: dict[str, Any]) -> list[Path]:
    return [
        path for each in files.values() for path in (each if isinstance(each, list) else [each])
    ]


def _send_output_to(log: Path, heading: str) -> logging.Logger:
    """Keep the terminal for the package's progress lines, and send all else to the log."""
    terminal = os.fdopen(os.dup(sys.stdout.fileno()), "w")
    with log.open("wb") as file:
        os.dup2(file.fileno(), sys.stdout.fileno())
        os.dup2(file.fileno(), sys.stderr.fileno())
    sys.stderr = sys.stdout = os.fdopen(sys.stderr.fileno(), "w", 1, "utf-8", "replace")
    logger = logging.getLogger("pellucid")
    logger.setLevel(logging.INFO)
    layout = logging.Formatter(f"%(asctime)s  {heading.replace('%', '%%')}%(message)s", "%H:%M:%S")
    for stream in (terminal, sys.stderr):
        handler = logging.StreamHandler(stream)
        handler.setFormatter(layout)
        logger.addHandler(handler)
    return logger
