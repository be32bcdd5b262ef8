"""The file format of fitted models: a safetensors file with one JSON document in its header."""

import json
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from pellucid import __version__
from pellucid.errors import InputError
from pellucid.storage.atomic import replacing

# Raise this when a stored model changes shape, and add its migration and a fixture in tests/stored.
FORMAT_VERSION = 2


def write_model(
    path: str | PathLike[str], kind: str, fields: Mapping[str, Any], arrays: Mapping[str, NDArray]
) -> None:
    """Store a model's plain `fields` and its `arrays`."""
    header = {"format_version": FORMAT_VERSION, "pellucid": __version__, "kind": kind}
    content = save(
        {name: np.array(array, order="C") for name, array in arrays.items()},
        metadata={"pellucid": json.dumps({**header, "fields": fields})},
    )
    with replacing(Path(path)) as draft:
        draft.write_bytes(content)


def read_model(
    path: str | PathLike[str], kind: str | None
) -> tuple[dict[str, Any], dict[str, NDArray]]:
    """Return the fields and arrays of a stored model of the given kind, or of any."""
    try:
        with safe_open(path, framework="numpy") as file:
            header = json.loads((file.metadata() or {})["pellucid"])
            names = file.keys()
            arrays = {name: file.get_tensor(name) for name in names}
    except (OSError, SafetensorError, KeyError) as error:
        raise InputError(f"{path} is not a whole Pellucid model file ({error})") from error
    check_format(header, path)
    if kind not in (header["kind"], None):
        raise InputError(f"{path} holds a model of kind {header['kind']!r}, not {kind!r}")
    if header["format_version"] < 2 and kind == "evnet":
        header["fields"]["fitted"]["n_labelled_"] = 0
    return header["fields"], arrays


def check_format(header: Mapping[str, Any], path: str | PathLike[str]) -> None:
    """Refuse a model that a later release wrote in a newer format."""
    if header["format_version"] > FORMAT_VERSION:
        raise InputError(
            f"{path} has model format {header['format_version']}, and Pellucid {__version__} reads "
            f"up to format {FORMAT_VERSION}; upgrade to Pellucid {header['pellucid']} or later"
        )


def named(part: str, arrays: Mapping[str, NDArray]) -> dict[str, NDArray]:
    """Return the arrays with the names `<part>.<name>`."""
    return {f"{part}.{name}": array for name, array in arrays.items()}


def under(part: str, arrays: Mapping[str, NDArray]) -> dict[str, NDArray]:
    """Return the arrays that are named `<part>.<name>`, by their names."""
    prefix = f"{part}."
    return {key.removeprefix(prefix): arrays[key] for key in arrays if key.startswith(prefix)}
