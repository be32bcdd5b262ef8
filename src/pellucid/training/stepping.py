"""The loop of a network's training: it reports its progress, and resumes from a checkpoint."""

import logging
import time
from collections.abc import Callable, Iterator
from typing import TypeVar

import torch
from numpy.typing import NDArray
from torch import Tensor

from pellucid.storage.resuming import Checkpoint

SECONDS_BETWEEN_REPORTS = 5
Batch = TypeVar("Batch")

logger = logging.getLogger(__name__)


def training_steps(
    n_steps: int, batches: Iterator[Batch], state: Callable[[], list[Tensor]]
) -> Iterator[tuple[int, Batch]]:
    """Yield each step's number and batch. `state` gives every tensor that a step changes."""
    checkpoint, last_report = Checkpoint(), time.monotonic()

    def arrays() -> dict[str, NDArray]:
        # numpy has no bfloat16, and float32 holds its values exactly.
        wide = (t.float() if t.dtype == torch.bfloat16 else t for t in state())
        return {str(at): tensor.detach().cpu().numpy() for at, tensor in enumerate(wide)}

    # Steps that are done still draw their batches, which puts the random numbers where they were.
    for number, batch in zip(range(n_steps), batches, strict=False):
        # The first step is always taken, since some optimisers make their state in it.
        if number == 0 or number >= checkpoint.n_done:
            yield number, batch
        if number == checkpoint.n_done - 1:
            for at, tensor in enumerate(state()):
                tensor.detach().copy_(torch.tensor(checkpoint.saved[str(at)]))
        elif number >= checkpoint.n_done:
            checkpoint.offer(number + 1, arrays)
        if time.monotonic() - last_report > SECONDS_BETWEEN_REPORTS:
            logger.info("%d%% trained", 100 * number // n_steps)
            last_report = time.monotonic()
