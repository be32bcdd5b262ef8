"""Match a model's features with a new file's: by id, Ensembl id, symbol, and then loosely."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pellucid.common.names import display_names, loose

ENSEMBL = r"(ENS[A-Z]*G\d{11})"


def matches(wanted: pd.DataFrame, found: pd.DataFrame) -> NDArray:
    """Return each wanted feature's place among the found, or -1. A name that repeats is no use."""
    columns = np.full(len(wanted), -1)
    for own, theirs in _spellings(wanted, found):
        places = pd.Series(np.arange(len(theirs)), theirs.to_numpy(dtype=object))
        is_free = (
            places.index.notna() & ~places.index.duplicated(keep=False) & ~places.isin(columns)
        )
        own = own.astype(object).mask(own.duplicated(keep=False) | (own == ""))
        columns = np.where(columns < 0, own.map(places[is_free]).fillna(-1).to_numpy(int), columns)
        if (columns >= 0).all():
            break
    return columns


def _spellings(wanted: pd.DataFrame, found: pd.DataFrame) -> Iterator[tuple[pd.Series, pd.Series]]:
    ids = wanted.index.to_series(), found.index.to_series()
    yield ids
    yield _ensembl_ids(wanted), _ensembl_ids(found)
    symbols = _symbols(wanted), _symbols(found)
    yield symbols
    for own in (ids[0], symbols[0]):
        for theirs in (ids[1], symbols[1]):
            yield _loosely(own), _loosely(theirs)


def _ensembl_ids(var: pd.DataFrame) -> pd.Series:
    texts = var.select_dtypes(exclude=["number", "bool"]).astype(object).to_numpy().tolist()
    joined = [" ".join(map(str, (name, *own))) for name, own in zip(var.index, texts, strict=True)]
    return pd.Series(joined, dtype=object).str.extract(ENSEMBL)[0]


def _symbols(var: pd.DataFrame) -> pd.Series:
    return display_names(var).astype(str).str.replace(f"_{ENSEMBL}$", "", regex=True)


def _loosely(names: pd.Series) -> pd.Series:
    # A sign tells markers apart, as in CD4+ and CD4-.
    return names.map(lambda name: loose(name.replace("+", "plus")))
