"""t-SNE and the scoreboard through the command."""

import json

import anndata as ad
import numpy as np
import pandas as pd
import pytest
from sklearn.neighbors import KNeighborsRegressor
from support import ROOT, cells, command, patients, saved, study

import pellucid
from pellucid.workflow.settings import read_config, resolve

QUICK = ("--skip", "supervised,rfphate,evidence,patterns,panel")


def test_a_mixed_table_gets_a_sheet_and_its_copies_one_place(tmp_path):
    frame = patients(50).drop(columns="id")
    config = tmp_path / "config.yaml"
    config.write_text("table: {types: {pain: [none, mild, severe]}}")
    path = saved(pd.concat([frame, frame[:10]]), tmp_path)
    ended = command("run", path, "-o", out := tmp_path / "out", "--config", config, *QUICK)
    assert "Capped t-SNE's perplexity at 16" in ended.stdout, ended.stderr
    result = ad.read_h5ad(out / "result.h5ad")
    assert (result.obsm["X_tsne"][50:] == result.obsm["X_tsne"][:10]).all()
    assert (out / "figures/tsne_variables.pdf").exists()
    sheet = {axes.get_title("left"): axes for axes in pellucid.pl.tsne(result, show=False).axes}
    assert set(sheet) == set(frame)
    assert [text.get_text() for text in sheet["pain"].get_legend().texts] == [
        "none",
        "mild",
        "severe",
    ]
    features = pellucid.Preparation.load(out / "model/preparation.safetensors").transform(
        ad.AnnData(result.layers["input"], var=result.var)
    )
    placed = pellucid.SteppedTSNE.load(out / "model/tsne.safetensors").transform(features)
    assert (placed == result.obsm["X_tsne"]).all()


def test_a_large_input_skips_tsne_and_keeps_and_scores_its_own_maps(tmp_path):
    data = cells(5100, 30)
    data.obsm["X_tsne"] = data.obsm["X_evnet"] = np.random.default_rng(0).normal(size=(5100, 2))
    ended = command("run", saved(data, tmp_path), "-o", out := tmp_path / "out", *QUICK)
    assert ended.returncode == 0, ended.stderr
    assert "tsne.run: always" in " ".join(json.loads((out / "summary.json").read_text())["notes"])
    table = pd.read_csv(out / "tables/map_quality.tsv", sep="\t", index_col="map")
    assert table["saw_label"].to_dict() == {
        "evnet": "no",
        "evnet_input": "unknown",
        "tsne": "unknown",
    }
    trust = ad.read_h5ad(out / "result.h5ad").obs.filter(like="_trust").median()
    assert trust["evnet_input_trust"] == trust["tsne_trust"] == 0 and trust["evnet_trust"] > 0.5


def test_raising_a_weight_orders_the_map_by_that_variable(tmp_path):
    frame = patients(400)
    data = study(saved(frame, tmp_path))[0].data

    def order(weights):
        x = pellucid.Preparation("table", weights=weights).fit_transform(data)
        places = pellucid.SteppedTSNE(random_state=0).fit_transform(x)
        return KNeighborsRegressor(60).fit(places, frame["dose"]).score(places, frame["dose"])

    assert order({}) < 0.3 and order({"dose": 20}) > 0.8


@pytest.mark.parametrize("name", ["titanic", "diamonds"])
def test_the_examples_are_valid_settings(name):
    config = resolve(read_config(ROOT / f"config/examples/{name}.yaml") | {"input": "table.csv"})
    assert config["prepare"]["weights"]


def test_steps_that_leave_no_final_run_are_refused_at_once():
    with pytest.raises(pellucid.InputError, match="step_iter must be below"):
        resolve({"tsne": {"max_iter": 250}})
