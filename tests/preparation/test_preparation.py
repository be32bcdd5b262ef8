import anndata as ad
import numpy as np
import pandas as pd
import pytest
import scanpy as sc
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from support import cells, proteins

from pellucid import InputError, Preparation
from pellucid.common.matrix import to_dense


def with_gaps(seed=0):
    data = proteins()
    data.X[np.random.default_rng(seed).random(data.shape) < 0.15] = 0
    return data


def in_batches():
    data = proteins()
    data.obs["plate"] = np.repeat(["a", "b"], 20)
    data.X[20:, :10] *= 8
    return data


CASES = {
    "counts": (cells(), {"n_variable": 50}),
    "counts in batches": (cells(), {"batch": "donor"}),
    "intensities": (with_gaps(), {}),
    "intensities in batches": (in_batches(), {"batch": "plate"}),
    "cytometry": (proteins(), {"kind": "cytometry"}),
    "table": (proteins(n_features=5), {}),
}
FITTED = {name: Preparation(**options).fit(data) for name, (data, options) in CASES.items()}


@pytest.mark.parametrize("dense", [False, True])
def test_counts_give_scanpys_result(dense):
    data = cells()
    data.X = data.X.toarray() if dense else data.X
    preparation = Preparation(n_variable=40).fit(data)
    values, features = preparation.prepare(data)
    sc.pp.normalize_total(data)
    sc.pp.log1p(data)
    sc.pp.highly_variable_genes(data, n_top_genes=40)
    assert sparse.issparse(values) == sparse.issparse(features) == (not dense)
    np.testing.assert_allclose(to_dense(values), to_dense(data.X), rtol=1e-5)
    assert preparation.names_out_ == list(data.var_names[data.var["highly_variable"]])


def test_logged_counts_are_not_logged_again():
    data = cells()
    data.X = Preparation().fit(data).prepare(data).values
    np.testing.assert_array_equal(Preparation().fit(data).prepare(data).values.data, data.X.data)


def test_logged_and_negative_abundances_stay_as_they_are():
    data = proteins()
    data.X = (np.log2(data.X) - 20).astype(np.float32)
    np.testing.assert_array_equal(Preparation().fit(data).prepare(data).values, data.X)


@pytest.mark.parametrize("name", CASES)
@given(rows=st.lists(st.integers(0, 39), min_size=1, max_size=6, unique=True))
def test_a_row_is_prepared_alike_among_any_rows_and_in_any_feature_order(name, rows):
    data, preparation = CASES[name][0], FITTED[name]
    alone = preparation.transform(data[rows].copy()[:, data.var_names[::-1]])
    np.testing.assert_allclose(
        to_dense(alone), to_dense(preparation.transform(data))[rows], atol=1e-5
    )


@pytest.mark.parametrize("name", CASES)
def test_a_saved_preparation_gives_the_same_values(name, tmp_path):
    data, before = CASES[name][0], CASES[name][0].X.copy()
    FITTED[name].save(tmp_path / "saved")
    loaded = Preparation.load(tmp_path / "saved").prepare(data)
    for ours, theirs in zip(loaded, FITTED[name].prepare(data), strict=True):
        np.testing.assert_array_equal(to_dense(ours), to_dense(theirs))
    np.testing.assert_array_equal(to_dense(data.X), to_dense(before))


def test_zeros_and_blanks_are_both_missing_and_filled_from_training_rows_only():
    training, new = with_gaps(), proteins(seed=0)[:2].copy()
    preparation = Preparation().fit(training)
    new.X[:, 0], new.X[1, 1] = [0, np.nan], 1e-3
    least = preparation.prepare(training).values[training.X[:, 0] > 0, 0].min()
    np.testing.assert_allclose(preparation.prepare(new).values[:, 0], least - 1, rtol=1e-6)


def test_normalisation_removes_a_samples_loading():
    data = with_gaps()
    preparation = Preparation().fit(data)
    heavier = data.copy()
    heavier.X[3] *= 10
    np.testing.assert_allclose(
        preparation.transform(heavier), preparation.transform(data), atol=1e-3
    )


def test_a_protein_that_only_a_few_cases_have_is_kept_and_one_seen_twice_is_not():
    data = proteins()
    data.X[4:, 0] = data.X[2:, 1] = 0
    preparation = Preparation().fit(data)
    assert data.var_names[0] in preparation.names_out_
    assert data.var_names[1] not in preparation.names_out_
    marker = preparation.transform(data)[:, 0]
    assert marker[:4].min() > marker[4:].max()


def test_zeros_in_a_table_of_logs_are_missing_too():
    data = proteins()
    data.X = np.where(with_gaps().X > 0, np.log2(data.X), 0)
    assert Preparation().fit(data).prepare(data).values.min() > 5


def test_cytometry_takes_the_arcsinh():
    data = ad.AnnData(np.array([[0.0, -150], [150, 300], [1500, 0]]))
    values = Preparation("cytometry", cofactor=150).fit_transform(data)
    np.testing.assert_allclose(values, np.arcsinh([[0, -1], [1, 2], [10, 0]]), rtol=1e-6)


def test_a_column_far_from_zero_keeps_its_detail():
    data = ad.AnnData(np.column_stack([1.7e12 + np.arange(30), np.arange(30.0)]))
    features = Preparation("table").fit_transform(data)
    np.testing.assert_allclose(features[:, 0], features[:, 1], atol=1e-5)


def test_batch_correction_reaches_the_maps_input_and_not_the_values():
    data = in_batches()
    plain, corrected = (
        Preparation(batch=batch).fit(data).prepare(data) for batch in (None, "plate")
    )
    gaps = [
        np.abs(x.features[20:, :10].mean() - x.features[:20, :10].mean())
        for x in (plain, corrected)
    ]
    assert gaps[1] < gaps[0] / 10
    np.testing.assert_array_equal(plain.values, corrected.values)


def test_an_unseen_batch_is_corrected_only_on_request():
    data = in_batches()
    preparation, plain = FITTED["intensities in batches"], Preparation().fit_transform(data)
    data.obs["plate"] = pd.Series(np.repeat(["a", "new"], 20), index=data.obs_names)
    np.testing.assert_allclose(preparation.transform(data)[20:], plain[20:])
    asked = preparation.transform(data, correct_new_batches=True)
    assert abs(asked[20:, :10].mean()) < abs(plain[20:, :10].mean()) / 10


def test_corrected_counts_stay_sparse():
    data = cells()
    assert FITTED["counts in batches"].transform(data).nnz == data.X.nnz


def test_refusals_name_their_cause():
    with pytest.raises(InputError, match="lacks 1 feature: 'G0'"):
        FITTED["counts"].transform(cells()[:, 1:])
    with pytest.raises(InputError, match="cannot be negative"):
        Preparation("counts").fit(ad.AnnData(-np.eye(30)))
    with pytest.raises(InputError, match="nothing to map"):
        Preparation().fit(ad.AnnData(np.ones((30, 4))))
    with pytest.raises(InputError, match="did you mean 'P10001'"):
        Preparation(weights={"p10001": 2}).fit(proteins())
