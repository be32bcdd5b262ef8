"""Whole runs of the command."""

import hashlib
import json
import re
import shutil
import subprocess
import sys

import anndata as ad
import matplotlib
import numpy as np
import pandas as pd
import pytest
import scanpy as sc
import yaml
from support import ROOT, cells, command, patients, saved, steps_of
from system.proving import assert_same_results

from pellucid import EVNet, Preparation
from pellucid.layout import figure_files, result_files

LABEL = 'cell "type" {x} $(touch hacked)'
HOSTILE_GENE, HOSTILE_CLASS = "=cmd|<b>$x^$", "<script>alert(1)</script>/1"
OPTIONS = ("--label", LABEL, "--donor", "donor")


@pytest.fixture(scope="module")
def first(tmp_path_factory):
    folder = tmp_path_factory.mktemp("a run")
    data = cells()
    data.obs[LABEL] = data.obs.pop("type").replace("type 0", HOSTILE_CLASS)
    data.obs.loc[data.obs_names[:4], LABEL] = None
    data.var_names = [HOSTILE_GENE, *data.var_names[1:]]
    data.obsm["X_pca"], data.uns["note"] = np.ones((240, 2)), "mine"
    data.X = data.X.multiply(np.arange(240)[:, None] != 9).tocsr()
    path = saved(data, folder, "it's {my} $(touch hacked) data")
    checksum = hashlib.sha256(path.read_bytes()).hexdigest()
    ended = command("run", path, "-o", folder / "out", *OPTIONS)
    assert ended.returncode == 0, ended.stderr
    return {"input": path, "out": folder / "out", "ended": ended, "checksum": checksum}


@pytest.fixture
def rerun(first, tmp_path):
    """Run again in the first run's folder, which is put back afterwards."""
    shutil.copytree(first["out"], tmp_path / "backup")
    yield lambda *options: command("run", first["input"], "-o", first["out"], *OPTIONS, *options)
    shutil.rmtree(first["out"])
    shutil.copytree(tmp_path / "backup", first["out"])


def test_leaves_every_result_and_the_input_unchanged(first):
    out = first["out"]
    config = yaml.safe_load((out / "config.yaml").read_text())
    absent = [name for name in result_files(config) if not (out / name).exists()]
    assert absent == ["tables/contributions.tsv", *figure_files("tsne_variables")]
    logs = {log.name.split(".")[0].removesuffix("_0") for log in out.glob("logs/*.main.log")}
    assert logs == steps_of(first["ended"])
    assert first["ended"].stdout.endswith(f"Report: {out / 'report.html'}\n")
    summary = json.loads((out / "summary.json").read_text())
    assert (summary["n_obs"], summary["n_vars"], summary["warnings"]) == (239, 120, [])
    assert hashlib.sha256(first["input"].read_bytes()).hexdigest() == first["checksum"]
    assert summary["input_sha256"] == first["checksum"]
    assert (out / "tables/dropped.tsv").read_text() == "row\treason\ncell9\tno counts\n"


def test_the_result_keeps_the_input_and_plots_in_scanpy(first):
    result = sc.read_h5ad(first["out"] / "result.h5ad")
    source = ad.read_h5ad(first["input"])[result.obs_names]
    assert (result.layers["input"] != source.X).nnz == 0
    assert result.obs[LABEL].isna().sum() == 4 and result.uns["note"] == "mine"
    assert (result.obsm["X_pca_input"] == 1).all() and result.obsm["X_pca"].shape == (239, 50)
    assert (result.obs.groupby("donor", observed=True)["pellucid_fold"].nunique() == 1).all()
    assert result.uns["pellucid"]["input_sha256"] == first["checksum"]
    [by_label] = (frame for key, frame in result.varm.items() if key.startswith("evnet_local_"))
    assert HOSTILE_CLASS.replace("/", "_") in by_label
    matplotlib.use("agg")
    assert sc.pl.embedding(result, "evnet", color="evnet_region", show=False).collections
    assert sc.pl.dotplot(result, ["G5", "G10"], groupby="evnet_region", show=False)


def test_each_types_region_is_explained_by_its_planted_genes(first):
    result = ad.read_h5ad(first["out"] / "result.h5ad")
    table = pd.read_csv(first["out"] / "tables/explanations.tsv", sep="\t", dtype={"region": str})
    for at in (1, 2):
        [region] = result.obs["evnet_region"][result.obs[LABEL] == f"type {at}"].unique()
        raised = table.query("region == @region and direction == 'up'")["feature"][:5]
        assert set(raised) == {f"G{5 * at + gene}" for gene in range(5)}
        assert result.varm["evnet_local"][region].idxmax() in set(raised)


def test_the_saved_model_places_the_input_where_the_result_has_it(first):
    result, model = ad.read_h5ad(first["out"] / "result.h5ad"), first["out"] / "model"
    rows = ad.read_h5ad(first["input"])[result.obs_names]
    features = Preparation.load(model / "preparation.safetensors").transform(rows)
    placed = EVNet.load(model / "evnet.safetensors").transform(features)
    np.testing.assert_allclose(placed, result.obsm["X_evnet"], atol=1e-4)


def test_users_text_stays_text(first):
    page = (first["out"] / "report.html").read_text()
    assert "&lt;script&gt;" in page and "<script>alert" not in page and "<b>" not in page
    assert page.count("<script") == 3 and not re.search(r'src="(?!data:)|https?://', page)
    assert f"\t'{HOSTILE_GENE}\t" in (first["out"] / "tables/explanations.tsv").read_text()
    assert not list(first["out"].parent.rglob("hacked"))


def test_a_second_run_does_nothing_even_with_other_cores(rerun):
    ended = rerun("--cores", "1")
    assert steps_of(ended) == set() and "Nothing to do" in ended.stdout


def test_an_edited_setting_reruns_only_what_depends_on_it(first, rerun):
    config = first["out"] / "config.yaml"
    config.write_text(config.read_text().replace("k: auto", "k: 5"))
    redone = steps_of(rerun("--config", config))
    assert "regions" in redone and redone.isdisjoint({"read", "design", "prepare", "evnet"})
    assert ad.read_h5ad(first["out"] / "result.h5ad").obs["evnet_region"].nunique() == 5


def test_dropping_the_label_keeps_the_map_and_removes_its_figure(first, rerun):
    redone = steps_of(command("run", first["input"], "-o", first["out"], "--donor", "donor"))
    assert "design" in redone and redone.isdisjoint({"read", "prepare", "evnet", "regions"})
    assert not [*first["out"].glob("figures/*_label.*"), *first["out"].glob("[fm]*/*supervised*")]


def test_a_deleted_result_is_published_again(first, rerun):
    (first["out"] / "report.html").unlink()
    assert steps_of(rerun()) == {"publish"} and (first["out"] / "report.html").exists()


def test_a_changed_input_is_read_again_and_a_failure_keeps_the_old_results(first, rerun, tmp_path):
    before = (first["out"] / "result.h5ad").read_bytes()
    shutil.copy2(first["input"], tmp_path / "sound")
    first["input"].write_bytes(first["input"].read_bytes()[:5000])
    ended = rerun()
    shutil.copy2(tmp_path / "sound", first["input"])
    assert "truncated" in ended.stderr and (first["out"] / "result.h5ad").read_bytes() == before


def test_the_recorded_settings_reproduce_the_run(first, tmp_path):
    assert steps_of(command("run", "--config", first["out"] / "config.yaml", "-o", tmp_path))
    assert_same_results(tmp_path, first["out"])


def test_the_recorded_settings_follow_a_moved_input_and_notice_a_changed_one(first, tmp_path):
    config = yaml.safe_load((first["out"] / "config.yaml").read_text())
    moved = shutil.copy(first["input"], tmp_path)
    (tmp_path / "c.yaml").write_text(yaml.safe_dump(config | {"input": moved}))
    assert command("check", "--config", tmp_path / "c.yaml").returncode == 0
    saved(cells(seed=1), tmp_path, first["input"].stem)
    ended = command("run", "--config", tmp_path / "c.yaml", "-o", tmp_path / "out")
    assert "has changed since these settings were recorded" in ended.stderr


def test_a_mixed_table_in_3d_with_a_numeric_label_and_batches_and_no_home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "absent"))
    table = patients(30).rename(columns={"dose": "dose mg/l", "pain": "pain/itch"})
    (tmp_path / "c.yaml").write_text("evnet: {n_components: 3}")
    options = ("--label", "dose mg/l", "--batch", "site", "--config", tmp_path / "c.yaml")
    options += ("--skip", "evidence,tsne")
    ran = steps_of(command("run", saved(table, tmp_path), "-o", tmp_path, *options))
    assert {"mixing", "rfphate", "supervised"} <= ran and "evidence" not in ran
    result = ad.read_h5ad(tmp_path / "result.h5ad")
    assert result.obsm["X_evnet"].shape == (30, 3)
    assert set(result.var["variable"]) == {"age", "outcome", "pain_itch"}
    assert "Do the batches mix?" in (tmp_path / "report.html").read_text()
    assert not (tmp_path / "absent").exists()


def test_plain_snakemake_runs_the_demo_as_a_module(tmp_path):
    settings = {"regions": {"k": 4}, "skip": ["supervised", "rfphate", "tsne", "evidence", "panel"]}
    (tmp_path / "Snakefile").write_text(
        f"module maps:\n    snakefile: {str(ROOT / 'Snakefile')!r}\n"
        f"    config: {settings!r}\n    prefix: 'maps'\n\nuse rule * from maps\n"
    )
    subprocess.run([sys.executable, "-m", "snakemake", "--cores", "2"], cwd=tmp_path, check=True)
    summary = json.loads((tmp_path / "maps/summary.json").read_text())
    assert summary["n_obs"] == 700 and len(summary["regions"]) == 4
