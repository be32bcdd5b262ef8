"""Turn features' importance into shares, and into rankings."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray


def shares(values: NDArray) -> NDArray:
    """Return values of at least 0 as shares of their sum."""
    return values / max(values.sum(), np.finfo(float).tiny)


def leading(signed_shares: NDArray, n_top: int) -> NDArray:
    """Return the features with the largest shares, leaving out any that have none."""
    order = np.argsort(-np.abs(signed_shares), kind="stable")
    return order[: min(n_top, np.count_nonzero(signed_shares))]


def ranking_table(names: pd.Series, features: NDArray, importance: NDArray) -> pd.DataFrame:
    """List the numbered `features` in their order. `names` gives readable names by id."""
    table = {
        "rank": np.arange(1, len(features) + 1),
        "feature": names.index[features].astype(object),
        "name": names.to_numpy(dtype=object)[features],
        "importance": importance,
    }
    return pd.DataFrame(table)
