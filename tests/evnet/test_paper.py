import numpy as np
import pytest
import torch
from arrays import clusters
from scipy import sparse
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import KNeighborsClassifier

from pellucid import EVNet
from pellucid.evnet.paper import paper_loss, similarity


@pytest.mark.parametrize(("nu", "constant"), [(100, 0.9945), (0.01, 0.01549)])
def test_the_kernel_has_the_authors_constant(nu, constant):
    points = torch.tensor([[0.0, 0], [0.3, 0.4]], dtype=torch.float64)
    found = similarity(points, points, nu)
    assert found[0, 0] == pytest.approx(constant, rel=1e-3)
    assert found[0, 1] / found[0, 0] == pytest.approx((1 + 0.25 / nu) ** -(nu + 1))


def test_the_loss_is_the_cross_entropy_of_the_two_similarities():
    codes, positions = torch.randn(2, 12, 2, generator=torch.Generator().manual_seed(0)).double()
    expected = torch.nn.functional.binary_cross_entropy(
        similarity(positions[:6], positions[6:], 0.1), similarity(codes[:6], codes[:6], 100)
    )
    torch.testing.assert_close(paper_loss(codes, positions, 0.1), expected)


def test_has_the_papers_layers_and_separates_clusters(device):
    x, groups = clusters(120)
    state = torch.get_rng_state()
    model = EVNet(architecture="paper", steps=100, device=device, random_state=0)
    model.fit(sparse.csr_matrix(x))
    widths = [weight.shape[1] for weight in model.mapping_.network.weights]
    assert widths == [200, 200, 200, 80, 200, 2]
    assert cross_val_score(KNeighborsClassifier(3), model.embedding_, groups).mean() > 0.95
    # The head ends in batch normalisation, which the stored layers must reproduce.
    np.testing.assert_allclose(model.embedding_.std(axis=0), 1, atol=0.3)
    np.testing.assert_allclose(model.transform(x[:1]), model.embedding_[:1], atol=1e-4)
    assert torch.equal(state, torch.get_rng_state())
