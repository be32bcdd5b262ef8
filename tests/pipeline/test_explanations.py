"""The gate, the supervised map and every explanation, through the command."""

import json

import anndata as ad
import numpy as np
import pandas as pd
import pytest
from support import cells, command, patients, saved, study

import pellucid
from pellucid import EVNet, InputError, Preparation

SETTINGS = """
evnet: {n_features: 15}
explain:
  groups: [Age]
  transitions: [{column: type, source: type 1, target: Type 2}, {source: 1, target: 0}]
  rows: [cell7]
"""
RAISED = {f"type {at}": {f"G{5 * at + gene}" for gene in range(5)} for at in range(3)}


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    folder = tmp_path_factory.mktemp("explained")
    data = cells()
    data.obs["age"], data.obs["run"] = np.linspace(20, 80, 240), ["a", "a", "b", "b"] * 60
    (folder / "c.yaml").write_text(SETTINGS)
    options = (
        "--label",
        "type",
        "--donor",
        "donor",
        "--batch",
        "run",
        "--config",
        folder / "c.yaml",
    )
    options += ("--skip", "tsne,patterns,panel")
    ended = command("run", saved(data, folder), "-o", folder / "out", *options)
    assert ended.returncode == 0, ended.stderr
    return folder / "out"


def table(out, name):
    return pd.read_csv(out / f"tables/{name}.tsv", sep="\t", dtype={"source": str, "target": str})


def open_genes(out):
    return set(table(out, "importance").query("importance > 0")["feature"])


def test_the_gate_leaves_most_genes_of_each_type(out):
    # A type's five genes say the same, and a lasso need not keep them all.
    assert len(open_genes(out)) == 15
    assert all(len(genes & open_genes(out)) >= 3 for genes in RAISED.values())
    assert (out / "figures/evnet_gate.pdf").exists()


def test_the_label_and_a_measurement_are_explained_by_group(out):
    groups = table(out, "group_explanations")
    raised = groups.query("column == 'type' and direction == 'up'").groupby("group")["feature"]
    assert all(set(genes[:3]) <= RAISED[name] for name, genes in raised)
    assert list(groups.query("column == 'age'")["group"].unique()) == ["low", "middle", "high"]
    assert ad.read_h5ad(out / "result.h5ad").varm["evnet_local_type"].shape == (120, 3)
    assert (out / "figures/evnet_markers_1_Age.png").exists()


def test_transitions_are_traced_as_asked_and_between_adjacent_regions(out):
    ways = table(out, "transitions")
    asked = ways.query("column == 'type' and 1 <= step <= 6").groupby("direction")["feature"]
    assert set(asked.get_group("up")) <= RAISED["type 2"]
    assert set(asked.get_group("down")) <= RAISED["type 1"]
    pairs = ways.query("column == 'evnet_region' and step == 0")[["source", "target"]]
    assert list(pairs.sum(axis=1)) == ["10", "01", "02", "12"]


def test_a_rows_contributions_add_up_to_its_displacement(out):
    model, result = EVNet.load(out / "model/evnet.safetensors"), ad.read_h5ad(out / "result.h5ad")
    moved = result["cell7"].obsm["X_evnet"] - model.transform(model.mapping_.pca.mean[None])
    parts = table(out, "contributions")[["evnet_1", "evnet_2"]]
    np.testing.assert_allclose(parts.sum(), moved[0], atol=1e-3)


def test_the_explanations_pass_both_tests(out):
    resets = table(out, "deletion_tests").query("column == 'evnet_region'")
    assert (resets["moved"] > 2 * resets["moved_control"]).all()
    assert table(out, "held_out_tests")["accuracy"].min() > 0.95
    assert "Accuracy: all features" in (out / "report.html").read_text()


def test_the_supervised_map_and_its_preparation_never_see_the_held_out_donors(out):
    result = ad.read_h5ad(out / "result.h5ad")
    held_out = result.obs["evnet_supervised_held_out"]
    assert held_out.groupby(result.obs["donor"], observed=True).nunique().max() == 1
    rows = ad.AnnData(result.layers["input"], result.obs, result.var)
    features = Preparation(batch="run").fit(rows[~held_out]).transform(rows)
    stored = Preparation.load(out / "model/preparation_supervised.safetensors").transform(rows)
    np.testing.assert_allclose(stored.toarray(), features.toarray(), atol=1e-5)
    model = EVNet.load(out / "model/evnet_supervised.safetensors")
    assert model.n_labelled_ == len(model.embedding_) == (~held_out).sum() < 240
    np.testing.assert_allclose(
        model.transform(stored), result.obsm["X_evnet_supervised"], atol=1e-4
    )


def test_rfphate_draws_donors_and_its_saved_model_gives_each_row_its_place(out):
    result, summary = (
        ad.read_h5ad(out / "result.h5ad"),
        json.loads((out / "summary.json").read_text()),
    )
    assert (summary["rfphate"]["score"], summary["rfphate"]["drawn_by"]) == (1, "donor")
    top = table(out, "rfphate_importance")[:15].groupby("highest_in")["feature"].agg(set)
    assert top.to_dict() == RAISED and "never saw\n  its donor" in (out / "report.html").read_text()
    rows = ad.AnnData(result.layers["input"], result.obs, result.var)[::3]
    features = Preparation.load(out / "model/preparation.safetensors").transform(rows)
    placed = pellucid.RFPHATE.load(out / "model/rfphate.safetensors").transform(features)
    np.testing.assert_array_equal(placed, result.obsm["X_rfphate"][::3])
    assert pellucid.pl.rfphate(result, show=False).axes[0].get_xlabel() == "RF-PHATE 1"


def test_tl_gives_the_runs_own_explanations_from_its_result(out):
    found = pellucid.tl.explain_local(ad.read_h5ad(out / "result.h5ad"), "type")
    written = table(out, "group_explanations").query("column == 'type'")
    assert list(found["feature"]) == list(written["feature"])
    np.testing.assert_allclose(found["importance"], written["importance"], atol=1e-4)


def test_one_donor_gives_a_run_without_held_out_results(tmp_path):
    data = patients().assign(donor="the only one")
    data.loc[:5, "dose"] = np.nan
    arguments = (
        "run",
        saved(data, tmp_path),
        "-o",
        tmp_path,
        "--label",
        "outcome",
        "--donor",
        "donor",
    )
    assert command(*arguments).returncode == 0
    summary = json.loads((tmp_path / "summary.json").read_text())
    assert "no supervised map: all rows are of one donor" in " ".join(summary["warnings"])
    assert "no RF-PHATE map: the labelled rows come from 1 donor" in " ".join(summary["warnings"])
    assert not [
        *tmp_path.glob("[fmt]*/rfphate*"),
        *tmp_path.glob("[fmt]*/*supervised*"),
        *tmp_path.glob("tables/held_out*"),
    ]
    assert "supervised" not in (tmp_path / "model/manifest.json").read_text()
    result = ad.read_h5ad(tmp_path / "result.h5ad")
    assert "X_evnet_supervised" not in result.obsm
    assert pellucid.tl.attribute(result, "p000")["feature"].isin(["dose"]).any()
    assert "Nothing to do" in command(*arguments).stdout


@pytest.mark.parametrize(
    ("explain", "message"),
    [
        ({"groups": ["tpye"]}, "did you mean 'type'"),
        ({"groups": ["same"]}, "other group is empty"),
        ({"transitions": [{"column": "type", "source": "type 0", "target": "B"}]}, "'B' is empty"),
        ({"transitions": [{"source": "0"}]}, "explain.transitions"),
        ({"rows": ["cell999"]}, "explain.rows names 'cell999'"),
    ],
)
def test_a_wrong_request_is_refused_before_training(explain, message, tmp_path):
    data = cells()
    data.obs["same"] = "x"
    with pytest.raises(InputError, match=message):
        study(saved(data, tmp_path), explain=explain)
