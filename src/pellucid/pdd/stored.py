"""A fitted PDD as plain fields and arrays."""

from dataclasses import asdict
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pellucid.pdd.binning import Attribute, Binning
from pellucid.pdd.entities import Clusters
from pellucid.pdd.table import plain
from pellucid.pdd.votes import Votes
from pellucid.storage.store import read_model, write_model

KIND = "pdd"
PLAIN = ("notes_", "warnings_", "n_features_in_", "cluster_names_", "doubts_donors_", "_columns")
ARRAYS = ("labels_", "held_out_")
TABLES = ("patterns_", "all_patterns_", "units_", "rare_groups_", "entities_", "holdings_")


def write(path: str | PathLike[str], model: Any) -> None:
    """Store everything but the rows' names."""
    arrays = {name: getattr(model, name) for name in ARRAYS}
    parameters = model.get_params().items()
    fields = {name: getattr(model, name) for name in PLAIN} | {
        "parameters": {
            n: plain(v) for n, v in parameters if not isinstance(v, np.random.RandomState | None)
        },
        "classes": model.classes_.tolist(),
        "left_out": list(model.left_out_.items()),
        "binning": asdict(model._binning),
        "clusters": asdict(model._clusters),
        "tables": {name: _packed(getattr(model, name), name, arrays) for name in TABLES},
    }
    if votes := model._votes:
        fields["votes"] = {"binning": asdict(votes.binning), "longer": votes.longer}
        arrays["weights"] = votes.weights
    write_model(path, KIND, fields, arrays)


def read(path: str | PathLike[str], estimator: type) -> Any:
    """Return the stored model."""
    fields, arrays = read_model(path, KIND)
    model = estimator(**fields["parameters"])
    vars(model).update(
        {name: fields[name] for name in PLAIN} | {name: arrays[name] for name in ARRAYS}
    )
    for name, columns in fields["tables"].items():
        setattr(model, name, _unpacked(columns, name, arrays))
    model.holdings_ = model.holdings_.reindex(model.entities_.index)
    model.classes_, model.left_out_ = (
        pd.Index(fields["classes"]).to_numpy(),
        dict(fields["left_out"]),
    )
    model.status_ = model.entities_["status"].to_numpy()
    model.label_doubt_ = model.entities_["label_doubt"].to_numpy()
    model._binning, model._clusters = _binning(fields["binning"]), Clusters(**fields["clusters"])
    model._votes = None
    if votes := fields.get("votes"):
        longer = [tuple(items) for items in votes["longer"]]
        model._votes = Votes(_binning(votes["binning"]), longer, arrays["weights"])
    return model


def _binning(fields: dict[str, Any]) -> Binning:
    return Binning([Attribute(**each) for each in fields["attributes"]])


def _packed(table: pd.DataFrame, key: str, arrays: dict[str, NDArray]) -> list[dict[str, Any]]:
    """Put a table's numbers and codes among the `arrays`, and return the rest."""
    columns = []
    for at, (name, column) in enumerate(table.items()):
        own: dict[str, Any] = {"name": name, "type": str(column.dtype)}
        if isinstance(column.dtype, pd.CategoricalDtype):
            own["categories"] = column.cat.categories.tolist()
            arrays[f"{key}.{at}"] = column.cat.codes.to_numpy()
        elif pd.api.types.is_numeric_dtype(column):
            arrays[f"{key}.{at}"] = column.to_numpy(float if own["type"] == "Int64" else None)
        else:
            own = {"name": name, "values": column.tolist()}
        columns.append(own)
    return columns


def _unpacked(columns: list[dict[str, Any]], key: str, arrays: dict[str, NDArray]) -> pd.DataFrame:
    table: dict[str, Any] = {}
    for at, own in enumerate(columns):
        if "categories" in own:
            table[own["name"]] = pd.Categorical.from_codes(arrays[f"{key}.{at}"], own["categories"])
        elif "type" in own:
            table[own["name"]] = pd.Series(arrays[f"{key}.{at}"]).astype(own["type"])
        elif own["name"] == "items":
            table["items"] = pd.Series(
                [tuple(map(tuple, items)) for items in own["values"]], dtype=object
            )
        else:
            table[own["name"]] = pd.Series(own["values"])
    return pd.DataFrame(table)
