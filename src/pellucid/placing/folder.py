"""Open a run's `model` folder."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
import yaml

import pellucid
from pellucid.errors import InputError, listing
from pellucid.layout import ROLES, roles
from pellucid.panel.frozen import FrozenPanel
from pellucid.placing.reference import Reference, run_settings
from pellucid.preparation.fitted import Preparation
from pellucid.preparation.typical import Typical
from pellucid.storage.ownership import checksum
from pellucid.storage.store import check_format, read_model

ESTIMATORS = {
    "evnet": "EVNet",
    "evnet_supervised": "EVNet",
    "rfphate": "RFPHATE",
    "tsne": "SteppedTSNE",
    "pdd": "PDD",
}
# The preparation that each model reads, if it is not the first.
PREPARATIONS = {
    "evnet_supervised": "preparation_supervised",
    "pdd": "preparation_patterns",
    "panel": "preparation_panel",
}


@dataclass(frozen=True)
class ModelFolder:
    """The model's `files`, by name, all of which are whole. `run` is the folder above them."""

    run: Path
    files: dict[str, Path]

    @classmethod
    def open(cls, path: Path) -> Self:
        """Take a run's output folder, or its `model` folder, and name whatever is damaged."""
        folder = path if (path / "manifest.json").exists() else path / "model"
        if not folder.is_dir():
            raise InputError(f"{path} holds no model; name the output folder of a finished run")
        try:
            manifest = json.loads((folder / "manifest.json").read_bytes())
            check_format(manifest, folder)
            files = {name: folder / Path(file).name for name, file in manifest["files"].items()}
            digests = dict(manifest.get("sha256", {}))
        except InputError:
            raise
        except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
            raise InputError(
                f"{folder / 'manifest.json'} is missing or damaged; restore it"
            ) from error
        needed = {"evnet", *files, *(PREPARATIONS.get(name, "preparation") for name in files)}
        broken = (name for name in needed if not _is_whole(files.get(name), digests.get(name)))
        if damaged := sorted(f"{name}.safetensors" for name in broken):
            raise InputError(
                f"in {folder}, {listing(damaged)} is missing or damaged; restore it, or run again"
            )
        return cls(folder.parent, files)

    def preparation(self, model: str = "evnet") -> Preparation:
        """Return the preparation that a model reads."""
        return Preparation.load(self.files[PREPARATIONS.get(model, "preparation")])

    def estimator(self, name: str, device: str) -> Any:
        """Return a fitted map, or the patterns."""
        options = {} if name == "pdd" else {"device": device}
        return getattr(pellucid, ESTIMATORS[name]).load(self.files[name], **options)

    def panel(self) -> FrozenPanel | None:
        if "panel" not in self.files:
            return None
        return FrozenPanel.load(self.files[PREPARATIONS["panel"]], self.files["panel"])

    def reference(self) -> Reference:
        """Return the record of the run or, for a model from before 0.4.0, what is known of it."""
        if "reference" in self.files:
            return Reference.load(self.files["reference"])
        preparation, config = self.preparation(), self._old_settings()
        names = roles(config | {"batch": preparation.batch})
        known = run_settings(names, config["read"], config["table"]["types"])
        var = pd.DataFrame(index=preparation.names_in_)
        if preparation.kind_ == "table":
            var["variable"] = var.index.str.split("=").str[0]
            kinds = [var["variable"] != var.index, var.index.isin(list(known["orders"]))]
            var["variable_type"] = np.select(kinds, ["category", "ordered"], "number")
        is_counts = preparation.kind_.endswith("counts")
        return Reference(var, Typical(np.full(len(var), 0 if is_counts else np.nan), ""), known)

    def _old_settings(self) -> dict[str, Any]:
        """Return what the run's own `config.yaml` says of its reading, if that is still there."""
        path, read = self.run / "config.yaml", {"matrix": "auto", "part": None}
        try:
            found = yaml.safe_load(path.read_bytes()) if path.exists() else {}
            names = {role: found.get(role) and str(found[role]) for role in ROLES}
            return names | {
                "read": read | found.get("read", {}),
                "table": {"types": {}} | found.get("table", {}),
            }
        except (yaml.YAMLError, AttributeError, TypeError) as error:
            raise InputError(f"{path} is damaged; restore it") from error


def _is_whole(path: Path | None, digest: str | None) -> bool:
    if path is None or not path.is_file():
        return False
    try:
        # A manifest from before 0.4.0 has no checksums.
        return checksum(path) == digest if digest else bool(read_model(path, None))
    except InputError:
        return False
