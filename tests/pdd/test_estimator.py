"""PDD as a classifier, a judge of labels, and an estimator."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.metrics import average_precision_score
from sklearn.model_selection import StratifiedKFold, cross_val_score
from support import SHARED, needs_shared

from pellucid import PDD, InputError
from pellucid.pdd.stored import TABLES


def patients(n_rows=400, seed=0):
    rng = np.random.default_rng(seed)
    ill = rng.random(n_rows) < 0.4
    frame = pd.DataFrame(
        {
            "marker": rng.normal(2.5 * ill, 1),
            "second": rng.normal(2.5 * ill, 1),
            "fever": np.where(ill ^ (rng.random(n_rows) < 0.1), "yes", "no"),
            "age": rng.integers(20, 90, n_rows),
        },
        [f"p{at}" for at in range(n_rows)],
    )
    return frame, np.where(ill, "ill", "well")


@pytest.fixture(scope="module")
def fitted():
    return PDD().fit(*patients())


def test_predicts_new_rows_and_names_the_patterns_that_decided(fitted):
    frame, truth = patients(seed=1)
    assert np.mean(fitted.predict(frame) == truth) > 0.93
    clear = pd.DataFrame({"age": [50], "fever": ["yes"], "second": [np.nan], "marker": [4.0]})
    why = fitted.explain(clear).iloc[0]
    assert (why["predicted"], why["runner_up"]) == ("ill", "well")
    assert {"marker high", "fever = yes"} <= set(why["patterns"].split("; "))


def test_a_row_is_judged_the_same_among_any_others(fitted):
    frame = patients(seed=1)[0]
    part = frame.iloc[[7, 3], ::-1]
    assert fitted.predict_proba(part) == pytest.approx(fitted.predict_proba(frame)[[7, 3]])
    assert (fitted.cluster(part) == fitted.cluster(frame)[[7, 3]]).all()
    unknown = pd.DataFrame({"marker": [None], "second": [None], "fever": ["?"], "age": [None]})
    assert fitted.predict_proba(unknown).tolist() == [[0.5, 0.5]]


def test_copies_of_a_column_do_not_count_twice():
    frame, y = patients()
    many = frame[["marker"]].assign(**{f"copy{at}": frame["marker"] for at in range(9)})
    one = frame[["marker"]]
    chances = [PDD(max_items=2).fit(each, y).predict_proba(each) for each in (one, many)]
    assert chances[0] == pytest.approx(chances[1], abs=0.02)


def test_a_combination_votes_where_its_values_alone_mislead():
    x = np.random.default_rng(0).integers(2, size=(3000, 6))
    y = x[:, :2].all(axis=1) | x[:, 2:4].all(axis=1)
    why = PDD().fit(x, y).explain(x)
    assert np.mean(why["predicted"] == y) > 0.99
    assert why["patterns"][y].str.contains(" and ").all()


def test_flipped_labels_are_doubted_and_left_as_they_are():
    frame, y = patients()
    flipped = np.arange(len(y)) % 20 == 0
    given_ = pd.Series(np.where(flipped == (y == "ill"), "well", "ill"), frame.index)
    given_.iloc[1] = None
    before = given_.copy()
    model = PDD().fit(frame, given_)
    assert given_.equals(before) and np.isnan(model.label_doubt_[1]) and pd.isna(model.status_[1])
    assert average_precision_score(flipped, np.nan_to_num(model.label_doubt_)) > 0.8
    worst = model.entities_.loc[model.entities_["label_doubt"].idxmax()]
    assert worst["suggested"] != worst["label"] and "marker" in worst["against"]
    assert np.isin(model.status_[flipped], ["Cra", "Inc"]).mean() > 0.8


def test_a_donors_label_is_doubted_as_one():
    rng = np.random.default_rng(0)
    donors = np.repeat(np.arange(20), 30)
    x, y = rng.normal(donors[:, None] % 2, 1, (600, 6)), np.where(donors == 4, 1, donors % 2)
    model = PDD().fit(x, y, donors)
    by_donor = model.entities_.groupby(donors)[["label_doubt", "against"]]
    assert (by_donor.nunique() <= 1).all(axis=None) and model.doubts_donors_
    assert by_donor.first().dropna().index.tolist() == [4]


def test_an_outcome_is_cut_into_thirds():
    frame, _ = patients()
    model = PDD().fit(frame, frame["age"] * 1.5)
    assert model.classes_.tolist() == ["low", "middle", "high"]
    assert (
        model.patterns_["finding"].str.fullmatch(r"age high: \d+ rows, \d+% with age = high").any()
    )


@pytest.mark.parametrize("labelled", [True, False])
@pytest.mark.parametrize("n_rows", [8, 400])
def test_a_saved_model_opens_whole(tmp_path, labelled, n_rows):
    frame, y = patients(n_rows, seed=2)
    model = PDD().fit(frame, y if labelled else None)
    model.save(tmp_path / "model")
    loaded = PDD.load(tmp_path / "model")
    assert set(vars(loaded)) == set(vars(model))
    for name in TABLES:
        tables = (getattr(each, name).reset_index(drop=True) for each in (loaded, model))
        pd.testing.assert_frame_equal(
            *tables, check_dtype=False, check_column_type=False, check_categorical=False
        )
    assert (loaded.predict(frame) == model.predict(frame)).all()
    assert (loaded.transform(frame) == model.transform(frame)).all()
    assert (loaded.cluster(frame) == model.labels_).all()


@given(st.integers(0, 10_000), st.integers(6, 60), st.integers(1, 5), st.booleans())
def test_any_small_table_gives_a_whole_result(seed, n_rows, n_columns, with_donors):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.choice([0, 1, 2.5, 7, np.nan], (n_rows, n_columns)))
    frame["word"], y = np.resize(["a", "b", None], n_rows), np.arange(n_rows) % 2
    donors = rng.integers(7, size=n_rows) if with_donors else None
    model = PDD(random_state=seed).fit(frame, y, donors)
    assert len(model.labels_) == len(model.status_) == len(model.label_doubt_) == n_rows
    assert (model.patterns_["p_value"] <= 0.05).all()
    assert model.predict_proba(frame).sum(axis=1) == pytest.approx(1)
    assert clone(model).fit(frame, y, donors).all_patterns_.equals(model.all_patterns_)


@pytest.mark.parametrize(
    ("mistake", "words"),
    [
        (lambda x, y: PDD(n_bins=1).fit(x), "n_bins is 1"),
        (lambda x, y: PDD(delta=0).fit(x), "delta is 0"),
        (lambda x, y: PDD().fit(x[:3]), "at least 6 rows"),
        (lambda x, y: PDD().fit(x, y[:9]), "one label for each"),
        (lambda x, y: PDD().fit(x, ["ill"] * len(x)), "1 classes"),
        (lambda x, y: PDD().fit(x, y, [1, 2]), "groups has 2 values"),
        (lambda x, y: PDD().fit(x.assign(age=np.inf)), "infinite values in 'age'"),
        (lambda x, y: PDD().fit(x.set_axis(list("aabc"), axis=1)), "names repeat: 'a'"),
        (lambda x, y: PDD().fit(x, y, y, held_out=np.arange(len(x)) < 9), "divides a donor"),
        (lambda x, y: PDD().fit(x, y).predict(x.drop(columns="age")), "lacks: 'age'"),
        (lambda x, y: PDD().fit(x, y).predict(x.assign(age="old")), "'age' held numbers"),
        (lambda x, y: PDD().fit(x).explain(x), "without a label"),
    ],
)
def test_mistakes_are_named(mistake, words):
    with pytest.raises(InputError, match=words):
        mistake(*patients(60))


def test_imports_without_anndata_or_torch():
    code = "import sys; from pellucid import PDD; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert {"anndata", "scanpy", "snakemake", "torch"}.isdisjoint(loaded)


@needs_shared
@pytest.mark.parametrize(
    ("name", "aim"), [("heart_statlog", 0.8), ("breast_wisconsin", 0.96), ("thoracic_surgery", 0.6)]
)
def test_the_papers_tables_are_predicted_well(name, aim):
    frame = pd.read_csv(SHARED / f"data/tab_{name}.csv")
    x, y, folds = (
        frame.iloc[:, :-1],
        frame.iloc[:, -1],
        StratifiedKFold(shuffle=True, random_state=0),
    )
    assert cross_val_score(PDD(), x, y, cv=folds, scoring="balanced_accuracy").mean() >= aim
