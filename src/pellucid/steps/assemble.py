"""Assemble result.h5ad."""

from pathlib import Path

import anndata as ad

from pellucid.attached import model_files
from pellucid.merging import merge
from pellucid.steps.facts import read_facts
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
) -> None:
    """Write the input with its prepared values as X, every stage's part, and the run's record."""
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
    write_h5ad(result, whole)
