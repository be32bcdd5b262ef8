"""A small network whose gradient is written out."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import leaky_relu_

SLOPE = 0.1
FIRST_BIAS_SPREAD = 0.5
BLOCK_ROWS = 1024


@dataclass(frozen=True)
class Network:
    """Linear layers with leaky ReLUs between them. Each weight is (inputs, outputs).

    Autograd's bookkeeping would outweigh layers this small.
    """

    weights: list[Tensor]
    biases: list[Tensor]

    @classmethod
    def random(cls, sizes: list[int], generator: torch.Generator) -> Self:
        """Draw an untrained network whose layers have the given sizes, input first."""
        weights = [
            torch.randn(inputs, outputs, generator=generator) / inputs**0.5
            for inputs, outputs in pairwise(sizes)
        ]
        # The last layer is narrow, and multiplies several times faster when stored by column.
        weights[-1] = weights[-1].T.contiguous().T
        # Without biases, every unit of the first layer would bend at the mean row.
        first = FIRST_BIAS_SPREAD * torch.randn(sizes[1], generator=generator)
        return cls(weights, [first, *(torch.zeros(outputs) for outputs in sizes[2:])])

    def arrays(self) -> dict[str, NDArray]:
        """Return everything that `from_arrays` needs."""
        layers = {"weight": self.weights, "bias": self.biases}
        return {
            f"{name}.{layer}": tensor.cpu().numpy()
            for name, tensors in layers.items()
            for layer, tensor in enumerate(tensors)
        }

    @classmethod
    def from_arrays(cls, arrays: dict[str, NDArray], device: torch.device) -> Self:
        """Rebuild a network on a device."""
        layers = range(sum(name.startswith("weight.") for name in arrays))
        weights, biases = (
            [torch.tensor(arrays[f"{name}.{layer}"], device=device) for layer in layers]
            for name in ("weight", "bias")
        )
        return cls(weights, biases)

    def to(self, device: torch.device) -> "Network":
        """Return the same network on a device."""
        return Network([w.to(device) for w in self.weights], [b.to(device) for b in self.biases])

    def in_precision(self, dtype: torch.dtype) -> "Network":
        """Return the network with every layer but the last, which sets positions, in `dtype`."""
        return Network(
            [*(weight.to(dtype) for weight in self.weights[:-1]), self.weights[-1]],
            [*(bias.to(dtype) for bias in self.biases[:-1]), self.biases[-1]],
        )

    def forward(self, rows: Tensor) -> tuple[Tensor, list[Tensor]]:
        """Return the output and each layer's input."""
        inputs = []
        for layer, (weight, bias) in enumerate(zip(self.weights, self.biases, strict=True)):
            inputs.append((leaky_relu_(rows, SLOPE) if layer else rows).to(weight.dtype))
            rows = torch.addmm(bias, inputs[-1], weight)
        return rows, inputs

    def backward(self, inputs: list[Tensor], output_gradient: Tensor) -> list[Tensor]:
        """Return the gradient at each layer's output, given the gradient at the last one's."""
        gradients = [output_gradient]
        for layer in range(len(self.weights) - 1, 0, -1):
            gradient = gradients[0] @ self.weights[layer].T
            gradient = torch.ops.aten.leaky_relu_backward(gradient, inputs[layer], SLOPE, True)
            gradients.insert(0, gradient.to(self.weights[layer - 1].dtype))
        return gradients

    def input_gradient(self, inputs: list[Tensor], output_gradient: Tensor) -> Tensor:
        """Return the gradient at the network's input."""
        return self.backward(inputs, output_gradient)[0] @ self.weights[0].T

    def place(self, rows: Tensor) -> Tensor:
        """Return the output for any number of rows."""
        # Small results kept between the layers' large, freed blocks would fragment the heap.
        places = rows.new_empty(len(rows), self.weights[-1].shape[1])
        for block, place in zip(rows.split(BLOCK_ROWS), places.split(BLOCK_ROWS), strict=True):
            place.copy_(self.forward(block)[0])
        return places
