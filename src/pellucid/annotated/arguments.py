"""Find in an AnnData what the arguments of `pellucid.tl` name."""

from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from pellucid.annotated.mapped import layer_of
from pellucid.common.copies import copy_groups, donor_units
from pellucid.common.folds import assign_folds
from pellucid.common.matrix import Matrix, as_matrix
from pellucid.errors import InputError, suggestion
from pellucid.study.columns import as_groups, as_label, find_column
from pellucid.study.holdout import HELD_OUT_FOLD

N_FOLDS = 5


def feature_mask(adata: AnnData, mask_var: Any) -> np.ndarray:
    """Return the features that `mask_var` marks."""
    if not adata.var_names.is_unique:
        raise InputError("feature names repeat; call adata.var_names_make_unique() first")
    if isinstance(mask_var, str) and mask_var == "auto":
        mask_var = next((n for n in ("highly_variable", "pellucid_used") if n in adata.var), None)
    if isinstance(mask_var, str):
        known = mask_var in adata.var
        mask_var = adata.var[mask_var if known else find_column(mask_var, adata.var, "mask_var")]
    mask = np.ones(adata.n_vars, dtype=bool) if mask_var is None else np.asarray(mask_var)
    if mask.dtype != bool or mask.shape != (adata.n_vars,) or not mask.any():
        raise InputError(f"mask_var must mark some of the {adata.n_vars:,} features as True")
    return mask


def represented(adata: AnnData, use_rep: str | None, layer: str | None, mask_var: Any) -> Matrix:
    """Return the values to map: an entry of `obsm`, a run's own components, or a layer."""
    is_default = (
        use_rep is None and layer is None and isinstance(mask_var, str) and mask_var == "auto"
    )
    if is_default and "pellucid_used" in adata.var and "X_pca" in adata.obsm:
        use_rep = "X_pca"
    if use_rep is None:
        return layer_of(adata, layer)[:, feature_mask(adata, mask_var)]
    if use_rep not in adata.obsm:
        raise InputError(f"obsm has no {use_rep!r}; {suggestion(use_rep, adata.obsm)}")
    return as_matrix(adata.obsm[use_rep])


def read_roles(adata: AnnData, **names: str | None) -> pd.DataFrame:
    """Return the columns that are named for the label, donor and batch."""
    columns = {
        role: adata.obs[find_column(name, adata.obs, role)] for role, name in names.items() if name
    }
    read = {
        role: (as_label if role == "label" else as_groups)(each).array
        for role, each in columns.items()
    }
    return pd.DataFrame(read, adata.obs_names)


def row_units(adata: AnnData, x: Any, donor: str | None) -> np.ndarray:
    """Number the sets of rows that no fold divides."""
    if donor is None:
        return copy_groups(x)
    codes = read_roles(adata, donor=donor)["donor"].cat.codes.to_numpy(dtype=np.int64)
    return donor_units(codes, copy_groups(x), N_FOLDS)[0]


def held_out_rows(
    adata: AnnData, x: Any, label: pd.Series, donor: str | None, seed: int
) -> np.ndarray:
    """Mark the first of five folds."""
    if not (units := row_units(adata, x, donor)).any():
        raise InputError("all rows are of one donor, so none can be held out")
    return assign_folds(units, label, N_FOLDS, seed) == HELD_OUT_FOLD
