"""What a run through Slurm needs beyond its profile: checks, the site's ways, and cleaning up."""

import re
import shutil
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path

from pellucid.errors import InputError
from pellucid.layout import PACKAGE, PIPELINE, SNAKEMAKE_LOG

NAME = "slurm"
MOST_CORES = 8
JOB_LOGS = ".snakemake/slurm_logs"
SUBMITTED = re.compile(r"submitted with SLURM jobid (\d+) \(log: .*?/rule_(\w+)/")
FATAL, REFUSAL = re.compile(r"srun: fatal: (.*)"), re.compile(r"sbatch: error: (.*)")
SECONDS_TO_ANSWER = 60


def check_paths(out: Path, devices: Iterable[str]) -> None:
    """Refuse what a cluster's jobs cannot take. Executors pass paths through a shell."""
    if found := re.search(r"""['"`$\\\n{};&|<>()*?!#]""", f"{out}{out.resolve()}"):
        raise InputError(f"a cluster's jobs cannot work in a folder with {found[0]!r} in its path")
    for path in (sys.executable, str(PACKAGE)):
        if not re.fullmatch(r"[\w./+@=:,-]+", path):
            raise InputError(
                f"a cluster's jobs cannot start from {path}; install Pellucid in a folder whose "
                "path has no spaces or special characters"
            )
    if numbered := [name for name in devices if name.startswith("cuda:") and name != "cuda:0"]:
        raise InputError(f"a cluster chooses the GPU itself; use device cuda, not {numbered[0]}")


def options(cores: int | None) -> list[str]:
    """Return Snakemake's options for the Slurm profile on this cluster."""
    if not shutil.which("sbatch"):
        raise InputError("--profile slurm needs sbatch, which is not here; use a login node")
    nodes = _ask("sinfo", "--noheader", "--Node", "--format=%c")
    if nodes.returncode or not nodes.stdout.split():
        raise InputError(f"Slurm does not answer, or has no nodes ({nodes.stderr.strip()})")
    most = min(cores or MOST_CORES, max(map(int, nodes.stdout.split())))
    # Where accounting is off, sacct fails, and the executor would wait for its jobs for ever.
    has_accounts = shutil.which("sacct") and not _ask("sacct", "--allocations").returncode
    return [
        *("--profile", str(PIPELINE / "workflow/profiles" / NAME), "--max-threads", str(most)),
        *("--slurm-status-command", "sacct" if has_accounts else "squeue"),
    ]


def cancel_leftovers(out: Path) -> None:
    """Cancel the jobs that the last Snakemake in this folder submitted, and did not see end."""
    log = out / SNAKEMAKE_LOG
    ours = dict(SUBMITTED.findall(log.read_text(errors="replace"))) if log.exists() else {}
    if ours and shutil.which("squeue"):
        queue = _ask("squeue", "--me", "--noheader", "--format=%i %Z").stdout.splitlines()
        # Slurm gives a number out again in time, so the folder must agree too.
        if left := [job for job in ours if f"{job} {out.resolve()}" in queue]:
            _ask("scancel", *left)


def cause_of_failure(out: Path, snakemake_said: str, since: float) -> str | None:
    """Say why Slurm stopped or refused a job, if it did."""
    for state, setting in (("TIMEOUT", "time"), ("OUT_OF_MEMORY", "memory")):
        if f"status is: '{state}'" in snakemake_said:
            return f"a job ran out of {setting}; raise the setting resources.{setting}_factor"
    logs = [each for each in (out / JOB_LOGS).rglob("*.log") if each.stat().st_mtime >= since]
    for log in logs:
        if fatal := FATAL.search(log.read_text(errors="replace")):
            return f"Slurm could not start a job: {fatal[1]}"
    if refusal := REFUSAL.search(snakemake_said):
        return f"Slurm refused a job: {refusal[1]}; the settings under resources shape the jobs"
    return f"a job failed, whose own log is under {out / JOB_LOGS}" if logs else None


def _ask(*command: str) -> subprocess.CompletedProcess[str]:
    try:
        return subprocess.run(command, capture_output=True, text=True, timeout=SECONDS_TO_ANSWER)
    except (OSError, subprocess.TimeoutExpired) as error:
        raise InputError(f"Slurm's {command[0]} does not answer ({error})") from error
