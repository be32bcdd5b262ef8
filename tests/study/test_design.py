"""Labels, folds, and the warnings that come before any training."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from support import cells, proteins, said, saved, study

from pellucid.common.copies import copy_groups, linked
from pellucid.common.folds import assign_folds
from pellucid.study import plasma
from pellucid.study.association import predictability
from pellucid.study.columns import as_label, is_classes

PAIRS = st.lists(st.tuples(st.integers(-1, 8), st.integers(0, 30)), min_size=2, max_size=60)


@given(PAIRS, st.integers(0, 9))
def test_no_donor_and_no_set_of_copies_is_split(pairs, seed):
    donors, copies = np.array(pairs).T
    folds = pd.Series(assign_folds(linked(donors, copies), None, 5, seed))
    assert (folds[donors >= 0].groupby(donors[donors >= 0]).nunique() == 1).all()
    assert (folds.groupby(copies).nunique() == 1).all()


def test_each_fold_gets_its_share_of_each_class():
    donors = np.repeat(np.arange(20), 3)
    label = pd.Series(np.where(donors < 5, "case", "control"), dtype="category")
    folds = assign_folds(donors, label, 5, seed=0)
    assert pd.crosstab(folds, label).to_numpy().tolist() == [[3, 9]] * 5


def test_copies_are_found_in_dense_and_sparse_rows():
    x = np.array([[0, 1], [-0.0, 1], [1, 0], [np.nan, 1], [np.nan, 1]])
    assert copy_groups(x).tolist() == copy_groups(sparse.csr_matrix(x)).tolist() == [0, 0, 1, 2, 2]


def test_duplicates_are_counted_and_share_a_fold(tmp_path):
    data = proteins()
    data.X[30:] = data.X[:10]
    design = study(saved(data, tmp_path))[1]
    folds = design.additions["pellucid_fold"].to_numpy()
    assert (folds[30:] == folds[:10]).all() and "10 rows with the same values" in said(design)


@pytest.mark.parametrize(
    ("values", "classes"),
    [
        ([0, 1, 2] * 5, ["0", "1", "2"]),
        ([1.0, np.nan, 2.0] * 5, ["1", "2"]),
        ([True, False], ["False", "True"]),
        (["Case", "Case", "case ", "Case.", "CTRL", ""], ["CTRL", "Case"]),
        (["AA", "Aa", "aa"], ["AA", "Aa", "aa"]),
        (range(30), None),
        ([0.5, 1.5, 2.5] * 5, None),
    ],
)
def test_a_label_is_read_as_classes_or_as_an_outcome(values, classes):
    label = as_label(pd.Series(values))
    assert (list(label.cat.categories) if is_classes(label) else None) == classes


def test_predictability_runs_from_chance_to_certainty():
    label = pd.Series(["a", "b"] * 50, dtype="category")
    assert predictability(pd.Series([1, 2, 3, 4] * 25), label) == 1
    assert predictability(pd.Series(np.arange(100) // 4), label) == 0


def test_a_sound_design_draws_no_warning(tmp_path):
    data = cells()
    data.obs["run"] = np.arange(240) // 120
    assert (
        study(saved(data, tmp_path), label="type", donor="donor", batch="run")[1].findings.warnings
        == []
    )


def test_each_flaw_of_a_design_is_named(tmp_path):
    data = cells()
    data.obs["kind"] = data.obs["type"].str.upper()
    data.obs["run"] = np.where(np.arange(240) < 180, data.obs["type"], "mixed")
    data.obs.loc[["cell0", "cell1"], ["type", "kind"]] = "rare/odd"
    path = saved(data, tmp_path)
    taken, design = study(path, label="type", batch="run")
    for flaw in ("'donor' repeat", "5 rows: 'rare/odd'", "restated by 'kind'", "confounded"):
        assert flaw in said(design)
    assert taken.data.n_obs == 240
    assert "repeat" not in said(study(path, label="type", donor="none")[1])


@pytest.mark.parametrize("tracks", [True, False])
def test_platelets_in_plasma_are_scored_and_compared_with_the_label(tracks, tmp_path):
    data = proteins()
    names = [*plasma.PLASMA_PROTEINS, *list(plasma.PANELS["platelet"])[:5]]
    data.var["gene"] = [*names, *data.var_names[9:]]
    data.X[:, :4] *= 1e4
    handled_badly = np.arange(40) % 2 == 0 if tracks else np.arange(40) < 10
    data.X[handled_badly, 4:9] *= 8
    design = study(saved(data, tmp_path), label="group")[1]
    score = design.additions["platelet_score"]
    assert score[handled_badly].mean() - score[~handled_badly].mean() == pytest.approx(3, abs=0.3)
    assert ("platelet contamination score tracks the label" in said(design)) == tracks
