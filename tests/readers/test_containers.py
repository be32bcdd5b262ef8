"""AnnData, FCS, FASTA, several files as one study, and files that are not data."""

import gzip
import pickle
import zipfile

import anndata as ad
import flowio
import h5py
import numpy as np
import pandas as pd
import pytest
from scipy import io, sparse
from support import cells, saved

from pellucid import InputError, read
from pellucid.common.names import display_names
from pellucid.readers.source import CORRECTED
from pellucid.readers.tidy import settled


def test_a_scaled_matrix_gives_way_to_raw_and_is_kept(tmp_path):
    data = cells()
    data.raw = data.copy()
    data.X = data.X.toarray() - 1
    path = saved(data, tmp_path)
    np.testing.assert_array_equal(read(path).X, data.X)
    chosen = read(path, matrix="auto")
    assert (chosen.X != data.raw.X).nnz == 0
    np.testing.assert_array_equal(chosen.layers["X_input"], data.X)
    assert "Used the matrix 'raw'" in chosen.uns["pellucid"]["notes"][0]


def test_a_layer_serves_where_there_is_no_x(tmp_path):
    data = cells()
    path = saved(
        ad.AnnData(obs=data.obs, var=data.var, layers={"counts": data.X.tocsc()}), tmp_path
    )
    assert (read(path, matrix="auto").X != data.X).nnz == 0
    with pytest.raises(InputError, match="did you mean 'counts'"):
        read(path, matrix="count")


@pytest.mark.filterwarnings("ignore")
def test_a_zarr_folder_and_repeated_symbols(tmp_path):
    data = cells(n_genes=3)
    data.var_names = ["A", "A", "A-1"]
    data.write_zarr(tmp_path / "store")
    found = read(tmp_path / "store")
    assert list(found.var_names) == ["A", "A-2", "A-1"]
    assert list(display_names(found.var)) == ["A", "A", "A-1"]
    assert "1 repeated feature name" in found.uns["pellucid"]["notes"][0]


def test_an_annotation_of_mixed_types_becomes_text():
    assert list(settled(pd.Series([1, "a", None, 2.5])).cat.categories) == ["1", "2.5", "a"]


def write_10x(folder, data, prefix=""):
    folder.mkdir(parents=True, exist_ok=True)
    io.mmwrite(folder / f"{prefix}matrix.mtx", data.X.T.astype(int))
    (folder / f"{prefix}barcodes.tsv").write_text("\n".join(data.obs_names))
    (folder / f"{prefix}genes.tsv").write_text("".join(f"id{g}\t{g}\n" for g in data.var_names))


@pytest.mark.parametrize("layout", ["folders", "prefixes", "Cell Ranger"])
def test_several_samples_are_one_study(layout, tmp_path):
    for seed, name in enumerate(["ctrl", "stim"]):
        data = cells(30, 20 + seed, seed)
        if layout == "prefixes":
            write_10x(tmp_path, data, f"{name}_")
        elif layout == "folders":
            write_10x(tmp_path / name, data)
        else:
            write_10x(tmp_path / name / "outs/filtered_feature_bc_matrix", data)
            write_10x(tmp_path / name / "outs/raw_feature_bc_matrix", cells(99, 20))
    study = read(tmp_path)
    assert study.shape == (60, 20) and sparse.issparse(study.X) and study.obs_names.is_unique
    assert study.obs["sample"].value_counts().to_dict() == {"ctrl": 30, "stim": 30}
    assert (study.X[30:] != data.X[:, :20]).nnz == 0
    assert study.uns["pellucid"]["removed"]["reason"].to_dict() == {"G20": "absent from some files"}


def test_each_fcs_file_is_compensated_with_its_own_matrix(tmp_path):
    true = np.random.default_rng(0).uniform(0, 1000, (50, 2))
    for name, spill in {"a": 0.1, "b": 0.4}.items():
        events = np.column_stack([np.arange(50), true @ [[1, spill], [0, 1]]])
        with (tmp_path / f"{name}.fcs").open("wb") as file:
            keywords = {"spillover": f"2,FITC-A,PE-A,1,{spill},0,1"}
            flowio.create_fcs(
                file, events.ravel(), ["Time", "FITC-A", "PE-A"], metadata_dict=keywords
            )
    data = read(tmp_path)
    np.testing.assert_allclose(data.layers[CORRECTED][:, 1:], np.vstack([true, true]), atol=0.01)
    np.testing.assert_allclose(data.X[50:], events, rtol=1e-6)


def test_an_alignment_is_a_table_of_categories(tmp_path):
    (tmp_path / "a").write_text(">s1 first\nAC\n-G\n>s2\natcg\n")
    obs = read(tmp_path / "a").obs
    assert list(obs["position_2"]) == ["C", "T"]
    assert obs["position_3"].isna().to_dict() == {"s1": True, "s2": False}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b">a\nACG\n>b\nAC\n", "not aligned"),
        (b"%PDF-1.7", "a PDF"),
        (b"<!DOCTYPE html>", "HTML"),
        (pickle.dumps([1]), "pickle"),
        (gzip.compress(b"RDX3\nX\n"), "R data"),
        (b"\x01\x00\x02", "binary"),
        (b"\x89HDF\r\n\x1a\n" + bytes(99), "truncated or damaged"),
        (b"PK\x03\x04" + bytes(99), "truncated workbook"),
    ],
)
def test_a_file_that_is_not_data_is_named_for_what_it_is(content, message, tmp_path):
    (tmp_path / "data.h5ad").write_bytes(content)
    with pytest.raises(InputError, match=message):
        read(tmp_path / "data.h5ad")


def test_a_gzip_file_that_expands_too_far_is_refused(tmp_path):
    with gzip.open(tmp_path / "a.gz", "wb") as file:
        file.write(b"a,b\n")
        for _ in range(30):
            file.write(b"0,0\n" * 10**6)
    with pytest.raises(InputError, match="expands past the limit"):
        read(tmp_path / "a.gz")


def test_a_workbook_that_reaches_too_far_is_refused(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.xlsx", "w") as book:
        book.writestr("xl/workbook.xml", "")
        book.writestr("xl/worksheets/sheet1.xml", '<dimension ref="A1:XFD1048576"/>')
    with pytest.raises(InputError, match="XFD1048576, past the limit"):
        read(tmp_path / "a.xlsx")


@pytest.mark.parametrize(
    ("shape", "message"), [((10**7, 10**6), "GB of memory"), ((10**8, 2), "rows")]
)
def test_a_matrix_that_is_declared_too_large_is_refused(shape, message, tmp_path):
    with h5py.File(path := saved(cells(), tmp_path), "a") as file:
        del file["X"]
        file.create_dataset("X", shape, "f4", chunks=(2, 2))
    with pytest.raises(InputError, match=f"past the limit.*{message}|{message}.*past the limit"):
        read(path)


def test_an_h5ad_file_cannot_draw_in_another_file(tmp_path):
    with h5py.File(path := saved(cells(), tmp_path), "a") as file:
        file["uns/other"] = h5py.ExternalLink(str(saved(cells(), tmp_path, "other")), "obs")
    with pytest.raises(InputError, match="points into another file"):
        read(path)


def test_fcs_files_of_different_panels_are_not_stacked(tmp_path):
    for marker in ("CD4", "CD8"):
        with (tmp_path / f"{marker}.fcs").open("wb") as file:
            flowio.create_fcs(file, [1.0, 2.0], ["FITC-A"], opt_channel_names=[marker])
    with pytest.raises(InputError, match="different markers in the channels 'FITC-A'"):
        read(tmp_path)
