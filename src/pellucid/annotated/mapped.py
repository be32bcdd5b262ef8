"""An AnnData with its fitted map: what `pellucid.tl` and `pellucid.pl` explain."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from pellucid.annotated.attached import unpack
from pellucid.common.groups import check_row_names, row_numbers, transition_codes
from pellucid.common.matrix import Matrix, as_matrix, sample_rows
from pellucid.common.names import display_names
from pellucid.errors import InputError, listing, suggestion
from pellucid.evnet.estimator import EVNet
from pellucid.evnet.explainer import Explainer, Explanation
from pellucid.preparation.fitted import Preparation
from pellucid.study.columns import as_comparable, as_groups, find_column

CHECKED_ROWS = 200
PLACE_TOLERANCE = 0.02


def layer_of(data: AnnData, layer: str | None) -> Matrix:
    """Return a layer, or X for None."""
    if layer is not None and layer not in data.layers:
        raise InputError(f"the data has no layer {layer!r}; {suggestion(layer, data.layers)}")
    return as_matrix(data.X if layer is None else data.layers[layer])


class Mapped:
    """The map under `key`, with the `features` that it reads and their unscaled `values`."""

    def __init__(self, data: AnnData, key: str) -> None:
        self.data, self.key = data, key
        with TemporaryDirectory() as folder:
            paths = unpack(data, key, Path(folder))
            self.model = EVNet.load(paths["model"])
            preparation = Preparation.load(paths["preparation"]) if "preparation" in paths else None
        ids = pd.Index(self.model.feature_names_in_)
        if len(absent := ids.difference(data.var_names)):
            raise InputError(f"the map reads features that the data lacks: {listing(absent)}")
        self.names = display_names(data.var)[ids]
        self.values = layer_of(data, data.uns[key].get("layer"))[:, data.var_names.get_indexer(ids)]
        self.features = self.values if preparation is None else self._prepared(preparation)
        self._check_places()

    def groups(self, groupby: Any) -> pd.Series:
        """Return the regions, a column's groups, or one set of rows against the others."""
        if groupby is None or isinstance(groupby, str):
            name = find_column(groupby or f"{self.key}_region", self.data.obs, "groupby")
            return as_comparable(self.data.obs[name])
        return self._sets({"selected": self._mask(groupby, "groupby")})

    def explainer(self, groupby: Any) -> Explainer:
        """Return the explainer of `groups(groupby)`."""
        return self._explainer(self.groups(groupby))

    def transition(self, source: Any, target: Any, groupby: str | None) -> Explanation:
        """Explain the way between two groups of a column, or two sets of rows."""
        if np.ndim(source) or np.ndim(target):
            sets = {"source": self._mask(source, "source"), "target": self._mask(target, "target")}
            if shared := (sets["source"] & sets["target"]).sum():
                raise InputError(f"the source and the target share {shared:,} of their rows")
            return self._explainer(self._sets(sets)).transition(0, 1)
        explainer = self.explainer(groupby)
        return explainer.transition(*transition_codes(explainer.groups, source, target))

    def rows(self, names: Any, n_top: int) -> list[Explanation]:
        """Explain each of some rows, given as one name, a list of names or a mask."""
        names, every = np.atleast_1d(names), self.data.obs_names
        names = list(every[self._mask(names, "rows")] if names.dtype == bool else names)
        numbers, explainer = row_numbers(every, names, "rows"), self.explainer(names[:1])
        return [explainer.row(at, str(every[at]), n_top) for at in numbers]

    def _explainer(self, groups: pd.Series) -> Explainer:
        return Explainer(self.model, self.features, self.values, self.names, groups)

    def _sets(self, masks: dict[str, np.ndarray]) -> pd.Series:
        codes = np.select(list(masks.values()), range(len(masks)), len(masks))
        return pd.Series(pd.Categorical.from_codes(codes, [*masks, "others"]), name="Rows")

    def _mask(self, rows: Any, what: str) -> np.ndarray:
        rows, names = np.atleast_1d(rows), self.data.obs_names
        if rows.dtype != bool:
            check_row_names(names, rows.tolist(), what)
            rows = names.isin(rows)
        if len(rows) != len(names):
            raise InputError(f"{what} marks {len(rows):,} rows, but the data has {len(names):,}")
        if not rows.any():
            raise InputError(f"{what} is an empty group: it holds no rows")
        return rows

    def _prepared(self, preparation: Preparation) -> Matrix:
        obs = self.data.obs[[]]
        if preparation.batch in self.data.obs:
            obs = as_groups(self.data.obs[preparation.batch]).to_frame()
        return preparation.from_result(self.data, obs)

    def _check_places(self) -> None:
        rows = sample_rows(self.data.n_obs, CHECKED_ROWS, np.random.default_rng(0))
        stored = np.asarray(self.data.obsm[f"X_{self.key}"])[rows]
        if not np.allclose(self.model.transform(self.features[rows]), stored, atol=PLACE_TOLERANCE):
            raise InputError(
                f"the values have changed since the map {self.key!r} was fitted, so it would "
                "explain other data; restore them, or fit it again with pellucid.tl.evnet"
            )
