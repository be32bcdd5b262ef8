"""Score the panel on unseen donors, and test it against shuffled labels."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from numpy.typing import NDArray

from pellucid.common.groups import REGIONS
from pellucid.common.matrix import as_matrix, sample_rows
from pellucid.panel.cohort import Cohort
from pellucid.panel.shares import run_share
from pellucid.panel.study import Study
from pellucid.panel.testing import too_few
from pellucid.preparation.fitted import Preparation
from pellucid.steps.cohort import read_cohort
from pellucid.steps.facts import leave_empty
from pellucid.steps.files import read_slot, read_values
from pellucid.storage.store import write_model
from pellucid.study.columns import as_groups

ROWS_FOR_REGIONS = 5000


def run(
    *,
    frames: Path,
    record: Path,
    arrays: Path,
    n_shares: int,
    validation: dict[str, Any],
    **others: Any,
) -> None:
    """Write the held-out predictions and the statistics of the share that `arrays` is named for."""
    cohort = read_cohort(frames, record)
    if too_few(cohort.samples, cohort.noun):
        return leave_empty(arrays)
    found = run_share(read_study(cohort, **others), int(arrays.stem), n_shares, **validation)
    write_model(arrays, "validation", {}, found)


def read_study(
    cohort: Cohort,
    data: Path,
    preparation: Path,
    regions: list[Path],
    evnet: dict[str, Any] | None = None,
) -> Study:
    """Read the cohort's rows. With `evnet`, each split finds the regions again."""
    values, first = read_values(data, cohort.rows), Preparation.load(preparation)
    recipe = {"kind": first.kind_, "cofactor": first.cofactor}
    if cohort.pooling != "regions":
        return Study.of(cohort, values, recipe)
    found = read_slot(regions[0], "obs")[REGIONS].array[cohort.rows]

    def find_regions(is_known: NDArray) -> pd.Categorical:
        return _regions_of(is_known, values, first, len(found.categories), evnet or {})

    return Study.of(cohort, values, recipe, found, find_regions if evnet else None)


def _regions_of(
    is_known: NDArray, data: AnnData, preparation: Preparation, k: int, evnet: dict[str, Any]
) -> pd.Categorical:
    """Map and divide some of the known rows, and give every row the nearest region."""
    # Only a study of cells without --cell-type needs torch here.
    from pellucid.common.regions import centres_of, named_regions, nearest_regions
    from pellucid.evnet.estimator import EVNet

    seed, rows = evnet["random_state"], np.flatnonzero(is_known)
    rows = rows[sample_rows(len(rows), ROWS_FOR_REGIONS, np.random.default_rng(seed))]
    if preparation.batch is not None:
        data.obs[preparation.batch] = as_groups(data.obs[preparation.batch])
    x = as_matrix(preparation.fit(data[rows].copy()).transform(data), "float32")
    model = EVNet(**evnet).fit(x[rows])
    centres = centres_of(model.embedding_, named_regions(model.embedding_, k, seed=seed))
    return nearest_regions(model.transform(x), centres)
