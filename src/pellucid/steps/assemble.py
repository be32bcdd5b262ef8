"""Assemble result.h5ad."""

from pathlib import Path

import anndata as ad

from pellucid.annotated.attached import model_files
from pellucid.common.groups import REGIONS
from pellucid.common.merging import merge
from pellucid.report.scene import scanpy_colours, scene, shown_rows
from pellucid.steps.facts import read_facts, write_facts
from pellucid.steps.files import read_slot, write_h5ad

RECORDED = ("versions", "seed", "input_sha256", "format", "kind", "machine", "notes", "warnings")


def run(
    *,
    data: Path,
    unscaled: Path,
    parts: list[Path],
    preparation: Path,
    model: Path,
    summary: Path,
    resolved: Path,
    result: Path,
    shown: Path,
    columns: list[str],
) -> None:
    """Write the input with its prepared values as X, every stage's part, and the run's record.

    `shown` gets what the report's maps show. `columns` are those of the label, donor and batch.
    """
    whole = ad.read_h5ad(data)
    if "input" not in whole.layers:
        whole.layers["input"] = whole.X
    whole.X = None
    whole.X = read_slot(unscaled, "X")
    for part in parts:
        if part.stat().st_size:
            merge(whole, ad.read_h5ad(part))
    merge(whole, ad.AnnData(uns={"evnet": model_files(model=model, preparation=preparation)}))
    facts = read_facts([summary])
    # Settings are kept as YAML, since their keys may be column names that HDF5 cannot hold.
    record = {name: facts[name] for name in RECORDED}
    whole.uns["pellucid"] = record | {"settings": resolved.read_text(encoding="utf-8")}
    whole.strings_to_categoricals()
    merge(whole, ad.AnnData(uns=scanpy_colours(whole.obs, [*columns, REGIONS, "pdd_cluster"])))
    write_h5ad(result, whole)
    write_facts(shown, **scene(whole, shown_rows(whole.obs), whole.n_obs, columns))
