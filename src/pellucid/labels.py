"""Tell classes from numeric outcomes, and number the classes that a supervised map learns."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pellucid.errors import InputError

MIN_CLASS_ROWS = 3
MAX_CODED_CLASSES = 20
MAX_BINS = 5
ROWS_PER_BIN = 10


def class_codes(y: Any, n_rows: int) -> NDArray:
    """Number each row's class from 0, with -1 for a row that has none.

    Missing values have none, nor has -1 among other whole numbers, as in scikit-learn, nor a class
    of one or two rows. A numeric outcome is cut into bins of equal size.
    """
    values = np.asarray(y).astype(object) if hasattr(y, "__array__") else np.array(y, dtype=object)
    if values.shape not in ((n_rows,), (n_rows, 1)):
        raise InputError(f"y has shape {values.shape}; give one label for each of {n_rows:,} rows")
    label = pd.Series(y if isinstance(y, pd.Series | pd.Categorical) else values.ravel())
    label = label.infer_objects()
    if pd.api.types.is_any_real_numeric_dtype(label):
        label = _numbers_as_classes(label.astype(float))
    codes = pd.factorize(label)[0]
    sizes = np.bincount(codes + 1)[codes + 1]
    return pd.factorize(np.where((codes >= 0) & (sizes >= MIN_CLASS_ROWS), codes, np.nan))[0]


def are_classes(numbers: pd.Series) -> bool:
    """Tell whether finite numbers name classes: there are two, or a few whole ones that repeat."""
    distinct = numbers.dropna().unique()
    most = min(MAX_CODED_CLASSES, numbers.count() / 3)
    return len(distinct) <= 2 or (len(distinct) <= most and (distinct % 1 == 0).all())


def _numbers_as_classes(numbers: pd.Series) -> pd.Series:
    distinct = numbers.dropna().unique()
    if np.isinf(distinct).any():
        raise InputError("y has infinite values; use NaN for a row with no label")
    if len(distinct) <= 2:
        return numbers
    if are_classes(numbers) or _count_from_zero(distinct, numbers.count()):
        return numbers.mask(numbers == -1) if distinct.min() == -1 else numbers
    n_bins = int(np.clip(numbers.count() // ROWS_PER_BIN, 2, MAX_BINS))
    return np.ceil(n_bins * numbers.rank(pct=True))


def _count_from_zero(distinct: NDArray, n_rows: int) -> bool:
    """Tell whether numbers are an encoder's codes for many classes: 0, 1, 2 and on, with no gap."""
    codes = np.sort(distinct[distinct != -1])
    return len(codes) <= n_rows / ROWS_PER_BIN and np.array_equal(codes, np.arange(len(codes)))
