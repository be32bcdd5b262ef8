"""What PDD finds in planted tables, and what it must not find."""

import numpy as np
import pandas as pd
import pytest
from planted import RARE_SITES, SOURCES, has_own_unit, protein_family, sources
from scipy import sparse

from pellucid import PDD, InputError


def any_confirmed(model):
    return model.all_patterns_["confirmed"].any()


def replicates(seed, n_donors=24, shift=0.0):
    """Return ten near copies of each donor, a label that is the donor's, and the donors."""
    rng = np.random.default_rng(seed)
    label, donors = np.arange(n_donors) % 2, np.repeat(np.arange(n_donors), 10)
    own = rng.normal(size=(n_donors, 12))
    own[:, :3] += shift * label[:, None]
    return own[donors] + rng.normal(0, 0.2, (len(donors), 12)), label[donors], donors


@pytest.mark.parametrize("noise", [0, 0.1, 0.2])
def test_each_source_gets_a_unit_of_its_own(noise):
    frame, origin = sources(noise)
    model = PDD().fit(frame)
    assert all(has_own_unit(model, each, SOURCES.values()) for each in SOURCES.values())
    commonest = [
        np.bincount(model.labels_[origin == name] + 1).argmax() for name in [*SOURCES, "none"]
    ]
    assert len(set(commonest)) == 5 and commonest[-1] == 0
    assert len(model.patterns_) <= 6


def test_the_figures_of_a_pattern_are_those_of_its_rows():
    frame, _ = sources(0.1)
    model = PDD().fit(frame)
    held = model.transform(frame)
    for rows, (_, found) in zip(held.T, model.patterns_.iterrows(), strict=True):
        each = np.array([frame[column] == value for column, value in found["items"]])
        assert (rows == each.all(axis=0)).all()
        assert (found["support"], found["held_out_support"]) == (
            rows.sum(),
            rows[model.held_out_].sum(),
        )
        chance = each[:, model.held_out_].mean(axis=1).prod()
        assert found["effect_size"] == pytest.approx(rows[model.held_out_].mean() / chance)


def test_a_protein_family_shows_its_classes_and_a_rare_group_of_three():
    frame, classes, patterns, rare = protein_family()
    model = PDD().fit(frame, classes)
    insect = patterns.pop("Insect")
    assert all(has_own_unit(model, each, patterns.values()) for each in patterns.values())
    # Three insects are mined, so one mutation among them hides a site.
    union = model.units_.query("label == 'Insect' and n_confirmed > 0")["items"].iloc[0]
    assert len(set(union) & set(insect.items())) >= 3
    assert [set(items) for items in model.rare_groups_["items"]] == [set(RARE_SITES.items())]
    assert np.flatnonzero(model.entities_["cluster"] == "rare 1").tolist() == sorted(rare)
    assert (model.status_ == "Cor").mean() > 0.95


def test_a_rare_group_of_common_values_is_found():
    model = PDD().fit(sources(rare_values=False)[0])
    listed = [*model.rare_groups_["items"], *model.patterns_["items"]]
    assert set(SOURCES["rare"].items()) in map(set, listed)


def test_independent_columns_and_labels_give_no_pattern():
    models = []
    for seed in range(20):
        rng = np.random.default_rng(seed)
        models.append(PDD().fit(rng.normal(size=(300, 15)), rng.integers(2, size=300)))
    assert sum(map(any_confirmed, models)) <= 2
    assert sum((model.labels_ >= 0).any() for model in models) <= 2
    empty = next(model for model in models if not any_confirmed(model))
    assert empty.patterns_.empty and "items" in empty.patterns_ and set(empty.status_) == {"Und"}


def test_values_that_are_missing_together_are_no_pattern():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(3000, 6))
    x[rng.random(3000) < 0.6, :4] = np.nan
    assert not any_confirmed(PDD().fit(x))


def test_copies_of_rows_confirm_nothing():
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(60, 12)), rng.integers(2, size=60)
    model = PDD().fit(np.tile(x, (6, 1)), np.tile(y, 6))
    assert not any_confirmed(model) and np.mean(model.label_doubt_) > 0.4
    divided = np.arange(360) % 7 < 3
    assert not any_confirmed(PDD().fit(np.tile(x, (6, 1)), np.tile(y, 6), held_out=divided))


def test_rows_that_are_equal_by_chance_all_count():
    rng = np.random.default_rng(0)
    x = rng.integers(2, size=(2000, 6))
    x[:400, 1] = x[:400, 0]
    assert {frozenset(dict(items)) for items in PDD().fit(x).patterns_["items"]} == {
        frozenset({0, 1})
    }


def test_replicates_confirm_a_link_only_if_the_donors_have_it():
    fooled, honest = (
        sum(any_confirmed(PDD().fit(*replicates(seed)[:n_given])) for seed in range(10))
        for n_given in (2, 3)
    )
    assert fooled == 10 and honest <= 1
    x, y, donors = replicates(0, 40, shift=4)
    model = PDD().fit(x, y, donors)
    assert model.patterns_["label_confirmed"].any() and not model.warnings_
    assert not set(donors[model.held_out_]) & set(donors[~model.held_out_])


@pytest.mark.parametrize(("n_donors", "words"), [(4, "With 4 donors"), (8, "link to it")])
def test_too_few_donors_are_said_to_be_too_few(n_donors, words):
    model = PDD().fit(*replicates(0, n_donors, shift=10))
    assert words in model.warnings_[0]
    assert len(model.all_patterns_) and not model.all_patterns_["label_confirmed"].any()


def test_a_label_that_follows_the_batch_is_not_linked():
    rng = np.random.default_rng(0)
    batches = np.arange(600) % 2
    x, y = rng.normal(size=(600, 6)) + 2 * batches[:, None], batches ^ (rng.random(600) < 0.1)
    assert any_confirmed(PDD().fit(x, y))
    assert not any_confirmed(PDD().fit(x, y, batches=batches))


def test_held_out_rows_have_no_part_in_the_search():
    rng = np.random.default_rng(0)
    y, held_out = np.arange(400) % 2, np.arange(400) >= 200
    x = rng.normal(size=(400, 300))
    x[:, 100:104] += 3 * y[:, None]
    other = np.where(held_out[:, None], rng.normal(size=x.shape), x)
    first, second = (PDD(max_features=20).fit(each, y, held_out=held_out) for each in (x, other))
    assert list(first.all_patterns_["items"]) == list(second.all_patterns_["items"])
    assert first.bins_.equals(second.bins_)
    assert set(dict(first.patterns_["items"].iloc[-1])) <= {100, 101, 102, 103}
    assert not any_confirmed(second)


def test_sparse_counts_give_what_dense_ones_do():
    rng = np.random.default_rng(0)
    y = np.arange(600) % 3
    x = np.log1p(rng.poisson(np.where(np.arange(80) // 3 == y[:, None], 3, 0.1)))
    dense, thin = (PDD(max_features=30).fit(each, y) for each in (x, sparse.csr_matrix(x)))
    assert list(dense.patterns_["items"]) == list(thin.patterns_["items"])
    assert dense.patterns_["finding"].str.contains(r"present.*: \d+ rows, \d+% 0").any()


def test_id_like_and_constant_columns_are_left_out_by_name():
    frame = sources()[0].assign(name=[f"p{at}" for at in range(2000)], number=range(2000), site="A")
    model = PDD().fit(frame.assign(patient_id=np.arange(2000) // 2 * 7, empty=np.nan))
    assert set(model.left_out_) == {"name", "number", "site", "patient_id", "empty"}
    assert "'site', 'empty'" in " ".join(model.notes_)
    with pytest.raises(InputError, match="every column is constant or id-like: 'name'"):
        PDD().fit(frame[["name", "site"]])


def test_the_search_stops_at_its_limits_and_says_so():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(2000, 1)) + rng.normal(0, 0.6, (2000, 150)))
    model = PDD().fit(frame)
    assert "stopped at its limits" in model.notes_[-1]
    assert 0 < len(model.patterns_) <= 30 and len(model.all_patterns_) <= 2000
