import anndata as ad
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist, pdist
from scipy.stats import spearmanr
from sklearn.datasets import make_blobs
from sklearn.manifold import trustworthiness
from sklearn.metrics import roc_auc_score

import pellucid
from pellucid.scoreboard import trust
from pellucid.scoreboard.board import Map, Scoreboard
from pellucid.scoreboard.trust import Trust


def scored(points, maps, **roles):
    roles = pd.DataFrame({"fold": np.arange(len(points)) % 5, **roles})
    return Scoreboard(points, roles)(maps)[0].set_index("map")


def blobs(n_rows=600):
    """Return clusters in 20 dimensions, a true map of them, and their classes."""
    places, classes = make_blobs(
        n_rows, centers=10 * np.mgrid[:2, :3].reshape(2, 6).T, random_state=0
    )
    return (
        np.hstack([places, np.random.default_rng(0).normal(0, 0.3, (n_rows, 18))]),
        places,
        classes,
    )


@given(st.integers(0, 1000), st.integers(32, 150))
def test_the_scores_are_scikit_learns_and_the_papers(seed, n_rows):
    x = np.random.default_rng(seed).normal(size=(n_rows, 6))
    line = scored(x, {"map": Map(x[:, :2])}).iloc[0]
    assert line["trustworthiness"] == pytest.approx(trustworthiness(x, x[:, :2], n_neighbors=15))
    assert line["distance_correlation"] == pytest.approx(spearmanr(pdist(x), pdist(x[:, :2]))[0])
    ranks = [cdist(each, each).argsort(axis=1).argsort(axis=1) for each in (x, x[:, :2])]
    kept = (ranks[0] > 0) & (ranks[0] <= 15) & (ranks[1] <= 15)
    assert line["recall"] == pytest.approx(kept.sum() / (15 * n_rows))
    worst = n_rows * sum(abs(n_rows - 2 * k) / k for k in range(1, 11))
    errors = [(abs(ranks[0] - ranks[1]) / r.clip(1))[r <= 10].sum() for r in ranks]
    assert line["rre"] == pytest.approx(np.mean(errors) / worst)


@pytest.mark.parametrize("max_pairs", [trust.MAX_PAIRS, 0])
def test_rows_that_are_moved_into_another_cluster_get_low_trust(monkeypatch, max_pairs):
    monkeypatch.setattr(trust, "MAX_PAIRS", max_pairs)
    monkeypatch.setattr(trust, "LEAST_ANCHORS", 200)
    x, places, classes = blobs()
    moved = np.arange(600) < 30
    places[moved] = [
        places[30:][classes[30:] != own][at] + 0.01 for at, own in enumerate(classes[moved])
    ]
    own = Trust(x)(places)
    assert roc_auc_score(moved, -own) > 0.95 and np.median(own[~moved]) > 0.85


def test_a_shuffled_map_gets_no_trust_and_a_false_island_little():
    x, places, classes = blobs()
    assert np.mean(Trust(x)(np.random.default_rng(5).permutation(places)) > 0) < 0.1
    island = (classes == 0) & (np.arange(600) % 5 == 0)
    own = Trust(x)(places + 100 * island[:, None])
    assert np.median(own[island]) < 0.5 < np.median(own[classes == 3])


def test_a_map_that_memorised_the_label_is_scored_on_held_out_rows_or_not_at_all():
    rng = np.random.default_rng(0)
    x, y, held_out = rng.normal(size=(1000, 5)), rng.integers(2, size=1000), np.arange(1000) < 300
    places = x[:, :2] + 50 * np.where(held_out, x[:, 2] > 0, y)[:, None]
    maps = {
        "honest": Map(places, True, held_out),
        "untested": Map(places, True),
        "fooled": Map(places, None),
    }
    table = scored(x, maps, label=pd.Categorical(y))
    assert table["saw_label"].tolist() == ["yes", "yes", "unknown"]
    assert table["label_accuracy"].tolist() == pytest.approx(
        [0.5, np.nan, 0.85], abs=0.07, nan_ok=True
    )


def test_a_donors_own_rows_do_not_vouch_for_its_label():
    rng = np.random.default_rng(0)
    donors = np.repeat(np.arange(60), 20)
    x = rng.normal(size=(60, 5))[donors] + rng.normal(0, 0.01, (1200, 5))
    obs = pd.DataFrame({"donor": donors, "ill": donors % 2}).rename(index=str)
    data = ad.AnnData(x, obs, obsm={"X_umap": x[:, :2]})
    fooled, honest = (
        pellucid.tl.map_quality(data, "ill", donor=d)["label_accuracy"][0] for d in (None, "donor")
    )
    assert fooled > 0.95 and honest < 0.7


def test_tl_scores_every_map_of_an_anndata_and_pl_draws_them():
    x, places, classes = blobs(200)
    partial = np.where(np.arange(200)[:, None] < 20, np.nan, places)
    obsm = {"X_umap": partial, "spatial": places, "X_scvi": x[:, :10], "X_flat": np.ones((200, 2))}
    obs = pd.DataFrame({"type": classes, "plate": np.arange(200) % 2}).rename(index=str)
    data = ad.AnnData(x, obs, obsm=obsm)
    pellucid.tl.tsne(data, max_iter=400)
    table = pellucid.tl.map_quality(data, "type", batch="plate")
    assert table["map"].tolist() == ["umap", "tsne"]
    assert (table["label_accuracy"] > 0.95).all() and table["batch_mixing"].between(0.9, 1.1).all()
    assert data.obs["umap_trust"].isna().sum() == 20 and data.obs["tsne_trust"].median() > 0.8
    assert len(pellucid.pl.map_trust(data, show=False).axes) == 2
    sizes = [len(pellucid.pl.tsne(data, c, show=False).axes) for c in ("type", ["type", "0"], None)]
    assert sizes == [1, 2, 20]
