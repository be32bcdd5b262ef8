"""PanelSelector, and the selectors and heads behind it."""

import subprocess
import sys

import anndata as ad
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from support import cells, saved

import pellucid
from pellucid import InputError, PanelSelector
from pellucid.panel.heads import fit_heads, softmax, with_intercept
from pellucid.panel.selectors import SELECTORS
from pellucid.panel.shortlist import Shortlist, Wishes
from pellucid.panel.target import Target


def planted(n_rows=100, n_features=300, n_markers=5, shift=1.5, seed=0):
    x, y = np.random.default_rng(seed).normal(size=(n_rows, n_features)), np.arange(n_rows) % 2
    x[:, :n_markers] += shift * y[:, None]
    return x, y


def shortlist(x, y, n_classes, forced=()):
    return Shortlist.of(x, Target(y, n_classes, np.arange(len(y))), Wishes(forced), 10)


def test_finds_planted_markers_and_the_decoys_tell_them_from_the_rest():
    model = PanelSelector().fit(*planted(100, 2000, 10, 1))
    assert model.get_support().sum() == 20 and model.get_support()[:10].sum() >= 8
    assert model.reliable_[:10].sum() >= 7 and model.reliable_[10:].sum() <= 2
    assert 7 <= model.expected_false_ <= 13
    assert model.selection_frequency_[:10].mean() > 10 * model.selection_frequency_[10:].mean()


@pytest.mark.parametrize("yes_or_no", [False, True])
def test_few_markers_of_noise_are_called_reliable(yes_or_no):
    draws = [planted(60, 300, 0, seed=seed) for seed in range(4)]
    fits = [PanelSelector(10).fit(x > 1.3 if yes_or_no else x, y) for x, y in draws]
    assert sum(fit.reliable_.sum() for fit in fits) <= 2


def test_the_automatic_size_stops_when_more_would_not_help():
    model = PanelSelector(None, resample=False).fit(*planted(n_markers=2, shift=3))
    assert set(model.features_) == {0, 1}


def test_predicts_classes_and_outcomes_under_their_own_names_and_units():
    rng = np.random.default_rng(0)
    x, classes = rng.normal(size=(300, 40)), np.array(["a", "b", "c"])[np.arange(300) % 3]
    x[:, :3] += 4 * (classes[:, None] == ["a", "b", "c"])
    outcome = 1000 + 50 * x[:, 7] - 30 * x[:, 8] + rng.normal(0, 5, 300)
    model = PanelSelector(3, resample=False).fit(x[:200], classes[:200])
    assert np.mean(model.predict(x[200:]) == classes[200:]) > 0.95
    np.testing.assert_allclose(model.predict_proba(x).sum(axis=1), 1)
    model = PanelSelector(2, resample=False).fit(x[:200], outcome[:200])
    assert set(model.features_) == {7, 8}
    assert np.abs(model.predict(x[200:]) - outcome[200:]).mean() < 8


def test_sparse_missing_and_rescaled_values_give_the_same_panel():
    x, y = planted()
    model = PanelSelector(5, resample=False)
    holed = np.where(np.random.default_rng(1).random(x.shape) < 0.05, np.nan, x)
    for each in (x, sparse.csr_matrix(x), holed, x * np.geomspace(1e-4, 1e4, 300) + 1e3):
        assert set(model.fit(each, y).features_) == set(range(5))


def test_a_donors_replicates_count_once():
    x, y = planted(40)
    donors = np.repeat(np.arange(40), np.where(np.arange(40) < 3, 25, 2))
    once, often = PanelSelector(8).fit(x, y), PanelSelector(8).fit(x[donors], y[donors], donors)
    assert list(once.features_) == list(often.features_)
    np.testing.assert_allclose(once.selection_frequency_, often.selection_frequency_)


def test_features_are_forced_in_and_kept_out_and_a_twin_is_not_chosen():
    x, y = planted()
    frame = pd.DataFrame(x).add_prefix("P").assign(twin=lambda own: -2 * own["P1"])
    model = PanelSelector(5, include=["P200"], exclude=["P0"]).fit(frame, y)
    assert model.features_[0] == 200 and not model.reliable_[200]
    assert len({"P1", "twin"} & set(names := model.get_feature_names_out())) == 1
    assert {"P2", "P3", "P4"} < set(names) and model.selection_frequency_[0] == 0


def test_inside_scikit_learns_folds_noise_scores_at_chance():
    x, y = planted(80, 500, 0)
    steps = make_pipeline(clone(PanelSelector(10, resample=False)), LogisticRegression())
    assert cross_val_score(steps, x, y, scoring="roc_auc").mean() < 0.7


@pytest.mark.parametrize(
    ("options", "change", "said"),
    [
        ({"n_features": 0}, {}, "n_features is 0"),
        ({"include": ["P9999"]}, {}, "include names 'P9999'"),
        ({"include": [1], "exclude": [1]}, {}, "include names too"),
        ({"n_features": 1, "include": [1, 2]}, {}, "cannot hold"),
        ({}, {"y": np.zeros(100)}, "too few"),
        ({}, {"groups": np.arange(100) % 4}, "three donors"),
        ({}, {"groups": [1, 2]}, "one donor for each"),
        ({}, {"y": None}, "requires y"),
    ],
)
def test_mistakes_are_named(options, change, said):
    x, y = planted()
    with pytest.raises(InputError, match=said):
        PanelSelector(**options).fit(x, **{"y": y} | change)


def test_needs_no_single_cell_libraries():
    code = "import sys; from pellucid import PanelSelector; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert {"anndata", "scanpy", "snakemake", "torch"}.isdisjoint(loaded)


@pytest.mark.parametrize("name", sorted(SELECTORS.keys() - {"plain_only"}))
def test_each_selector_ranks_the_forced_feature_and_then_each_class_marker(name):
    y = np.arange(600) % 4
    x = np.random.default_rng(0).normal(size=(600, 60))
    x[:, :4] += 2.5 * (y[:, None] == np.arange(4))
    listed = shortlist(x, y, 4, (50,))
    ranked = listed.features[SELECTORS[name](listed, 5, 0.1, 0)]
    assert ranked[0] == 50 and set(ranked[1:]) == {0, 1, 2, 3}


def test_forward_selection_takes_the_feature_that_cancels_noise():
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(300, 30)), rng.normal(size=300)
    x[:, 0] = y + x[:, 1]
    listed = shortlist(x, y, 0)
    assert list(listed.features[SELECTORS["forward"](listed, 2, 0.01, 0)]) == [0, 1]


@given(st.integers(0, 1000), st.floats(0.01, 3))
def test_every_sizes_head_is_scikit_learns_ridge(seed, ridge):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(40, 6)) @ rng.normal(size=(6, 6))
    listed = shortlist(x, y := x[:, 0] + rng.normal(size=40), 0)
    heads = fit_heads(listed, np.arange(6), sizes := np.array([2, 5]), ridge)
    for at, size in enumerate(sizes):
        own = listed.values[:, :size]
        expected = Ridge(ridge * 40).fit(own, y).coef_
        np.testing.assert_allclose(heads[1 : size + 1, at, 0], expected / (own @ expected).std())
        np.testing.assert_allclose(heads[size + 1 :, at], 0, atol=1e-12)


def test_the_softmax_head_is_scikit_learns():
    y = np.repeat([0, 1, 2], [200, 60, 40])
    x = np.random.default_rng(0).normal(size=(300, 4)) + np.eye(4)[y]
    listed = shortlist(x, y, 3)
    weights = fit_heads(listed, np.arange(4), np.array([4]), 0.1)[:, 0]
    expected = LogisticRegression(C=3 / 0.1 / 300, class_weight="balanced").fit(listed.values, y)
    found = softmax(with_intercept(listed.values) @ weights)
    np.testing.assert_allclose(found, expected.predict_proba(listed.values), atol=0.005)


def test_tl_and_pl_choose_and_draw_a_panel(tmp_path):
    data = cells()
    model = pellucid.tl.panel(data, "TYPE", donor="donor", n_features=6, include="g100")
    assert list(data.var_names[data.var["in_panel"]]) == list(data.var_names[model.get_support()])
    again = ad.read_h5ad(saved(data, tmp_path))
    markers = again.uns["panel"]["markers"]
    assert markers.index[0] == "G100" and all(int(name[1:]) < 15 for name in markers.index[1:])
    assert [f"type {int(name[1:]) // 5}" for name in markers.index[1:]] == list(
        markers["class"][1:]
    )
    assert pellucid.pl.panel(again, show=False).axes[0].get_yticklabels()[0].get_text() == "G100"
    data.obs["ill"] = data.obs["donor"].isin(["d0", "d1", "d2"])
    with pytest.raises(InputError, match="values of 'donor' repeat"):
        pellucid.tl.panel(data, "ill")
