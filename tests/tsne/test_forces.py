"""t-SNE's affinities and forces, against their definitions."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from pellucid.tsne import repulsion
from pellucid.tsne.affinities import conditional, joint
from pellucid.tsne.optimising import Divergence
from pellucid.tsne.schedule import LITERAL_ROWS, neighbors_for, rows_for, stepping


@given(st.integers(0, 1000), st.floats(2, 40), st.sampled_from([1e-8, 1, 1e8]))
def test_each_row_gets_the_perplexity_at_any_scale(seed, perplexity, scale):
    squared = scale * torch.rand(20, 90, generator=torch.Generator().manual_seed(seed)) ** 3
    chances = conditional(squared, perplexity).double()
    entropy = -torch.xlogy(chances, chances).sum(dim=1)
    assert entropy.exp().numpy() == pytest.approx(perplexity, rel=1e-3)


def test_tied_neighbors_share_the_affinity():
    assert conditional(torch.zeros(2, 4), 2.0).tolist() == [[0.25] * 4] * 2


@pytest.mark.parametrize("n_axes", [2, 3])
def test_the_divergence_and_its_gradient_are_those_of_the_formula(device, n_axes):
    generator = torch.Generator().manual_seed(0)
    y = 3 * torch.randn(n_axes, 60, generator=generator)
    neighbors = (torch.arange(60)[:, None] + torch.arange(1, 21)) % 60
    affinities = joint(torch.rand(60, 20, generator=generator).softmax(dim=1), neighbors)
    assert (
        affinities.sum() == pytest.approx(1)
        and not (affinities != sparse.csr_matrix(affinities.T)).nnz
    )
    free, p = y.double().requires_grad_(), torch.from_numpy(affinities.toarray()).double()
    weights = (1 - torch.eye(60)) / (1 + (free[:, :, None] - free[:, None]).square().sum(dim=0))
    expected = (p * (p / (weights / weights.sum()).clamp_min(1e-300)).clamp_min(1e-300).log())[
        p > 0
    ].sum()
    expected.backward()
    gradient, cost = Divergence(affinities, torch.device(device))(y.to(device))
    assert float(cost) == pytest.approx(expected.item(), rel=1e-4)
    assert 4 * gradient.cpu().numpy() == pytest.approx(free.grad.numpy(), abs=1e-6)


@pytest.mark.parametrize(("n_axes", "spread"), [(2, 1e-4), (2, 1), (2, 15), (3, 1), (3, 5)])
def test_the_grid_gives_nearly_the_exact_push(device, monkeypatch, n_axes, spread):
    monkeypatch.setattr(repulsion, "PAIRS_PER_NODE", 0)
    y = spread * torch.randn(n_axes, 3000, generator=torch.Generator().manual_seed(0)).to(device)
    (pushes, total), (exact, exact_total) = repulsion.Repulsion()(y), repulsion.exact(y.double())
    assert float(total) == pytest.approx(float(exact_total), rel=0.01)
    assert (pushes - exact).norm() < (0.08 if n_axes == 2 else 0.15) * exact.norm()


@given(st.integers(4, 10**7), st.integers(2, 200), st.integers(30, 500))
def test_a_schedule_halves_down_to_its_target_at_linear_cost(n_rows, perplexity, step_iter):
    *steps, final = stepping(n_rows, perplexity, step_iter, 1000)
    assert final == (perplexity, 1000 - step_iter * bool(steps))
    assert [p for p, _ in steps] == [
        2**at for at in range(30, 0, -1) if perplexity < 2**at <= n_rows / 2
    ]
    for step, n_iter in steps:
        size = rows_for(step, n_rows, perplexity)
        pairs = size * neighbors_for(step * size / n_rows, size)
        assert n_iter == step_iter // len(steps)
        assert pairs <= max(LITERAL_ROWS**2, 3.1 * max(perplexity, 32) * n_rows)
    assert np.all(np.diff([rows_for(p, n_rows, perplexity) for p, _ in [*steps, final]]) >= 0)
