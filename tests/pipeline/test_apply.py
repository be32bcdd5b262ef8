"""A run with a panel, and `pellucid apply` on its frozen model."""

import json
import shutil
from pathlib import Path

import anndata as ad
import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score
from studies import donors_cells
from support import cells, command, patients, proteins, saved

import pellucid
from pellucid import InputError, Preparation
from pellucid.cli import main
from pellucid.command.apply import apply
from pellucid.placing.familiarity import Familiarity
from pellucid.placing.matching import matches

CASE = "=<script>case</script>/1"
QUICK = ("--skip", "supervised,rfphate,tsne,evidence,scoreboard")
STORED = sorted(Path(__file__).parents[1].glob("stored/format-*/*/model/manifest.json"))


def plasma():
    """Return 120 samples of unequal loading, in which cases have more of the first six proteins."""
    data, rng = proteins(120), np.random.default_rng(1)
    data.obs["group"] = [CASE, "control"] * 60
    data.obs["site"], data.obs["age"] = np.arange(120) // 2 % 2, rng.normal(60, 9, 120)
    data.X[::2, :6] *= 1.4
    data.X *= rng.lognormal(0, 0.5, (120, 1))
    data.var["symbol"] = [f"GENE{at}" for at in range(80)]
    return data


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("panel")
    (folder / "jobs.yaml").write_text("panel: {jobs: 2}")
    ended = command(
        *("run", saved(plasma()[:80].copy(), folder), "-o", folder / "out", "--label", "group"),
        *("--batch", "site", "--covariates", "age", "--panel-size", "6"),
        *("--config", folder / "jobs.yaml", "--skip", "evidence,scoreboard"),
    )
    assert ended.returncode == 0, ended.stderr
    assert "Verdict: signal." in ended.stdout and "Panel of 6: GENE" in ended.stdout
    return folder / "out"


def applied(run, data, folder, **options):
    apply(run, folder / "new", input=[str(saved(data, folder))], **options)
    summary = json.loads((folder / "new/summary.json").read_text())
    return ad.read_h5ad(folder / "new/result.h5ad"), summary


def test_a_run_gives_the_verdict_and_tables_that_agree_with_it(run):
    summary, result = (
        json.loads((run / "summary.json").read_text()),
        ad.read_h5ad(run / "result.h5ad"),
    )
    assert (
        set(summary["panel"])
        == set(result.var_names[:6])
        == set(result.var.query("in_panel").index)
    )
    assert (result.var["selection_frequency"][:6] > 0.5).all()
    found = summary["validation"]
    assert (found["metric"], found["split_by"], found["positive"]) == ("roc_auc", "row", CASE)
    predictions = pd.read_csv(run / "tables/predictions.tsv", sep="\t", index_col="row")
    is_case = predictions["label"] == f"'{CASE}"
    assert roc_auc_score(is_case, predictions["probability"]) == pytest.approx(
        found["score"], abs=0.01
    )
    assert list(predictions["fold"]) == list(result.obs["pellucid_fold"])
    tested = pd.read_csv(run / "tables/differential.tsv", sep="\t")
    assert len(tested) == 80 and tested["effect"][:6].mean() == pytest.approx(np.log2(1.4), abs=0.1)
    assert (
        pellucid.pl.panel(result, show=False).axes[0].get_yticklabels()[0].get_text()[:4] == "GENE"
    )
    page = (run / "report.html").read_text()
    assert "Is the signal real?" in page and "<script>case" not in page


def test_new_samples_get_every_map_and_an_external_score(run, tmp_path):
    new = saved(plasma(), tmp_path)
    ended = command("apply", run, new, "-o", tmp_path / "out", "--exclude", "site=1")
    assert ended.returncode == 0 and "External score on 60 rows" in ended.stdout
    result, first = (ad.read_h5ad(each / "result.h5ad") for each in (tmp_path / "out", run))
    assert set(result.obsm) == set(first.obsm) and result.obs["unfamiliar"].sum() <= 1
    seen = first[first.obs["site"] == 0]
    for key in ("X_evnet", "X_evnet_supervised", "X_pca", "pdd_units"):
        np.testing.assert_allclose(result.obsm[key][:40], seen.obsm[key], atol=1e-3, err_msg=key)
    assert list(result.obs["evnet_region"][:40]) == list(seen.obs["evnet_region"])
    assert np.mean(result.obs["predicted"][40:].astype(str) == result.obs["group"][40:]) > 0.8
    found = json.loads((tmp_path / "out/summary.json").read_text())["validation"]
    assert min(found["score"], found["sensitivity"], found["specificity"]) > 0.85
    assert "<script>" not in (tmp_path / "out/report.html").read_text()


def test_a_row_gets_the_same_among_any_others_and_under_its_symbols(run, tmp_path):
    whole = applied(run, plasma()[80:].copy(), tmp_path)[0]
    one = plasma()[[100], ::-1].copy()
    one.var = pd.DataFrame(index=one.var["symbol"].str.lower().to_numpy())
    alone, summary = applied(run, one, tmp_path)
    for key in whole.obsm:
        np.testing.assert_allclose(alone.obsm[key], whole[[20]].obsm[key], atol=1e-3, err_msg=key)
    assert alone.obs["probability"].iloc[0] == pytest.approx(whole.obs["probability"].iloc[20])
    assert summary["validation"] is None


def test_a_file_of_the_panel_is_scored_as_validation_foretold(run, tmp_path):
    first = json.loads((run / "summary.json").read_text())
    foretold = {each["model"]: each["score"] for each in first["validation"]["baselines"]}
    new = plasma()[80:]
    for assay, extra in (("references", first["panel_references"]), ("alone", [])):
        table = new[:, first["panel"] + extra].to_df().assign(Group=new.obs["group"])
        result, summary = applied(run, table.reset_index(names="id"), tmp_path)
        assert summary["validation"]["score"] == pytest.approx(foretold[assay], abs=0.15)
        assert not result.obsm and result.obs["predicted"].notna().mean() > 0.7
    assert foretold["references"] > 0.95 > 0.85 > foretold["alone"]
    with pytest.raises(InputError, match=f"lacks 1 feature of the panel: '{first['panel'][0]}'"):
        applied(run, table.drop(columns=first["panel"][0]), tmp_path)


def test_rows_on_another_scale_get_no_class(run, tmp_path):
    new = plasma()[80:].copy()
    new.X[:5] = np.log2(new.X[:5])
    new.X[5:10] *= 1e4
    result, summary = applied(run, new[:, :75].copy(), tmp_path)
    assert result.obs["unfamiliar"][:10].all() and result.obs["unfamiliar"][10:].sum() <= 1
    assert (
        result.obs["predicted"][:10].isna().all()
        and "75 of the model's 80" in summary["warnings"][0]
    )


def flip_a_byte(path):
    content = path.read_bytes()
    path.write_bytes(content[:-1] + bytes([content[-1] ^ 1]))


@pytest.mark.parametrize(
    ("name", "damage", "said"),
    [
        ("panel.safetensors", flip_a_byte, "'panel.safetensors' is missing or damaged"),
        ("rfphate.safetensors", Path.unlink, "'rfphate.safetensors' is missing or damaged"),
        ("manifest.json", lambda path: path.write_text("{"), "manifest.json is missing or damaged"),
        (
            "manifest.json",
            lambda path: path.write_text('{"format_version": 99, "pellucid": "9.0"}'),
            "format 99.*upgrade to Pellucid 9.0",
        ),
    ],
)
def test_a_damaged_model_is_named(run, tmp_path, name, damage, said):
    damage(shutil.copytree(run / "model", tmp_path / "copy/model") / name)
    with pytest.raises(InputError, match=said):
        applied(tmp_path / "copy", plasma(), tmp_path)
    assert not (tmp_path / "new").exists()


def test_no_results_are_lost(run, tmp_path, capsys):
    new, before = str(saved(plasma(), tmp_path)), (run / "result.h5ad").read_bytes()
    (tmp_path / "report.html").write_text("mine")
    for out, said in ((run, "holds a run"), (tmp_path, "did not write")):
        assert main(["apply", str(run), new, "-o", str(out)]) == 1
        assert said in capsys.readouterr().err
    assert (run / "result.h5ad").read_bytes() == before
    assert (tmp_path / "report.html").read_text() == "mine"


def test_a_disease_study_without_cell_types_pools_by_region(tmp_path):
    data = donors_cells(0, shift=1, n_donors=20, n_cells=150, n_genes=100)
    is_new = data.obs["donor"].str[1:].astype(int) >= 12
    (tmp_path / "quick.yaml").write_text("evnet: {steps: 100}\nregions: {k: 4}")
    ended = command(
        *("run", saved(data[~is_new].copy(), tmp_path), "-o", tmp_path / "out", *QUICK),
        *("--label", "disease", "--donor", "donor", "--config", tmp_path / "quick.yaml"),
    )
    assert "Verdict: signal." in ended.stdout and " in region " in ended.stdout, ended.stderr
    result, summary = applied(tmp_path / "out", data[is_new].copy(), tmp_path)
    assert summary["validation"]["n_samples"] == 8 and summary["validation"]["score"] > 0.9
    assert (result.obs.groupby("donor", observed=True)["probability"].nunique() == 1).all()


def test_a_tables_categories_are_coded_as_they_were(tmp_path):
    table = patients(240).assign(fever=lambda own: np.where(own["pain"] == "severe", "yes", "no"))
    table = table.assign(outcome=lambda own: (own["pain"] == "severe") * 9 + own["dose"])
    (tmp_path / "order.yaml").write_text("table: {types: {pain: [none, mild, severe]}}")
    ended = command(
        *("run", saved(table, tmp_path), "-o", tmp_path / "out", "--label", "outcome", *QUICK),
        *("--config", tmp_path / "order.yaml"),
    )
    assert ended.returncode == 0, ended.stderr
    rows = np.flatnonzero(table["site"] == "west")[:8]
    new = table.iloc[rows, ::-1].assign(site="WEST").rename(columns=str.upper)
    result, summary = applied(tmp_path / "out", new, tmp_path)
    first = ad.read_h5ad(tmp_path / "out/result.h5ad")[rows]
    np.testing.assert_allclose(result.obsm["X_evnet"], first.obsm["X_evnet"], atol=1e-3)
    assert first.obsm["pdd_units"].any(axis=None)
    np.testing.assert_array_equal(result.obsm["pdd_units"], first.obsm["pdd_units"])
    assert summary["validation"]["metric"] == "spearman" and summary["validation"]["score"] > 0.7
    assert (
        "has not seen 'east'"
        in applied(tmp_path / "out", new.assign(SITE="east"), tmp_path)[1]["warnings"][0]
    )


def test_too_few_donors_give_that_verdict_and_a_model_without_predictions(tmp_path):
    data = cells()
    data.obs["ill"] = data.obs["donor"].isin(["d0", "d1", "d2"])
    options = ("--label", "ill", "--donor", "donor", *QUICK, "--skip", "patterns")
    ended = command("run", saved(data, tmp_path), "-o", out := tmp_path / "out", *options)
    assert "Verdict: too few donors. With 6 donors" in ended.stdout, ended.stderr
    assert json.loads((out / "summary.json").read_text())["validation"]["score"] is None
    assert "There are too few donors to tell" in (out / "report.html").read_text()
    assert applied(out, data, tmp_path)[0].obs["predicted"].isna().all()
    with pytest.raises(InputError, match=r"40 of the model's 120 features.*needs 70%"):
        applied(out, data[:, :40].copy(), tmp_path)


def test_an_unseen_cell_type_is_unfamiliar():
    data = cells(1800, 300)
    is_known = (data.obs["type"] != "type 2").to_numpy()
    training = is_known & (np.arange(1800) < 1350)
    x = Preparation().fit(data[training].copy()).transform(data)
    flags = Familiarity.fit(x[training], np.arange(training.sum()) % 3).unfamiliar(x[1350:])
    assert flags[~is_known[1350:]].mean() > 0.9 > 0.03 > flags[is_known[1350:]].mean()


def test_features_match_by_id_then_ensembl_id_then_symbol():
    ids = [f"ENSG{number:011}" for number in range(4)]
    wanted = pd.DataFrame({"ensembl_id": [*ids, "", ""]}, ["A", "B", "C", "HLA.DR", "CD4+", "D"])
    found = pd.DataFrame(
        {"gene_symbols": ["CD4-", "A", "renamed", "hla-dr", "D", "D"]},
        ["x", ids[2], f"{ids[1]}.7", "y", "d1", "d2"],
    )
    assert list(matches(wanted, found)) == [-1, 2, 1, 3, -1, -1]


@pytest.mark.parametrize("manifest", STORED, ids=lambda path: path.parents[1].name)
def test_a_released_model_places_its_own_rows_as_it_did(manifest, tmp_path):
    first = ad.read_h5ad(manifest.parents[1] / "result.h5ad")
    new = ad.AnnData(first.layers["input"], first.obs, first.var)
    result = applied(manifest.parent, new, tmp_path)[0]
    np.testing.assert_allclose(result.obsm["X_evnet"], first.obsm["X_evnet"], atol=2e-3)
    if "applied_probability" in first.obs:
        np.testing.assert_allclose(
            result.obs["probability"], first.obs["applied_probability"], atol=1e-4
        )
