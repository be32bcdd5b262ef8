"""Tell classes from numeric outcomes, and number the classes that a supervised map learns."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pellucid.errors import InputError

MIN_CLASS_ROWS = 3
MAX_CODED_CLASSES = 20
MAX_BINS = 5
ROWS_PER_BIN = 10


@dataclass(frozen=True)
class Label:
    """Each row's class or bin in `codes`, with -1 for none, and a numeric outcome's `values`.

    `classes` names the codes, and `too_small` the classes that were left out for their size.
    """

    codes: NDArray
    classes: pd.Index
    too_small: pd.Index
    values: NDArray | None


def read_label(y: Any, n_rows: int) -> Label:
    """Read classes, or a numeric outcome, which is also cut into bins of equal size.

    Missing values have no class, nor has -1 among other class numbers, as in scikit-learn, nor a
    class of one or two rows.
    """
    values = np.asarray(y).astype(object) if hasattr(y, "__array__") else np.array(y, dtype=object)
    if values.shape not in ((n_rows,), (n_rows, 1)):
        raise InputError(f"y has shape {values.shape}; give one label for each of {n_rows:,} rows")
    label = pd.Series(y if isinstance(y, pd.Series | pd.Categorical) else values.ravel())
    label = label.infer_objects()
    outcome = None
    if pd.api.types.is_any_real_numeric_dtype(label):
        numbers = label.astype(float)
        if np.isinf(numbers).any():
            raise InputError("y has infinite values; use NaN for a row with no label")
        if not (are_classes(numbers) or _are_encoded(label)):
            n_bins = int(np.clip(numbers.count() // ROWS_PER_BIN, 2, MAX_BINS))
            outcome, label = numbers.to_numpy(), np.ceil(n_bins * numbers.rank(pct=True))
        elif numbers.nunique() > 2 and numbers.min() == -1:
            label = label.convert_dtypes().mask(numbers == -1)
    found = pd.Categorical(label).remove_unused_categories()
    too_small = found.categories[np.bincount(found.codes + 1)[1:] < MIN_CLASS_ROWS]
    found = found.set_categories(found.categories.drop(too_small))
    return Label(found.codes.astype(np.intp), found.categories, too_small, outcome)


def are_classes(numbers: pd.Series) -> bool:
    """Tell whether finite numbers name classes: there are two, or a few whole ones that repeat."""
    distinct = numbers.dropna().unique()
    most = min(MAX_CODED_CLASSES, numbers.count() / 3)
    return len(distinct) <= 2 or (len(distinct) <= most and (distinct % 1 == 0).all())


def _are_encoded(label: pd.Series) -> bool:
    """Tell whether integers are an encoder's codes for many classes: 0, 1, 2 and so on."""
    if not pd.api.types.is_integer_dtype(label):
        return False
    codes = np.unique(label.dropna().loc[lambda numbers: numbers != -1])
    return len(codes) <= label.count() / ROWS_PER_BIN and np.array_equal(codes, range(len(codes)))
