"""Train the map."""

from pathlib import Path
from typing import Any

import anndata as ad
import numpy as np
import torch

from pellucid.common.pca import PrincipalAxes
from pellucid.evnet.estimator import EVNet
from pellucid.steps.facts import versions, write_facts
from pellucid.steps.files import write_part
from pellucid.storage.store import read_model
from pellucid.training.devices import choose_device, describe


def run(
    *,
    features: Path,
    axes: Path,
    checked: Path,
    part: Path,
    model: Path,
    facts: Path,
    **options: Any,
) -> None:
    """Write the coordinates, each feature's importance, and the frozen map.

    `checked` is not read. It only makes training wait until the design has passed its checks.
    """
    data = ad.read_h5ad(features)
    pca = PrincipalAxes(**read_model(axes, "pca")[1])
    evnet = EVNet(**options).fit(data.X, pca=pca)
    evnet.feature_names_in_ = np.asarray(data.var_names, dtype=object)
    evnet.save(model)
    write_part(
        part,
        obs=data.obs,
        var=data.var[[]].assign(evnet_importance=evnet.feature_importances_),
        obsm={"X_evnet": evnet.embedding_},
    )
    notes = [f"Trained EVNet for {evnet.n_steps_:,} steps {_input(evnet)}."]
    if evnet.n_features is not None:
        notes.insert(0, f"The gate left {evnet.n_features:,} of {data.n_vars:,} features open.")
    if evnet.n_neighbors_ < evnet.n_neighbors:
        notes.append(f"Capped evnet.n_neighbors at {evnet.n_neighbors_}, a third of the rows.")
    write_facts(
        facts,
        notes=notes,
        n_open=evnet.n_features,
        machine={
            "processor": describe(choose_device(evnet.device)),
            "threads": torch.get_num_threads(),
        },
        versions=versions("torch", "scikit-learn"),
    )


def _input(evnet: EVNet) -> str:
    if evnet.architecture == "paper":
        return "with the paper's own network and loss"
    return f"on {len(evnet.mapping_.pca.variance)} principal components"
