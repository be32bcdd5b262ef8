"""Guard an output folder: its inputs, the user's files in it, and other runs."""

import fcntl
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from pellucid import ownership
from pellucid.errors import InputError
from pellucid.layout import RUN
from pellucid.readers.sniff import files_of

WORK = Path("work") / RUN
STEP_LOGS = f"logs/*.{RUN}.log"
SNAKEMAKE_LOG = "logs/snakemake.log"
LOCK = ".pellucid.lock"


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
def claimed(out: Path) -> Iterator[int]:
    """Hold the folder against other runs. The system frees the lock however the run ends."""
    try:
        out.mkdir(parents=True, exist_ok=True)
        ownership.claim(out, [str(WORK), STEP_LOGS, SNAKEMAKE_LOG])
        for folder in (WORK, "logs"):
            (out / folder).mkdir(parents=True, exist_ok=True)
        lock = (out / LOCK).open("a")
    except OSError as error:
        raise InputError(
            f"cannot write to {out}: {error.strerror}; choose another folder"
        ) from error
    with lock:
        if not os.access(out, os.W_OK):
            raise InputError(f"cannot write to {out}: Permission denied; choose another folder")
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError as error:
            raise InputError(
                f"another run is using {out}; wait, or choose another folder"
            ) from error
        yield lock.fileno()
