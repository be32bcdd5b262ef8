"""What a run records of its rows and features, so that a new file can be read in the same way."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from anndata import AnnData
from numpy.typing import NDArray

from pellucid.common.matrix import Matrix, as_matrix
from pellucid.common.names import folded
from pellucid.common.pca import PrincipalAxes
from pellucid.placing.familiarity import Familiarity
from pellucid.preparation.fitted import Preparation
from pellucid.preparation.typical import Typical
from pellucid.storage.store import named, read_model, under, write_model
from pellucid.study.columns import as_groups, feature_column

# A row this many times deeper or shallower than any training row is on another scale.
OTHER_SCALE = 10


@dataclass(frozen=True)
class Reference:
    """The features' annotations in `var`, their `typical` values, and the regions' `centres`.

    `settings` holds the run's `names` for its roles, its `read` section, and the `orders` of its
    ordered variables. A model from before 0.4.0 has only the features' names.
    """

    var: pd.DataFrame
    typical: Typical
    settings: dict[str, Any]
    levels: NDArray = field(default_factory=lambda: np.array([0, np.inf]))
    familiarity: Familiarity | None = None
    axes: PrincipalAxes | None = None
    centres: NDArray | None = None

    @classmethod
    def fit(
        cls,
        data: AnnData,
        folds: NDArray,
        preparation: Preparation,
        axes: PrincipalAxes,
        centres: NDArray,
        settings: dict[str, Any],
    ) -> Self:
        """Learn from some rows as they were read."""
        x, features = as_matrix(data.X), uncorrected(preparation, data)
        typical = Typical.fit(x, preparation.kind_ if preparation.levels_rows_ else "")
        levels = typical.levels(x, np.ones(data.n_vars, dtype=bool))
        texts = data.var.select_dtypes(exclude=["number", "bool"]).astype(object)
        var = texts.where(texts.notna(), "").astype(str)
        typed = {folded(name): order for name, order in settings["orders"].items()}
        orders = {
            name: typed.get(folded(name)) or _order_of(data, name)
            for name in var.index[var.get("variable_type", pd.Series("", var.index)) == "ordered"]
        }
        settings = settings | {"orders": orders}
        bounds = np.array([levels.min() / OTHER_SCALE, levels.max() * OTHER_SCALE])
        return cls(var, typical, settings, bounds, Familiarity.fit(features, folds), axes, centres)

    def save(self, path: Path) -> None:
        """Write one file of arrays and JSON."""
        assert self.centres is not None
        fields = {"features": list(self.var.index), "var": self.var.to_dict("list")}
        fields |= {"levelled": self.typical.levelled, "settings": self.settings}
        arrays = {"typical": self.typical.values, "levels": self.levels, "centres": self.centres}
        for part in ("familiarity", "axes"):
            arrays |= named(part, vars(getattr(self, part)))
        write_model(path, "reference", fields, arrays)

    @classmethod
    def load(cls, path: Path) -> Self:
        """Read what `save` wrote."""
        fields, arrays = read_model(path, "reference")
        return cls(
            pd.DataFrame(fields["var"], fields["features"], dtype=object),
            *(Typical(arrays["typical"], fields["levelled"]), fields["settings"], arrays["levels"]),
            Familiarity(**under("familiarity", arrays)),
            PrincipalAxes(**under("axes", arrays)),
            arrays["centres"],
        )


def uncorrected(preparation: Preparation, data: AnnData) -> Matrix:
    """Return the map's features with no batch corrected, as those of a new batch cannot be."""
    obs = data.obs.drop(columns=preparation.batch or [], errors="ignore")
    return as_matrix(preparation.transform(AnnData(data.X, obs, data.var)), "float32")


def run_settings(
    names: dict[str, str], read: dict[str, Any], types: dict[str, Any]
) -> dict[str, Any]:
    """Return a `Reference`'s settings, given a run's roles, `read` section and `table.types`."""
    orders = {name: levels for name, levels in types.items() if not isinstance(levels, str)}
    return {"names": names, "read": read, "orders": orders}


def _order_of(data: AnnData, name: str) -> list[str]:
    """Return an ordered variable's levels by their ranks, with "" for any that these rows lack."""
    ranks = feature_column(data, data.var_names.get_loc(name))
    levels = as_groups(data.obs[name]).astype(object).groupby(ranks).first()
    return [levels.get(rank + 1, "") for rank in range(int(max(levels.index, default=0)))]
