"""PDD's parts, against known answers."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from pellucid.pdd import entities
from pellucid.pdd.address import Address, overlaps, sizes_of
from pellucid.pdd.binning import Binning, attribute_of
from pellucid.pdd.growth import Search
from pellucid.pdd.residuals import Pairs, pair_residual, pattern_residual
from pellucid.pdd.significance import Tables, across_donors, fisher, holm, within_batches
from pellucid.pdd.spaces import Spaces
from pellucid.pdd.table import Table

seeds = st.integers(0, 10_000)


def addressed(frame):
    table = Table.of(frame)
    binning = Binning.fit(table, np.arange(len(frame)), np.arange(frame.shape[1]), 3)
    return binning, Address.of(binning, table)


@pytest.mark.parametrize(
    ("column", "values", "sizes"),
    [
        (np.arange(1, 31), ["low", "middle", "high"], [10, 10, 10]),
        ([1] * 20 + [*range(2, 12)], ["low", "middle", "high"], [20, 5, 5]),
        ([0] * 10 + [*range(1, 21)], ["absent", "low", "high"], [10, 10, 10]),
        ([0] * 27 + [0.5, 1.5, 2.5], ["absent", "present"], [27, 3]),
        ([0, 1, 2, 3, 4] * 3 + [np.nan], [0, 1, 2, 3, 4], [3] * 5),
    ],
)
def test_bins_are_equal_and_zero_is_a_level(column, values, sizes):
    column = np.array(column, dtype=float)
    attribute = attribute_of("x", column, None, 3)
    codes = attribute.codes(column, None)
    assert attribute.values == values
    assert np.bincount(codes[codes >= 0]).tolist() == sizes
    assert ((codes < 0) == np.isnan(column)).all()


@given(seeds, st.integers(6, 200))
def test_the_address_table_counts_what_the_frame_holds(seed, n_rows):
    frame = pd.DataFrame(np.random.default_rng(seed).choice(["a", "b", None], (n_rows, 4)))
    frame.iloc[0] = "a"
    binning, address = addressed(frame)
    masks = np.array([frame[column] == value for column, value in binning.items])
    assert (address.rows_in(address.bits) == masks).all()
    assert (overlaps(address.bits) == masks.astype(int) @ masks.T).all()


@given(seeds)
def test_a_squared_residual_is_chi_square_on_the_rows_that_have_both_values(seed):
    frame = pd.DataFrame(np.random.default_rng(seed).choice(["a", "b", None], (150, 2)))
    residuals = Pairs.of(addressed(frame)[1]).residuals
    expected = stats.chi2_contingency(pd.crosstab(frame[0], frame[1]), correction=False).statistic
    assert residuals[:2, 2:] ** 2 == pytest.approx(np.full((2, 2), expected))
    assert not residuals[:2, :2].any()


def test_a_longer_patterns_residual_is_habermans_for_two_and_has_variance_1():
    assert pattern_residual(30, np.array([0.4, 0.5]), 100) == pytest.approx(
        pair_residual(30, 40, 50, 100)
    )
    held = np.random.default_rng(0).random((4000, 500, 3)) < [0.3, 0.5, 0.6]
    residuals = pattern_residual(held.all(axis=2).sum(axis=1), held.mean(axis=1), 500)
    assert residuals.std() == pytest.approx(1, abs=0.04)


def test_the_reconstructed_matrices_add_up_to_the_residuals():
    factors = np.random.default_rng(0).normal(size=(8, 3))
    spaces = Spaces.of(factors @ factors.T, 1e-6, 1.96)
    assert spaces.n_kept == 3
    assert sum(map(spaces.reconstructed, range(3))) == pytest.approx(factors @ factors.T)


@given(seeds, st.sampled_from([0.6, 0.8, 0.95]))
def test_no_pattern_is_kept_beside_a_longer_one_that_has_most_of_its_rows(seed, delta):
    rng = np.random.default_rng(seed)
    source = rng.random(400) < 0.3
    held = rng.random((400, 5)) < np.where(source[:, None], rng.uniform(0.7, 1, 5), 0.1)
    _, address = addressed(pd.DataFrame(held))
    found = Search(delta, 6).among(address, [1, 3, 5, 7, 9])
    assert found
    assert [each.observed for each in found] == list(
        sizes_of(address.covers([each.items for each in found]))
    )
    for short, long in combinations(sorted(found, key=lambda each: len(each.items)), 2):
        assert not (set(short.items) < set(long.items) and long.observed >= delta * short.observed)


@given(st.tuples(*[st.integers(0, 3000)] * 4))
def test_fishers_test_is_scipys_where_it_matters_and_never_less(cells):
    a, b, c, d = cells
    ours = fisher(Tables(a, a + b, a + c, a + b + c + d))
    exact = stats.fisher_exact([[a, b], [c, d]], alternative="greater").pvalue
    assert ours >= exact * (1 - 1e-6)
    assert exact > 0.01 or ours == pytest.approx(exact, rel=0.01, abs=1e-290)


def test_holms_correction():
    p = np.array([0.01, 0.04, 0.03, 0.005])
    assert holm(p, np.ones(4)) == pytest.approx([0.03, 0.06, 0.06, 0.02])
    assert holm(p[:2], np.array([1, 9])) == pytest.approx([0.04 / 0.9] * 2)


def test_a_difference_between_batches_is_no_association():
    tables = Tables(*np.array([[81, 1], [90, 10], [90, 10], [100, 100]]))
    assert fisher(tables.pooled()) < 1e-10
    assert within_batches(tables) > 0.5


def test_one_donor_with_many_rows_does_not_outvote_the_others():
    both = np.array([4000, 25, 25, 25])
    halves = np.array([5000, 50, 50, 50])
    assert across_donors(Tables(both, halves, halves, 2 * halves), np.ones((4, 1))) > 0.1
    assert across_donors(Tables(0.8 * halves, halves, halves, 2 * halves), np.ones((4, 1))) < 0.001


def test_statuses_follow_the_papers_definitions():
    counts = np.array([[3, 1, 2, 0, 0, 1], [1, 2, 2, 0, 4, 0], [0] * 6])
    status, class_ = entities.class_status(counts, np.array([0, 0, 0, 0, 0, 2]))
    assert [entities.STATUSES[at] for at in status] == ["Cor", "Inc", "Und", "OL", "Cra", "Und"]
    assert class_.tolist() == [0, 1, -1, -1, 1, -1]


@pytest.mark.parametrize(
    ("with_label", "without_label", "final"),
    [
        *(("Cor", "Inc", "Cor"), ("Cor", "Cra", "Cor"), ("Cra", "Inc", "Cra")),
        *(("Inc", "Cra", "Cra"), ("Inc", "Cor", "Inc"), ("OL", "Cor", "Cor")),
        *(("OL", "Cra", "Cra"), ("Und", "Cor", "Cor"), ("OL", "OL", "OL"), ("Und", "OL", "Und")),
    ],
)
def test_the_integration_rules(with_label, without_label, final):
    codes = (np.array(entities.STATUSES.index(each)) for each in (with_label, without_label))
    assert (without_label if entities.follows_free_run(*codes) else with_label) == final
