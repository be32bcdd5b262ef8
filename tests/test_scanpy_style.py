"""`pellucid.tl` and `pellucid.pl`."""

from pathlib import Path

import anndata as ad
import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from support import cells, saved

from pellucid import InputError, pl, tl

RAISED = [{f"gene {5 * at + gene}" for gene in range(5)} for at in range(3)]
OLD_RUNS = sorted(Path(__file__).parent.glob("stored/format-1/*"))


@pytest.fixture(scope="module")
def fitted(tmp_path_factory):
    data = cells()
    data.X = data.X.log1p()
    data.var["symbol"] = [f"gene {at}" for at in range(120)]
    data.var["highly_variable"] = np.arange(120) < 100
    tl.evnet(data)
    tl.evnet(data, label="type", donor="donor", n_features=15, n_components=3)
    return saved(data, tmp_path_factory.mktemp("fitted"))


@pytest.fixture
def data(fitted):
    return ad.read_h5ad(fitted)


def texts(figure):
    return {text.get_text() for text in figure.findobj(matplotlib.text.Text)}


def test_a_map_is_stored_with_its_regions_and_importance(data):
    assert pd.crosstab(data.obs["evnet_region"], data.obs["type"]).max().tolist() == [80] * 3
    assert not data.var["evnet_importance"][100:].any()
    assert set(tl.explain_global(data)["name"][:15]) == set.union(*RAISED)
    assert (data.var["evnet_supervised_importance"] > 0).sum() == 15


def test_explains_a_column_a_mask_and_a_list_of_names(data):
    table = tl.explain_local(data, "Type").query("group == 'type 1' and direction == 'up'")
    assert set(table["name"][:5]) == RAISED[1]
    is_one = (data.obs["type"] == "type 1").to_numpy()
    means = data.X[is_one][:, 5].mean(), data.X[~is_one][:, 5].mean()
    line = table.set_index("feature").loc["G5"]
    assert (line["mean_in_group"], line["mean_elsewhere"]) == pytest.approx(means, rel=1e-4)
    assert data.varm["evnet_local_type"].shape == (120, 3)
    for rows in (is_one, data.obs_names[is_one]):
        table = tl.explain_local(data, rows).query("group == 'selected' and direction == 'up'")
        assert set(table["name"][:5]) == RAISED[1]


def test_explains_the_way_between_groups_or_sets_of_rows_even_in_a_subset(data):
    data = data[:90, ::-1].copy()
    masks = [data.obs["type"] == name for name in ("type 0", "type 2")]
    for ends in (("type 0", "type 2", "type"), masks):
        path = tl.explain_transition(data, *ends)[1:11].groupby("direction")["name"].agg(set)
        assert path.to_dict() == {"down": RAISED[0], "up": RAISED[2]}


def test_two_rows_contributions_differ_by_the_gap_between_them(data):
    sums = (
        tl.attribute(data, ["cell0", "cell1"], n_top=3).groupby("row")[["evnet_1", "evnet_2"]].sum()
    )
    gap = np.diff(data.obsm["X_evnet"][:2], axis=0)
    np.testing.assert_allclose(np.diff(sums, axis=0), gap, atol=1e-4)


def test_a_new_map_drops_the_old_ones_explanations(data):
    tl.explain_local(data)
    tl.explain_local(data, "type")
    tl.regions(data, 4)
    assert list(data.varm) == ["evnet_local_type"]
    tl.evnet(data, steps=30)
    assert not data.varm


def test_both_tests_run_on_annotated_data(data):
    assert tl.deletion_test(data).eval("moved > 2 * moved_control").all()
    assert tl.held_out_test(data, "type", donor="donor")["accuracy"].min() > 0.95


def test_figures_name_the_features(data, tmp_path):
    figures = [
        pl.explain_global(data, show=False),
        pl.explain_global(data, key="evnet_supervised", show=False),
        pl.explain_local(data, "type", show=False, save=tmp_path / "local.pdf"),
        pl.explain_transition(data, "type 0", "type 2", "type", show=False),
        pl.attribute(data, "cell0", show=False),
        pl.evnet(data, "gene 0", show=False),
    ]
    assert all(any(text.endswith("gene 0") for text in texts(figure)) for figure in figures)
    assert (tmp_path / "local.pdf").read_bytes().startswith(b"%PDF")
    assert "The gate: 100 features to 15" in texts(
        pl.gate(data, key="evnet_supervised", show=False)
    )


def test_rfphate_is_stored_drawn_and_returned(data, tmp_path):
    model = tl.rfphate(data, "Type", donor="donor", n_estimators=30)
    np.testing.assert_array_equal(model.transform(data.X[:5, :100]), data.obsm["X_rfphate"][:5])
    data = ad.read_h5ad(saved(data, tmp_path))
    assert data.uns["rfphate"] == {"label": "type", "metric": "balanced_accuracy", "score": 1}
    assert "type 0 (80)" in texts(pl.rfphate(data, show=False))
    assert set.union(*RAISED) <= texts(pl.rfphate_importance(data, show=False))


def test_a_supervised_map_is_drawn_with_held_out_rows_only(data, monkeypatch):
    matplotlib.use("agg")
    monkeypatch.setattr(pyplot, "show", lambda: None)
    pl.evnet(data, "type", key="evnet_supervised")
    drawn = pyplot.gcf().axes[0].collections[0].get_offsets()
    pyplot.close("all")
    assert len(drawn) == data.obs["evnet_supervised_held_out"].sum() == 80


@pytest.mark.parametrize("run", OLD_RUNS, ids=lambda run: run.name)
def test_explains_a_result_of_the_first_format(run):
    data = ad.read_h5ad(run / "result.h5ad")
    with pytest.raises(InputError, match=r"tl\.attach"):
        tl.explain_local(data)
    stored = data.varm["evnet_local"].copy()
    tl.attach(data, run)
    tl.explain_local(data)
    # The lines between rows are drawn at random, and only the first region's draws are the same.
    np.testing.assert_allclose(data.varm["evnet_local"]["0"], stored["0"], atol=1e-4)


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda d: tl.explain_local(d, d.obs["type"] == "B"), "empty group"),
        (lambda d: tl.explain_local(d, []), "empty group"),
        (lambda d: tl.explain_local(d, ["cell0", "celll"]), "'celll'"),
        (lambda d: tl.explain_transition(d, "0", "9"), "'9' is empty"),
        (lambda d: tl.explain_transition(d, ["cell0"], ["cell0", "cell1"]), "share 1"),
        (lambda d: tl.explain_local(d[:, 1:].copy()), "lacks: 'G0'"),
        (lambda d: (setattr(d, "X", d.X * 3), tl.explain_local(d)), "values have changed"),
        (lambda d: tl.evnet(d, n_features=101), "only 100 features"),
        (lambda d: tl.evnet(d, layer="logs"), "no layer 'logs'"),
        (lambda d: pl.attribute(d, d.obs["type"] == "type 0"), "up to 12 rows, not 80"),
        (lambda d: pl.gate(d), "has no gate"),
    ],
)
def test_refuses_what_it_cannot_explain(data, ask, message):
    with pytest.raises(InputError, match=message):
        ask(data)
