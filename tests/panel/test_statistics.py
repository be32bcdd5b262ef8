"""Scores, intervals, permutations and the differential test, against known answers."""

from math import comb

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse, stats
from sklearn.cross_decomposition import PLSRegression
from sklearn.metrics import balanced_accuracy_score, roc_auc_score

from pellucid.common.metrics import metric, weighted_metric
from pellucid.panel.baselines import _path
from pellucid.panel.differential import differential, q_values
from pellucid.panel.intervals import interval
from pellucid.panel.pseudobulk import log_cpm
from pellucid.panel.shuffling import Shuffles
from pellucid.panel.target import Target

SEEDS = st.integers(0, 10_000)


def target(values, n_classes=2):
    return Target(np.asarray(values), n_classes, np.arange(len(values)))


def effects(x, label, donors=None, others=None):
    donors = np.arange(x.shape[0]) if donors is None else donors
    others = np.zeros((len(donors), 0)) if others is None else others
    return differential(x, label, donors, others)


@given(SEEDS)
def test_the_metrics_are_the_libraries_own_with_ties_and_weights(seed):
    rng = np.random.default_rng(seed)
    scores, truth, counts = rng.integers(0, 5, (30, 1)), np.arange(30) % 3, rng.integers(1, 4, 30)
    expected = roc_auc_score(truth == 1, scores, sample_weight=counts)
    assert weighted_metric(scores, 1 * (truth == 1), 2, counts[None]) == pytest.approx(expected)
    assert metric(scores % 3, truth, 3) == pytest.approx(balanced_accuracy_score(truth, scores % 3))
    assert metric(scores, truth, 0) == pytest.approx(stats.spearmanr(scores, truth).statistic)


def test_an_interval_counts_donors_and_is_wide_for_a_perfect_few():
    rng, truth = np.random.default_rng(0), np.arange(400) // 20 % 2
    scores = (truth + rng.normal(size=20).repeat(20))[:, None]
    by_row, by_donor = (
        interval(scores, Target(truth, 2, units), widen=1)
        for units in (np.arange(400), np.arange(400) // 20)
    )
    assert by_donor["high"] - by_donor["low"] > 3 * (by_row["high"] - by_row["low"])
    perfect = interval(np.arange(8.0)[:, None], target(np.arange(8) // 4), widen=1)
    assert perfect["score"] == perfect["high"] == 1 and perfect["low"] < 0.65


def test_intervals_hold_the_true_score():
    rng, truth = np.random.default_rng(0), np.arange(50) % 2
    found = [
        interval((truth + rng.normal(size=50))[:, None], target(truth), widen=1) for _ in range(100)
    ]
    assert sum(each["low"] < stats.norm.cdf(0.5**0.5) < each["high"] for each in found) >= 90


@pytest.mark.parametrize(
    ("cases", "controls", "least"), [(4, 4, 2 / 70), (3, 3, 0.1), (3, 4, 1 / 35)]
)
def test_a_small_study_gets_all_its_permutations(cases, controls, least):
    n = cases + controls
    found = Shuffles.of(target(1 * (np.arange(n) < cases)), np.arange(n), np.zeros(n, int), 199, 0)
    assert len(np.unique(found.values, axis=0)) == len(found.values) == comb(n, cases)
    assert found.least_p == pytest.approx(least)


def test_pairs_are_shuffled_within_their_donor():
    found = Shuffles.of(target(np.arange(12) % 2), np.arange(12) // 2, np.zeros(12, int), 199, 0)
    assert len(found.values) == 2**6 and found.least_p == 2 / 64
    assert (found.values.reshape(-1, 6, 2).sum(axis=2) == 1).all()


@given(SEEDS)
def test_shuffles_keep_each_batchs_labels_and_each_donors_set(seed):
    rng = np.random.default_rng(seed)
    donors, strata, values = rng.integers(0, 12, 24), rng.integers(0, 2, 24), rng.permutation(24)
    found = Shuffles.of(target(values, 0), donors, strata, 20, seed).values
    assert (found[0] == values).all()
    sets = [{frozenset(each[donors == donor]) for donor in range(12)} for each in found]
    assert all(each == sets[0] for each in sets)
    assert (np.sort(found[:, strata == 0]) == np.sort(values[strata == 0])).all()


@given(SEEDS)
def test_equal_groups_get_students_test_and_pairs_the_paired_one(seed):
    x, label = np.random.default_rng(seed).normal(size=(16, 3)), target(np.arange(16) % 2)
    for donors, expected in (
        (None, stats.ttest_ind(x[1::2], x[::2])),
        (np.arange(16) // 2, stats.ttest_rel(x[1::2], x[::2])),
    ):
        _, low, high, p, _ = effects(x, label, donors)[:, :, 0]
        np.testing.assert_allclose(
            [low, high, p], [*expected.confidence_interval(), expected.pvalue]
        )


def test_an_effect_is_adjusted_and_uses_only_measured_values():
    rng, label = np.random.default_rng(0), target(np.arange(200) % 2)
    age = label.values + rng.normal(size=200)
    x = np.column_stack([3 * age, 3 * age + 2 * label.values, np.ones(200)]) + rng.normal(
        0, [0.3, 0.3, 0], (200, 3)
    )
    x[:40, 1] = np.nan
    effect, _, _, p, n = effects(x, label, others=age[:, None])[:, :, 0]
    np.testing.assert_allclose(effect, [0, 2, np.nan], atol=0.12)
    assert p[0] > 0.05 and list(n) == [200, 160, 200]
    kept = effects(x[40:, 1:2], label[np.arange(40, 200)], others=age[40:, None])[:, 0, 0]
    np.testing.assert_allclose([effect[1], p[1]], kept[[0, 3]], rtol=1e-6)
    assert np.isnan(effects(x, label, others=label.values[:, None])[0]).all()


def test_a_class_is_set_against_the_mean_of_the_others_in_a_sparse_matrix_too():
    label = target(np.repeat([0, 1, 2], [30, 10, 5]), 3)
    x = np.array([1.0, 3, 8])[label.values, None] + np.random.default_rng(0).normal(
        0, 1e-3, (45, 1)
    )
    for each in (x, sparse.csr_matrix(x)):
        np.testing.assert_allclose(effects(each, label)[0, 0], [-4.5, -1.5, 6], atol=0.01)


@pytest.mark.parametrize(("n_rows", "n_cases", "rate"), [(100, 10, 0.02), (8, 4, 0.5)])
def test_yes_or_no_features_give_no_false_discoveries(n_rows, n_cases, rate):
    x = 1.0 * (np.random.default_rng(0).random((n_rows, 3000)) < rate)
    p = effects(x, target(1 * (np.arange(n_rows) < n_cases)))[3, :, 0]
    assert q_values(pd.Series(p)).min() > 0.05


@given(st.lists(st.floats(0, 1), min_size=1, max_size=20))
def test_q_values_are_scipys(p):
    found = q_values(pd.Series([*p, np.nan]))
    np.testing.assert_allclose(found, [*stats.false_discovery_control(p), np.nan])


def test_a_baseline_is_scikit_learns_partial_least_squares():
    x = np.random.default_rng(0).normal(size=(50, 80))
    y = x[:, 0] + x[:, 1]
    expected = PLSRegression(3).fit(x[:40], y[:40]).predict(x[40:])
    for each in (x, sparse.csr_matrix(x)):
        found = _path(each[:40], target(y[:40], 0), each[40:], 3)[-1, :, 0]
        np.testing.assert_allclose(found, expected, atol=1e-5)


def test_fewer_cells_do_not_shift_a_pooled_profile():
    rng = np.random.default_rng(0)
    deep, shallow = (
        log_cpm(rng.poisson(n, (20_000, 1)), np.full(20_000, n * 1e3)).mean() for n in (50, 5)
    )
    assert abs(deep - shallow) < 0.02
