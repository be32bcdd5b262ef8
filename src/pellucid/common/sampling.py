"""Draw a sample of rows in which no class is lost."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from numpy.typing import NDArray

KEPT_OF_EACH_CLASS = 100


def sample_by_class(
    rows: NDArray,
    codings: Iterable[NDArray],
    limit: int,
    rng: np.random.Generator,
    kept: int = KEPT_OF_EACH_CLASS,
) -> NDArray:
    """Return at most `limit` of the rows, in order. Each coding numbers all rows' classes.

    The classes take turns until each has `kept` rows, and the rest are drawn at random.
    """
    order, turns = rng.permutation(rows), np.full(len(rows), kept)
    for codes in codings:
        turns = np.minimum(turns, pd.Series(order).groupby(codes[order]).cumcount().to_numpy())
    return np.sort(order[np.argsort(turns, kind="stable")[:limit]])
