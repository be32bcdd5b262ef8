"""Normalise the values and find their principal components."""

from pathlib import Path
from typing import Any

import anndata as ad
import pandas as pd

from pellucid.common.matrix import as_matrix
from pellucid.common.names import display_names
from pellucid.common.pca import PrincipalAxes
from pellucid.preparation.fitted import Preparation
from pellucid.steps.facts import versions, write_facts
from pellucid.steps.files import read_values, write_h5ad, write_part
from pellucid.storage.store import write_model
from pellucid.study.columns import as_groups, find_column
from pellucid.study.decoding import is_mixed


def run(
    *,
    data: Path,
    unscaled: Path,
    features: Path,
    axes: Path,
    part: Path,
    model: Path,
    facts: Path,
    batch: str | None,
    n_pcs: int,
    cofactor: float | str,
    **options: Any,
) -> None:
    """Write every feature's unscaled values, the maps' input, and the frozen preparation."""
    table = read_values(data)
    source = table.uns["pellucid"]
    if batch is not None:
        batch = find_column(batch, table.obs, "--batch")
        table.obs[batch] = as_groups(table.obs[batch])
    cofactor = float(source["cofactor"] if cofactor == "auto" else cofactor)
    preparation = Preparation(source["kind"], cofactor=cofactor, batch=batch, **options).fit(table)
    prepared = preparation.prepare(table)
    table.X = None
    x = as_matrix(prepared.features, "float32")
    pca = PrincipalAxes.fit(x, n_pcs)
    rows = table.obs[[]]
    used = pd.DataFrame({"name": display_names(table.var)}).loc[preparation.names_out_]
    preparation.save(model)
    write_model(axes, "pca", {}, vars(pca))
    write_h5ad(unscaled, ad.AnnData(prepared.values, rows, table.var[[]]))
    write_h5ad(features, ad.AnnData(x, rows, used))
    write_part(
        part,
        obs=rows,
        var=used[[]].assign(pellucid_used=True),
        obsm={"X_pca": pca.transform(x)},
        varm={"PCs": pca.loadings},
        uns={"pca": {"variance": pca.variance, "variance_ratio": pca.variance_ratio(x)}},
    )
    write_facts(
        facts,
        n_used=len(used),
        is_mixed=is_mixed(table.var),
        notes=preparation.notes_,
        preparation=preparation.notes_,
        versions=versions("scanpy"),
    )
