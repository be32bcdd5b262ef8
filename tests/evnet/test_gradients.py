"""The hand-written gradients, against autograd."""

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from pellucid.evnet.explain import membership_gradient
from pellucid.evnet.loss import loss_gradient, structure_loss
from pellucid.evnet.mapping import Mapping
from pellucid.training.network import Network


def network_with_gradients(sizes, generator):
    network = Network.random(sizes, generator)
    return Network(
        *([t.double().requires_grad_() for t in part] for part in vars(network).values())
    )


@given(
    size=st.integers(2, 40),
    n_axes=st.sampled_from([2, 3]),
    nu=st.floats(0.001, 1),
    repulsion=st.floats(0, 60),
    seed=st.integers(0, 99),
)
def test_closed_form_gradient_is_that_of_the_written_loss(size, n_axes, nu, repulsion, seed):
    generator = torch.Generator().manual_seed(seed)
    output = torch.randn(2 * size, n_axes, generator=generator).double().requires_grad_()
    scale = (0.5 + torch.rand(n_axes, generator=generator)).double().requires_grad_()
    expected = torch.autograd.grad(structure_loss(output, scale, nu, repulsion), [output, scale])
    settings = torch.tensor([nu, repulsion], dtype=torch.float64)
    torch.testing.assert_close(loss_gradient(output, scale, *settings), expected)


def test_loss_of_two_rows_on_their_copies_is_the_repulsion_alone():
    output = torch.tensor([[1.0, 1], [-1, -1], [1, 1], [-1, -1]])
    loss = structure_loss(output, torch.ones(2), nu=1, repulsion=9)
    assert loss == pytest.approx(9 * (1 + 1 / 9) / 2, rel=1e-4)


def test_backward_pass_gives_every_weights_gradient():
    generator = torch.Generator().manual_seed(0)
    network = network_with_gradients([5, 8, 8, 2], generator)
    scale = torch.ones(2).double()
    output, inputs = network.forward(torch.randn(20, 5, generator=generator).double())
    loss = structure_loss(output, scale, 0.1, 10)
    expected = torch.autograd.grad(loss, [*network.weights, *network.biases])
    gradients = network.backward(
        inputs, loss_gradient(output, scale, *scale.new_tensor([0.1, 10]))[0]
    )
    at_weights = [rows.T @ gradient for rows, gradient in zip(inputs, gradients, strict=True)]
    torch.testing.assert_close([*at_weights, *(g.sum(dim=0) for g in gradients)], list(expected))


def test_membership_gradient_is_that_of_the_softmax():
    generator = torch.Generator().manual_seed(1)
    network = network_with_gradients([5, 8, 2], generator)
    points = torch.randn(7, 5, generator=generator).double().requires_grad_()
    centres = torch.randn(3, 2, generator=generator).double()
    similarity = 1 / (1 + torch.cdist(network.forward(points)[0], centres) ** 2)
    [expected] = torch.autograd.grad(similarity.softmax(dim=1)[:, 1].sum(), points)
    found = membership_gradient(Mapping(None, network), points, centres, torch.eye(3).double()[1])
    torch.testing.assert_close(found, expected)
