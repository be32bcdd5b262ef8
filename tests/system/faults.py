"""Kill a run at random moments and fill its disk: python tests/system/faults.py [N_KILLS [SEED]].

Each kill hits a new run, which the same command must then finish with the result of a calm one.
The full disk is a small tmpfs, so that part needs root.
"""

import os
import random
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from proving import assert_same_results, finish, passed, start, wait_for

# Who gets which signal: the whole process group, as from a terminal, or the command alone.
ENDINGS = [
    (os.killpg, signal.SIGKILL),
    (os.killpg, signal.SIGINT),
    (os.kill, signal.SIGKILL),
    (os.killpg, signal.SIGKILL),
    (os.kill, signal.SIGTERM),
]
DEMO = ("demo", "-o")


def still_running(out, moment):
    """Return a new run at a moment or, if the machine has sped up and it ends before, earlier."""
    process, started = start(*DEMO, out), time.monotonic()
    try:
        process.wait(moment)
    except subprocess.TimeoutExpired:
        return process, moment
    shutil.rmtree(out)
    return still_running(out, 0.9 * (time.monotonic() - started))


def kills(folder, seconds, n_kills, rng):
    for at in range(n_kills):
        send, ending = ENDINGS[at % len(ENDINGS)]
        # One moment in each stretch of the run, so that none goes untried.
        share, out = (at + rng.random()) / n_kills, folder / f"killed{at}"
        process, moment = still_running(out, share * seconds)
        send(process.pid, ending)
        process.wait()
        last = finish(start(*DEMO, out))
        printed = process.communicate()[0]
        assert "Traceback" not in printed, printed
        assert_same_results(folder / "calm", out)
        n_steps = len({line.split()[1] for line in last.splitlines() if line[:2].isdigit()})
        passed(f"{ending.name} by {send.__name__} at {moment:.1f} s; {n_steps} steps were left")


def a_killed_rerun_keeps_the_old_results(folder, seconds):
    finish(start(*DEMO, out := folder / "rerun"))
    process = start(*DEMO, out, "--seed", 1)
    time.sleep(seconds * 0.7)
    os.killpg(process.pid, signal.SIGKILL)
    finish(process, -signal.SIGKILL)
    assert_same_results(folder / "calm", out)
    finish(start(*DEMO, out))
    assert_same_results(folder / "calm", out)
    passed("a killed run with another seed left the results, and no trace in the next run")


def runs_at_once(folder):
    processes = [start(*DEMO, folder / "shared") for _ in range(4)]
    printed = [process.communicate()[0] for process in processes]
    assert sorted(process.returncode for process in processes) == [0, 1, 1, 1], printed
    assert sum(text.startswith("error: another run is using") for text in printed) == 3
    assert_same_results(folder / "calm", folder / "shared")
    passed("of four runs into one folder, one ran and three were refused")


def long_training(folder):
    (folder / "long.yaml").write_text("{skip: [tsne, evidence, patterns], evnet: {steps: 30000}}")
    run = ("run", folder / "calm/result.h5ad", "--config", folder / "long.yaml", "-o")
    finish(start(*run, folder / "long"))
    process = start(*run, out := folder / "resumed")
    wait_for(lambda: list(out.glob("work/main/checkpoints/*/*/0.safetensors")))
    os.killpg(process.pid, signal.SIGKILL)
    assert "Resuming from a checkpoint" in finish(start(*run, out))
    assert_same_results(folder / "long", out)
    assert not list(out.glob("work/main/checkpoints/*"))
    passed("long training went on from its checkpoint")


@contextmanager
def disk(folder):
    """Yield a way to set the size of a file system at `folder`."""
    folder.mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "tmpfs", folder], check=True)
    try:
        yield lambda size: subprocess.run(
            ["mount", "-o", f"remount,size={size}", folder], check=True
        )
    finally:
        subprocess.run(["umount", folder], check=True)


def full_disk(folder):
    files = [path for path in (folder / "calm").rglob("*") if path.is_file()]
    needed = sum(path.stat().st_blocks * 512 for path in files)
    with disk(folder / "disk") as resize:
        for share in (0.0002, 0.001, 0.01, 0.05, 0.15, 0.3, 0.45, 0.6, 0.9):
            resize(int(share * needed))
            last = finish(start(*DEMO, folder / "disk/out"), 1).splitlines()[-1]
            assert last.startswith("error: there is no space left"), last
            assert not (folder / "disk/out/result.h5ad").exists()
        resize(2 * needed)
        finish(start(*DEMO, folder / "disk/out"))
        assert_same_results(folder / "calm", folder / "disk/out")
    passed("a disk that filled up at nine points gave one error each time, and then the result")


if __name__ == "__main__":
    n_kills, seed = map(int, (*sys.argv[1:], *("20", "0")[len(sys.argv) - 1 :]))
    with tempfile.TemporaryDirectory() as name:
        scratch, started = Path(name), time.monotonic()
        finish(start(*DEMO, scratch / "calm"))
        seconds = time.monotonic() - started
        full_disk(scratch)
        runs_at_once(scratch)
        a_killed_rerun_keeps_the_old_results(scratch, seconds)
        long_training(scratch)
        kills(scratch, seconds, n_kills, random.Random(seed))
