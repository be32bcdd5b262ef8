"""Settle names and types on reading, so that no later save can fail on them."""

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from pellucid.common.findings import counted
from pellucid.common.matrix import Matrix, as_matrix
from pellucid.common.names import made_unique, safe_key
from pellucid.errors import InputError, listing


def tidy(data: AnnData) -> AnnData:
    """Give `data` unique names, storable annotations, and an array or CSR matrix of floats."""
    notes = data.uns["pellucid"]["notes"]
    data.X = _floats(data.X)
    if not data.var_names.is_unique and "symbol" not in data.var:
        data.var["symbol"] = data.var_names
    for axis, noun in (("obs", "row name"), ("var", "feature name")):
        frame = getattr(data, axis)
        if len(repeated := frame.index[frame.index.duplicated()].unique()):
            notes.append(
                f"Made {counted(len(repeated), 'repeated ' + noun)} unique with a number "
                f"after each repeat: {listing(repeated, 3)}."
            )
        setattr(data, axis, _storable(frame))
    return data


def settled(column: pd.Series) -> pd.Series:
    """Return an annotation with one type: numbers, truth values, or categories of text."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        mixed = pd.api.types.infer_dtype(column.cat.categories).startswith("mixed")
        if not mixed:
            return column
    elif pd.api.types.is_numeric_dtype(column):
        return column
    text = column.astype(object).map(str, na_action="ignore").astype(object)
    return text.astype("category")


def _storable(frame: pd.DataFrame) -> pd.DataFrame:
    keys = made_unique(safe_key(name) for name in frame.columns)
    columns = {key: settled(frame.iloc[:, at]).array for at, key in enumerate(keys)}
    return pd.DataFrame(columns, index=made_unique(frame.index), columns=keys)


def _floats(values: object) -> Matrix:
    x = as_matrix(values)
    if x.dtype.kind not in "biuf":
        raise InputError(f"its matrix holds values of type {x.dtype}, not numbers")
    if x.dtype not in (np.float32, np.float64):
        exact = x.size == 0 or max(x.max(), -float(x.min())) <= 2**24
        x = x.astype(np.float32 if exact else np.float64)
    if isinstance(x, sparse.csr_matrix):
        # A damaged index would otherwise make scipy read outside its arrays.
        x.check_format(full_check=True)
        x.sum_duplicates()
    return x
