"""One run of the command in the background, with its progress."""

import os
import re
import shutil
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from threading import Thread
from typing import Any

PROGRESS = re.compile(r"\d\d:\d\d:\d\d  \w+ +(.*)")


class Job:
    """Runs the settings file `config` into `out`. `state` ends as done, failed or cancelled."""

    def __init__(self, config: Path, out: Path) -> None:
        self.out, self.state, self.steps, self.error = out, "running", list[str](), ""
        start = "import sys; from pellucid.cli import main; sys.exit(main())"
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-c", start, "run", "--config", config, "-o", out],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            errors="replace",
            # Snakemake and its steps share this group, so one signal ends them all.
            start_new_session=True,
        )
        self._follower = Thread(target=self._follow, daemon=True)
        self._follower.start()

    def cancel(self) -> None:
        """End the run, and remove what it wrote."""
        if self.state == "running":
            self.state = "cancelled"
            with suppress(ProcessLookupError):
                os.killpg(self._process.pid, signal.SIGKILL)
            self._follower.join()
            shutil.rmtree(self.out, ignore_errors=True)

    def described(self) -> dict[str, Any]:
        return {"state": self.state, "steps": self.steps, "error": self.error}

    def _follow(self) -> None:
        assert self._process.stdout is not None
        last = ""
        for line in self._process.stdout:
            last = line.strip() or last
            if step := PROGRESS.fullmatch(line.strip()):
                self.steps.append(step[1])
        has_failed = self._process.wait() != 0
        if self.state == "running":
            self.error = last.removeprefix("error: ") * has_failed
            self.state = "failed" if has_failed else "done"
