"""Add a stage's results to the input's annotations, without losing any of either."""

from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from pellucid.common.names import make_way


def merge(data: AnnData, part: AnnData) -> None:
    """Add `part` to `data`. It has the same rows, and may have fewer features: the others get 0.

    An entry of the input that has a result's name is kept, with "_input" after its name.
    """
    for slot in ("obs", "obsm", "var", "varm", "uns"):
        target = getattr(data, slot)
        for name, value in getattr(part, slot).items():
            make_way(target, name)
            if slot.startswith("var"):
                value = _for_all_features(value, part.var_names, data.var_names)
            target[name] = value


def _for_all_features(value: Any, some: pd.Index, every: pd.Index) -> Any:
    if isinstance(value, np.ndarray):
        return pd.DataFrame(value, some).reindex(every, fill_value=0).to_numpy()
    is_flag = isinstance(value, pd.Series) and value.dtype == bool
    return value.reindex(every, fill_value=False if is_flag else 0)
