"""Prepare rows as if some of them had not been seen."""

import numpy as np
import pandas as pd
from anndata import AnnData
from numpy.typing import NDArray

from pellucid.common.matrix import Matrix, as_matrix
from pellucid.errors import InputError
from pellucid.preparation.fitted import Preparation
from pellucid.training.estimating import MIN_ROWS

HELD_OUT_FOLD = 0


def hold_out(
    data: AnnData, folds: pd.Series, roles: pd.DataFrame, preparation: Preparation
) -> tuple[Matrix, NDArray]:
    """Fit a preparation again without the first fold. Return all rows' features, and that fold."""
    held_out = folds.to_numpy() == HELD_OUT_FOLD
    if held_out.all():
        raise InputError("all rows are of one donor, so none can be held out")
    if (n_left := np.count_nonzero(~held_out)) < MIN_ROWS:
        raise InputError(f"holding out a fold leaves only {n_left} rows to train on")
    return prepared_from(~held_out, data, roles, preparation), held_out


def prepared_from(
    training: NDArray, data: AnnData, roles: pd.DataFrame, preparation: Preparation
) -> Matrix:
    """Fit a preparation again on the rows that `training` marks, and return all rows' features."""
    if preparation.batch is not None:
        data.obs[preparation.batch] = roles["batch"].array
    preparation.fit(AnnData(data.X[training], data.obs[training], data.var))
    return as_matrix(preparation.transform(data), "float32")
