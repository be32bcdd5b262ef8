"""What the interactive maps show: places, colours, regions and patterns, packed for a browser."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from numpy.typing import NDArray

from pellucid.common.groups import PATTERNS, REGIONS
from pellucid.common.heatmap import standardised
from pellucid.common.matrix import as_matrix, group_means, sample_rows, to_dense
from pellucid.common.names import safe_key
from pellucid.common.sampling import sample_by_class
from pellucid.figures.colours import colours_by_class, ramp
from pellucid.layout import MAP_TITLES
from pellucid.report.packing import deflated, packed
from pellucid.scoreboard.board import maps_in
from pellucid.study.columns import as_groups, as_label, is_classes, matching_name
from pellucid.study.decoding import short_names

MAX_ROWS, MAX_CLASSES = 100_000, 300
MAX_MAPS = 8
# The packed colours stop here, which keeps a report of 100,000 rows under 15 MB.
COLOUR_BYTES = 5_500_000
REGION_FEATURES, LEADING_FEATURES, COLOUR_STEPS = 12, 40, 24
ABOUT = {
    "evnet": "EVNet never saw the label. Its islands' sizes and gaps mean little.",
    "evnet_supervised": "This map saw the label, so only its held-out rows are drawn.",
    "rfphate": "RF-PHATE saw the label. Each row lies where trees that never saw it put it.",
    "tsne": "t-SNE never saw the label. It keeps near neighbours; sizes and gaps mean little.",
}


def shown_rows(obs: pd.DataFrame) -> NDArray:
    """Return all rows or, of very many, a sample with the rare classes of every annotation."""
    if len(obs) <= MAX_ROWS:
        return np.arange(len(obs))
    columns = (pd.factorize(each) for _, each in obs.select_dtypes(exclude="floating").items())
    codings = (codes for codes, levels in columns if len(levels) <= MAX_CLASSES)
    return sample_by_class(np.arange(len(obs)), codings, MAX_ROWS, np.random.default_rng(0))


def scene(data: AnnData, rows: NDArray, n_rows: int, first: Sequence[str]) -> dict[str, Any]:
    """Describe some `rows` of a result of `n_rows`. The columns in `first` lead the menu."""
    obs, shares = data.obs.iloc[rows], data.varm["evnet_local"]
    tops = {
        region: own.nlargest(REGION_FEATURES).loc[lambda s: s > 0] for region, own in shares.items()
    }
    leading = _leading(data.var, tops)
    values = as_matrix(data.X[:, data.var_names.get_indexer(leading)])[rows]
    names = short_names(data.var)[leading]
    annotations = [*filter(None, (matching_name(name, obs) for name in first)), REGIONS]
    offers = [_annotation(data, obs[name]) for name in dict.fromkeys(annotations)]
    rest = [name for name in obs if name not in annotations]
    later = [
        (_annotation(data, obs[name]) for name in rest),
        (
            numbers(name, to_dense(values[:, [at]])[:, 0], "Features")
            for at, name in enumerate(names)
        ),
    ]
    colours, left_out, used = [each for each in offers if each], 0, 0
    # The annotations may take half of the room, and the features get the rest.
    for kind, room in zip(later, (COLOUR_BYTES // 2, COLOUR_BYTES), strict=True):
        for each in filter(None, kind):
            if used + (size := len(each["values"]["data"])) <= room:
                colours.append(each)
                used += size
            else:
                left_out += 1
    held = np.asarray(data.obsm[PATTERNS])[rows].T if PATTERNS in data.obsm else []
    return {
        "count": len(rows),
        "total": n_rows,
        "names": deflated("\0".join(obs.index).encode()),
        "maps": list(_maps(data, rows))[:MAX_MAPS],
        "colours": colours,
        "coloursLeftOut": left_out,
        "ramp": ramp(COLOUR_STEPS),
        "regionColumn": REGIONS,
        "regions": _regions(values, obs[REGIONS], tops, names),
        "patterns": [packed(each, 0, 254, np.uint8) for each in held],
    }


def scanpy_colours(obs: pd.DataFrame, columns: Sequence[str]) -> dict[str, NDArray]:
    """Return the entries of `uns` that give the columns' classes the figures' colours in scanpy."""
    entries = {}
    for name in filter(None, (matching_name(name, obs) for name in columns)):
        if isinstance(obs[name].dtype, pd.CategoricalDtype):
            groups = as_groups(obs[name])
            own = groups.astype(object).map(colours_by_class(groups))
            by_level = own.groupby(obs[name].array, observed=False).first()
            entries[safe_key(f"{name}_colors")] = by_level.fillna("#cccccc").to_numpy(dtype=object)
    return entries


def numbers(name: str, values: NDArray, group: str) -> dict[str, Any] | None:
    """Describe a colouring by a number, if there is any."""
    if not len(finite := values[np.isfinite(values)].astype(np.float64)):
        return None
    low, high = np.quantile(finite, [0.01, 0.99])
    ends = (low, high) if high > low else (finite.min(), finite.max())
    precision = np.uint8 if group == "Features" and len(values) > MAX_ROWS / 5 else np.uint16
    own = packed(values, finite.min(), finite.max(), precision)
    return {"name": name, "group": group, "range": list(map(float, ends)), "values": own}


def _leading(var: pd.DataFrame, tops: Mapping[str, pd.Series]) -> pd.Index:
    """Return the panel, the regions' features in turn, and those of the whole map."""
    panel = var.index[var["in_panel"]] if "in_panel" in var else []
    by_rank = [
        own.index[rank]
        for rank in range(REGION_FEATURES)
        for own in tops.values()
        if rank < len(own)
    ]
    overall = var["evnet_importance"].nlargest(LEADING_FEATURES).index
    return pd.Index(list(dict.fromkeys([*panel[:LEADING_FEATURES], *by_rank, *overall])))


def _annotation(data: AnnData, column: pd.Series) -> dict[str, Any] | None:
    name = str(column.name)
    if pd.api.types.is_any_real_numeric_dtype(column):
        values = column.to_numpy(dtype=float, na_value=np.nan)
        if np.isinf(values).any() or not is_classes(as_label(column)):
            return numbers(name, values, "Annotations")
    if not 0 < column.nunique() <= MAX_CLASSES:
        return None
    # The colours follow from all of the result's classes, shown or not.
    colours, groups = colours_by_class(as_groups(data.obs[name])), as_groups(column)
    codes = np.where(groups.isna(), np.nan, groups.cat.codes)
    return {
        "name": name,
        "group": "Annotations",
        "levels": list(groups.cat.categories),
        "palette": [colours.get(level, "#cccccc") for level in groups.cat.categories],
        "values": packed(codes, 0, 65534, np.uint16),
    }


def _maps(data: AnnData, rows: NDArray) -> Iterator[dict[str, Any]]:
    found = dict(maps_in(data.obsm, data.obs))
    for name in sorted(found, key=lambda name: [*MAP_TITLES, name].index(name)):
        places = np.asarray(found[name].coordinates)[rows].copy()
        if (held_out := found[name].held_out) is not None:
            places[~held_out[rows]] = np.nan
        if len(finite := places[np.isfinite(places).all(axis=1)]):
            ends = zip(places.T, finite.min(axis=0), finite.max(axis=0), strict=True)
            yield {
                "name": name,
                "title": MAP_TITLES.get(name, name),
                "about": ABOUT.get(name, "This map came with the input."),
                # RF-PHATE's second axis is often far shorter than its first.
                "stretches": name == "rfphate",
                "axes": [packed(*each, np.uint16) for each in ends],
            }


def _regions(
    values: Any, regions: pd.Series, tops: Mapping[str, pd.Series], names: pd.Series
) -> dict[str, Any]:
    """Return each region's top features, with their standardised means in every region."""
    some = sample_rows(len(regions), MAX_ROWS // 5, np.random.default_rng(0))
    levels, codes = regions.cat.categories, regions.cat.codes.to_numpy()[some]
    means = group_means(standardised(values[some], np.arange(len(names))), codes, len(levels))
    described = {}
    for region, top in tops.items():
        scores = means[:, names.index.get_indexer(top.index)].T
        described[region] = {
            "names": list(names[top.index]),
            "shares": (top * np.where(scores[:, levels.get_loc(region)] < 0, -1, 1))
            .round(4)
            .tolist(),
            "scores": scores.round(2).tolist(),
        }
    return {"levels": list(levels), "features": described}
