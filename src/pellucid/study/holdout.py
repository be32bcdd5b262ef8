"""Prepare rows as if some of them had not been seen."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from anndata import AnnData
from numpy.typing import NDArray

from pellucid.errors import InputError
from pellucid.matrix import Matrix, as_matrix
from pellucid.preparation.fitted import Preparation

HELD_OUT_FOLD = 0
MIN_TRAINING_ROWS = 6


@dataclass(frozen=True)
class Holdout:
    """All rows' `features`, by a `preparation` that learned from those that are not `held_out`."""

    preparation: Preparation
    features: Matrix
    held_out: NDArray


def hold_out(data: AnnData, folds: pd.Series, roles: pd.DataFrame, like: Preparation) -> Holdout:
    """Hold out the first fold, and fit the preparation `like` again on the others."""
    held_out = folds.to_numpy() == HELD_OUT_FOLD
    if held_out.all():
        raise InputError("all rows are of one donor, so none can be held out")
    if (n_left := np.count_nonzero(~held_out)) < MIN_TRAINING_ROWS:
        raise InputError(f"holding out a fold leaves only {n_left} rows to train on")
    features = prepared_from(~held_out, data, roles, like)
    return Holdout(like, features, held_out)


def prepared_from(
    training: NDArray, data: AnnData, roles: pd.DataFrame, preparation: Preparation
) -> Matrix:
    """Fit a preparation again on the rows that `training` marks, and return all rows' features."""
    if preparation.batch is not None:
        data.obs[preparation.batch] = roles["batch"].array
    preparation.fit(AnnData(data.X[training], data.obs[training], data.var))
    return as_matrix(preparation.transform(data), "float32")
