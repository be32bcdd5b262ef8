"""PDD's view of its input: one matrix in which a category is the number of its level."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse
from sklearn.utils.validation import check_array

from pellucid.common.matrix import Matrix, as_matrix, stored_values, varying_columns
from pellucid.errors import InputError, listing

MAX_LEVELS = 50
ID_NAME = r"(?i)(?:^|[\W_])(?:id|index|identifier)$|(?-i:[a-z]I[Dd])$|^unnamed: 0$"


@dataclass(frozen=True)
class Table:
    """`values` holds NaN where one is missing. `levels` has those of each column of categories."""

    values: Matrix
    names: list[Hashable]
    levels: dict[int, list[Any]]
    is_named: bool = True

    @classmethod
    def of(cls, data: Any) -> Self:
        """Read a data frame, an array or a sparse matrix."""
        if isinstance(data, cls):
            return data
        is_named = isinstance(data, pd.DataFrame)
        if not is_named:
            data = check_array(data, accept_sparse="csr", dtype=None, ensure_all_finite=False)
            if data.dtype.kind in "iuf" or sparse.issparse(data):
                x = as_matrix(data, data.dtype if data.dtype.kind == "f" else float)
                return cls(x, list(range(x.shape[1])), {}, is_named)._finite()
            data = pd.DataFrame(data)
        if len(repeated := data.columns[data.columns.duplicated()]):
            raise InputError(f"these column names repeat: {listing(repeated.unique())}")
        values, levels = np.empty(data.shape, order="F"), {}
        for at, (_, column) in enumerate(data.infer_objects().items()):
            if pd.api.types.is_any_real_numeric_dtype(column):
                values[:, at] = column.to_numpy(dtype=float, na_value=np.nan)
            else:
                codes, found = pd.factorize(column.map(_level, na_action="ignore"))
                values[:, at], levels[at] = np.where(codes < 0, np.nan, codes), list(found)
        return cls(values, [plain(name) for name in data.columns], levels, is_named)._finite()

    def __len__(self) -> int:
        return self.values.shape[0]

    def take(self, rows: NDArray | slice, columns: NDArray) -> NDArray:
        """Return a part of the table that is small enough to hold densely, as (columns, rows)."""
        x = self.values
        if not isinstance(x, np.ndarray):
            return x[rows][:, columns].toarray(order="F").T
        rows = np.arange(len(self))[rows]
        return np.ascontiguousarray(
            x.T[np.ix_(columns, rows)] if x.flags.f_contiguous else x[np.ix_(rows, columns)].T
        )

    def unfit_columns(self) -> dict[int, str]:
        """Return the columns that can hold no pattern, each with the reason."""
        x = self.values
        if isinstance(x, np.ndarray):
            varies = np.fmax.reduce(x, axis=0) > np.fmin.reduce(x, axis=0)
        else:
            varies = varying_columns(x)
        reasons = dict.fromkeys(np.flatnonzero(~varies).tolist(), "constant")
        for at, levels in self.levels.items():
            if len(levels) > max(2, min(MAX_LEVELS, len(self) / 2)):
                reasons[at] = f"id-like, with {len(levels):,} different values"
        if isinstance(x, np.ndarray):
            named_id = pd.Series(self.names, dtype=str).str.contains(ID_NAME).to_numpy()
            for at in np.flatnonzero(varies & (x[:20] % 1 == 0).all(axis=0)).tolist():
                distinct = np.unique(x[:, at])
                counts_rows = len(distinct) == len(self) == distinct[-1] - distinct[0] + 1
                if at not in self.levels and (counts_rows or (named_id[at] and len(distinct) > 2)):
                    reasons[at] = "id-like"
        return dict(sorted(reasons.items()))

    def _finite(self) -> Self:
        if np.isinf(stored_values(self.values)).any():
            columns = np.unique((abs(self.values) == np.inf).nonzero()[1])
            names = listing(self.names[at] for at in columns)
            raise InputError(f"there are infinite values in {names}; use NaN for a missing one")
        return self


def plain(value: Any) -> Any:
    """Return a name or a level as a number or as text, which JSON can hold."""
    value = value.item() if isinstance(value, np.generic) else value
    return value if isinstance(value, str | int | float) else str(value)


def _level(value: Any) -> Any:
    return (value.strip() or None) if isinstance(value, str) else plain(value)
