"""Start Snakemake, follow it, stop it when asked, and turn its failure into one line."""

import os
import re
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from pellucid.command import quick_snakemake, slurm
from pellucid.command.workers import warm_workers
from pellucid.errors import InputError, is_out_of_space, one_line, out_of_space
from pellucid.layout import PIPELINE, SNAKEMAKE_LOG, WORK
from pellucid.workflow.running import CRASH, reported_errors

SETTINGS = WORK / "settings.json"
DONE = re.compile(r"\d+ of \d+ steps \(.*\) done")
KILLED = re.compile(r"Killed|SIGKILL|exit status 137")
SECONDS_TO_STOP = 20
LEAST_FREE_BYTES = 2**20


@dataclass
class Engine:
    """One start of Snakemake in `out`, whose steps write to `folders`. They all hold `lock`."""

    out: Path
    folders: list[Path]
    lock: int
    started: float = field(default_factory=time.time)

    def run(self, options: list[str], *, has_profile: bool, is_plain: bool) -> None:
        """Do the work. `is_plain` says that it is sure to be done here, in this environment."""
        command = [
            *(sys.executable, "-P", "-m", quick_snakemake.__name__),
            *("--snakefile", str(PIPELINE / "Snakefile")),
            *("--directory", str(self.out), "--configfile", str(self.out / SETTINGS)),
            *("--workflow-profile", str(PIPELINE / "workflow/profiles/default")),
            *("--nolock", *options),
        ]
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        with (
            (self.out / SNAKEMAKE_LOG).open("wb") as log,
            warm_workers(self._environment(), log, self.lock, eager=is_plain) as environment,
            subprocess.Popen(
                command, stdin=subprocess.PIPE, stderr=log, pass_fds=[self.lock], env=environment
            ) as process,
        ):
            try:
                self._follow(process) if has_profile else process.wait()
            except BaseException:
                _stop(process, patiently=not is_plain)
                slurm.cancel_leftovers(self.out)
                raise
        if process.returncode:
            raise InputError(next(self._errors(), None) or self._last_words())

    def _follow(self, process: subprocess.Popen) -> None:
        """Tell of the progress of jobs elsewhere, whose own lines do not reach this terminal."""
        with (self.out / SNAKEMAKE_LOG).open(errors="replace") as log:
            while process.poll() is None:
                time.sleep(1)
                for line in log.readlines():
                    if job := slurm.SUBMITTED.search(line):
                        _say(job[2], f"Submitted as job {job[1]}")
                    elif done := DONE.match(line):
                        _say("all", done[0])
                # More memory or time would not mend a mistake, so it is not tried again.
                mistakes = (error for error in self._errors() if not error.startswith(CRASH))
                if self.folders == [self.out] and (mistake := next(mistakes, None)):
                    raise InputError(mistake)

    def _errors(self) -> Iterator[str]:
        for folder, error in reported_errors(self.folders, self.started):
            yield error if folder == self.out else f"{folder.name}: {error}"

    def _last_words(self) -> str:
        log = self.out / SNAKEMAKE_LOG
        text = log.read_text(errors="replace")
        if is_out_of_space(text) or shutil.disk_usage(self.out).free < LEAST_FREE_BYTES:
            return out_of_space(self.out)
        last_lines = [line.strip() for line in text.splitlines() if line.strip()][-2:]
        cause = slurm.cause_of_failure(self.out, text, self.started) or (
            "a step was killed, most likely for lack of memory"
            if KILLED.search(text)
            else " ".join(last_lines)[-500:]
        )
        return f"Snakemake stopped ({cause}); see {log}"

    def _environment(self) -> dict[str, str]:
        """Return the environment, with caches under the output folder if home cannot hold them."""
        if os.access(Path.home(), os.W_OK):
            return dict(os.environ)
        names = ("XDG_CACHE_HOME", "MPLCONFIGDIR", "NUMBA_CACHE_DIR")
        return dict.fromkeys(names, str(self.out / WORK / "cache")) | dict(os.environ)


def _stop(process: subprocess.Popen, *, patiently: bool) -> None:
    """End Snakemake. Work on this machine resumes after a kill, but jobs elsewhere need notice."""
    if patiently:
        process.send_signal(signal.SIGINT)
        with suppress(subprocess.TimeoutExpired):
            process.wait(SECONDS_TO_STOP)
    process.kill()
    process.wait()


def _say(rule: str, message: str) -> None:
    print(one_line(f"{time.strftime('%H:%M:%S')}  {rule:<13} {message}"), flush=True)
