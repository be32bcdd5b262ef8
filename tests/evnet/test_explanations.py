import numpy as np
import pandas as pd
import pytest
import torch
from arrays import clusters
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from pellucid import EVNet, InputError
from pellucid.common.regions import find_regions
from pellucid.evnet.attribution import mean_slopes, overall_effects
from pellucid.evnet.evidence import discriminant_accuracy
from pellucid.training.network import Network

X, CODES = clusters()
FRAME = pd.DataFrame(X, columns=[f"f{at}" for at in range(X.shape[1])])
GROUPS = np.array([*"abc"])[CODES]
PLANTED = {group: {f"f{3 * at + k}" for k in range(3)} for at, group in enumerate("abc")}


@pytest.fixture(scope="module")
def model(device):
    return EVNet(device=device, random_state=0).fit(FRAME)


def test_the_whole_map_rests_on_the_planted_features(model):
    assert set(np.argsort(-model.feature_importances_)[:9]) == set(range(9))
    assert model.feature_importances_.sum() == pytest.approx(1)
    towards = model.embedding_[CODES == 0].mean(axis=0) - model.embedding_.mean(axis=0)
    direction = overall_effects(model.mapping_, X)[1][0]
    assert direction @ towards / np.linalg.norm(towards) > 0.7


def test_a_group_is_explained_by_its_planted_features_with_their_direction(model):
    local, signed = (model.explain_local(FRAME, GROUPS, signed=sign) for sign in (False, True))
    for group, planted in PLANTED.items():
        assert set(local[group].nlargest(3).index) == planted
    np.testing.assert_allclose(local.sum(), 1)
    pd.testing.assert_frame_equal(signed.abs(), local)
    assert signed.loc["f0", "a"] > 0 > signed.loc["f0", "b"]


def test_any_set_of_rows_and_rows_without_a_group(model):
    assert set(model.explain_local(FRAME, GROUPS == "b")[True].nlargest(3).index) == PLANTED["b"]
    local = model.explain_local(FRAME, np.where(CODES == 2, np.nan, CODES))
    assert list(local.columns) == [0, 1]
    assert set(local[0].nlargest(6).index) == PLANTED["a"] | PLANTED["b"]


def test_a_transition_names_what_rises_and_what_falls(model):
    signed = model.explain_transition(FRAME, GROUPS, "a", "c", signed=True)
    assert set(signed.nlargest(3).index) == PLANTED["c"]
    assert set(signed.nsmallest(3).index) == PLANTED["a"]
    pd.testing.assert_series_equal(model.explain_transition(FRAME, GROUPS, "a", "c"), signed.abs())


def test_the_path_runs_from_one_centre_to_the_other_and_its_top_steps_go_most_of_the_way(model):
    path = model.transition_path(FRAME, GROUPS, "a", "c", n_steps=6)
    places = path[["evnet_1", "evnet_2"]].to_numpy()
    start, end = (model.embedding_[group == GROUPS].mean(axis=0) for group in "ac")
    np.testing.assert_allclose(places[[0, -1]], [start, end], atol=0.05)
    assert set(path["feature"][1:-1]) == PLANTED["a"] | PLANTED["c"]
    assert np.linalg.norm(places[-2] - end) < 0.1 * np.linalg.norm(start - end)


@given(rows=st.lists(st.integers(0, len(X) - 1), min_size=1, max_size=9), other=st.integers(0, 99))
def test_contributions_add_up_to_the_displacement(model, rows, other):
    x = FRAME.iloc[rows]
    for given_as, baseline in [
        (None, X.mean(axis=0, keepdims=True)),
        (FRAME.iloc[other], X[[other]]),
        (list(X[other]), X[[other]]),
        (sparse.csr_matrix(X[: len(rows)]), X[: len(rows)]),
    ]:
        parts = model.attribute(x, given_as)
        assert parts.shape == (len(rows), 40, 2)
        moved = model.transform(x) - model.transform(baseline)
        np.testing.assert_allclose(parts.sum(axis=1), moved, atol=1e-4)


def test_mean_slopes_are_the_integrated_gradients():
    generator = torch.Generator().manual_seed(0)
    network = Network.random([4, 16, 16, 2], generator)
    start, end = torch.randn(2, 1, 4, generator=generator)
    line = start.lerp(end, torch.linspace(0, 1, 4000)[:, None])
    inputs = network.forward(line)[1]
    sampled = [network.input_gradient(inputs, axis.expand(4000, 2)) for axis in torch.eye(2)]
    found = mean_slopes(network, start, end)[:, 0]
    torch.testing.assert_close(found, torch.stack(sampled).mean(dim=1), atol=0.01, rtol=0)


def test_resetting_the_top_features_takes_rows_out_of_their_group(model):
    tests = model.deletion_test(FRAME, GROUPS, n_top=9)
    assert (tests["moved"] > 5 * tests["moved_control"]).all()
    assert tests["left"].mean() > 0.5 and tests["left_control"].max() < 0.05


def test_top_features_tell_held_out_rows_apart(model):
    x, codes = clusters(seed=1)
    tests = model.held_out_test(FRAME, GROUPS, x, np.array([*"abc"])[codes], n_top=9)
    assert list(tests["against"]) == ["(the rest)"] * 3 + [*"bcc"]
    assert tests["accuracy"].min() > 0.95 and tests["accuracy_control"].median() < 0.6


def test_regions_of_pure_noise_fail_the_held_out_test():
    x = np.random.default_rng(0).normal(size=(240, 1500))
    regions = find_regions(EVNet(random_state=0).fit_transform(x), 3)
    model = EVNet(random_state=0).fit(x[:120])
    tests = model.held_out_test(x[:120], regions[:120], x[120:], regions[120:])
    assert tests["accuracy"].mean() < 0.6


def test_the_discriminant_weighs_both_sides_alike_and_needs_rows_on_each():
    x, first = np.array([[0.0], [1], [2], [10], [11]]), np.arange(5) < 3
    sides = [first, ~first]
    shifted = np.array([[0.0], [1], [2], [3], [11]])
    assert discriminant_accuracy(x, shifted, learned=sides, tested=sides) == 0.75
    assert np.isnan(discriminant_accuracy(x, x, learned=sides, tested=[first, first & ~first]))


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda m: m.explain_local(FRAME, GROUPS == "z"), "other group is empty"),
        (lambda m: m.explain_local(FRAME, GROUPS[:9]), "9 values for 300 rows"),
        (lambda m: m.explain_transition(FRAME, GROUPS, "a", "z"), "'z' is empty"),
        (lambda m: m.explain_transition(FRAME, GROUPS, "a", "a"), "both 'a'"),
        (lambda m: m.attribute(FRAME, X[:2]), "baseline has 2 rows"),
        (lambda m: m.attribute(sparse.csr_matrix((2**24, 40))), "fewer rows at a time"),
    ],
)
def test_refuses_a_question_that_has_no_answer(model, ask, message):
    with pytest.raises(InputError, match=message):
        ask(model)
