import numpy as np
import pytest
import torch
from arrays import clusters
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from pellucid import EVNet
from pellucid.evnet import gating
from pellucid.evnet.gate import Gate

X, GROUPS = clusters(300, 120)


@pytest.fixture(scope="module", params=["fast", "paper"])
def model(request, device):
    return EVNet(2, 9, device=device, architecture=request.param, steps=150, random_state=0).fit(X)


def test_leaves_the_planted_features_open(model):
    assert list(model.get_support(indices=True)) == list(range(9))
    assert model.feature_importances_.max() == 1 and not model.feature_importances_[9:].any()
    assert model.gate_curve_[[0, -1]].tolist() == [120, 9]


def test_a_closed_feature_has_no_effect_at_all(model):
    changed = np.where(model.get_support(), X, 1e6 * X[::-1])
    np.testing.assert_array_equal(model.transform(changed), model.transform(X))
    assert not model.attribute(changed)[:, 9:].any()
    assert not model.explain_local(changed, GROUPS)[9:].any(axis=None)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix])
@pytest.mark.parametrize("column", [0, 50])
def test_a_missing_value_is_refused_whether_its_feature_is_open_or_not(model, form, column):
    with pytest.raises(ValueError, match="NaN"):
        model.transform(form(np.where(np.arange(120) == column, np.nan, X)))


def test_the_gate_is_saved(model, tmp_path):
    model.save(tmp_path / "map")
    loaded = EVNet.load(tmp_path / "map", device="cpu")
    np.testing.assert_array_equal(loaded.get_support(), model.get_support())
    np.testing.assert_array_equal(loaded.gate_curve_, model.gate_curve_)
    np.testing.assert_allclose(loaded.transform(X), model.embedding_, atol=1e-3)
    assert loaded.get_params() == model.get_params() | {"device": "cpu"}


@given(
    n_inputs=st.integers(1, 60),
    share=st.floats(0, 1),
    steps=st.integers(1, 40),
    size=st.sampled_from([0, 1e-12, 1, 1e6]),
)
def test_ends_with_exactly_the_number_asked_for(n_inputs, share, steps, size):
    n_features, generator = max(1, round(share * n_inputs)), torch.Generator().manual_seed(0)
    gate = Gate(n_inputs, n_features, steps, torch.device("cpu"))
    for number in torch.arange(1.0, steps + 1):
        gate.step(size * torch.randn(n_inputs, generator=generator), number)
    assert (gate.weights > 0).sum() == gate.curve[-1] == n_features
    assert (gate.curve.diff() <= 0).all()


@pytest.mark.parametrize("n_features", [None, 20])
def test_finds_twenty_informative_features_among_two_thousand(n_features):
    rng = np.random.default_rng(7)
    x = rng.normal(size=(2000, 2000)) + 2 * (
        np.arange(2000) // 4 == rng.integers(5, size=(2000, 1))
    )
    importance = EVNet(n_features=n_features, random_state=0).fit(x).feature_importances_
    assert (np.argsort(-importance)[:20] < 20).sum() >= 18


def test_wide_sparse_data_trains_the_gate_on_a_sample(monkeypatch):
    for name, value in {"SAMPLED_VALUES": 1, "MIN_SAMPLED_ROWS": 150, "MIN_CANDIDATES": 30}.items():
        monkeypatch.setattr(gating, name, value)
    x = sparse.csr_matrix(np.where(X > 1.5, X, 0))
    model = EVNet(n_features=9, random_state=0).fit(x, GROUPS)
    assert list(model.get_support(indices=True)) == list(range(9))
    assert model.gate_curve_[0] == 120 and model.gate_curve_[1] <= 30


@pytest.mark.parametrize("n_features", [1, 12])
def test_one_feature_or_all_give_a_map(n_features):
    x = np.column_stack([X[:60, :9], np.ones((60, 3))])
    model = EVNet(n_features=n_features, steps=40, random_state=0).fit(x)
    assert model.get_support().sum() == n_features and model.embedding_.std(axis=0).min() > 0.1


def test_without_a_gate_every_feature_is_open():
    model = EVNet(steps=3).fit(np.column_stack([X, np.ones(len(X))]))
    assert model.get_support().all() and model.gate_curve_ is None
