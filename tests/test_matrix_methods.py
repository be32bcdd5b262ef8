"""PCA, regions, marker tables and the mixing score, against known answers."""

import numpy as np
import pytest
from arrays import clusters
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.datasets import make_blobs
from sklearn.decomposition import PCA
from sklearn.metrics import adjusted_rand_score, silhouette_score

from pellucid import InputError
from pellucid.common.matrix import column_spreads, count_positive, varying_columns
from pellucid.common.mixing import batch_mixing
from pellucid.common.pca import PrincipalAxes
from pellucid.common.regions import find_regions, silhouette


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix])
@pytest.mark.parametrize("shape", [(400, 30), (40, 6000)])
def test_pca_matches_scikit_learn(form, shape):
    x = clusters(*shape)[0] * np.linspace(3, 1, shape[1], dtype=np.float32) + 5
    ours, theirs = PrincipalAxes.fit(form(x), 20), PCA(20, svd_solver="full").fit(x)
    np.testing.assert_allclose(ours.variance, theirs.explained_variance_, rtol=1e-3)
    np.testing.assert_allclose(
        ours.variance_ratio(form(x)), theirs.explained_variance_ratio_, rtol=1e-3
    )
    np.testing.assert_allclose(ours.transform(form(x))[:, 0], theirs.transform(x)[:, 0], atol=0.1)


def test_pca_of_very_many_rows_learns_from_a_sample(monkeypatch):
    x = clusters(4000)[0]
    whole = PrincipalAxes.fit(x, 2)
    monkeypatch.setattr("pellucid.common.pca.MAX_ROWS", 1000)
    sampled = PrincipalAxes.fit(x, 2)
    assert np.linalg.svd(whole.loadings.T @ sampled.loadings)[1].min() > 0.99
    assert sampled.variance_ratio(x).sum() == pytest.approx(whole.variance_ratio(x).sum(), rel=0.03)


@given(seed=st.integers(0, 99), block=st.integers(1, 50))
def test_sparse_summaries_match_dense_ones_whatever_the_block_size(seed, block):
    x = sparse.csr_matrix(np.random.default_rng(seed).integers(-1, 2, (9, 5)))
    x.data[::4] = 0
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("pellucid.common.matrix.BLOCK_VALUES", block)
        for axis in (0, 1):
            np.testing.assert_array_equal(count_positive(x, axis), (x.toarray() > 0).sum(axis))
        np.testing.assert_allclose(column_spreads(x), x.toarray().std(axis=0))


def test_pca_keeps_small_axes_beside_a_dominant_one_and_survives_low_rank():
    scales = np.array([1e3, 1, 0.5, 0, 0], dtype=np.float32)
    x = np.random.default_rng(0).normal(size=(200, 5)).astype(np.float32) * scales
    expected = PCA(svd_solver="full").fit(x.astype(float)).explained_variance_
    np.testing.assert_allclose(PrincipalAxes.fit(x, 50).variance, expected, rtol=1e-2, atol=1e-6)


@given(arrays(np.float32, array_shapes(min_dims=2, max_dims=2), elements=st.integers(-1, 1)))
def test_varying_columns_are_the_same_for_sparse_and_dense(x):
    np.testing.assert_array_equal(varying_columns(sparse.csr_matrix(x)), np.ptp(x, axis=0) > 0)


@pytest.mark.parametrize("k", [2, 5, 9])
def test_the_number_of_clean_clusters_is_found(k):
    centres = [(10 * (at % 3), 10 * (at // 3)) for at in range(k)]
    points, truth = make_blobs(600, centers=centres, cluster_std=0.7, random_state=0)
    assert adjusted_rand_score(truth, find_regions(points)) == 1


def test_a_given_number_of_regions_is_numbered_by_size():
    sizes = np.bincount(find_regions(make_blobs(300, random_state=0)[0], 7))
    assert len(sizes) == 7 and (np.diff(sizes) <= 0).all()
    with pytest.raises(InputError, match="too few different points"):
        find_regions(np.repeat([[0, 0], [1, 1]], 20, axis=0), 3)


@given(st.integers(0, 99))
def test_silhouette_matches_scikit_learn(seed):
    rng = np.random.default_rng(seed)
    points, regions = rng.normal(size=(25, 2)), rng.integers(0, 6, 25)
    assert silhouette(cdist(points, points), regions) == pytest.approx(
        silhouette_score(points, regions)
    )


def test_mixing_runs_from_zero_to_one():
    x, groups = clusters()
    assert batch_mixing(x, groups) == 0
    assert batch_mixing(x, np.random.default_rng(0).permutation(groups)) == pytest.approx(
        1, abs=0.05
    )
