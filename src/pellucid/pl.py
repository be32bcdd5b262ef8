"""Figures of an AnnData's maps and their explanations, in scanpy's manner.

The arguments are those of `pellucid.tl`. Each function shows its figure or, with `show=False`,
returns it. `save` is a path to write it to.
"""

from collections.abc import Callable, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from anndata import AnnData
from matplotlib.figure import Figure

from pellucid.annotated.mapped import Mapped, layer_of
from pellucid.common.groups import REGIONS
from pellucid.common.names import display_names
from pellucid.errors import InputError
from pellucid.figures import style
from pellucid.figures.knowledge import knowledge_figure
from pellucid.figures.maps import map_figure
from pellucid.figures.markers import gate_figure, ranking_figure, routes_figure
from pellucid.figures.panel import markers_figure
from pellucid.figures.sheets import MAX_PANELS, trust_figure, variables_figure
from pellucid.panel.markers import titles
from pellucid.rfphate.ranking import forest_ranking
from pellucid.scoreboard.board import maps_in
from pellucid.study.columns import as_comparable, as_label, feature_column, find_column
from pellucid.study.decoding import is_mixed, short_names, variables_of

Destination: TypeAlias = str | PathLike[str] | None
MAX_DRAWN_ROWS = 12


def evnet(
    adata: AnnData,
    color: str | None = None,
    *,
    key: str = "evnet",
    show: bool = True,
    save: Destination = None,
) -> Figure | None:
    """Draw a map, coloured by its regions, a column of `obs` or a feature.

    Of a supervised map, only the held-out rows are drawn.
    """
    places = _places(adata, key, "evnet")
    name = color or (f"{key}_region" if f"{key}_region" in adata.obs else REGIONS)
    colour = _colour(adata, name)
    rows, title = np.ones(adata.n_obs, dtype=bool), name
    if f"{key}_held_out" in adata.obs:
        rows, title = adata.obs[f"{key}_held_out"].to_numpy(), f"{name}: held-out rows only"
    return _drawn(
        lambda: map_figure(places[rows], colour[rows], title, on_map=not color), show, save
    )


def rfphate(
    adata: AnnData,
    color: str | None = None,
    *,
    key: str = "rfphate",
    show: bool = True,
    save: Destination = None,
) -> Figure | None:
    """Draw an RF-PHATE map, coloured by its label, another column of `obs` or a feature."""
    places, name = _places(adata, key, "rfphate"), color or adata.uns[key]["label"]
    colour = _colour(adata, name)
    return _drawn(
        lambda: map_figure(places, colour, name, method="RF-PHATE", stretch=True), show, save
    )


def rfphate_importance(
    adata: AnnData, *, key: str = "rfphate", show: bool = True, save: Destination = None
) -> Figure | None:
    """Draw the forest's top features, and their means in `X` by class."""
    _places(adata, key, "rfphate")
    groups = as_comparable(adata.obs[find_column(adata.uns[key]["label"], adata.obs, "label")])
    importance, names = adata.var[f"{key}_importance"], display_names(adata.var)
    picture = forest_ranking(importance, layer_of(adata, None), names, groups)[1]
    return _drawn(lambda: ranking_figure(**picture), show, save)


def tsne(
    adata: AnnData,
    color: str | Sequence[str] | None = None,
    *,
    key: str = "tsne",
    show: bool = True,
    save: Destination = None,
) -> Figure | None:
    """Draw a t-SNE map, coloured by a column of `obs` or a feature, or as a sheet by each of many.

    Without `color`, the sheet has the first 24 variables.
    """
    places = _places(adata, key, "tsne")
    if isinstance(color, str):
        colour = _colour(adata, color)
        return _drawn(lambda: map_figure(places, colour, color, method="t-SNE"), show, save)
    if color:
        variables = pd.DataFrame({name: _colour(adata, name) for name in color})
    else:
        some = slice(None if is_mixed(adata.var) else MAX_PANELS)
        values = layer_of(
            adata, "input" if is_mixed(adata.var) and "input" in adata.layers else None
        )
        variables = variables_of(values[:, some], adata.var[some], adata.obs)
    return _drawn(lambda: variables_figure(places, variables), show, save)


def map_trust(adata: AnnData, *, show: bool = True, save: Destination = None) -> Figure | None:
    """Draw every map that has been scored, coloured by the rows' trust in it."""
    found = maps_in(adata.obsm, adata.obs)
    if not (
        maps := {name: each.coordinates for name, each in found if f"{name}_trust" in adata.obs}
    ):
        raise InputError("no map has been scored; run pellucid.tl.map_quality")
    return _drawn(lambda: trust_figure(maps, adata.obs), show, save)


def pdd(adata: AnnData, *, show: bool = True, save: Destination = None) -> Figure | None:
    """Draw the knowledge base: the units with a confirmed pattern, and the rows that hold them."""
    if "pdd" not in adata.uns:
        raise InputError("the data has no patterns; run pellucid.tl.pdd")
    if "patterns" not in (found := adata.uns["pdd"]):
        raise InputError("no pattern was confirmed, so there is nothing to draw")
    label = None
    if "label" in found:
        label = as_comparable(adata.obs[find_column(found["label"], adata.obs, "label")])
    return _drawn(
        lambda: knowledge_figure(found["patterns"], adata.obsm["pdd_units"], adata.obs, label),
        show,
        save,
    )


def explain_global(
    adata: AnnData,
    groupby: Any = None,
    *,
    key: str = "evnet",
    show: bool = True,
    save: Destination = None,
) -> Figure | None:
    """Draw the map's top features, the way that each moves rows, and their means by group."""
    picture = Mapped(adata, key).explainer(groupby).overall().picture
    return _drawn(lambda: ranking_figure(**picture), show, save)


def explain_local(
    adata: AnnData,
    groupby: Any = None,
    *,
    key: str = "evnet",
    show: bool = True,
    save: Destination = None,
) -> Figure | None:
    """Draw each group's top features, and their means in every group."""
    picture = Mapped(adata, key).explainer(groupby).local(10).picture
    return _drawn(lambda: ranking_figure(**picture), show, save)


def explain_transition(
    adata: AnnData,
    source: Any,
    target: Any,
    groupby: str | None = None,
    *,
    key: str = "evnet",
    show: bool = True,
    save: Destination = None,
) -> Figure | None:
    """Draw the path from one group to another, its features, and their values on both sides."""
    picture = Mapped(adata, key).transition(source, target, groupby).picture
    return _drawn(lambda: routes_figure([picture]), show, save)


def attribute(
    adata: AnnData, rows: Any, *, key: str = "evnet", show: bool = True, save: Destination = None
) -> Figure | None:
    """Draw how its features take each named row from the mean row's place to its own."""
    rows = np.atleast_1d(rows)
    if (n_rows := rows.sum() if rows.dtype == bool else len(rows)) > MAX_DRAWN_ROWS:
        raise InputError(f"one figure holds up to {MAX_DRAWN_ROWS} rows, not {n_rows:,}")
    pictures = [each.picture for each in Mapped(adata, key).rows(rows, 10)]
    return _drawn(lambda: routes_figure(pictures), show, save)


def gate(
    adata: AnnData, *, key: str = "evnet", show: bool = True, save: Destination = None
) -> Figure | None:
    """Draw how many features were open at each of the gate's steps."""
    if (curve := Mapped(adata, key).model.gate_curve_) is None:
        raise InputError(f"the map {key!r} has no gate; fit it with n_features")
    return _drawn(lambda: gate_figure(curve), show, save)


def panel(adata: AnnData, *, show: bool = True, save: Destination = None) -> Figure | None:
    """Draw how often each of the panel's markers is chosen, and its effect."""
    if "panel" not in adata.uns:
        raise InputError("the data has no panel; run pellucid.tl.panel, or a study with a signal")
    table = adata.uns["panel"]["markers"]
    if "name" not in table:
        table = table.assign(name=short_names(adata.var)[table.index].to_numpy())
    return _drawn(lambda: markers_figure(table, list(titles(table))), show, save)


def _places(adata: AnnData, key: str, method: str) -> np.ndarray:
    if f"X_{key}" not in adata.obsm:
        raise InputError(f"the data has no map X_{key}; run pellucid.tl.{method}")
    return np.asarray(adata.obsm[f"X_{key}"])


def _colour(adata: AnnData, name: str) -> pd.Series:
    symbols = display_names(adata.var)
    if name not in adata.obs and (found := (symbols == name) | (symbols.index == name)).any():
        return feature_column(adata, int(np.argmax(found))).rename(name)
    return as_label(adata.obs[find_column(name, adata.obs, "color")])


def _drawn(draw: Callable[[], Figure], show: bool, save: Destination) -> Figure | None:
    with style.house_style():
        figure = draw()
        style.save(figure, [] if save is None else [Path(save)])
    if not show:
        return figure
    from matplotlib import pyplot

    pyplot.figure(FigureClass=lambda **_: figure)  # type: ignore[arg-type]
    pyplot.show()
    return None
