"""A result that is open in the explorer, and the explanations of any of its rows."""

import shutil
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import anndata as ad
import h5py
import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pellucid.annotated.mapped import Mapped
from pellucid.common.groups import REGIONS
from pellucid.common.heatmap import standardised
from pellucid.common.matrix import sample_rows
from pellucid.common.names import safe_key
from pellucid.errors import InputError, suggestion
from pellucid.evnet.explainer import Explainer
from pellucid.report.scene import numbers, scene, shown_rows
from pellucid.steps.files import read_rows, read_slot
from pellucid.study.columns import feature_column, matching_name
from pellucid.study.decoding import short_names

# This many rows of a set settle its means, and keep the answer quick for any size of result.
ROWS_A_SET = 4000
TOP_FEATURES, HEATMAP_ROWS = 15, 40


class Opened:
    """The shown rows of a `result.h5ad`. A selection is a list of positions among them."""

    def __init__(self, path: Path, columns: Sequence[str]) -> None:
        self.path, self.stamp = path, path.stat().st_mtime_ns
        try:
            obs, var, obsm, varm = (
                read_slot(path, slot) for slot in ("obs", "var", "obsm", "varm")
            )
            self.rows = rows = shown_rows(obs)
            obsm = {
                name: np.asarray(each)[rows]
                for name, each in obsm.items()
                if isinstance(each, np.ndarray | pd.DataFrame)
            }
            uns = {name: read_slot(path, f"uns/{name}") for name in ("evnet", "pellucid")}
            self.data = ad.AnnData(
                read_rows(path, rows), obs.iloc[rows], var, uns, obsm=obsm, varm=varm
            )
            if uns["pellucid"]["kind"] == "table":
                self.data.layers["input"] = read_slot(path, "layers/input")[rows]
        except (OSError, KeyError) as error:
            raise InputError(
                f"{path.name} is damaged, or from before 0.2.0; run it again"
            ) from error
        self.scene = scene(self.data, np.arange(len(rows)), len(obs), columns)
        self.mapped = Mapped(self.data, "evnet")
        self.names = short_names(var)

    def explain(self, first: NDArray, second: NDArray | None = None) -> dict[str, Any]:
        """Explain a selection against all other rows, or the way from it to a second one."""
        sets = {"Selected": first} if second is None else {"First": first, "Second": second}
        if second is not None and (shared := len(np.intersect1d(first, second))):
            raise InputError(f"the two selections share {shared:,} of their rows; draw them apart")
        others = np.setdiff1d(np.arange(self.data.n_obs), np.concatenate(list(sets.values())))
        if second is None and not len(others):
            raise InputError("every row is selected, so there are none to compare them with")
        explainer = self._explainer(sets | ({"Others": others} if len(others) else {}))
        if second is None:
            table, path = explainer.local(TOP_FEATURES).table.query("group == 'Selected'"), None
        else:
            way = explainer.transition(0, 1)
            table, path = way.table.dropna(subset="direction")[:TOP_FEATURES], way.picture["path"]
        return self._described(explainer, table, path)

    def contributions(self, row: int) -> dict[str, Any]:
        """Split one row's place among its features."""
        others = np.delete(np.arange(self.data.n_obs), row)
        explainer = self._explainer({"This row": np.array([row]), "Others": others})
        found = explainer.row(0, "", TOP_FEATURES)
        table = found.table.dropna(subset="direction")
        return self._described(explainer, table, found.picture["path"]) | {"unit": "length"}

    @cached_property
    def routes(self) -> list[NDArray]:
        """The paths between adjacent regions."""
        regions = self.data.obs.groupby(REGIONS, observed=True).indices
        explainer = self._explainer(regions, 2 * ROWS_A_SET // len(regions))
        return [
            explainer.transition(*pair).picture["path"] for pair in explainer.rows.adjacent_pairs()
        ]

    def feature(self, name: str) -> dict[str, Any] | None:
        """Return any feature as a colouring."""
        places = {
            each: at for names in (self.names.index, self.names) for at, each in enumerate(names)
        }
        if (found := matching_name(name, places)) is None:
            raise InputError(f"there is no feature {name!r}; {suggestion(name, places)}")
        at = places[found]
        return numbers(self.names.iloc[at], feature_column(self.data, at).to_numpy(), "Features")

    def selection(self, rows: Any) -> NDArray:
        """Check the positions that the page sent."""
        rows = np.unique(np.asarray(rows, dtype=np.int64))
        if not len(rows) or rows[0] < 0 or rows[-1] >= self.data.n_obs:
            raise InputError("the selection holds no rows of this result; draw it again")
        return rows

    def save(self, name: str, sets: dict[str, NDArray], target: Path) -> None:
        """Copy the result, with a column that names the selected rows. Unshown rows are empty."""
        if self.path.stat().st_mtime_ns != self.stamp:
            raise InputError("the result has changed since it was opened; open it again")
        obs = read_slot(self.path, "obs")
        if not name.strip() or not name.isprintable() or safe_key(name) in (*obs, obs.index.name):
            raise InputError(f"the name {name!r} is empty or taken; choose another")
        codes = np.full(len(obs), -1)
        codes[self.rows] = len(sets)
        for code, rows in enumerate(sets.values()):
            codes[self.rows[rows]] = code
        obs[safe_key(name)] = pd.Categorical.from_codes(codes, [*sets, "other"])
        shutil.copyfile(self.path, target)
        with (
            h5py.File(target, "r+") as file,
            ad.settings.override(allow_write_nullable_strings=True),
        ):
            ad.io.write_elem(file, "obs", obs)

    def _explainer(self, sets: dict[str, NDArray], limit: int = ROWS_A_SET) -> Explainer:
        rng, mapped = np.random.default_rng(0), self.mapped
        drawn = [rows[sample_rows(len(rows), limit, rng)] for rows in sets.values()]
        rows, codes = np.concatenate(drawn), np.repeat(np.arange(len(sets)), list(map(len, drawn)))
        groups = pd.Series(pd.Categorical.from_codes(codes, list(sets)), name="Rows")
        names = self.names[mapped.names.index]
        return Explainer(mapped.model, mapped.features[rows], mapped.values[rows], names, groups)

    def _described(
        self, explainer: Explainer, table: pd.DataFrame, path: NDArray | None
    ) -> dict[str, Any]:
        scores = standardised(explainer.values, explainer.ids.get_indexer(table["feature"]))
        rng = np.random.default_rng(0)
        heatmaps = [
            {
                "title": title,
                "scores": scores[
                    rng.permutation(explainer.rows.members(at))[:HEATMAP_ROWS]
                ].T.round(2),
            }
            for at, title in enumerate(explainer.groups[:2])
        ]
        return {
            "features": list(table["feature"]),
            "names": list(table["name"]),
            "shares": np.where(table["direction"] == "up", 1, -1)
            * table["importance"].to_numpy(dtype=float),
            "heatmaps": heatmaps,
            "path": path,
        }
