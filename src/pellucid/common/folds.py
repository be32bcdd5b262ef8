"""The one split into folds that every score shares."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray


def assign_folds(units: NDArray, label: pd.Series | None, n_folds: int, seed: int) -> NDArray:
    """Return each row's fold. A unit's rows share one, and each class is dealt out evenly."""
    n_units = units.max() + 1
    if label is None:
        strata = np.zeros(n_units)
    elif isinstance(label.dtype, pd.CategoricalDtype):
        pairs = pd.DataFrame({"unit": units, "code": label.cat.codes.to_numpy()})
        commonest = pairs.value_counts().reset_index().drop_duplicates("unit")
        strata = commonest.sort_values("unit")["code"].to_numpy()
    else:
        strata = label.groupby(units).mean().rank(method="first").to_numpy() // n_folds
    order = np.lexsort((np.random.default_rng(seed).random(n_units), strata))
    folds = np.empty(n_units, dtype=np.int8)
    folds[order] = np.arange(n_units) % n_folds
    return folds[units]
