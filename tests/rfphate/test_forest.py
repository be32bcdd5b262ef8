"""The bags, the trees and the proximities, against scikit-learn's forests and the definitions."""

import numpy as np
import pytest
from arrays import clusters
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

from pellucid.rfphate import forest as forests
from pellucid.rfphate.bags import draw_bags, unit_strata
from pellucid.rfphate.extension import choose_prototypes
from pellucid.rfphate.proximity import Proximities, queries
from pellucid.rfphate.scoring import score_with_preparation

X, CLASSES = clusters(90, 12)
X = X + 3 * np.random.default_rng(1).normal(size=X.shape).astype(np.float32)


def proximities_of(forest):
    ends = forest.apply(X) + 1000 * np.arange(forest.n_estimators)
    counts = np.column_stack(
        [np.bincount(bag, minlength=len(X)) for bag in forest.estimators_samples_]
    )
    return Proximities(ends, counts, 1000 * forest.n_estimators)


@pytest.fixture(scope="module")
def classifier():
    return RandomForestClassifier(40, min_samples_leaf=3, oob_score=True, random_state=0).fit(
        X, CLASSES
    )


def test_proximities_times_labels_are_the_out_of_bag_votes(classifier):
    votes = proximities_of(classifier).times(np.eye(3)[CLASSES])
    np.testing.assert_allclose(votes, classifier.oob_decision_function_, atol=1e-6)


def test_proximities_times_an_outcome_are_the_out_of_bag_predictions():
    forest = RandomForestRegressor(40, oob_score=True, random_state=0).fit(X, X[:, 0] ** 2)
    predicted = proximities_of(forest).times(X[:, 0] ** 2)
    np.testing.assert_allclose(predicted, forest.oob_prediction_, rtol=1e-4)


def test_new_rows_proximities_give_the_whole_forests_votes(classifier):
    known = proximities_of(classifier)
    left = queries(classifier.apply(X + 1) + 1000 * np.arange(40), None, known.n_leaves)
    votes = left @ (known.in_bag.T @ np.eye(3)[CLASSES])
    np.testing.assert_allclose(votes, classifier.predict_proba(X + 1), atol=1e-6)


def test_the_kernel_is_symmetric_with_the_papers_self_similarity(classifier):
    known = proximities_of(classifier)
    left, right = known.symmetric_factors()
    plain = known.times(np.eye(len(X)))
    masses = ((known.leaves == known.leaves[0]) * known.counts).sum(axis=0)
    own = (known.counts[0] / masses)[known.counts[0] > 0].mean()
    assert known.self_similarity[0] == pytest.approx(own) and not plain.diagonal().any()
    expected = plain + plain.T + 2 * np.diag(known.self_similarity)
    np.testing.assert_allclose((left @ right).toarray(), expected, atol=1e-6)


def scores_in_noise(seed, numeric):
    """Return the score when features are chosen inside each bag, and when from all rows."""
    rng = np.random.default_rng(seed)
    noise, label = rng.normal(size=(120, 3000)).astype(np.float32), np.arange(120) % 2
    label = label + rng.random(120) if numeric else label

    def select(rows):
        return noise[:, np.argsort(noise[rows].T @ (label[rows] - label[rows].mean()))[:20]]

    return [
        score_with_preparation(prepare, label, np.arange(120), 60, 0, numeric=numeric)[1]
        for prepare in (select, lambda rows: select(rows | True))
    ]


@pytest.mark.parametrize(("numeric", "chance"), [(False, 0.5), (True, 0)])
def test_a_preparation_that_learns_inside_each_bag_finds_nothing_in_noise(numeric, chance):
    honest, leaky = np.mean([scores_in_noise(seed, numeric) for seed in range(8)], axis=0)
    assert abs(honest - chance) < 0.1 and leaky > chance + 0.3


def test_prototypes_are_each_classes_most_typical_rows(classifier):
    known = proximities_of(classifier)
    chosen = choose_prototypes(known, CLASSES, 0.1)
    assert np.bincount(CLASSES[chosen]).tolist() == [3, 3, 3]
    own_votes = classifier.oob_decision_function_[np.arange(len(X)), CLASSES]
    assert own_votes[chosen].min() > np.median(own_votes)


@pytest.mark.parametrize("way", ["plain", "binned", "sparse"])
@pytest.mark.parametrize("numeric", [False, True])
def test_the_stored_trees_send_rows_where_scikit_learn_did(way, numeric, monkeypatch):
    x = np.column_stack([np.where(X > 0, X, 0), X.round()])
    if way != "plain":
        limit = {"binned": "MAX_UNBINNED_ROWS", "sparse": "MAX_DENSE_VALUES"}[way]
        monkeypatch.setattr(forests, limit, 0)
    x = sparse.csr_matrix(x) if way == "sparse" else x
    counts = draw_bags(CLASSES, 9, np.random.default_rng(0))
    forest, leaves, importance = forests.grow(x, CLASSES, counts, 0, numeric=numeric)
    np.testing.assert_array_equal(forest.apply(x), leaves)
    assert leaves.min() == 0 and len(np.unique(leaves)) == forest.n_leaves > 27
    assert importance.sum() == pytest.approx(1)


@given(sizes=st.lists(st.integers(2, 30), min_size=1, max_size=5), n_trees=st.integers(3, 12))
def test_every_bag_is_alike_and_every_unit_is_both_in_and_out(sizes, n_trees):
    rng = np.random.default_rng(0)
    strata = rng.permutation(np.repeat(range(len(sizes)), sizes))
    counts = draw_bags(strata, n_trees, rng)
    assert (counts == 0).any(axis=1).all() and counts.any(axis=1).all()
    for stratum, size in enumerate(sizes):
        assert (counts[strata == stratum].sum(axis=0) == size).all()
        assert np.ptp(np.count_nonzero(counts[strata == stratum], axis=0)) == 0


@given(labels=st.lists(st.integers(0, 3), min_size=6, max_size=30), numeric=st.booleans())
def test_no_unit_is_alone_in_its_stratum(labels, numeric):
    strata = unit_strata(np.arange(len(labels)) // 2, np.array(labels), numeric=numeric)
    assert np.bincount(strata).min() >= 2
