"""Put new rows on a run's maps, and find its patterns in them."""

import numpy as np
import pandas as pd
from anndata import AnnData
from numpy.typing import NDArray

from pellucid.common.findings import Findings, counted
from pellucid.common.groups import PATTERNS, REGIONS
from pellucid.common.matrix import as_matrix
from pellucid.common.regions import nearest_regions
from pellucid.placing.aligning import Aligned
from pellucid.placing.folder import ESTIMATORS, ModelFolder
from pellucid.placing.reference import Reference, uncorrected
from pellucid.preparation.fitted import UNMEASURED
from pellucid.study.columns import feature_column

MAPS = [name for name in ESTIMATORS if name != "pdd"]
LEAST_OVERLAP = 0.7


def overlap(folder: ModelFolder, reference: Reference, measured: NDArray) -> float:
    """Return the share of the map's features that a file has."""
    return float(measured[reference.var.index.get_indexer(folder.preparation().names_out_)].mean())


def place(
    folder: ModelFolder,
    reference: Reference,
    new: Aligned,
    batches: pd.Series | None,
    device: str,
    findings: Findings,
) -> tuple[AnnData, dict[str, NDArray]]:
    """Return the rows' prepared values with their places, and the training rows' places."""
    x, unmeasured = reference.typical.completed(new.x, new.measured, new.measured)
    obs, first = new.data.obs.assign(**{UNMEASURED: unmeasured}), folder.preparation()
    if first.batch is not None:
        obs[first.batch] = np.nan if batches is None else batches
    table = AnnData(x, obs, reference.var)
    prepared = first.prepare(table)
    features = as_matrix(prepared.features, "float32")
    placed, training = AnnData(prepared.values, obs[[]], reference.var[[]]), {}
    for name in (name for name in MAPS if name in folder.files):
        model = folder.estimator(name, device)
        own = folder.preparation(name).transform(table) if name == "evnet_supervised" else features
        placed.obsm[f"X_{name}"], training[name] = model.transform(own), model.embedding_
    levels = reference.typical.levels(new.x, new.measured)
    placed.obs["unfamiliar"] = (levels < reference.levels[0]) | (levels > reference.levels[1])
    if reference.familiarity is None or reference.axes is None or reference.centres is None:
        findings.warnings.append(
            "A model from before 0.4.0 cannot tell regions or unfamiliar rows; run it again."
        )
    else:
        placed.obsm["X_pca"] = reference.axes.transform(features)
        judged = features if first.batch is None else uncorrected(first, table)
        placed.obs["unfamiliar"] |= reference.familiarity.unfamiliar(judged)
        placed.obs[REGIONS] = nearest_regions(placed.obsm["X_evnet"], reference.centres)
    if "pdd" in folder.files:
        # Patterns speak of an ordered variable's levels, as the run spelled them.
        for name in reference.var.index.intersection(list(reference.settings["orders"])):
            by_rank = dict(enumerate(reference.settings["orders"][name], start=1))
            table.obs[name] = feature_column(table, table.var_names.get_loc(name)).map(by_rank)
        _add_patterns(placed, folder, table, device)
    findings.notes.append(
        f"Placed {counted(placed.n_obs, 'row')} on {counted(len(training), 'map')}."
    )
    return placed, training


def _add_patterns(placed: AnnData, folder: ModelFolder, table: AnnData, device: str) -> None:
    # Patterns need scikit-learn, which a file of the panel alone should not wait for.
    from pellucid.pdd.annotated import NO_CLUSTER, table_of

    model = folder.estimator("pdd", device)
    values = table_of(folder.preparation("pdd").normalise(table), table.var, table.obs)
    names = np.array([*model.cluster_names_, NO_CLUSTER], dtype=object)
    placed.obs["pdd_cluster"] = pd.Categorical(names[model.cluster(values)])
    placed.obsm["pdd_units"] = model.count_units(values).set_axis(placed.obs_names)
    placed.obsm[PATTERNS] = model.transform(values)
