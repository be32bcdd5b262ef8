"""The candidates for a panel, and their preparation, learned from training samples."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from anndata import AnnData
from numpy.typing import NDArray

from pellucid.common.matrix import Matrix, as_matrix, to_dense
from pellucid.panel.pseudobulk import Rows, log_cpm, well_counted
from pellucid.panel.samples import averaged
from pellucid.panel.shortlist import Scale, Wishes
from pellucid.preparation.batches import BatchMeans
from pellucid.preparation.fitted import UNMEASURED, Preparation
from pellucid.preparation.stages import Fill
from pellucid.preparation.typical import Typical

N_REFERENCES = 10
ROWS_FOR_REFERENCES = 1000
PROPORTION = NO_TYPE = -1


@dataclass(frozen=True)
class Features:
    """Candidate i is feature `columns[i]`, or a `PROPORTION`, in cell type `types[i]`, if any.

    `typical` has one entry, or one for each type of summed counts. `steadiest` ranks the features
    by how well they would serve as references. The first `n_forced` candidates are forced in.
    """

    preparation: Preparation
    typical: list[Typical]
    steadiest: NDArray
    type_names: list[str]
    columns: NDArray
    types: NDArray
    fill: NDArray
    batches: BatchMeans | None = None
    n_forced: int = 0

    @classmethod
    def fit(
        cls,
        rows: Rows,
        batches: NDArray,
        var: pd.DataFrame,
        recipe: Mapping[str, Any],
        include: list[int],
        exclude: list[int],
    ) -> Self:
        """Learn from `rows`. `batches` names each sample's, and `recipe` sets up `Preparation`."""
        preparation = Preparation(n_variable=len(var), **recipe).fit(AnnData(rows.x, var=var))
        levelled = preparation.kind_ if preparation.levels_rows_ else ""
        used = var.index.get_indexer(preparation.names_out_)
        # An annotation that was kept as a feature says nothing of a row's loading.
        is_assay = np.asarray(var.get("variable_type", ["measurement"] * len(var))) == "measurement"
        steadiest = _steadiest(preparation, rows.x, used[is_assay[used]]) if levelled else used[:0]
        fill = preparation.complete(np.full((1, len(var)), np.nan, np.float32))[0]
        fitted = cls(
            preparation,
            typical=[Typical.fit(rows.x, levelled)],
            steadiest=steadiest[~np.isin(steadiest, exclude)],
            type_names=[],
            columns=np.arange(len(var)),
            types=np.full(len(var), NO_TYPE),
            fill=np.nan_to_num(fill),
        )
        if rows.types is None:
            fitted = fitted[np.union1d(used, include).astype(int)]
        else:
            fitted = fitted._by_type(rows, include)
        is_allowed = ~np.isin(fitted.columns, exclude)
        forced = [fitted._likeliest(column) for column in include if column in fitted.columns]
        is_allowed[forced] = False
        fitted = fitted[np.concatenate([forced, np.flatnonzero(is_allowed)]).astype(int)]
        correction = None
        if batches.any():
            x = fitted(rows, batches)
            correction = BatchMeans.fit(x, batches, scales=not isinstance(x, np.ndarray))
        return replace(fitted, batches=correction, n_forced=len(forced))

    def __getitem__(self, some: NDArray) -> Self:
        own = {name: getattr(self, name)[some] for name in ("columns", "types", "fill")}
        return replace(self, batches=self.batches and self.batches[some], **own)

    def __call__(self, rows: Rows, batches: NDArray, *partial: NDArray) -> Matrix:
        """Return the samples' prepared values. See `measure` for `partial`."""
        return self.prepare(self.measure(rows, *partial), batches)

    def prepare(self, measured: Matrix, batches: NDArray) -> Matrix:
        """Fill what `measure` left missing, and correct for batch."""
        x = Fill(self.fill)(measured)
        return self.batches(x, batches) if self.batches else x

    def measure(self, rows: Rows, *partial: NDArray) -> Matrix:
        """Return the samples' normalised values, with NaN for missing ones.

        Of a partial file, give two masks: the features that it has, and those that level a row.
        """
        if not self.type_names:
            values = self._normalised(rows.x, *partial)[:, self.columns]
            return averaged(as_matrix(values), rows.sample)
        pooled = self._pooled(rows, *partial)
        table = np.full((rows.sample.max() + 1, len(self.columns)), np.nan, dtype=np.float32)
        is_share = self.columns == PROPORTION
        table[:, is_share] = pooled.proportions(self.type_names)[:, self.types[is_share]]
        for code in np.unique(self.types[~is_share]):
            own, at = pooled.of_type(self.type_names[code]), ~is_share & (self.types == code)
            if len(own):
                profiles = self._profiles(pooled, own, code, *partial)
                table[np.ix_(pooled.sample[own], at)] = profiles[:, self.columns[at]]
        return table

    @property
    def wishes(self) -> Wishes:
        """A change in proportions is the plainer explanation, so it wins over genes in a draw."""
        shares = np.flatnonzero(self.columns == PROPORTION)
        return Wishes(tuple(range(self.n_forced)), tuple(shares.tolist()))

    def assays(self) -> dict[str, tuple[NDArray, NDArray]]:
        """Return the two masks for each smaller assay that these candidates need validated."""
        every = np.arange(len(self.preparation.names_in_))
        own = np.isin(every, self.columns)
        references = np.isin(every, self.steadiest[~own[self.steadiest]][:N_REFERENCES])
        alone = {"alone": (own, np.zeros_like(own))}
        if not references.any():
            return alone if self.preparation.levels_rows_ else {}
        return {"references": (own | references, references), **alone}

    def _by_type(self, rows: Rows, include: list[int]) -> Self:
        pooled, pairs, typical = self._pooled(rows), [], []
        assert pooled.types is not None and pooled.sizes is not None
        names = [str(name) for name in pooled.types.remove_unused_categories().categories]
        for code, name in enumerate(names):
            own = pooled.of_type(name)
            typical.append(
                Typical.fit(pooled.x[own], "counts") if self._sums and len(own) else self.typical[0]
            )
            pairs += [(PROPORTION, code)] * (len(names) > 1)
            if len(own) >= max(2, (rows.sample.max() + 1) / 2):
                x = to_dense(pooled.x[own])
                if self._sums:
                    is_usable = well_counted(x * pooled.sizes[own, None])
                else:
                    is_usable = (np.nan_to_num(x) != 0).mean(axis=0) >= 0.25
                is_usable[include] = True
                pairs += [(column, code) for column in np.flatnonzero(is_usable).tolist()]
        columns, types = np.array(pairs, dtype=int).reshape(-1, 2).T
        typical = typical if self._sums else self.typical
        fitted = replace(self, typical=typical, type_names=names, columns=columns, types=types)
        # A marker's median lies in one class, whose label a sample without the type would take.
        return replace(fitted, fill=np.nanmean(fitted.measure(rows), axis=0))

    @property
    def _sums(self) -> bool:
        return self.preparation.kind_ == "counts"

    def _likeliest(self, column: int) -> int:
        """Return a feature's candidate, in the cell type where it is highest."""
        own = np.flatnonzero(self.columns == column)
        return int(own[self.fill[own].argmax()])

    def _normalised(self, x: Matrix, *partial: NDArray) -> Matrix:
        data = AnnData(x, var=pd.DataFrame(index=self.preparation.names_in_))
        if partial:
            data.X, data.obs[UNMEASURED] = self.typical[0].completed(x, *partial)
        return self.preparation.normalise(data)

    def _pooled(self, rows: Rows, *partial: NDArray) -> Rows:
        """Counts are pooled and then normalised, and other values the other way round."""
        return (
            rows if self._sums else replace(rows, x=self._normalised(rows.x, *partial))
        ).pooled()

    def _profiles(self, pooled: Rows, own: NDArray, code: int, *partial: NDArray) -> NDArray:
        x = to_dense(pooled.x[own])
        if not self._sums:
            return x
        assert pooled.sizes is not None
        x, unmeasured = self.typical[code].completed(x, *partial) if partial else (x, 0)
        sizes = pooled.sizes[own]
        return log_cpm(x * sizes[:, None], (x.sum(axis=1) + unmeasured) * sizes)


def _steadiest(preparation: Preparation, x: Matrix, used: NDArray) -> NDArray:
    """Rank features by how closely they follow their rows' depth or loading."""
    some = AnnData(x[:: -(-x.shape[0] // ROWS_FOR_REFERENCES)])
    some.var_names = preparation.names_in_
    values = as_matrix(preparation.complete(preparation.normalise(some))[:, used])
    scale = Scale.fit(values, np.full(some.n_obs, 1 / some.n_obs))
    merit = scale.factor * (scale.mean if preparation.kind_ == "counts" else 1)
    return used[np.argsort(-merit, kind="stable")]
