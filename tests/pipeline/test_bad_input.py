"""A mistake gives one `error:` line before any training, and nothing is lost."""

import fcntl
import subprocess
import sys

import anndata as ad
import numpy as np
import pytest
from support import cells, command, patients, saved

from pellucid import __version__
from pellucid.layout import LOCK


def refusal(*arguments):
    ended = command(*arguments)
    [line] = ended.stderr.splitlines()
    assert ended.returncode == 1 and line.startswith("error: ")
    assert "Train the map" not in ended.stdout
    return line


def with_infinity():
    data = cells()
    data.X.data[0] = np.inf
    return data


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (ad.AnnData(obs=cells().obs), [], "no matrix"),
        (cells(), ["--label", "typ"], "did you mean 'type'"),
        (with_infinity(), [], "infinite value"),
        (patients(8), [], "too few rows"),
    ],
)
def test_bad_data(data, options, message, tmp_path):
    assert message in refusal("run", saved(data, tmp_path), "-o", tmp_path / "out", *options)
    assert not (tmp_path / "out/result.h5ad").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["absent.h5ad"], "absent.h5ad: No such file"),
        ([], "no data was given"),
        (["x", "--lable", "y"], "--lable"),
        (["x", "--seed", "-1"], "seed"),
        (["x", "--subset", "y"], "COLUMN=VALUE"),
        (["--config", "absent.yaml"], "absent.yaml"),
    ],
)
def test_bad_arguments_leave_no_folder(arguments, message, tmp_path):
    assert message in refusal("run", *arguments, "-o", tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_a_gpu_that_is_not_there(tmp_path):
    ended = command("run", saved(cells(), tmp_path), "-o", tmp_path, "--device", "cuda:99")
    assert ended.stderr.startswith("error: device is 'cuda:99'") and ended.stderr.count("\n") == 1


def test_an_unwritable_folder(tmp_path):
    path = saved(cells(), tmp_path)
    assert "cannot write" in refusal("run", path, "-o", path / "out")


@pytest.mark.parametrize(
    "name", ["report.html", "config.yaml", "work/main/notes", "logs/snakemake.log"]
)
def test_a_users_file_is_never_overwritten(name, tmp_path):
    (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / name).write_text("mine")
    assert "did not write" in refusal("run", saved(cells(), tmp_path), "-o", tmp_path)
    assert (tmp_path / name).read_text() == "mine"


def test_a_run_cannot_replace_its_own_input(tmp_path):
    assert "its own input" in refusal("run", saved(cells(), tmp_path, "result"), "-o", tmp_path)


def test_two_runs_cannot_share_a_folder(tmp_path):
    with (tmp_path / LOCK).open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        assert "another run" in refusal("run", saved(cells(), tmp_path), "-o", tmp_path)


def test_check_reports_without_writing_anything(tmp_path):
    path = saved(cells(), tmp_path)
    ended = command(
        "check", path, "--label", "type", "--subset", "donor=d0,d1,type=type 0,type 1", cwd=tmp_path
    )
    for fact in (
        "240 rows",
        "leave 54 rows",
        "as counts",
        "2 classes",
        "GB of memory",
        "'donor' repeat",
    ):
        assert fact in ended.stdout
    assert list(tmp_path.iterdir()) == [path]
    assert "did you mean 'type'" in refusal("check", path, "--label", "typ")


def test_help_and_version_load_no_library():
    assert command("--version").stdout == f"pellucid {__version__}\n"
    assert "--donor" in command("run", "--help").stdout
    code = "import sys, pellucid.cli; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert {"numpy", "yaml", "snakemake"}.isdisjoint(loaded)
