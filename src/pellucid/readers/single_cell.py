"""Matrices that are stored genes by cells: 10x h5, 10x folders and loom."""

from pathlib import Path

import h5py
import numpy as np
import pandas as pd
from anndata import AnnData
from numpy.typing import NDArray
from scipy import sparse
from scipy.io import mminfo, mmread

from pellucid.common.matrix import row_blocks
from pellucid.errors import InputError
from pellucid.readers.limits import HARMLESS_BYTES, check_memory, check_shape, open_bytes, open_text
from pellucid.readers.sniff import lists_beside, mtx_prefix
from pellucid.readers.source import FLAG, Request, choose_part, described

GENES = "Gene Expression"


def read_10x_h5(file: h5py.File, request: Request) -> AnnData:
    """Read Cell Ranger's h5 file: version 3 and later, or one genome of an earlier one."""
    notes: list[str] = []
    if "matrix" in file:
        group, feature_type = file["matrix"], request.part
        sources = {"symbol": "name", "gene_ids": "id", "feature_types": "feature_type"}
        var = {key: _decoded(group["features"][name]) for key, name in sources.items()}
    else:
        genomes = sorted(file, key=lambda genome: -len(file[genome]["data"]))
        genomes.sort(key=lambda genome: not genome.casefold().startswith(("hg", "grch")))
        genome, notes = choose_part(genomes, request.part, "genome")
        group, feature_type = file[genome], None
        var = {"symbol": _decoded(group["gene_names"]), "gene_ids": _decoded(group["genes"])}
    n_genes, n_cells = group["shape"][:]
    check_shape(n_cells, n_genes)
    x = sparse.csr_matrix(
        (group["data"][:], group["indices"][:], group["indptr"][:]), shape=(n_cells, n_genes)
    )
    return _counts(x, _decoded(group["barcodes"]), pd.DataFrame(var), "10x h5", feature_type, notes)


def read_10x_folder(matrix: Path, request: Request) -> AnnData:
    """Read a Matrix Market file with the barcodes and features that lie beside it."""
    barcodes = _list_beside(matrix, "barcodes")[0].to_numpy()
    var = _list_beside(matrix, "features", "genes").iloc[:, :3]
    var.columns = pd.Index(["gene_ids", "symbol", "feature_types"][: var.shape[1]])
    var["symbol"] = var.get("symbol", var["gene_ids"])
    # scipy must open the file itself, so a first stretch is read here to see how far it expands.
    with open_bytes(matrix) as stream:
        stream.read(HARMLESS_BYTES + 1)
    n_genes, n_cells, n_entries = mminfo(matrix)[:3]
    check_shape(n_cells, n_genes)
    check_memory(24 * n_entries)
    if (n_genes, n_cells) != (len(var), len(barcodes)):
        raise InputError(
            f"its matrix is {n_genes:,} by {n_cells:,}, but {len(var):,} features and "
            f"{len(barcodes):,} barcodes are listed beside it; a file is cut short or misplaced"
        )
    x = sparse.csr_matrix(mmread(matrix, spmatrix=False).T)
    return _counts(x, barcodes, var, "10x folder", request.part, [])


def read_loom(file: h5py.File, request: Request) -> AnnData:
    """Read a loom file's main matrix or a layer, with its one-dimensional attributes."""
    layers = ["X", *file.get("layers", [])]
    wanted = None if request.matrix == "auto" else request.matrix
    name, notes = choose_part(layers, wanted, "matrix", setting="read.matrix")
    matrix = file["matrix"] if name == "X" else file["layers"][name]
    check_shape(*matrix.shape[::-1])
    blocks = [sparse.csr_matrix(matrix[block]) for block in row_blocks(*matrix.shape)]
    obs = _attributes(file["col_attrs"], ("CellID", "obs_names"), matrix.shape[1])
    var = _attributes(file["row_attrs"], ("Gene", "var_names", "Accession"), matrix.shape[0])
    data = AnnData(sparse.vstack(blocks).T.tocsr(), obs=obs, var=var)
    return described(data, "loom", notes=notes)


def _counts(
    x: sparse.csr_matrix,
    barcodes: NDArray,
    var: pd.DataFrame,
    format: str,
    feature_type: str | None,
    notes: list[str],
) -> AnnData:
    """Mark all but one type of feature: antibody counts would swamp genes in a cell's total."""
    var.index = pd.Index(var["symbol"].to_numpy())
    if "feature_types" in var:
        types = sorted(var["feature_types"].unique(), key=lambda name: name != GENES)
        feature_type, choice = choose_part(types, feature_type, "feature type")
        notes = [*notes, *choice]
        var[FLAG] = var["feature_types"].where(var["feature_types"] != feature_type, "")
    data = AnnData(x, obs=pd.DataFrame(index=pd.Index(barcodes)), var=var)
    return described(data, format, kind="counts" if x.dtype.kind in "iu" else "auto", notes=notes)


def _list_beside(matrix: Path, *stems: str) -> pd.DataFrame:
    if not (found := lists_beside(matrix, *stems)):
        name = f"{mtx_prefix(matrix)}{stems[0]}.tsv"
        raise InputError(f"it appears to be a 10x matrix, but {name} is not beside it")
    with open_text(found[0]) as file:
        return pd.read_csv(file, sep="\t", header=None, dtype=str, na_filter=False)


def _attributes(group: h5py.Group, id_names: tuple[str, ...], length: int) -> pd.DataFrame:
    plain = {name: node for name, node in group.items() if node.ndim == 1 and not node.dtype.names}
    frame = pd.DataFrame({name: _decoded(node) for name, node in plain.items()}, range(length))
    ids = next((frame.pop(name) for name in id_names if name in frame), frame.index)
    return frame.set_axis(pd.Index(ids.to_numpy().astype(str)))


def _decoded(node: h5py.Dataset) -> NDArray:
    return node.asstr("utf-8")[:] if h5py.check_string_dtype(node.dtype) else np.asarray(node)
