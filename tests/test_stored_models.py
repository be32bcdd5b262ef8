"""Models that released versions stored must open in every later one. Never rewrite a fixture."""

import json
from pathlib import Path

import anndata as ad
import numpy as np
import pytest

from pellucid import PDD, RFPHATE, EVNet, InputError, Preparation, SteppedTSNE
from pellucid.common.matrix import to_dense
from pellucid.pdd.annotated import table_of
from pellucid.storage import store

STORED = Path(__file__).with_name("stored")
RUNS = sorted(path.parent for path in STORED.glob("format-*/*/result.h5ad"))


def test_every_format_has_a_fixture():
    versions = {
        json.loads((run / "model/manifest.json").read_text())["format_version"] for run in RUNS
    }
    assert versions == set(range(1, store.FORMAT_VERSION + 1))


@pytest.mark.parametrize("run", RUNS, ids=lambda run: f"{run.parent.name}-{run.name}")
def test_a_stored_model_gives_its_stored_result(run):
    result = ad.read_h5ad(run / "result.h5ad")
    rows = ad.AnnData(result.layers["input"], result.obs, result.var)
    values = Preparation.load(run / "model/preparation.safetensors").prepare(rows).values
    np.testing.assert_allclose(to_dense(values), to_dense(result.X), atol=1e-4)
    for path in run.glob("model/evnet*"):
        preparation = Preparation.load(path.with_name(path.name.replace("evnet", "preparation")))
        model = EVNet.load(path)
        placed = model.transform(preparation.transform(rows))
        np.testing.assert_allclose(placed, result.obsm[f"X_{path.stem}"], atol=1e-3)
        assert model.get_support().sum() == (model.n_features or model.n_features_in_)
        assert bool(model.n_labelled_) == path.stem.endswith("supervised")


@pytest.mark.parametrize(
    "path", sorted(STORED.glob("format-*/*/model/rfphate*")), ids=lambda p: p.name
)
def test_a_stored_forest_places_old_and_new_rows_as_it_did(path):
    result = ad.read_h5ad(path.parents[1] / "result.h5ad")
    rows = ad.AnnData(result.layers["input"], result.obs, result.var)
    features = Preparation.load(path.with_name("preparation.safetensors")).transform(rows)
    model = RFPHATE.load(path)
    np.testing.assert_array_equal(model.transform(features), result.obsm["X_rfphate"])
    # The fixture keeps, beside the run's own results, where scaled copies of its rows landed.
    np.testing.assert_allclose(model.transform(1.1 * features), result.obsm["new_rows"], atol=1e-4)


def test_a_stored_tsne_and_stored_patterns_treat_rows_as_they_did():
    run = STORED / "format-2/tsne_and_patterns"
    result = ad.read_h5ad(run / "result.h5ad")
    rows = ad.AnnData(result.layers["input"], result.obs, result.var)
    features = Preparation.load(run / "model/preparation.safetensors").transform(rows)
    tsne = SteppedTSNE.load(run / "model/tsne.safetensors")
    np.testing.assert_array_equal(tsne.transform(features), result.obsm["X_tsne"])
    np.testing.assert_allclose(tsne.transform(1.1 * features), result.obsm["new_rows"], atol=1e-2)
    values = Preparation.load(run / "model/preparation_patterns.safetensors").normalise(rows)
    table, pdd = table_of(values, rows.var, rows.obs), PDD.load(run / "model/pdd.safetensors")
    np.testing.assert_allclose(pdd.predict_proba(table), result.obsm["chances"])
    np.testing.assert_array_equal(pdd.label_doubt_, result.obs["label_doubt"])
    assert pdd.transform(table).sum(axis=0).tolist() == pdd.patterns_["support"].tolist() != []
    assert (pdd.cluster(table) == pdd.labels_).all()


def test_a_newer_format_is_refused_with_both_versions(tmp_path, monkeypatch):
    with monkeypatch.context() as future:
        future.setattr(store, "FORMAT_VERSION", 99)
        store.write_model(tmp_path / "map", "evnet", {}, {})
    with pytest.raises(InputError, match=f"format 99.*up to format {store.FORMAT_VERSION}"):
        EVNet.load(tmp_path / "map")


def test_a_damaged_or_wrong_file_is_refused(tmp_path):
    model = RUNS[0] / "model"
    (tmp_path / "map").write_bytes((model / "evnet.safetensors").read_bytes()[:-9])
    with pytest.raises(InputError, match="not a whole Pellucid model"):
        EVNet.load(tmp_path / "map")
    with pytest.raises(InputError, match="kind 'preparation'"):
        EVNet.load(model / "preparation.safetensors")
