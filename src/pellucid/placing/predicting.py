"""Predict new samples with a frozen panel, and score that where they have labels."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pellucid.common.copies import copy_groups
from pellucid.common.findings import Findings, counted
from pellucid.common.labels import Label
from pellucid.common.matrix import to_dense
from pellucid.errors import InputError, listing
from pellucid.panel.features import PROPORTION
from pellucid.panel.frozen import FrozenPanel
from pellucid.panel.pseudobulk import Rows
from pellucid.panel.samples import Samples, averaged, commonest
from pellucid.panel.scores import performance, probability_columns
from pellucid.placing.aligning import Aligned
from pellucid.study.columns import as_groups, matching_name

ASSAYS = {
    "whole": "",
    "references": "Levelled each row by the panel's reference features",
    "alone": "The file lacks some of the panel's references, so its rows are not levelled",
}
FEWEST_SCORED = 4


@dataclass(frozen=True)
class Predictions:
    """Each row's `responses`, which are its sample's where cells are pooled, and NaN for none."""

    panel: FrozenPanel
    responses: NDArray
    unfamiliar: NDArray

    @classmethod
    def of(cls, panel: FrozenPanel, new: Aligned, known: pd.DataFrame, findings: Findings) -> Self:
        """Predict. `known` holds the rows' label, donor, batch and cell type, as far as given."""
        assay, masks = panel.assay(new.measured)
        if assay != "whole":
            score = panel.record["scores"][assay]
            tried = "" if score is None else f"; read so, the panel scored {score:.2f} in training"
            (findings.warnings if assay == "alone" else findings.notes).append(
                f"{ASSAYS[assay]}{tried}."
            )
        batches = (
            known.get("batch", pd.Series("", known.index)).astype(object).fillna("").to_numpy()
        )
        sample, is_in = np.arange(len(known)), np.ones(len(known), dtype=bool)
        rows = Rows(new.x, sample)
        if panel.record["pooling"]:
            sample, types = _pools(panel, known, findings)
            is_in = sample >= 0
            rows, batches = (
                Rows(new.x[is_in], sample[is_in], types[is_in]),
                commonest(batches, sample),
            )
        measured = panel.features.measure(rows, *masks)
        # Where every marker is filled in, the prediction is not the sample's own.
        is_empty = np.isnan(to_dense(measured)).all(axis=1)
        values = to_dense(panel.features.prepare(measured, batches))
        responses = np.where(is_in[:, None], panel.head(values, batches)[sample], np.nan)
        return cls(panel, responses, (panel.strays(values) | is_empty)[sample] & is_in)

    def doubting(self, unfamiliar: NDArray, known: pd.DataFrame) -> Self:
        """Add the rows that the maps find unfamiliar. A donor is so if most of its cells are."""
        if self.panel.record["pooling"]:
            shares = (
                pd.Series(unfamiliar).groupby(known["donor"].cat.codes.to_numpy()).transform("mean")
            )
            unfamiliar = shares.to_numpy() > 0.5
        return replace(self, unfamiliar=self.unfamiliar | unfamiliar)

    def columns(self, rows: pd.Index) -> pd.DataFrame:
        """Return `predicted` and the probabilities. An unfamiliar row gets no class."""
        classes, decisions = self.panel.record["classes"], self.panel.head.decide(self.responses)
        if not classes:
            return pd.DataFrame({"predicted": decisions}, rows)
        is_withheld = self.unfamiliar | np.isnan(self.responses[:, 0])
        chances = np.where(is_withheld[:, None], np.nan, self.responses)
        table = pd.DataFrame(chances, rows, probability_columns(classes))
        table.insert(
            0, "predicted", pd.Categorical.from_codes(np.where(is_withheld, -1, decisions), classes)
        )
        table["predicted"] = table["predicted"].cat.set_categories(self.panel.record["categories"])
        return table

    def scored(self, new: Aligned, known: pd.DataFrame, findings: Findings) -> "External | None":
        """Score all labelled rows, the unfamiliar too, counting donors as the training did."""
        label = self._truth(known["label"], findings)
        units, donors = copy_groups(new.x), None
        if "donor" in known:
            units = donors = known["donor"].cat.codes.to_numpy(dtype=int)
        samples = Samples.of(
            label, units, donors, by_block=bool(self.panel.record["pooling"]), keep_rare=True
        )
        if (
            len(samples) < FEWEST_SCORED
            or len(np.unique(samples.target.values)) < 2
            or samples.target.n_units < 2
        ):
            findings.warnings.append(
                f"There is no external score, which needs {FEWEST_SCORED} samples of at least two "
                "donors and two labels."
            )
            return None
        responses = to_dense(averaged(self.responses, samples.of_row))
        return External(samples, responses, self.panel.head.decide(responses))

    def _truth(self, column: pd.Series, findings: Findings) -> Label:
        classes = pd.Index(self.panel.record["classes"])
        if classes.empty:
            values = pd.to_numeric(column.astype(object), errors="coerce").to_numpy(dtype=float)
            bins = pd.Series(values).rank(pct=True).mul(5).fillna(-1).to_numpy(dtype=int)
            return Label(bins, classes, classes, values)
        groups = as_groups(column)
        matches = {name: matching_name(name, classes) for name in groups.cat.categories}
        if unseen := [name for name, match in matches.items() if match is None]:
            findings.warnings.append(
                f"The score leaves out classes that the model lacks: {listing(unseen)}."
            )
        return Label(
            classes.get_indexer(groups.astype(object).map(matches)), classes, classes[:0], None
        )


@dataclass(frozen=True)
class External:
    """The labelled `samples` of a new cohort, and what was predicted for them."""

    samples: Samples
    responses: NDArray
    decisions: NDArray

    def validation(self, split_by: str) -> dict[str, Any]:
        """Return the entry of `summary.json`."""
        return performance(self.samples, self.responses, self.decisions, split_by, widen=1)


def _pools(
    panel: FrozenPanel, known: pd.DataFrame, findings: Findings
) -> tuple[NDArray, pd.Categorical]:
    """Return each cell's sample, or -1, and its type under the model's name."""
    if panel.record["pooling"] == "regions" and "cell_type" not in known:
        raise InputError(
            "this panel pools cells by the map's regions, so the file needs the map's features"
        )
    for role in {"donor", "cell_type"}.difference(known):
        raise InputError(
            f"this panel pools cells, but the data has no column {panel.record['names'][role]!r}; "
            f"name its own with --{role.replace('_', '-')}"
        )
    names, groups = panel.features.type_names, as_groups(known["cell_type"])
    types = groups.astype(object).map(
        {each: matching_name(each, names) or each for each in groups.cat.categories}
    )
    features = panel.features
    needed = {names[code] for code in features.types[features.columns != PROPORTION]}
    if absent := sorted(needed.difference(types)) or (names if not types.isin(names).any() else []):
        raise InputError(
            f"the data lacks {counted(len(absent), 'cell type')} of the panel: {listing(absent)}"
        )
    keys = [known["donor"].cat.codes.where(known["donor"].notna())]
    if panel.record["is_paired"] and "label" in known:
        keys.append(as_groups(known["label"]).cat.codes)
    sample = known.groupby(keys).ngroup().fillna(-1).to_numpy(dtype=int)
    findings.notes.append(
        f"Pooled the cells into {counted(sample.max() + 1, 'sample')}, and predicted each."
    )
    return sample, pd.Categorical(types)
