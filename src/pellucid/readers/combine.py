"""Several files as one study."""

from pathlib import Path

import anndata as ad
import pandas as pd
from anndata import AnnData
from scipy import sparse

from pellucid.common.findings import counted
from pellucid.common.names import bare, loose
from pellucid.errors import InputError, listing
from pellucid.readers.source import CORRECTED, described


def sample_names(paths: list[Path]) -> list[str]:
    """Name each file by the last part of its path that tells it from the others."""
    parts = [
        [bare(part).removesuffix(".mtx") for part in reversed(p.resolve().parts)] for p in paths
    ]
    for names in zip(*parts, strict=False):
        if len(set(names)) == len(paths):
            return [name.removesuffix("matrix").rstrip("_.-") or name for name in names]
    if len({path.resolve() for path in paths}) < len(paths):
        raise InputError("a file is given twice; give each once")
    return [str(path) for path in paths]


def combine(parts: dict[str, AnnData]) -> AnnData:
    """Stack the rows, and name each one's file in `obs["sample"]`.

    A protein that a file lacks is missing there. A gene or channel that a file lacks was never
    measured, so only those that all files share are kept.
    """
    sources = [data.uns["pellucid"] for data in parts.values()]
    first = sources[0]
    stated = {source["kind"] for source in sources} - {"auto"}
    if len(stated) > 1 or len({source.get("cofactor") for source in sources}) > 1:
        formats = listing(dict.fromkeys(source["format"] for source in sources))
        raise InputError(f"the files hold different kinds of values ({formats}); run them apart")
    kind = stated.pop() if stated else "auto"
    corrected = any(source.get("corrected") for source in sources)
    is_sparse = any(sparse.issparse(data.X) for data in parts.values())
    for data in parts.values():
        if is_sparse:
            data.X = sparse.csr_matrix(data.X)
        if corrected and not data.uns["pellucid"].get("corrected"):
            data.layers[CORRECTED] = data.X
    obs = pd.concat([data.obs.astype(object) for data in parts.values()]).infer_objects()
    var = pd.concat([data.var.astype(object) for data in parts.values()]).infer_objects()
    if kind == "cytometry" and len(clashes := _clashing_markers(var)):
        raise InputError(
            f"the files have different markers in the channels {listing(clashes)}; "
            "run each panel apart"
        )
    var = var[~var.index.duplicated()]
    whole = ad.concat(
        parts,
        join="outer" if kind.endswith("intensities") else "inner",
        label="file",
        index_unique=None if obs.index.is_unique else "-",
    )
    if whole.n_vars == 0 < len(var):
        raise InputError("the files have no feature in common; run them apart")
    obs["file" if "sample" in obs else "sample"] = whole.obs["file"].to_numpy()
    whole.obs, whole.var = obs.set_axis(whole.obs_names), var.loc[whole.var_names]
    removed = dict.fromkeys(var.index.difference(whole.var_names), "absent from some files")
    for source in sources:
        removed |= source["removed"]["reason"].to_dict()
    details = {key: first[key] for key in ("cofactor", "variables", "all_measured") if key in first}
    return described(
        whole,
        f"{first['format']}, {counted(len(parts), 'file')}",
        kind=kind,
        notes=dict.fromkeys(note for source in sources for note in source["notes"]),
        removed=removed,
        corrected=corrected,
        **details,
    )


def _clashing_markers(var: pd.DataFrame) -> pd.Index:
    markers = var["symbol"].dropna().map(loose).groupby(level=0).nunique()
    return markers.index[markers > 1]
