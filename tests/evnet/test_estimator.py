import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import torch
from arrays import DEVICES, clusters
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.datasets import load_digits
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from pellucid import EVNet, InputError

X, GROUPS = clusters()
FRAME = pd.DataFrame(X, columns=[f"f{at}" for at in range(X.shape[1])])


@pytest.fixture(scope="module")
def model(device):
    return EVNet(device=device, random_state=0).fit(FRAME)


def separation(embedding, groups):
    return cross_val_score(KNeighborsClassifier(3), embedding, groups).mean()


def test_held_out_digits_land_among_their_own_kind():
    x, y = load_digits(return_X_y=True)
    scores = [
        make_pipeline(reducer, KNeighborsClassifier(15)).fit(x[::2], y[::2]).score(x[1::2], y[1::2])
        for reducer in (EVNet(steps=1, random_state=0), EVNet(random_state=0))
    ]
    assert scores[0] < 0.7 and scores[1] > 0.92


@pytest.mark.parametrize(("n_rows", "n_components"), [(30, 2), (30, 3), (300, 3)])
def test_separates_groups_from_thirty_samples_up(n_rows, n_components):
    x, groups = clusters(n_rows)
    embedding = EVNet(n_components, random_state=0).fit_transform(x)
    assert embedding.shape == (n_rows, n_components)
    assert separation(embedding, groups) == 1
    assert embedding.std(axis=0).min() > 0.1


def test_the_seed_fixes_the_map(model):
    again, other = (EVNet(device=model.device, random_state=s).fit_transform(FRAME) for s in (0, 1))
    np.testing.assert_array_equal(again, model.embedding_)
    assert not np.allclose(other, again, atol=0.1)


def test_fitting_leaves_global_random_state_and_its_input_alone():
    x, state = X.copy(), torch.get_rng_state()
    EVNet(steps=5, random_state=0).fit(x)
    assert torch.equal(state, torch.get_rng_state())
    np.testing.assert_array_equal(x, X)


@given(rows=st.lists(st.integers(0, len(X) - 1), min_size=1, max_size=20))
def test_a_row_lands_in_one_place_whatever_comes_with_it(model, rows):
    np.testing.assert_allclose(model.transform(FRAME.iloc[rows]), model.embedding_[rows], atol=1e-4)


def test_sparse_input_is_placed_as_dense_is(model):
    np.testing.assert_allclose(model.transform(sparse.csc_array(X)), model.embedding_, atol=1e-4)
    assert separation(EVNet(random_state=0).fit_transform(sparse.coo_matrix(X)), GROUPS) == 1


@pytest.mark.parametrize("other", DEVICES)
def test_a_saved_map_loads_on_any_device(model, other, tmp_path):
    model.save(tmp_path / "map")
    loaded = EVNet.load(tmp_path / "map", device=other)
    np.testing.assert_allclose(loaded.transform(FRAME), model.embedding_, atol=1e-4)
    pd.testing.assert_frame_equal(
        loaded.explain_local(FRAME, GROUPS), model.explain_local(FRAME, GROUPS), atol=1e-3
    )


def test_duplicates_and_constant_columns_give_finite_coordinates():
    x = np.repeat(np.column_stack([X[:6, :9], np.ones(6)]), 10, axis=0)
    embedding = EVNet(random_state=0).fit_transform(x)
    assert np.isfinite(embedding).all()
    assert len(np.unique(embedding.round(2), axis=0)) == 6


@pytest.mark.parametrize("options", [{}, {"n_features": 5}, {"architecture": "paper"}])
def test_a_loss_that_turns_nan_is_an_error(options, device, monkeypatch):
    monkeypatch.setattr("pellucid.evnet.batches.Tensor.lerp", lambda rows, *_: rows * torch.nan)
    with pytest.raises(InputError, match="no longer a finite number"):
        EVNet(steps=30, device=device, **options).fit(X)


def test_passes_scikit_learns_checks():
    results = check_estimator(EVNet(steps=3), on_fail=None, on_skip=None)
    failed = [(r["check_name"], r["exception"]) for r in results if r["status"] == "failed"]
    # Some checks set n_components to 1, which no map has.
    assert not [each for each in failed if "n_components is 1" not in f"{each} {each[1].__cause__}"]


def test_works_in_a_pipeline_of_frames():
    steps = make_pipeline(StandardScaler(), EVNet(steps=5)).set_output(transform="pandas")
    assert list(steps.fit_transform(FRAME).columns) == ["evnet0", "evnet1"]


@pytest.mark.parametrize(
    ("options", "x", "message"),
    [
        ({"n_components": 4}, X, "2 or 3"),
        ({"effort": "thorugh"}, X, "did you mean 'thorough'"),
        ({"n_neighbors": 0}, X, "n_neighbors"),
        ({"n_features": 41}, X, "only 40 features"),
        ({"n_features": 0.5}, X, "whole number"),
        ({"architecture": "papre"}, X, "did you mean 'paper'"),
        ({"nu": 0}, X, "nu is 0"),
        ({"device": "cuda:99"}, X, "GPUs"),
        ({"device": "tpu"}, X, "device"),
        ({}, np.ones((30, 4)), "all rows are the same"),
        ({}, X[:3], "minimum of 6"),
        ({}, np.where(X > 7, np.nan, X), "NaN"),
    ],
)
def test_refuses_what_it_cannot_map(options, x, message):
    with pytest.raises(ValueError, match=message):
        EVNet(**options).fit(x)


def test_refuses_other_features_or_groups(model):
    with pytest.raises(ValueError, match="feature names"):
        model.transform(FRAME.iloc[:, ::-1])
    with pytest.raises(InputError, match="40"):
        model.transform(X[:, :5])
    with pytest.raises(InputError, match="two different values"):
        model.explain_local(FRAME, np.zeros(len(X)))


def test_imports_without_anndata_scanpy_or_snakemake():
    code = "import sys; from pellucid import EVNet; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert {"anndata", "scanpy", "snakemake"}.isdisjoint(loaded)
