"""Run the demo through a real Slurm, and compare it with a local run. Run this as root.

apt-get install slurmctld slurmd slurm-client munge && python tests/system/slurm.py
"""

import os
import re
import signal
import tempfile
from pathlib import Path

from one_node import ask, cluster
from proving import assert_same_results, finish, passed, start, wait_for

CORES = 2
ON_SLURM = ("--profile", "slurm", "--cores", CORES)
LIGHT = "skip: [supervised, rfphate, tsne, evidence, scoreboard, patterns, panel]\n"


def jobs(out, rule=""):
    """Return what Slurm knows of a folder's jobs, oldest first."""
    lines = ask("scontrol", "--oneliner", "show", "jobs").splitlines()
    found = [dict(re.findall(r"(\w+)=(\S*)", line)) for line in lines]
    own = [job for job in found if job.get("WorkDir") == str(out) and rule in job["Comment"]]
    return sorted(own, key=lambda job: int(job["JobId"]))


def running(out, rule):
    return [job for job in jobs(out, rule) if job["JobState"] == "RUNNING"]


def megabytes(job):
    amount = job["MinMemoryNode"]
    return float(amount[:-1]) * {"M": 1, "G": 1024}[amount[-1]]


def the_demo_survives_a_lost_job(folder):
    finish(start("demo", "-o", folder / "local", "--cores", CORES))
    process = start("demo", "-o", out := folder / "cluster", *ON_SLURM)
    ask("scancel", wait_for(lambda: running(out, "rule_prepare"))[0]["JobId"])
    printed = finish(process)
    assert "Submitted as job" in printed and "Verdict: signal" in printed
    assert_same_results(folder / "local", out)
    passed(f"the demo, as {len(jobs(out))} jobs, equals the local run")
    first, second = jobs(out, "rule_prepare")
    assert abs(megabytes(second) - 2 * megabytes(first)) <= 2
    assert second["TimeLimit"] > first["TimeLimit"]
    passed(f"a lost job came back with {second['MinMemoryNode']} and {second['TimeLimit']}")
    assert not any("TresPerJob" in job for job in jobs(out))
    assert "Nothing to do" in finish(start("demo", "-o", out, *ON_SLURM))
    passed("no job asked for a GPU, and a second run submitted nothing")


def only_training_asks_for_the_gpu(folder, data):
    (folder / "gpu.yaml").write_text(f"{LIGHT}device: cuda\nresources: {{gpu_partition: fast}}")
    out, settings = folder / "gpu", ("--config", folder / "gpu.yaml")
    printed = finish(start("run", data, "-o", out, *settings, *ON_SLURM), status=1)
    assert printed.splitlines()[-1].startswith("error: device is 'cuda', but torch finds 0 GPUs")
    [training] = [job for job in jobs(out) if "TresPerJob" in job or job["Partition"] == "fast"]
    assert "rule_evnet" in training["Comment"] and training["Partition"] == "fast"
    assert "gpu:1" in training["TresPerJob"]
    passed("only training asked for the GPU, and its mistake was told once and not tried again")


def a_series_survives_a_kill(folder, data):
    (folder / "series.yaml").write_text(f"{LIGHT}grid: {{seed: [0, 1]}}")
    out = folder / "a series"
    command = ("run", data, "-o", out, "--config", folder / "series.yaml", *ON_SLURM)
    for ending, status in ((signal.SIGINT, 130), (signal.SIGKILL, -signal.SIGKILL)):
        process = start(*command)
        wait_for(lambda: ask("squeue", "--noheader", "--states=RUNNING"))
        os.killpg(process.pid, ending)
        finish(process, status)
        if ending == signal.SIGINT:
            assert not ask("squeue", "--noheader", "--states=RUNNING,PENDING")
    finish(start(*command))
    assert len((out / "tables/comparison.tsv").read_text().splitlines()) == 3
    alone = ("--config", out / "runs/seed-1/config.yaml", "--cores", CORES)
    finish(start("run", *alone, "-o", folder / "alone"))
    assert_same_results(folder / "alone", out / "runs/seed-1")
    passed("a series, interrupted and then killed, finished and equals a local run")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name, cluster(Path(name) / "slurm", CORES):
        scratch = Path(name).resolve()
        the_demo_survives_a_lost_job(scratch)
        cells = scratch / "it's $(touch hacked).h5ad"
        cells.symlink_to(scratch / "local/result.h5ad")
        only_training_asks_for_the_gpu(scratch, cells)
        a_series_survives_a_kill(scratch, cells)
        assert not list(scratch.rglob("hacked"))
