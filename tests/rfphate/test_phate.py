import numpy as np
import pytest
import torch
from scipy import sparse
from scipy.spatial.distance import pdist
from scipy.stats import spearmanr

from pellucid.rfphate.phate import diffusion_time, phate
from pellucid.rfphate.scaling import metric_scaling


@pytest.mark.parametrize("n_components", [2, 3])
def test_scaling_recovers_points_that_lie_in_so_many_dimensions(n_components, device):
    rng = np.random.default_rng(0)
    points = (
        rng.normal(size=(60, n_components))
        @ np.linalg.qr(rng.normal(size=(20, 20)))[0][:n_components]
    )
    places = metric_scaling(torch.tensor(points, device=device).float(), n_components).cpu()
    assert np.corrcoef(pdist(places), pdist(points))[0, 1] > 0.9999


def test_scaling_lays_a_tetrahedron_out_as_a_square():
    sides = np.sort(
        pdist(metric_scaling(torch.eye(4) + 0.01 * torch.arange(16).view(4, 4) ** 0.5, 2))
    )
    np.testing.assert_allclose(sides / sides[0], [1, 1, 1, 1, 2**0.5, 2**0.5], atol=0.03)


def test_slower_noise_needs_a_longer_time():
    fast, slow = (diffusion_time(np.array([1, 0.999, *[noise] * 200])) for noise in (0.3, 0.8))
    assert 2 <= fast <= 10 and 3 * fast < slow < 60


@pytest.mark.parametrize("n_landmarks", [40, 300])
def test_a_chain_is_laid_out_in_order_with_or_without_landmarks(n_landmarks, device):
    along = np.arange(300)
    windows = sparse.csr_matrix(np.abs(along[:, None] - along) < 40, dtype=np.float32)
    places, t = phate(windows, windows.T.tocsr(), 2, n_landmarks, None, 0, torch.device(device))
    assert abs(spearmanr(places[:, 0], along).statistic) > 0.99 and t > 1
