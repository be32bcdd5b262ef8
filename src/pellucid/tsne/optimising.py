"""Lower the divergence between a map and its affinities, by gradient descent or L-BFGS."""

from dataclasses import dataclass, field

import numpy as np
import torch
from numpy.typing import NDArray
from scipy import sparse
from scipy.optimize import minimize
from torch import Tensor

from pellucid.storage.resuming import Arrays, Checkpoint
from pellucid.tsne.attraction import Attraction
from pellucid.tsne.repulsion import Repulsion

# The rate for each row, and the momentum. A calm start lets the broadest shapes emerge first.
CALM, BRISK = (1.0, 0.5), (3.0, 0.8)
LONGEST_STEP = 5.0
CHECK_EVERY = 50


class Divergence:
    """The Kullback-Leibler divergence of a map, of shape (axes, rows), from some affinities."""

    def __init__(self, affinities: sparse.csr_matrix, device: torch.device) -> None:
        self._attraction, self._repulsion = Attraction(affinities, device), Repulsion()
        self._entropy = float(affinities.data @ np.log(affinities.data.clip(1e-30), dtype=float))

    def __call__(
        self, y: Tensor, exaggeration: float = 1, *, with_cost: bool = True
    ) -> tuple[Tensor, Tensor]:
        """Return a quarter of the gradient, as is the custom, and the divergence."""
        pulls, cost = self._attraction(y, with_cost=with_cost)
        pushes, total = self._repulsion(y)
        total = total.clamp_min(1e-12)
        return (
            exaggeration * pulls - pushes / total,
            self._entropy + exaggeration * cost + total.log(),
        )


@dataclass
class Run:
    """Some iterations at one perplexity and exaggeration, from a fresh optimiser."""

    divergence: Divergence
    n_iter: int
    exaggeration: float = 1
    tol: float = 0
    pace: tuple[float, float] = BRISK
    n_done: int = field(default=0, init=False)

    def descend(self, y: Tensor) -> Tensor:
        """Use momentum, and a gain for each coordinate that grows while its direction holds."""
        rate, momentum = self.pace[0] * y.shape[1] / self.exaggeration, self.pace[1]
        moves, gains, last = torch.zeros_like(y), torch.ones_like(y), np.inf
        checkpoint = Checkpoint()
        if saved := checkpoint.saved:
            y, moves, gains = y.new_tensor(saved["state"])
            last, self.n_done = float(saved["last"]), checkpoint.n_done

        def state() -> Arrays:
            return {"state": torch.stack([y, moves, gains]).cpu().numpy(), "last": last}

        while self.n_done < self.n_iter:
            checks = self.tol > 0 and self.n_done % CHECK_EVERY == 0
            gradient, cost = self.divergence(y, self.exaggeration, with_cost=checks)
            if checks:
                change, last = abs(last - float(cost)), float(cost)
                if change < self.tol * abs(last):
                    break
            gains = torch.where(gradient * moves < 0, gains + 0.2, gains * 0.8 + 0.01)
            moves = momentum * moves - rate * gains * gradient
            moves *= (LONGEST_STEP / moves.square().sum(dim=0).sqrt()).clamp(max=1)
            y, self.n_done = y + moves, self.n_done + 1
            checkpoint.offer(self.n_done, state)
        return y - y.mean(dim=1, keepdim=True)

    def lbfgs(self, y: Tensor) -> Tensor:
        """Use SciPy's L-BFGS, and start it again if its line search gives up early."""

        def cost_and_gradient(flat: NDArray) -> tuple[float, NDArray]:
            gradient, cost = self.divergence(y.new_tensor(flat).view(y.shape), self.exaggeration)
            return float(cost), 4 * gradient.double().cpu().numpy().ravel()

        flat = y.double().cpu().numpy().ravel()
        while self.n_done < self.n_iter:
            options = {"maxiter": self.n_iter - self.n_done, "ftol": self.tol, "gtol": 0}
            result = minimize(cost_and_gradient, flat, jac=True, method="L-BFGS-B", options=options)
            flat, self.n_done = result.x, self.n_done + result.nit
            if result.success or not result.nit:
                break
        y = y.new_tensor(flat).view(y.shape)
        return y - y.mean(dim=1, keepdim=True)
