"""Read a panel's options against the data, before anything is trained."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
from anndata import AnnData
from numpy.typing import NDArray

from pellucid.common.copies import copy_groups, donor_units
from pellucid.common.findings import Findings, counted
from pellucid.common.labels import read_label
from pellucid.errors import InputError, listing, suggestion
from pellucid.panel.pseudobulk import MIN_CELLS
from pellucid.panel.samples import MANY_ROWS, Samples
from pellucid.study.columns import (
    any_column,
    as_groups,
    column_names,
    find_column,
    is_classes,
    matching_name,
)
from pellucid.study.decoding import find_features
from pellucid.study.donors import repeated_donors
from pellucid.study.variables import MAX_LEVELS

MAX_SAMPLES = 30_000
CELL_KINDS = ("counts", "log_counts", "cytometry", "scaled")
CONTROL = re.compile(
    r"(?i)control|ctrl|healthy|normal|benign|untreated|unstim|placebo|vehicle|saline|mild|absen"
    r"|wild.?type|^(wt|hc|no|neg(ative)?|false|0)$|^no[nt]?[-_ ]"
)


@dataclass(frozen=True)
class Cohort:
    """Each row's label, unit and any donor, batch and cell type, in `obs`, and its `covariates`.

    `pooling` is "cell_type" or "regions" where cells are summed by them, and else "". `names` gives
    the user's column for each role. `include` and `exclude` are features' positions.
    `categories` has the label's classes in the order that gives their colours.
    """

    obs: pd.DataFrame
    covariates: pd.DataFrame
    names: dict[str, str]
    categories: list[str]
    pooling: str
    include: list[int]
    exclude: list[int]
    seed: int

    @classmethod
    def read(
        cls,
        data: AnnData,
        roles: pd.DataFrame,
        findings: Findings,
        *,
        names: dict[str, str],
        independent: bool,
        cell_type: str | None,
        covariates: Sequence[str],
        positive: str | None,
        size: int | None,
        include: Sequence[str],
        exclude: Sequence[str],
        n_folds: int,
        seed: int,
    ) -> Self:
        """Apply the settings of the same names. `roles` holds the columns that `names` names."""
        names = {role: find_column(name, data.obs, f"--{role}") for role, name in names.items()}
        obs = roles.assign(label=_case_last(roles["label"], positive, findings))
        if cell_type is not None:
            names["cell_type"] = find_column(cell_type, data.obs, "--cell-type")
            obs["cell_type"] = as_groups(data.obs[names["cell_type"]])
        others = data.obs.drop(columns=names["label"])
        if "donor" not in obs and not independent and (found := repeated_donors(others)):
            names["donor"] = max(found, key=lambda name: others[name].nunique())
            obs["donor"] = as_groups(others[names["donor"]])
            findings.notes.append(f"Took {names['donor']!r} as the donor for the panel.")
        obs["unit"] = copy_groups(data.X)
        if "donor" in obs:
            codes = obs["donor"].cat.codes.to_numpy(dtype=np.int64)
            obs["unit"] = donor_units(codes, obs["unit"].to_numpy(), n_folds)[0]
        forced = find_features(include, data.var, "--panel-include")
        barred = find_features(exclude, data.var, "--panel-exclude")
        if both := set(forced) & set(barred):
            raise InputError(f"{listing(data.var_names[list(both)])} is both included and excluded")
        if size is not None and size < len(forced):
            raise InputError(f"--panel-size is {size}, but {len(forced)} features are forced in")
        coded = _covariates(data, covariates, names["label"])
        barred += [data.var_names.get_loc(name) for name in coded if name in data.var_names]
        if len(set(barred)) == data.n_vars:
            raise InputError("--panel-exclude and --covariates leave no feature for a panel")
        pooling = _pooling(obs, names, data.uns["pellucid"]["kind"])
        categories = list(roles["label"].cat.categories) if is_classes(roles["label"]) else []
        cohort = cls(obs, coded, names, categories, pooling, forced, barred, seed)
        cohort._remark(findings)
        return cohort

    @cached_property
    def samples(self) -> Samples:
        obs = self.obs
        donors = obs["donor"].cat.codes.to_numpy(dtype=int) if "donor" in obs else None
        label, units = read_label(obs["label"], len(obs)), obs["unit"].to_numpy()
        samples = Samples.of(label, units, donors, by_block=bool(self.pooling))
        if len(samples) > MAX_SAMPLES:
            return samples[samples.target.sample(MAX_SAMPLES, np.random.default_rng(self.seed))]
        return samples

    @cached_property
    def rows(self) -> NDArray:
        """The rows that belong to a sample."""
        return np.flatnonzero(self.samples.of_row >= 0)

    @property
    def noun(self) -> str:
        """What the tests count."""
        return "donor" if "donor" in self.obs else "row"

    def _remark(self, findings: Findings) -> None:
        obs, samples = self.obs, self.samples
        if samples.too_rare:
            findings.warnings.append(
                f"The panel leaves out classes with too few {self.noun}s: "
                f"{listing(samples.too_rare)}."
            )
        if "donor" in obs and (n_rows := (obs["donor"].isna() & obs["label"].notna()).sum()):
            findings.warnings.append(
                f"The panel leaves out {counted(n_rows, 'row')} with no donor."
            )
        if self.pooling:
            by = (
                repr(self.names["cell_type"]) if self.pooling == "cell_type" else "the map's region"
            )
            findings.notes.append(
                f"For the panel, pooled the cells of {counted(len(samples), 'sample')} by {by}, "
                "and added each one's proportion as a feature."
            )
        elif "cell_type" in obs and self.names["cell_type"] != self.names["label"]:
            findings.warnings.append(
                "--cell-type has no effect: it needs donors with many cells of one label."
            )
        elif len(samples) == MAX_SAMPLES:
            findings.notes.append(f"The panel uses {MAX_SAMPLES:,} rows, drawn evenly by class.")
        elif len(samples) < len(self.rows):
            findings.notes.append(
                f"The panel averages replicates and copies into {counted(len(samples), 'sample')}."
            )


def _case_last(label: pd.Series, positive: str | None, findings: Findings) -> pd.Series:
    """Put the case after the control, in a label of two classes."""
    classes = list(read_label(label, len(label)).classes) if is_classes(label) else []
    if len(classes) != 2:
        if positive is not None and (len(classes) > 2 or not is_classes(label)):
            what = counted(len(classes), "class") if classes else "a numeric outcome"
            raise InputError(
                f"--positive is for two classes, but the label has {what}; leave it out"
            )
        return label
    if positive is None:
        case = min(reversed(classes), key=lambda name: bool(CONTROL.search(str(name))))
        findings.notes.append(f"Took {case!r} as the case; --positive names the other class.")
    elif (case := matching_name(positive, classes)) is None:
        raise InputError(
            f"--positive names {positive!r}, no class; {suggestion(positive, classes)}"
        )
    return label.cat.reorder_categories(sorted(label.cat.categories, key=lambda name: name == case))


def _pooling(obs: pd.DataFrame, names: dict[str, str], kind: str) -> str:
    if "donor" not in obs:
        return ""
    sizes = obs.groupby(["donor", "label"], observed=True).size()
    if "cell_type" in names:
        is_other = names["cell_type"] != names["label"]
        return "cell_type" if is_other and sizes.median() >= MIN_CELLS else ""
    is_the_donors = sizes.index.get_level_values("donor").is_unique
    return "regions" if is_the_donors and kind in CELL_KINDS and sizes.median() >= MANY_ROWS else ""


def _covariates(data: AnnData, wanted: Sequence[str], label: str) -> pd.DataFrame:
    """Return the covariates as numbers, with a column for each level of a category."""
    parts = [data.obs[[]]]
    for name in dict.fromkeys(wanted):
        name = find_column(name, column_names(data), "--covariates")
        if name == label:
            raise InputError(f"--covariates names the label, {name!r}; leave it out")
        column = any_column(data, name)
        if pd.api.types.is_numeric_dtype(column):
            parts.append(column.astype(float).where(np.isfinite).to_frame(name))
        elif (groups := as_groups(column)).nunique() <= min(MAX_LEVELS, len(column) / 2):
            parts.append(pd.get_dummies(groups, prefix=name, prefix_sep="=", dtype=float))
        else:
            raise InputError(
                f"the covariate {name!r} is text with {groups.nunique():,} different values, such "
                f"as {listing(groups.cat.categories[:3])}; give numbers, or a few categories"
            )
        if column.isna().all():
            raise InputError(f"the covariate {name!r} is empty; leave it out")
    return pd.concat(parts, axis=1)
