"""How large a network to train, and for how long."""

from bisect import bisect
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor

# The numbers of rows at which the settings are given. Between them they are interpolated.
SIZES = (3_000, 8_000, 15_000, 60_000)
STEPS = {"default": (330, 540, 560, 1000), "thorough": (800, 1500, 2200, 5000)}
BATCHES = {"default": (256, 256, 256, 384), "thorough": (256, 384, 512, 512)}
FINAL_NUS = {"default": (0.01, 0.01, 0.01, 0.004), "thorough": (0.01, 0.005, 0.004, 0.002)}
RATES = {"default": (0.03, 0.03, 0.03, 0.012), "thorough": (0.02, 0.02, 0.015, 0.01)}
EFFORTS = tuple(STEPS)
# Layers that taper reach the accuracy of even ones with two thirds of the arithmetic.
WIDTHS = (
    (64, 64, 64, 64),
    (128, 96, 64, 64, 64),
    (192, 128, 96, 64, 64, 64, 64),
    (256, 192, 128, 96, 64, 64, 64),
)
# The numbers of rows from which the next widths are used. A thorough fit starts one further on.
WIDER_FROM = (16_000, 32_000)
INITIAL_NU = 0.1
INITIAL_REPULSION = 4.0
OUTER_RATE = 0.01
ANNEALING_SHARE = 0.4
FULL_RATE_SHARE = 0.4


class Settings(NamedTuple):
    """What changes from step to step. These are tensors, so that a recorded step can read them."""

    number: Tensor
    nu: Tensor
    repulsion: Tensor
    inner_rate: Tensor
    outer_rate: Tensor


@dataclass(frozen=True)
class Recipe:
    """The settings of one fit. `widths` are those of the hidden layers."""

    steps: int
    widths: tuple[int, ...]
    batch: int
    final_nu: float
    rate: float
    final_repulsion: float = 40.0

    @classmethod
    def for_size(cls, n_rows: int, effort: str) -> Self:
        """Return the recipe for a number of rows: more rows support a finer, deeper map."""

        def at_size(values: tuple[float, ...]) -> float:
            return float(np.exp(np.interp(np.log(n_rows), np.log(SIZES), np.log(values))))

        beyond = max(1, n_rows / SIZES[-1]) ** 0.5
        return cls(
            steps=round(at_size(STEPS[effort]) * beyond),
            widths=WIDTHS[bisect(WIDER_FROM, n_rows) + EFFORTS.index(effort)],
            batch=min(n_rows, 64 * round(at_size(BATCHES[effort]) / 64)),
            final_nu=at_size(FINAL_NUS[effort]),
            rate=at_size(RATES[effort]),
        )

    def schedule(self) -> Tensor:
        """Return one row of `Settings` for each step.

        The kernel narrows and the repulsion grows, so the layout forms before its detail. The
        learning rates hold at first, and then fall to nothing.
        """
        number = torch.arange(1.0, self.steps + 1)
        progress = (number - 1) / self.steps
        annealed = (progress / ANNEALING_SHARE).clamp_max(1)
        pace = ((1 - progress) / (1 - FULL_RATE_SHARE)).clamp_max(1)
        columns = Settings(
            number=number,
            nu=INITIAL_NU * (self.final_nu / INITIAL_NU) ** annealed,
            repulsion=INITIAL_REPULSION * (self.final_repulsion / INITIAL_REPULSION) ** annealed,
            inner_rate=self.rate * pace,
            outer_rate=OUTER_RATE * pace,
        )
        return torch.stack(columns, dim=1)
