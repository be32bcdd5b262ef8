"""What jobs ask of a cluster, and the environments. `tests/system` runs both for real."""

import os
import re
import subprocess
import sys
import tomllib
from types import SimpleNamespace

import pytest
import yaml
from packaging.requirements import Requirement
from support import ROOT, command

from pellucid import InputError
from pellucid.command.slurm import check_paths
from pellucid.workflow.resources import resources
from pellucid.workflow.settings import resolve

CONDA_NAMES = {"matplotlib-base": "matplotlib", "pytorch": "torch"}
# The command and the explorer need these, and no step does.
NOT_IN_STEPS = {"flask", "jsonschema", "pygments", "snakemake", "snakemake-executor-plugin-slurm"}


def asked(size_mb, attempt, **own):
    found = resources(resolve({"resources": own}), 1000, 2)
    files = SimpleNamespace(size_mb=size_mb)
    return [found[name](None, files, attempt) for name in ("mem_mb", "runtime")]


def test_memory_and_time_follow_the_input_and_grow_with_each_attempt():
    assert asked(0, 1) == [1000, 15] and asked(3000, 1) == [7000, 45]
    assert asked(3000, 3) == [28_000, 180]
    assert asked(0, 1, memory_factor="1.5", time_factor="2") == [1500, 30]


@pytest.mark.parametrize("name", ["a b", "$(x)", "a'b", "-x", "a\n"])
def test_a_name_that_a_shell_would_read_is_refused(name):
    with pytest.raises(InputError, match="partition"):
        resolve({"resources": {"partition": name}})


@pytest.mark.parametrize("name", ["it's", "$HOME", "`x`", "{run}"])
def test_a_folder_that_a_shell_would_read_is_refused(name, tmp_path):
    with pytest.raises(InputError, match="cannot work in a folder"):
        check_paths(tmp_path / name, ["auto"])
    check_paths(tmp_path / "a space", ["cuda"])


def test_without_slurm_the_profile_is_refused_before_anything_is_written(tmp_path):
    ended = command("demo", "--profile", "slurm", cwd=tmp_path, env=os.environ | {"PATH": ""})
    assert "needs sbatch" in ended.stderr and not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("device", "training"),
    [("auto", set()), ("cuda", {"evnet", "evidence", "supervised", "rfphate", "tsne"})],
)
def test_only_training_asks_for_a_gpu_and_only_if_it_is_named(device, training, tmp_path):
    own = {"partition": "plain", "gpu_partition": "fast", "gpu_model": "a100"}
    (tmp_path / "c.yaml").write_text(yaml.safe_dump({"device": device, "resources": own}))
    dry_run = ("--snakefile", ROOT / "Snakefile", "--configfile", "c.yaml", "--dry-run")
    printed = subprocess.check_output(
        [sys.executable, "-m", "snakemake", *dry_run], cwd=tmp_path, text=True
    )
    rules = dict(re.findall(r"(?s)rule (\w+):.*?resources: ([^\n]*)", printed))
    assert len(rules) > 20
    for mark in ("gpu=1", "gpu_model=a100", "slurm_partition=fast", "gpu"):
        assert {rule for rule, text in rules.items() if mark in text} == training


@pytest.mark.parametrize("name", ["cpu", "cuda"])
def test_an_environment_has_the_projects_own_ranges(name):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    wanted = {each.name: each.specifier for each in map(Requirement, project["dependencies"])}
    environment = yaml.safe_load((ROOT / f"envs/{name}.yaml").read_text())
    python, *packages, _, from_pip = environment["dependencies"]
    lines = [*("".join(line.split()[:2]) for line in packages), *from_pip["pip"]]
    found = {
        CONDA_NAMES.get(each.name, each.name): each.specifier for each in map(Requirement, lines)
    }
    assert found == {name: span for name, span in wanted.items() if name not in NOT_IN_STEPS}
    assert environment["channels"] == ["conda-forge"]
    assert (
        python.split()[1].removesuffix(".*")
        in Requirement(f"p{project['requires-python']}").specifier
    )
