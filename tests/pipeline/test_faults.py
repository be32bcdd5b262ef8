"""One run through several faults. `tests/system/faults.py` has many more, at random moments."""

import os
import resource
import shutil
import signal

import pytest
from support import cells, command, saved, steps_of
from system.proving import assert_same_results, finish, start

LIGHT = ("--skip", "tsne,evidence,scoreboard,patterns")


@pytest.fixture(scope="module")
def calm(tmp_path_factory):
    folder = tmp_path_factory.mktemp("faults")
    assert steps_of(command("run", saved(cells(), folder), "-o", folder / "calm", *LIGHT))
    return folder / "calm"


def arguments(calm, out):
    return "run", calm.with_name("data.h5ad"), "-o", out, *LIGHT


def until_step(process, step):
    next(line for line in process.stdout if f"  {step} " in line)
    return process


def test_the_same_command_finishes_after_kills_and_a_full_disk(calm, tmp_path):
    run = arguments(calm, tmp_path)

    def fill_up():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    assert (
        finish(start(*run, preexec_fn=fill_up), 1)
        .splitlines()[-1]
        .startswith("error: there is no space left")
    )
    process = until_step(start(*run), "read")
    assert "another run is using" in command(*run).stderr
    os.killpg(process.pid, signal.SIGINT)
    assert finish(process, 130).endswith("error: interrupted; the same command resumes the run\n")
    # Only the command dies here, and Snakemake and the steps are left to notice.
    process = until_step(start(*run), "explain")
    process.kill()
    finished = steps_of(command(*run))
    finish(process, -signal.SIGKILL)
    assert "publish" in finished and finished.isdisjoint({"read", "evnet"})
    assert_same_results(calm, tmp_path)


def test_work_that_snakemake_has_no_record_of_is_not_trusted(calm, tmp_path):
    out = shutil.copytree(calm, tmp_path / "copy", ignore=shutil.ignore_patterns(".snakemake"))
    (out / "work/main/results/tables/explanations.tsv").write_text("half a ta")
    assert "read" in steps_of(command(*arguments(calm, out)))
    assert_same_results(calm, out)
