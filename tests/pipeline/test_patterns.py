"""Patterns through the command, and through `tl` and `pl`."""

import json

import anndata as ad
import numpy as np
import pandas as pd
import pytest
from support import cells, command, saved

import pellucid

QUICK = ("--skip", "supervised,rfphate,evidence,tsne,scoreboard,panel")


def finished(path, out, *options):
    ended = command("run", path, "-o", out, *QUICK, *options)
    assert ended.returncode == 0, ended.stderr
    summary = json.loads((out / "summary.json").read_text())
    return summary, (out / "report.html").read_text(), ended.stdout


def test_a_mixed_table_gives_findings_in_its_own_words(tmp_path):
    rng = np.random.default_rng(0)
    ill = np.arange(300) % 2 == 0
    frame = pd.DataFrame(
        {
            "id": [f"p{at}" for at in range(300)],
            "=rash": np.where(ill ^ (rng.random(300) < 0.05), "<b>red</b>", "pale"),
            "marker": np.where(rng.random(300) < 0.2, np.nan, rng.normal(4 * ill, 1)),
            "age": rng.integers(20, 90, 300),
            "state": np.where(ill ^ (np.arange(300) == 10), "ill", "well"),
        }
    )
    summary, page, printed = finished(
        saved(frame, tmp_path), out := tmp_path / "out", "--label", "state"
    )
    table = pd.read_csv(out / "tables/patterns.tsv", sep="\t")
    assert "'=rash = <b>red</b>" in set(table["pattern"])
    assert table["region_share"].between(0, 1).all() and (table["p_value"] <= 0.05).all()
    assert "<b>red" not in page and "&lt;b&gt;red" in page and "% ill" in printed
    assert "p10" in [each["name"] for each in summary["patterns"]["suspects"]]
    result = ad.read_h5ad(out / "result.h5ad")
    assert list(result.obs["state"]) == list(frame["state"])
    assert result.obs.loc["p10", "pdd_status"] == "Cra"
    assert pellucid.pl.pdd(result, show=False).axes
    stored = pellucid.PDD.load(out / "model/pdd.safetensors")
    assert np.mean(stored.predict(frame) == frame["state"]) > 0.9
    again = pellucid.tl.pdd(result, "state")
    assert list(again.patterns_["finding"]) == list(stored.patterns_["finding"])


def test_too_few_donors_confirm_no_link_and_the_report_says_why(tmp_path):
    data = cells()
    data.obs["group"] = data.obs["donor"].isin(["d0", "d1", "d2"])
    data.X = data.X.multiply(1 + 5 * np.outer(data.obs["group"], np.arange(120) > 110)).tocsr()
    summary, page, _ = finished(
        saved(data, tmp_path), tmp_path / "out", "--label", "group", "--donor", "donor"
    )
    assert (summary["patterns"]["n_linked"], summary["patterns"]["unit"]) == (0, "donor")
    assert "too few donors can be held out" in page and "Which labels look wrong" not in page


def test_no_pattern_is_a_result(tmp_path):
    noise = pd.DataFrame(np.random.default_rng(0).normal(size=(100, 8))).add_prefix("x")
    _, page, _ = finished(saved(noise, tmp_path), out := tmp_path / "out")
    assert "No pattern found." in page
    assert pd.read_csv(out / "tables/patterns.tsv", sep="\t").empty
    result = ad.read_h5ad(out / "result.h5ad")
    assert set(result.obs["pdd_cluster"]) == {"none"}
    with pytest.raises(pellucid.InputError, match="no pattern was confirmed"):
        pellucid.pl.pdd(result)


def test_tl_writes_what_scanpy_can_save(tmp_path):
    data = cells(n_rows=600)
    data.X = data.X.log1p()
    model = pellucid.tl.pdd(data, "TYPE", donor="donor")
    assert set(model.patterns_["label"].dropna()) == set(data.obs["type"])
    assert pd.crosstab(data.obs["pdd_cluster"], data.obs["type"]).max(axis=1).sum() > 570
    reopened = ad.read_h5ad(saved(data, tmp_path))
    pellucid.pl.pdd(reopened[:100], show=False, save=tmp_path / "base.png")
    assert (tmp_path / "base.png").stat().st_size
    pellucid.tl.pdd(data)
    assert "label_doubt" not in data.obs
