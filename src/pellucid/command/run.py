"""`pellucid run` and `pellucid demo`: guard the output folder, then let Snakemake do the work."""

import fcntl
import json
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pellucid import ownership
from pellucid.command.display import show_outcome
from pellucid.errors import InputError
from pellucid.layout import PIPELINE, RUN, result_files, source_paths
from pellucid.readers.sniff import files_of
from pellucid.wiring import reported_error

WORK = Path("work") / RUN
STEP_LOGS = f"logs/*.{RUN}.log"
SNAKEMAKE_LOG = "logs/snakemake.log"
LOCK = ".pellucid.lock"


def run(
    config: dict[str, Any], out: Path, cores: int | None, source: Path | None, passed: list[str]
) -> None:
    """Run the pipeline. `source` is the settings file, and `passed` holds options for Snakemake."""
    if cores is not None and cores < 1:
        raise InputError(f"--cores is {cores}; use 1 or more")
    out = out.absolute()
    results = result_files(config)
    _check_inputs(config, out, results)
    with _claimed(out) as lock:
        if source is not None and source.resolve() == (out / "config.yaml").resolve():
            ownership.adopt(out, "config.yaml")
        ownership.check_replaceable(out, results)
        receipt = out / WORK / "published.txt"
        if receipt.exists() and not all((out / n).exists() for n in receipt.read_text().split()):
            receipt.unlink()
        (out / WORK / "settings.json").write_text(json.dumps(config))
        started = time.time()
        _snakemake(out, [*(["--cores", str(cores)] if cores else []), *passed], lock, started)
    is_new = receipt.exists() and receipt.stat().st_mtime >= started
    # After a dry run or the like, any results in the folder are not those of these settings.
    if is_new or not passed:
        show_outcome(json.loads((out / "summary.json").read_bytes()), out, is_new=is_new)


def _check_inputs(config: dict[str, Any], out: Path, results: list[str]) -> None:
    replaced = {(out / name).resolve() for name in results}
    for path in map(Path, source_paths(config)):
        try:
            path.stat()
            files = [file.resolve() for file in files_of(path)]
        except OSError as error:
            raise InputError(f"cannot read {path}: {error.strerror}") from error
        if any(file in replaced or file.is_relative_to((out / WORK).resolve()) for file in files):
            raise InputError(f"this run would replace its own input, {path}; choose another folder")


@contextmanager
def _claimed(out: Path) -> Iterator[int]:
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


def _snakemake(out: Path, options: list[str], lock: int, started: float) -> None:
    command = [
        *(sys.executable, "-P", "-m", "snakemake", "--snakefile", str(PIPELINE / "Snakefile")),
        *("--directory", str(out), "--configfile", str(out / WORK / "settings.json")),
        *("--workflow-profile", str(PIPELINE / "workflow/profiles/default"), "--nolock", *options),
    ]
    with (out / SNAKEMAKE_LOG).open("wb") as log:
        ended = subprocess.run(
            command, stderr=log, pass_fds=[lock], env=_environment(out), check=False
        )
    if ended.returncode:
        if line := reported_error(out.glob(STEP_LOGS), started):
            raise InputError(line.removeprefix("error: "))
        raise InputError(
            f"Snakemake stopped ({_last_words(out / SNAKEMAKE_LOG)}); see {out / SNAKEMAKE_LOG}"
        )


def _last_words(log: Path) -> str:
    lines = [line.strip() for line in log.read_text(errors="replace").splitlines() if line.strip()]
    if any("Killed" in line or "SIGKILL" in line or "exit status 137" in line for line in lines):
        return "a step was killed, most likely for lack of memory"
    return " ".join(lines[-2:])[-300:]


def _environment(out: Path) -> dict[str, str]:
    """Return the environment, with caches under the output folder if home cannot hold them."""
    if os.access(Path.home(), os.W_OK):
        return dict(os.environ)
    names = ("XDG_CACHE_HOME", "MPLCONFIGDIR", "NUMBA_CACHE_DIR")
    return dict.fromkeys(names, str(out / WORK / "cache")) | dict(os.environ)
