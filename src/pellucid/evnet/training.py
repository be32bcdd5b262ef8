"""Train the network on rows and their interpolated copies."""

from collections.abc import Iterator

import torch
from torch import Tensor

from pellucid.evnet.batches import interpolated_batches, rows_of
from pellucid.evnet.loss import loss_gradient, standardise
from pellucid.evnet.recipe import Recipe, Settings
from pellucid.training.devices import recorded, training_precision
from pellucid.training.network import Network
from pellucid.training.optimizers import Adam, WhitenedDescent, check_finite
from pellucid.training.stepping import training_steps

WHITEN_EVERY, MOST_WHITENINGS = 40, 50
# The covariances move fastest at the start, so they are measured more often there.
EARLY_WHITENINGS = (1, 2, 4, 8, 16)
ROWS_FOR_SPREAD = 8192


class Trainer:
    """A network and its optimisers. A step changes tensors in place, and no Python value."""

    def __init__(
        self,
        n_inputs: int,
        n_components: int,
        recipe: Recipe,
        generator: torch.Generator,
        device: torch.device,
    ) -> None:
        self.recipe = recipe
        self.network = Network.random([n_inputs, *recipe.widths, n_components], generator).to(
            device
        )
        first, *hidden, last = self.network.weights
        self.scale = first.new_ones(n_components)
        self.outer = Adam([self.scale, first, last, *self.network.biases])
        self.precision = training_precision(device)
        self.inner = [WhitenedDescent(weight, self.precision) for weight in hidden]
        self.pairs = first.new_empty(recipe.batch, recipe.batch)

    def step(self, batch: Tensor, now: Settings, *, whiten: bool = False) -> Tensor:
        """Learn from one batch. Return the gradient at the first layer's output."""
        working = self.network.in_precision(self.precision)
        output, inputs = working.forward(batch)
        at_output, at_scale = loss_gradient(output, self.scale, now.nu, now.repulsion, self.pairs)
        gradients = working.backward(inputs, at_output)
        for layer, descent in enumerate(self.inner, start=1):
            if whiten:
                descent.measure(inputs[layer], gradients[layer])
            descent.step(inputs[layer], gradients[layer], now.inner_rate)
        # A product whose result has few rows is several times faster than one with few columns.
        at_weights = [inputs[0].T @ gradients[0], (at_output.T @ inputs[-1]).T]
        at_biases = [gradient.sum(dim=0) for gradient in gradients]
        self.outer.step([at_scale, *at_weights, *at_biases], now.outer_rate, now.number)
        return gradients[0]

    def state(self) -> list[Tensor]:
        """Return every tensor that a step changes."""
        return self.outer.state() + [tensor for each in self.inner for tensor in each.state()]

    def run(self, batches: Iterator[Tensor]) -> None:
        """Take every step of the recipe."""
        schedule = self.recipe.schedule().to(self.scale.device)
        replay = recorded(lambda batch, now: self.step(batch, Settings(*now)), self.scale.device)
        interval = max(WHITEN_EVERY, self.recipe.steps // MOST_WHITENINGS)
        for number, batch in training_steps(self.recipe.steps, batches, self.state):
            if number % interval == 0 or number in EARLY_WHITENINGS:
                self.step(batch, Settings(*schedule[number]), whiten=True)
            else:
                replay(batch, schedule[number])
        check_finite(self.scale)


def train(
    points: Tensor, neighbors: Tensor, n_components: int, recipe: Recipe, generator: torch.Generator
) -> Network:
    """Return a network that maps `points` to centred coordinates, on the points' device."""
    trainer = Trainer(points.shape[1], n_components, recipe, generator, points.device)
    trainer.run(interpolated_batches(rows_of(points), neighbors, recipe.batch, generator))
    _freeze_output(trainer.network, points, trainer.scale)
    return trainer.network


def _freeze_output(network: Network, points: Tensor, scale: Tensor) -> None:
    """Fold the standardisation into the last layer, so that no row's place depends on another."""
    axes = network.place(points[:: -(-len(points) // ROWS_FOR_SPREAD)]).T
    gain = scale.abs() / standardise(axes)[1][:, 0]
    network.weights[-1].mul_(gain)
    network.biases[-1].sub_(axes.mean(dim=1)).mul_(gain)
