"""Where long loops keep their checkpoints. Outside `kept_in`, they keep none.

Loops are told apart by the order in which they start, so the folder must belong to one
computation: the same code, settings and data.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import count
from pathlib import Path

_files: ContextVar[Iterator[Path] | None] = ContextVar("checkpoint_files", default=None)


@contextmanager
def kept_in(folder: Path | None) -> Iterator[None]:
    """Keep the checkpoints of this block's loops in a folder, or keep none."""
    token = _files.set((folder / f"{at}.safetensors" for at in count()) if folder else None)
    try:
        yield
    finally:
        _files.reset(token)


def next_file() -> Path | None:
    """Return the file of a loop that starts now."""
    files = _files.get()
    return next(files) if files else None
