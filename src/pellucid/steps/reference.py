"""Record what the rows were like, for placing new ones."""

from pathlib import Path
from typing import Any

import numpy as np

from pellucid.common.groups import REGIONS
from pellucid.common.matrix import sample_rows
from pellucid.common.pca import PrincipalAxes
from pellucid.common.regions import centres_of
from pellucid.placing.reference import Reference, run_settings
from pellucid.preparation.fitted import Preparation
from pellucid.steps.files import read_slot, read_values
from pellucid.storage.store import read_model

MAX_ROWS = 3000


def run(
    *,
    data: Path,
    axes: Path,
    preparation: Path,
    design: Path,
    evnet: Path,
    regions: Path,
    model: Path,
    **settings: Any,
) -> None:
    """Write the reference."""
    folds = read_slot(design, "obs")["pellucid_fold"].to_numpy()
    rows = sample_rows(len(folds), MAX_ROWS, np.random.default_rng(0))
    centres = centres_of(read_slot(evnet, "obsm/X_evnet"), read_slot(regions, "obs")[REGIONS].array)
    Reference.fit(
        *(read_values(data, rows), folds[rows]),
        *(Preparation.load(preparation), PrincipalAxes(**read_model(axes, "pca")[1])),
        *(centres, run_settings(**settings)),
    ).save(model)
