"""The paper's autoencoders, whose bottleneck is held to the map. All are settings of one model."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import count
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from pellucid.training.devices import recorded
from pellucid.training.network import Network
from pellucid.training.optimizers import Adam, check_finite
from pellucid.training.stepping import training_steps

WIDTHS = (128, 64)
BATCH = 128
MIN_STEPS, EPOCHS = 300, 12
RATE = 0.004
# The widest input that the first layer follows at the full rate.
FULL_RATE_INPUTS = 64
# Rows are fetched in blocks of about this many values, so no n by n matrix is ever held.
BLOCK_VALUES = 2**24
PASSES_PER_BLOCK = 4
SAMPLED_ROWS = 256


class Design(NamedTuple):
    """What the encoder `reads`, the decoder `rebuilds`, and a linear head also `predicts`."""

    reads: str
    rebuilds: str
    predicts: str | None = None


DESIGNS = {
    "prn": Design("proximities", "proximities"),
    "prn-pro": Design("proximities", "proximities"),
    "grae": Design("features", "features"),
    "prox-in": Design("proximities", "features"),
    "prox-reg": Design("features", "features", "proximities"),
}


@dataclass(frozen=True)
class Source:
    """Dense rows on demand, centred and with a mean variance of 1."""

    fetch: Callable[[NDArray], NDArray]
    mean: NDArray
    spread: float

    @classmethod
    def measured(cls, fetch: Callable[[NDArray], NDArray], rows: NDArray) -> "Source":
        """Take the centre and the spread from some rows."""
        sample = fetch(rows)
        return cls(fetch, sample.mean(axis=0), float(np.sqrt(sample.var(axis=0).mean())) or 1.0)

    def tensor(self, rows: NDArray, device: torch.device) -> Tensor:
        """Return some rows on a device."""
        return torch.as_tensor((self.fetch(rows) - self.mean) / self.spread, device=device).float()


def train_encoder(
    design: Design,
    fetchers: dict[str, Callable[[NDArray], NDArray]],
    target: NDArray,
    lam: float,
    seed: int,
    device: torch.device,
) -> Network:
    """Minimise the reconstruction error plus `lam` times the squared distance from `target`.

    `fetchers` give rows of "features" and of "proximities". The encoder takes its input unscaled.
    """
    generator, rng = torch.Generator().manual_seed(seed), np.random.default_rng(seed)
    sample = rng.permutation(len(target))[:SAMPLED_ROWS]
    sources = {
        name: Source.measured(fetchers[name], sample) for name in dict.fromkeys(design) if name
    }
    size = {name: len(source.mean) for name, source in sources.items()}
    n_axes = target.shape[1]
    encoder = Network.random([size[design.reads], *WIDTHS, n_axes], generator).to(device)
    heads = [(design.rebuilds, [n_axes, *WIDTHS[::-1], size[design.rebuilds]])]
    heads += [(design.predicts, [n_axes, size[design.predicts]])] if design.predicts else []
    decoders = [(name, Network.random(sizes, generator).to(device)) for name, sizes in heads]
    networks = [encoder, *(network for _, network in decoders)]
    parameters = [tensor for each in networks for tensor in (*each.weights, *each.biases)]
    # Thousands of inputs that move together would throw the first layer about at the full rate.
    damping = min(1, FULL_RATE_INPUTS / size[design.reads]) ** 0.5
    encoder.weights[0].mul_(damping)
    first, others = Adam(parameters[:1]), Adam(parameters[1:])

    def step(now: Tensor, places: Tensor, *batch: Tensor) -> None:
        rows = dict(zip(sources, batch, strict=True))
        code, inputs = encoder.forward(rows[design.reads])
        at_code, gradients = lam * (code - places) / code.numel(), []
        for name, decoder in decoders:
            rebuilt, layers = decoder.forward(code)
            at_layers = decoder.backward(layers, rebuilt.sub_(rows[name]).div_(rebuilt.numel()))
            at_code.addmm_(at_layers[0], decoder.weights[0].T)
            gradients += _at_parameters(layers, at_layers)
        gradients = _at_parameters(inputs, encoder.backward(inputs, at_code)) + gradients
        first.step(gradients[:1], now[1] * damping, now[0])
        others.step(gradients[1:], now[1], now[0])

    steps = max(MIN_STEPS, EPOCHS * len(target) // BATCH)
    number = torch.arange(1.0, steps + 1, device=device)
    pace = (number / 10).clamp_max(1) * (1 - (number - 1) / steps)
    replay, batches = recorded(step, device), _batches(sources, target, rng, device)
    schedule = torch.stack([number, RATE * pace], dim=1)
    for at, batch in training_steps(steps, batches, lambda: first.state() + others.state()):
        replay(schedule[at], *batch)
    check_finite(encoder.weights[-1])
    read = sources[design.reads]
    encoder.weights[0].div_(read.spread)
    encoder.biases[0].sub_(encoder.biases[0].new_tensor(read.mean) @ encoder.weights[0])
    return encoder


def _at_parameters(inputs: list[Tensor], gradients: list[Tensor]) -> list[Tensor]:
    at_weights = [rows.T @ gradient for rows, gradient in zip(inputs, gradients, strict=True)]
    return [*at_weights, *(gradient.sum(dim=0) for gradient in gradients)]


def _batches(
    sources: dict[str, Source], target: NDArray, rng: np.random.Generator, device: torch.device
) -> Iterator[list[Tensor]]:
    """Yield, without end, rows' places on the map followed by their rows of each source."""
    width = sum(len(source.mean) for source in sources.values())
    n_blocks = min(-(-len(target) * width // BLOCK_VALUES), max(1, len(target) // BATCH))
    size = min(BATCH, len(target))
    while True:
        for rows in np.array_split(rng.permutation(len(target)), n_blocks):
            block = [torch.as_tensor(target[rows], device=device)]
            block += [source.tensor(rows, device) for source in sources.values()]
            passes = count() if n_blocks == 1 else range(PASSES_PER_BLOCK)
            for _ in passes:
                order = torch.as_tensor(rng.permutation(len(rows)), device=device)
                for chosen in order[: len(rows) // size * size].view(-1, size):
                    yield [each.index_select(0, chosen) for each in block]
