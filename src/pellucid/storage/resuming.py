"""Let a long loop go on from where a killed one had come, with the same result."""

import logging
import time
from collections.abc import Callable, Sequence
from typing import Any

from pellucid.storage.checkpoints import kept_in, next_file
from pellucid.storage.store import read_model, write_model

SECONDS_BETWEEN = 20.0
Arrays = dict[str, Any]

logger = logging.getLogger(__name__)


class Checkpoint:
    """One loop's state. An earlier attempt did `n_done` rounds, and left the arrays `saved`."""

    def __init__(self) -> None:
        self._path, self._last = next_file(), time.monotonic()
        self.n_done, self.saved = 0, Arrays()
        if self._path and self._path.exists():
            fields, self.saved = read_model(self._path, "checkpoint")
            self.n_done = fields["n_done"]
            logger.info("Resuming from a checkpoint")

    def offer(self, n_done: int, state: Callable[[], Arrays]) -> None:
        """Store the state, if that is due."""
        if self._path and time.monotonic() - self._last >= SECONDS_BETWEEN:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            write_model(self._path, "checkpoint", {"n_done": n_done}, state())
            self._last = time.monotonic()


def gathered(tasks: Sequence[Callable[[], Arrays]]) -> Arrays:
    """Return the arrays of all tasks, without doing again those that an earlier attempt did."""
    checkpoint = Checkpoint()
    arrays = checkpoint.saved
    for at in range(checkpoint.n_done, len(tasks)):
        # A task's own loops would get other numbers once earlier tasks are skipped.
        with kept_in(None):
            arrays |= tasks[at]()
        checkpoint.offer(at + 1, arrays.copy)
    return arrays
