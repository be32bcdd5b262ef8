"""AnnData in its three containers: h5ad, zarr and h5mu."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from math import prod
from pathlib import Path
from typing import Any

import anndata as ad
import h5py
from anndata import AnnData

from pellucid.common.matrix import as_matrix
from pellucid.common.names import free_name
from pellucid.errors import InputError, listing, suggestion
from pellucid.preparation.kinds import has_negatives
from pellucid.readers.limits import check_memory, check_shape
from pellucid.readers.source import Request, choose_part, described

MAX_NESTING = 32


def read_h5ad(path: Path, request: Request) -> AnnData:
    """Read an h5ad file of any layout."""
    with _old_layouts():
        return _with_matrix(ad.read_h5ad(path), "h5ad", request.matrix, [])


def read_zarr(path: Path, request: Request) -> AnnData:
    """Read a zarr store: a folder or a zip file."""
    import zarr

    store = path if path.is_dir() else zarr.storage.ZipStore(path, mode="r")
    with _old_layouts():
        group = zarr.open_group(store, mode="r", use_consolidated=False)
        arrays = (node for _, node in group.members(MAX_NESTING) if isinstance(node, zarr.Array))
        check_memory(sum(prod(array.shape) * array.dtype.itemsize for array in arrays))
        return _with_matrix(ad.read_zarr(group), "zarr", request.matrix, [])


def read_h5mu(file: h5py.File, request: Request) -> AnnData:
    """Read one modality of a MuData file, with the annotations that all modalities share."""
    names = sorted(file["mod"], key=lambda name: name.casefold() not in ("rna", "gex"))
    name, notes = choose_part(names, request.part, "modality")
    with _old_layouts():
        group = file["mod"][name]
        slots = ("X", "obs", "var", "obsm", "varm", "obsp", "varp", "layers", "uns", "raw")
        data = AnnData(**{slot: ad.io.read_elem(group[slot]) for slot in slots if slot in group})
        shared: Any = ad.io.read_elem(file["obs"])
    if shared.index.is_unique:
        for column in shared.columns.difference(data.obs.columns):
            if column.partition(":")[0] not in names:
                data.obs[column] = shared[column].reindex(data.obs_names).array
    return _with_matrix(data, "h5mu", request.matrix, notes)


def check_hdf5(file: h5py.File) -> None:
    """Refuse a file by the sizes that it declares, or one that draws on other files."""
    links: dict[str, object] = {}
    file.visititems_links(links.__setitem__)
    sizes = []
    for name, link in links.items():
        if name.count("/") > MAX_NESTING:
            raise InputError(f"its groups nest past the limit of {MAX_NESTING} levels")
        node = file[name] if isinstance(link, h5py.HardLink) else None
        borrows = isinstance(node, h5py.Dataset) and (node.external or node.is_virtual)
        if borrows or isinstance(link, h5py.ExternalLink):
            raise InputError(f"its entry {name!r} points into another file; save it as one file")
        if isinstance(node, h5py.Dataset):
            sizes.append(prod(node.shape or ()) * node.dtype.itemsize)
    if "X" in file and len(shape := file["X"].attrs.get("shape", getattr(file["X"], "shape", ()))):
        check_shape(*shape)
    check_memory(sum(sizes))


@contextmanager
def _old_layouts() -> Iterator[None]:
    """Silence anndata's remarks on old layouts and repeated names, which `tidy` settles."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        yield


def _with_matrix(data: AnnData, format: str, wanted: str, notes: list[str]) -> AnnData:
    """Return `data` with the wanted matrix as X. An X that gives way is kept as a layer."""
    layers = [name for name in data.layers if name is not None]
    present = [*["X"] * (data.X is not None), *["raw"] * (data.raw is not None), *layers]
    if not present:
        raise InputError("it has no matrix: X is empty, and there is no raw and no layer")
    if wanted == "auto":
        wanted = _best_matrix(data, present)
    if wanted not in present:
        raise InputError(
            f"it has no matrix {wanted!r} (read.matrix); {suggestion(wanted, present)}"
        )
    if wanted == "raw":
        raw = data.raw.to_adata()
        if raw.var_names.equals(data.var_names):
            data.layers["raw"], data.raw = raw.X, None
        else:
            data = raw
    if wanted != "X" and wanted in data.layers:
        if data.X is not None:
            data.layers[free_name("X_input", data.layers)] = data.X
        data.X = data.layers.pop(wanted)
    if others := [name for name in present if name != wanted]:
        notes.append(f"Used the matrix {wanted!r}; read.matrix chooses {listing(others)} instead.")
    return described(data, format, notes=notes)


def _best_matrix(data: AnnData, present: list[str]) -> str:
    """Prefer X, unless it is absent, or has been scaled while an unscaled matrix is at hand."""
    if data.X is not None and not has_negatives(as_matrix(data.X)):
        return "X"
    stand_ins = {"counts": data.layers.get("counts"), "raw": getattr(data.raw, "X", None)}
    for name, x in stand_ins.items():
        if x is not None and (data.X is None or not has_negatives(as_matrix(x))):
            return name
    return present[0] if len(present) == 1 else "X"
