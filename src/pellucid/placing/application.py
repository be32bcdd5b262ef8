"""Apply a frozen model to a new file. Nothing is fitted."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from anndata import AnnData
from numpy.typing import NDArray
from scipy import sparse

from pellucid.common.findings import Findings, counted
from pellucid.common.groups import REGIONS
from pellucid.common.matrix import Matrix
from pellucid.common.merging import merge
from pellucid.common.names import make_way, safe_key
from pellucid.errors import InputError, listing
from pellucid.layout import INDEPENDENT
from pellucid.panel.frozen import FrozenPanel
from pellucid.panel.study import named_as_types
from pellucid.panel.wording import in_words
from pellucid.placing import maps
from pellucid.placing.aligning import Aligned
from pellucid.placing.folder import ModelFolder
from pellucid.placing.predicting import External, Predictions
from pellucid.placing.reference import Reference
from pellucid.readers.source import FLAG
from pellucid.study.columns import as_groups, find_column, matching_name
from pellucid.study.selection import Choice


@dataclass(frozen=True)
class Application:
    """The `result` for scanpy, its `facts`, each row's `table`, and what the figures need."""

    result: AnnData
    facts: dict[str, Any]
    table: pd.DataFrame
    training_places: dict[str, NDArray]
    external: External | None

    @classmethod
    def of(
        cls,
        folder: ModelFolder,
        *,
        input: Sequence[str],
        samples: str | None = None,
        subset: Choice | None = None,
        exclude: Choice | None = None,
        device: str = "auto",
        **given: str,
    ) -> Self:
        """Place and predict. `given` names the columns of roles that the run named otherwise."""
        reference, panel, findings = folder.reference(), folder.panel(), Findings()
        usual = reference.settings["names"] | (panel.record["names"] if panel else {})
        new = Aligned.read(
            reference,
            findings,
            input=input,
            samples=samples,
            subset=subset or {},
            exclude=exclude or {},
            annotations=list((usual | given).values()),
        )
        names = _columns(new.data.obs, usual, given)
        known = new.data.obs[[]].copy()
        for role, name in names.items():
            known[role] = new.data.obs[name] if role == "label" else as_groups(new.data.obs[name])
        if panel:
            panel.assay(new.measured)
        share = maps.overlap(folder, reference, new.measured)
        placed, training = AnnData(obs=known[[]].assign(unfamiliar=False)), dict[str, NDArray]()
        if _can_be_mapped(share, new.measured, reference, findings, has_panel=bool(panel)):
            batches = known.get("batch")
            placed, training = maps.place(folder, reference, new, batches, device, findings)
        external = _predict(panel, new, known, placed, findings)
        if n_unfamiliar := int(placed.obs["unfamiliar"].sum()):
            findings.warnings.append(
                f"Unlike the training data, as an unseen class or another scale would be: "
                f"{n_unfamiliar:,} of {counted(len(known), 'row')}."
                + " They get no class, but count in any score."
                * bool(panel and panel.head.n_classes)
            )
        facts = {
            "n_obs": len(known),
            "n_vars": new.data.n_vars,
            "n_matched": new.measured.sum(),
            "overlap": share,
            "n_unfamiliar": n_unfamiliar,
            "label": names.get("label"),
            **_panel_facts(panel, external, names.get("donor")),
            **vars(findings),
        }
        table = known.filter(["donor", "label"]).join(placed.obs).rename_axis("row").reset_index()
        return cls(_result(new, placed), facts, table, training, external)


def _can_be_mapped(
    share: float, measured: NDArray, reference: Reference, findings: Findings, *, has_panel: bool
) -> bool:
    has = (
        f"data has {measured.sum():,} of the model's {len(measured):,} features, and "
        f"{share:.0%} of the map's"
    )
    if share == 1:
        findings.notes.append(f"The {has}.")
    elif share >= maps.LEAST_OVERLAP:
        findings.warnings.append(f"The {has}. The others take their usual value, or no counts.")
    elif has_panel:
        findings.notes.append(f"The {has}, so the maps and patterns are left out.")
    else:
        absent = listing(reference.var.index[~measured])
        raise InputError(f"the {has}, which needs {maps.LEAST_OVERLAP:.0%}; it lacks {absent}")
    return share >= maps.LEAST_OVERLAP


def _predict(
    panel: FrozenPanel | None,
    new: Aligned,
    known: pd.DataFrame,
    placed: AnnData,
    findings: Findings,
) -> External | None:
    """Add the predictions to `placed`, and return the labelled samples if they can be scored."""
    if panel is None:
        placed.obs["predicted"] = np.nan
        findings.notes.append("The run has no panel, so nothing is predicted.")
        return None
    if panel.record["pooling"] == "regions":
        known = known.drop(columns="cell_type", errors="ignore")
        if REGIONS in placed.obs:
            known["cell_type"] = named_as_types(placed.obs[REGIONS].array)
    found = Predictions.of(panel, new, known, findings)
    found = found.doubting(placed.obs["unfamiliar"].to_numpy(), known)
    placed.obs["unfamiliar"] |= found.unfamiliar
    placed.obs = placed.obs.join(found.columns(known.index).rename(columns=safe_key))
    return found.scored(new, known, findings) if "label" in known else None


def _panel_facts(
    panel: FrozenPanel | None, external: External | None, donor: str | None
) -> dict[str, Any]:
    facts: dict[str, Any] = {"panel": panel.needed if panel else [], "validation": None}
    if panel:
        facts["markers"] = panel.record["titles"]
        facts["training_score"] = panel.record["scores"]["whole"]
        if panel.head.n_classes == 2:
            facts |= {"positive": panel.record["classes"][1], "threshold": panel.head.threshold}
    if external:
        facts["validation"] = external.validation(donor or "row")
        who = counted(external.samples.n_donors, "donor" if donor else "row")
        facts["explanation"] = f"External score on {who}: {in_words(facts['validation'])}."
    return facts


def _columns(
    obs: pd.DataFrame, usual: Mapping[str, str], given: Mapping[str, str]
) -> dict[str, str]:
    """Return the column of each role: the one that is given, or else the run's if it is there."""
    found = {role: matching_name(name, obs) for role, name in usual.items()}
    for role, name in given.items():
        is_none = role == "donor" and name.casefold() == INDEPENDENT
        found[role] = None if is_none else find_column(name, obs, f"--{role.replace('_', '-')}")
    return {role: name for role, name in found.items() if name is not None}


def _result(new: Aligned, placed: AnnData) -> AnnData:
    """Return the file with the results. With maps, X holds the matched features, prepared."""
    data = new.data
    data.uns.pop("pellucid")
    data.obs, data.var = (axis.drop(columns=FLAG, errors="ignore") for axis in (data.obs, data.var))
    make_way(data.layers, "input")
    data.layers["input"] = data.X
    if placed.X is not None:
        shared = new.columns >= 0
        data.X = _scattered(placed.X[:, shared], new.columns[shared], data.n_vars)
        data.var["pellucid_matched"] = np.isin(np.arange(data.n_vars), new.columns)
    merge(data, AnnData(obs=placed.obs, obsm=dict(placed.obsm)))
    return data


def _scattered(x: Matrix, columns: NDArray, width: int) -> Matrix:
    if isinstance(x, np.ndarray):
        whole = np.full((len(x), width), np.nan, dtype=x.dtype)
        whole[:, columns] = x
        return whole
    return sparse.csr_matrix(
        (x.data, columns[x.indices], x.indptr), (x.shape[0], width)
    ).sorted_indices()
