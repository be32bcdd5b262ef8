"""`pellucid run` and `pellucid demo`: guard the output folder, then let Snakemake do the work."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

from pellucid import ownership
from pellucid.command.display import show_outcome
from pellucid.command.folder import SNAKEMAKE_LOG, STEP_LOGS, WORK, check_inputs, claimed
from pellucid.errors import InputError
from pellucid.layout import PIPELINE, result_files, source_paths
from pellucid.wiring import reported_error


def run(
    config: dict[str, Any], out: Path, cores: int | None, source: Path | None, passed: list[str]
) -> None:
    """Run the pipeline. `source` is the settings file, and `passed` holds options for Snakemake."""
    if cores is not None and cores < 1:
        raise InputError(f"--cores is {cores}; use 1 or more")
    out = out.absolute()
    results = result_files(config)
    check_inputs(source_paths(config), out, results)
    with claimed(out) as lock:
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
