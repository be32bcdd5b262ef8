"""A fitted map that travels inside an AnnData, as the bytes of its model files."""

from os import PathLike
from pathlib import Path

import numpy as np
from anndata import AnnData
from numpy.typing import NDArray

from pellucid.errors import InputError


def model_files(**paths: str | PathLike[str]) -> dict[str, NDArray]:
    """Return the entry of `uns` that holds the named model files."""
    try:
        return {name: np.fromfile(path, dtype=np.uint8) for name, path in paths.items()}
    except OSError as error:
        raise InputError(f"cannot read {error.filename}: {error.strerror}") from error


def unpack(data: AnnData, key: str, folder: Path) -> dict[str, Path]:
    """Write the model files under `uns[key]` into a folder, and return them by name."""
    entry = data.uns.get(key)
    if not isinstance(entry, dict) or "model" not in entry or f"X_{key}" not in data.obsm:
        raise InputError(
            f"the data holds no fitted map under {key!r}; run pellucid.tl.evnet, or add a run's "
            "with pellucid.tl.attach"
        )
    paths = {name: folder / name for name in ("model", "preparation") if name in entry}
    for name, path in paths.items():
        np.asarray(entry[name], dtype=np.uint8).tofile(path)
    return paths
