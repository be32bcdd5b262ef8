"""Guard an output folder: its inputs, the user's files in it, and other runs."""

import fcntl
import os
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO

from pellucid.errors import InputError, is_out_of_space, out_of_space
from pellucid.layout import LOCK, SNAKEMAKE_LOG, STEP_LOGS, STEPS_LOCK, WORK
from pellucid.readers.sniff import files_of
from pellucid.storage import ownership


def check_inputs(paths: Iterable[str], out: Path, results: Iterable[str]) -> None:
    """Refuse inputs that cannot be read, or that the results would replace."""
    replaced = {(out / name).resolve() for name in results}
    for path in map(Path, paths):
        try:
            path.stat()
            files = [file.resolve() for file in files_of(path)]
        except OSError as error:
            raise InputError(f"cannot read {path}: {error.strerror}") from error
        if any(file in replaced or file.is_relative_to((out / WORK).resolve()) for file in files):
            raise InputError(f"this run would replace its own input, {path}; choose another folder")


@contextmanager
def claimed(out: Path) -> Iterator[None]:
    """Hold the folder against other runs. The system frees the lock however the run ends."""
    try:
        with _locked(out):
            yield
    except Exception as error:
        if is_out_of_space(error):
            raise InputError(out_of_space(out)) from error
        raise


@contextmanager
def after_earlier_steps(out: Path) -> Iterator[int]:
    """Wait for any process that outlived a killed run. Yield the lock for this run's to hold."""
    with (out / STEPS_LOCK).open("a+") as lock:
        if not _try_to_lock(lock):
            print("Waiting for the steps of an earlier run to end.", flush=True)
            fcntl.flock(lock, fcntl.LOCK_EX)
        fcntl.flock(lock, fcntl.LOCK_SH)
        yield lock.fileno()


@contextmanager
def _locked(out: Path) -> Iterator[None]:
    with ExitStack() as files:
        try:
            out.mkdir(parents=True, exist_ok=True)
            if not os.access(out, os.W_OK):
                raise PermissionError(0, "Permission denied")
            if not _try_to_lock(files.enter_context((out / LOCK).open("a"))):
                raise InputError(f"another run is using {out}; wait, or choose another folder")
            ownership.claim(out, [str(WORK), STEP_LOGS, SNAKEMAKE_LOG])
            for folder in (WORK, "logs"):
                (out / folder).mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(
                f"cannot write to {out}: {error.strerror}; choose another folder"
            ) from error
        yield


def _try_to_lock(file: IO[str]) -> bool:
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
