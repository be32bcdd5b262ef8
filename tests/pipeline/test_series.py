"""Many runs from one settings file."""

import json

import pandas as pd
import pytest
import yaml
from support import ROOT, cells, command, patients, saved, steps_of

from pellucid import InputError
from pellucid.workflow.series import members_of, overridden, resolve_any
from pellucid.workflow.settings import read_config

TWO = {"a": {"input": "/a"}, "b": {"input": "/b", "label": "own", "evnet": {"effort": "thorough"}}}


def configs(given, **options):
    return {each.name: each.config for each in members_of(resolve_any(overridden(given, options)))}


def test_a_data_set_overrides_the_top_and_the_grid_overrides_both():
    grid = {"seed": ["1", 2], "evnet": {"nu": "1e-2"}}
    found = configs({"label": "shared", "seed": 9, "datasets": TWO, "grid": grid})
    assert list(found) == [f"{name}_seed-{seed}_nu-1e-2" for name in "ab" for seed in (1, 2)]
    first, *_, last = found.values()
    assert (first["label"], first["seed"], first["evnet"]["effort"]) == ("shared", 1, "default")
    assert (last["label"], last["seed"], last["evnet"]["nu"]) == ("own", 2, 0.01)
    assert last["evnet"]["effort"] == "thorough" and last["input"] == ["/b"]


def test_the_commands_options_override_everything():
    found = configs({"datasets": TWO, "grid": {"seed": [1, 2]}}, seed=5, label="typed")
    assert {name: (c["seed"], c["label"]) for name, c in found.items()} == dict.fromkeys(
        "ab", (5, "typed")
    )


def test_the_papers_grid_has_twenty_runs():
    found = configs(read_config(ROOT / "config/examples/evnet_grid.yaml"), input=["/cells.h5ad"])
    assert len({(c["evnet"]["nu"], c["evnet"]["n_neighbors"]) for c in found.values()}) == 20


def test_values_become_safe_and_different_folder_names():
    found = configs({"input": "/x", "grid": {"label": ["../a b", "$(x)", "größe", "große", None]}})
    assert len(found) == 5 and all(name.isascii() and not set(name) & set("/ $(") for name in found)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"datasets": {"../up": {"input": "x"}}}, "names a folder"),
        ({"datasets": ["x"]}, "must be a section"),
        ({"datasets": {"a": {"label": "x"}}}, "has no input"),
        ({"datasets": {"a": {"input": "x"}, "A": {"input": "y"}}}, "two runs would be named"),
        ({"datasets": {"a": {"input": "x", "grid": {"seed": [1]}}}}, "belongs at the top"),
        ({"datasets": {"a": {"input": "x", "lable": "y"}}}, "a: unknown setting 'lable'"),
        ({"input": "x", "grid": {"evnet.mu": [1]}}, "did you mean 'evnet.nu'"),
        ({"input": "x", "grid": {"seed": [1, -1]}}, "seed is -1"),
        ({"input": "x", "grid": {"seed": [1, "1"]}}, "lists a value of seed twice"),
        ({"input": "x", "grid": {"seed": []}}, "no values"),
        ({"input": "x", "grid": {"input": ["a", "b"]}}, "under datasets"),
        ({"input": "x", "grid": {"seed": list(range(201))}}, "the limit is 200"),
        ({"input": "x", "gird": {"seed": [1]}}, "did you mean 'grid'"),
    ],
)
def test_a_wrong_series_is_refused_by_name(given, message):
    with pytest.raises(InputError, match=message):
        resolve_any(given)


def test_one_failure_spares_the_other_runs_and_the_table_compares_them(tmp_path):
    saved(cells(), tmp_path, "cells")
    saved(patients(), tmp_path, "people")
    settings = {
        "skip": ["supervised", "rfphate", "tsne", "evidence", "patterns"],
        "datasets": {"cells": {"input": "cells.h5ad"}, "people": {"input": "people.csv"}},
        "grid": {"seed": 3},
    }

    def run(label):
        settings["datasets"]["people"]["label"] = label
        (tmp_path / "c.yaml").write_text(yaml.safe_dump(settings))
        return command("run", "--config", tmp_path / "c.yaml", "-o", tmp_path / "out")

    assert run("outcom").stderr.startswith("error: people_seed-3: --label names 'outcom'")
    assert (tmp_path / "out/runs/cells_seed-3/report.html").exists()
    mended = run("outcome")
    assert "compare" in steps_of(mended) and "cells_seed-3:" not in mended.stdout
    table = pd.read_csv(tmp_path / "out/tables/comparison.tsv", sep="\t", index_col="dataset")
    own = json.loads((tmp_path / "out/runs/people_seed-3/summary.json").read_text())
    assert table["n_obs"].to_dict() == {"cells": 240, "people": 60} and set(table["seed"]) == {3}
    assert table.loc["people", "verdict"] == own["verdict"] and table["verdict"].count() == 1
    assert table.loc["people", "score"] == pytest.approx(own["validation"]["score"], abs=1e-5)
    assert table["evnet_trustworthiness"].between(0.5, 1).all()
    saved(patients(seed=1), tmp_path, "people")
    changed = command("run", "--config", tmp_path / "out/config.yaml", "-o", tmp_path / "again")
    assert "people.csv has changed" in changed.stderr
