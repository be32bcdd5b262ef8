"""The methods on an AnnData, in scanpy's manner. They also work on a run's `result.h5ad`.

`key` names a map: its coordinates are `obsm["X_<key>"]`, and its fitted model is in `uns[key]`.
`groupby` is a column of `obs`, where a measurement is cut into thirds, or one set of rows as a
mask or a list of names. Without it, the groups are the map's regions.
"""

from collections.abc import Hashable, Sequence
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from pellucid.annotated.arguments import (
    N_FOLDS,
    feature_mask,
    held_out_rows,
    read_roles,
    represented,
    row_units,
)
from pellucid.annotated.attached import model_files
from pellucid.annotated.mapped import Mapped, layer_of
from pellucid.common.folds import assign_folds
from pellucid.common.groups import local_key
from pellucid.common.matrix import to_dense
from pellucid.common.pca import PrincipalAxes
from pellucid.common.regions import named_regions
from pellucid.errors import InputError
from pellucid.evnet.estimator import EVNet
from pellucid.layout import INDEPENDENT
from pellucid.panel.estimator import PanelSelector
from pellucid.pdd.annotated import slots, table_of
from pellucid.pdd.estimator import PDD
from pellucid.rfphate.estimator import RFPHATE
from pellucid.scoreboard.board import Scoreboard, maps_in
from pellucid.study.columns import find_column
from pellucid.study.decoding import find_features
from pellucid.study.donors import refuse_replicates
from pellucid.tsne.estimator import SteppedTSNE

N_PCS = 50


def evnet(
    adata: AnnData,
    *,
    label: str | None = None,
    donor: str | None = None,
    layer: str | None = None,
    mask_var: Any = "auto",
    key_added: str | None = None,
    random_state: int | None = 0,
    **parameters: Any,
) -> None:
    """Fit a map to values that are already normalised, and divide it into regions.

    Writes `obsm["X_evnet"]`, `obs["evnet_region"]`, `var["evnet_importance"]` and `uns["evnet"]`.

    Parameters
    ----------
    label
        A column of `obs` for a supervised map, whose key is "evnet_supervised". A fifth of the
        rows, marked in `obs["<key>_held_out"]`, are placed without being seen.
    donor
        A column of `obs` whose rows are held out together.
    layer
        The layer to map, in place of `X`.
    mask_var
        The features to use: a mask, or a column of `var`. "auto" takes those that a run or scanpy
        marked, if any, and None takes all.
    parameters
        Those of `pellucid.EVNet`.
    """
    key = key_added or ("evnet" if label is None else "evnet_supervised")
    used = feature_mask(adata, mask_var)
    x = layer_of(adata, layer)[:, used]
    model = EVNet(random_state=random_state, **parameters)
    if label is None:
        coordinates = model.fit_transform(x)
        adata.obs = adata.obs.drop(columns=f"{key}_held_out", errors="ignore")
    else:
        y = read_roles(adata, label=label)["label"]
        held_out = held_out_rows(adata, x, y, donor, random_state or 0)
        coordinates = model.fit(x[~held_out], y[~held_out]).transform(x)
        adata.obs[f"{key}_held_out"] = held_out
    _store(adata, key, model, coordinates, used)
    with TemporaryDirectory() as folder:
        model.save(path := Path(folder) / "model")
        adata.uns[key] = model_files(model=path) | ({"layer": layer} if layer else {})
    for outdated in [name for name in adata.varm if name.startswith(f"{key}_local")]:
        del adata.varm[outdated]
    regions(adata, key=key)


def rfphate(
    adata: AnnData,
    label: str,
    *,
    donor: str | None = None,
    layer: str | None = None,
    mask_var: Any = "auto",
    key_added: str = "rfphate",
    random_state: int | None = 0,
    **parameters: Any,
) -> RFPHATE:
    """Map a random forest for the column `label`, and return the estimator, to place new rows.

    Writes `obsm["X_rfphate"]`, `var["rfphate_importance"]`, and the out-of-bag score to
    `uns["rfphate"]`. With `donor`, trees draw whole donors. The other arguments are as in `evnet`,
    and `parameters` are those of `pellucid.RFPHATE`.
    """
    used, label = feature_mask(adata, mask_var), find_column(label, adata.obs, "label")
    read = read_roles(adata, label=label, donor=donor)
    model = RFPHATE(random_state=random_state, **parameters)
    model.fit(layer_of(adata, layer)[:, used], read["label"], read.get("donor"))
    _store(adata, key_added, model, model.embedding_.copy(), used)
    adata.uns[key_added] = {"label": label, "metric": model.oob_metric_, "score": model.oob_score_}
    return model


def tsne(
    adata: AnnData,
    *,
    layer: str | None = None,
    mask_var: Any = "auto",
    use_rep: str | None = None,
    key_added: str = "tsne",
    random_state: int | None = 0,
    **parameters: Any,
) -> SteppedTSNE:
    """Write a t-SNE map to `obsm["X_tsne"]`, and return the estimator, to place new rows.

    `use_rep` names an entry of `obsm` to map. A run's result is mapped from its "X_pca", which has
    the run's scaling and weights. `parameters` are those of `pellucid.SteppedTSNE`.
    """
    model = SteppedTSNE(random_state=random_state, **parameters)
    adata.obsm[f"X_{key_added}"] = model.fit_transform(represented(adata, use_rep, layer, mask_var))
    adata.obs = adata.obs.drop(columns=f"{key_added}_trust", errors="ignore")
    return model


def map_quality(
    adata: AnnData,
    label: str | None = None,
    *,
    donor: str | None = None,
    batch: str | None = None,
    use_rep: str | None = None,
) -> pd.DataFrame:
    """Return the scores of every map in `obsm`, and write each one's `obs["<map>_trust"]`.

    The maps are set against `use_rep`, "X_pca" if there is one, or else the components of `X`. A
    label is predicted from the rows of other folds, which keep each `donor` together.
    """
    if not (maps := {n: each for n, each in maps_in(adata.obsm, adata.obs) if f"X_{n}" != use_rep}):
        raise InputError(
            "obsm has no map of two or three columns; run pellucid.tl.evnet or tl.tsne"
        )
    points = represented(
        adata, use_rep or ("X_pca" if "X_pca" in adata.obsm else None), None, "auto"
    )
    if points.shape[1] > N_PCS:
        points = PrincipalAxes.fit(points, N_PCS).transform(points)
    roles = read_roles(adata, label=label, donor=donor, batch=batch)
    roles["fold"] = assign_folds(row_units(adata, points, donor), roles.get("label"), N_FOLDS, 0)
    scores, trust = Scoreboard(to_dense(points), roles)(maps)
    for name, column in trust.items():
        adata.obs[name] = column.array
    return scores


def pdd(
    adata: AnnData,
    label: str | None = None,
    *,
    donor: str | None = None,
    batch: str | None = None,
    layer: str | None = None,
    mask_var: Any = None,
    **parameters: Any,
) -> PDD:
    """Find patterns in values that are already normalised, and return the estimator.

    Writes `obs["pdd_cluster"]`, `obsm["pdd_units"]`, the summary to `uns["pdd"]["patterns"]`, and
    with a `label` also `obs["pdd_status"]` and `obs["label_doubt"]`. Each held-out `donor` gives
    one effect, and a pattern must hold within each `batch`. `parameters` are those of
    `pellucid.PDD`, which chooses its own leading features.
    """
    used, x = feature_mask(adata, mask_var), layer_of(adata, layer)
    if (
        layer is None
        and "pellucid" in adata.uns
        and isinstance(adata.layers.get("input"), np.ndarray)
    ):
        # A run fills in missing values, which would make a pattern of their own.
        x = np.where(np.isnan(adata.layers["input"]), np.nan, to_dense(x))
    read = read_roles(adata, label=label, donor=donor, batch=batch)
    title = find_column(label, adata.obs, "label") if label else None
    table = table_of(x if used.all() else x[:, used], adata.var[used], adata.obs)
    model = PDD(**parameters).fit(
        table,
        read["label"].rename(title) if title else None,
        read.get("donor"),
        batches=read.get("batch"),
    )
    adata.obs = adata.obs.drop(columns=["pdd_status", "label_doubt"], errors="ignore")
    for slot, entries in slots(model, adata.obs_names, title).items():
        for name, value in entries.items():
            getattr(adata, slot)[name] = value
    return model


def panel(
    adata: AnnData,
    label: str,
    *,
    donor: str | None = None,
    layer: str | None = None,
    mask_var: Any = None,
    **parameters: Any,
) -> PanelSelector:
    """Choose a panel from values that are already normalised, and return the estimator.

    Writes `var["in_panel"]`, `var["selection_frequency"]` and `uns["panel"]["markers"]`. It gives
    no score and no verdict, which the command does. `donor="none"` declares the rows independent.
    `parameters` are those of `pellucid.PanelSelector`.
    """
    used, x = feature_mask(adata, mask_var), layer_of(adata, layer)
    read = read_roles(adata, label=label, donor=None if donor == INDEPENDENT else donor)
    if donor is None:
        refuse_replicates(
            adata.obs.drop(columns=find_column(label, adata.obs, "label")), read["label"]
        )
    names = adata.var_names[used]
    for option in {"include", "exclude"}.intersection(parameters):
        parameters[option] = find_features(parameters[option], adata.var[used], option)
    model = PanelSelector(resample=True, **parameters)
    model.fit(x[:, used], read["label"], read.get("donor"), names=names)
    adata.var["in_panel"] = adata.var_names.isin(model.markers_.index)
    adata.var["selection_frequency"] = pd.Series(model.selection_frequency_, names).reindex(
        adata.var_names, fill_value=0
    )
    adata.uns["panel"] = {"markers": model.markers_}
    return model


def attach(adata: AnnData, folder: str | PathLike[str]) -> None:
    """Add the map in a run's output folder to its result, if that was written without it."""
    files = {"model": "evnet", "preparation": "preparation"}
    adata.uns["evnet"] = model_files(
        **{name: Path(folder) / "model" / f"{stem}.safetensors" for name, stem in files.items()}
    )


def regions(adata: AnnData, k: int | None = None, *, key: str = "evnet") -> None:
    """Divide a map into `k` regions, in `obs["<key>_region"]`. None chooses by silhouette."""
    adata.obs[f"{key}_region"] = named_regions(np.asarray(adata.obsm[f"X_{key}"]), k)
    adata.varm.pop(f"{key}_local", None)


def explain_global(adata: AnnData, groupby: Any = None, *, key: str = "evnet") -> pd.DataFrame:
    """Return the map's features by importance, with where each is highest and moves rows to."""
    return Mapped(adata, key).explainer(groupby).overall().table


def explain_local(
    adata: AnnData, groupby: Any = None, *, n_top: int = 50, key: str = "evnet"
) -> pd.DataFrame:
    """Return each group's top features, with their direction.

    For a column, also writes every feature's share to `varm["<key>_local_<column>"]`, or for the
    regions to `varm["<key>_local"]`.
    """
    explainer = Mapped(adata, key).explainer(groupby)
    if groupby is None or isinstance(groupby, str):
        shares = explainer.shares.reindex(adata.var_names, fill_value=0)
        adata.varm[local_key(explainer.column, key)] = shares
    return explainer.local(n_top).table


def explain_transition(
    adata: AnnData, source: Any, target: Any, groupby: str | None = None, *, key: str = "evnet"
) -> pd.DataFrame:
    """Return the features that change from one group to another, and the path that they trace.

    `source` and `target` are groups of `groupby`, or two sets of rows.
    """
    return Mapped(adata, key).transition(source, target, groupby).table


def attribute(
    adata: AnnData, rows: Hashable | Sequence[str], *, n_top: int = 50, key: str = "evnet"
) -> pd.DataFrame:
    """Return the parts of each named row's displacement from the mean row, which add up to it."""
    return pd.concat(
        [each.table for each in Mapped(adata, key).rows(rows, n_top)], ignore_index=True
    )


def deletion_test(adata: AnnData, groupby: Any = None, *, key: str = "evnet") -> pd.DataFrame:
    """Return what `EVNet.deletion_test` does."""
    return Mapped(adata, key).explainer(groupby).deletion()


def held_out_test(
    adata: AnnData, groupby: Any = None, *, donor: str | None = None, key: str = "evnet"
) -> pd.DataFrame:
    """Fit the map again without a fifth of the rows, and return what `EVNet.held_out_test` does.

    The values are taken as they are. A run's own test also prepares them again.
    """
    mapped = Mapped(adata, key)
    x, groups = mapped.features, mapped.groups(groupby)
    held_out = held_out_rows(adata, x, groups, donor, 0)
    model = EVNet(**mapped.model.get_params()).fit(x[~held_out])
    return model.held_out_test(x[~held_out], groups[~held_out], x[held_out], groups[held_out])


def _store(adata: AnnData, key: str, model: Any, coordinates: np.ndarray, used: np.ndarray) -> None:
    model.feature_names_in_ = np.asarray(adata.var_names[used], dtype=object)
    importance = np.zeros(adata.n_vars)
    importance[used] = model.feature_importances_
    adata.obsm[f"X_{key}"], adata.var[f"{key}_importance"] = coordinates, importance
