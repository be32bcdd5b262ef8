"""Tell a file's container from its first bytes, and find the inputs in a folder."""

import re
import zipfile
from pathlib import Path

from pellucid.errors import InputError
from pellucid.layout import MANIFEST
from pellucid.readers.limits import open_bytes, open_seekable

SIGNATURES = {
    # MuData puts a block of its own before the HDF5 signature.
    rb"(?s)(.{512}|.{1024})?\x89HDF": "hdf5",
    rb"PAR1": "parquet",
    rb"PK\x03\x04": "zip",
    rb"FCS\d\.\d": "fcs",
    rb"%%MatrixMarket": "mtx",
    rb"(?s)\s*>": "fasta",
    rb"(?s)(.{0,200}\n)?\^HEADER": "adat",
    rb"(?s)\s*(COM\b[^\n]*\s+)*MTD\t": "mztab",
}
OTHER_FILES = {
    rb"%PDF": "a PDF document",
    rb"\x89PNG|\xff\xd8\xff|GIF8|II\*\x00": "an image",
    rb"\xd0\xcf\x11\xe0": "an old or encrypted Office file; save it as xlsx",
    rb"RD[XA]\d|X\n\x00\x00\x00": "an R data file; export it as h5ad or as a table",
    rb"\x80[\x02-\x05]": "a Python pickle, which is never loaded; save it as h5ad or as a table",
    rb"\x93NUMPY": "a NumPy array, which has no feature names; save it as h5ad or as a table",
    rb"\xff\xfe|\xfe\xff": "UTF-16 text; save it as UTF-8",
    rb"BZh\d|\xfd7zXZ|\x28\xb5\x2f\xfd|\x1f\x8b|(?s:.{257})ustar": "an archive; unpack it first",
    rb"(?i)\s*<(\?xml|!doctype|html)": "an XML or HTML document",
    rb"\s*(\{\s*\"|\[\s*[{\[])": "a JSON document",
    rb"version https://git-lfs": "a Git LFS pointer; fetch the file itself",
    rb"(?s).*\x00": "a binary file of an unknown kind",
}
DATA_ENDINGS = (".fcs", ".h5", ".h5ad", ".h5mu", ".loom", ".adat", ".mtx", ".zarr")
ZARR_MARKERS = (".zgroup", "zarr.json")


def container(path: Path) -> str:
    """Return the name of a file's container, or "text"."""
    if path.is_dir():
        return "zarr"
    with open_bytes(path) as stream:
        head = stream.read(4096).removeprefix(b"\xef\xbb\xbf")
    if not head:
        raise InputError("it is empty")
    for signature, name in SIGNATURES.items():
        if re.match(signature, head):
            return _zip_content(path) if name == "zip" else name
    for signature, description in OTHER_FILES.items():
        if re.match(signature, head):
            raise InputError(
                f"it is not a data file that Pellucid reads: it appears to be {description}"
            )
    return "text"


def inputs_at(path: Path, depth: int = 3) -> list[Path]:
    """Return the files that a path stands for: itself, or those of one kind in a folder."""
    if not path.is_dir() or any((path / marker).exists() for marker in ZARR_MARKERS):
        return [path]
    entries = sorted(entry for entry in path.iterdir() if not _is_hidden_or_ours(entry))
    # Cell Ranger writes the same cells four times: filtered and raw, as h5 and as a folder.
    if filtered := [entry for entry in entries if entry.name.startswith("filtered_")]:
        entries = [entry for entry in filtered if entry.suffix == ".h5"] or filtered
    for ending in DATA_ENDINGS:
        if files := [e for e in entries if e.name.casefold().removesuffix(".gz").endswith(ending)]:
            return files
    folders = [entry for entry in entries if entry.is_dir() and depth]
    return [file for folder in folders for file in inputs_at(folder, depth - 1)]


def files_of(path: Path) -> list[Path]:
    """Return every file whose contents reading `path` depends on."""
    files = []
    for found in inputs_at(path):
        files += (
            sorted(file for file in found.rglob("*") if file.is_file())
            if found.is_dir()
            else [found]
        )
        if ".mtx" in found.suffixes:
            files += lists_beside(found, "barcodes", "features", "genes")
    return files


def lists_beside(matrix: Path, *stems: str) -> list[Path]:
    """Return those of a 10x matrix's lists that exist, in the order of `stems`."""
    names = (f"{mtx_prefix(matrix)}{stem}.tsv{end}" for stem in stems for end in ("", ".gz"))
    return [path for path in map(matrix.with_name, names) if path.is_file()]


def mtx_prefix(matrix: Path) -> str:
    """Return what the names of a 10x matrix and of the lists beside it start with."""
    return matrix.name.removesuffix(".gz").removesuffix(".mtx").removesuffix("matrix")


def _is_hidden_or_ours(entry: Path) -> bool:
    """Pass over results, which may have been written into the input's folder."""
    is_result = entry.name in ("result.h5ad", "work") and entry.with_name(MANIFEST).exists()
    return (
        entry.name.startswith(".") or is_result or (entry.is_dir() and (entry / MANIFEST).exists())
    )


def _zip_content(path: Path) -> str:
    with open_seekable(path) as file:
        if not zipfile.is_zipfile(file):
            raise InputError("it appears to be a truncated workbook or zip file; copy it again")
        names = set(zipfile.ZipFile(file).namelist())
    if "xl/workbook.xml" in names:
        return "xlsx"
    if names.intersection(ZARR_MARKERS):
        return "zarr"
    raise InputError("it appears to be a zip archive of other files; unpack it first")
