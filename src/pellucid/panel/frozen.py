"""A fitted panel with its preparation: what `model/` stores, and new samples are scored by."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from pellucid.common.findings import counted
from pellucid.common.matrix import Matrix, to_dense
from pellucid.errors import InputError, listing
from pellucid.panel.features import N_REFERENCES, PROPORTION, Features
from pellucid.panel.predictor import Head
from pellucid.preparation.batches import BatchMeans
from pellucid.preparation.fitted import Preparation
from pellucid.preparation.typical import Typical
from pellucid.storage.store import named, read_model, under, write_model

# With less of the usual features than this, a file's rows are levelled by the references.
WHOLE_SHARE = 0.8
# Values this many times further beyond the training range than its spread are unfamiliar.
STRAYING = 1.0


@dataclass(frozen=True)
class FrozenPanel:
    """The panel's own `features`, its `head`, and their training `bounds`: least, most, spread.

    `record` holds the `classes`, the markers' `titles`, the user's column `names`, the `pooling`,
    whether the design `is_paired`, and the `scores` that validation gave each assay.
    """

    features: Features
    head: Head
    bounds: NDArray
    record: dict[str, Any]

    @classmethod
    def of(cls, features: Features, head: Head, x: Matrix, record: dict[str, Any]) -> Self:
        """Keep of all candidates, whose training values are `x`, those that `head` reads."""
        values, own = to_dense(x[:, head.features]), features[head.features]
        own = replace(own, steadiest=own.steadiest[: N_REFERENCES + len(own.columns)])
        bounds = np.array([values.min(axis=0), values.max(axis=0), values.std(axis=0)])
        return cls(own, replace(head, features=np.arange(len(head.features))), bounds, record)

    @property
    def needed(self) -> list[str]:
        """The features that a new file must have."""
        columns = self.features.columns
        return self._names(dict.fromkeys(columns[columns != PROPORTION].tolist()))

    @property
    def references(self) -> list[str]:
        """The features that level the rows of a file which has little more than the panel."""
        assays = self.features.assays()
        return (
            self._names(np.flatnonzero(assays["references"][1])) if "references" in assays else []
        )

    def assay(self, measured: NDArray) -> tuple[str, tuple[NDArray, ...]]:
        """Return the fullest validated way to read a file of the marked features, and its masks."""
        have = set(self._names(np.flatnonzero(measured)))
        if absent := [name for name in self.needed if name not in have]:
            raise InputError(
                f"the data lacks {counted(len(absent), 'feature')} of the panel: "
                f"{listing(absent, 50)}; tables/panel.tsv lists stand-ins for a new panel"
            )
        assays = self.features.assays()
        if measured.mean() >= WHOLE_SHARE or not assays:
            return "whole", () if measured.all() else (measured, measured)
        return next(each for each in assays.items() if measured[each[1][0]].all())

    def strays(self, values: NDArray) -> NDArray:
        """Mark the samples whose markers lie, on the whole, well outside the training range."""
        least, most, spread = self.bounds
        beyond = np.maximum(0, np.maximum(least - values, values - most))
        return (
            np.sqrt(np.square(beyond / np.where(spread > 0, spread, np.inf)).mean(axis=1))
            > STRAYING
        )

    def save(self, preparation: Path, panel: Path) -> None:
        """Write the preparation's file, and the panel's."""
        own, head = self.features, dict(vars(self.head))
        own.preparation.save(preparation)
        fields = {name: head.pop(name) for name in ("n_classes", "threshold")}
        fields |= {"record": self.record, "type_names": own.type_names}
        fields["levelled"] = own.typical[0].levelled
        corrections = {"batches": own.batches, "mix": head.pop("mix")}
        arrays = named("head", head)
        arrays |= {
            f"features.{name}": getattr(own, name)
            for name in ("steadiest", "columns", "types", "fill")
        }
        arrays |= {
            "bounds": self.bounds,
            "typical": np.array([each.values for each in own.typical]),
        }
        for name, correction in corrections.items():
            if correction:
                correction.store(name, fields, arrays)
        write_model(panel, "panel", fields, arrays)

    @classmethod
    def load(cls, preparation: Path, panel: Path) -> Self:
        """Read what `save` wrote."""
        fields, arrays = read_model(panel, "panel")
        features = Features(
            Preparation.load(preparation),
            [Typical(values, fields["levelled"]) for values in arrays["typical"]],
            type_names=fields["type_names"],
            batches=BatchMeans.from_stored("batches", fields, arrays),
            n_forced=0,
            **under("features", arrays),
        )
        head = Head(
            **under("head", arrays),
            mix=BatchMeans.from_stored("mix", fields, arrays),
            n_classes=fields["n_classes"],
            threshold=fields["threshold"],
        )
        return cls(features, head, arrays["bounds"], fields["record"])

    def _names(self, columns: Any) -> list[str]:
        return [self.features.preparation.names_in_[column] for column in columns]
