"""Divide the map into regions."""

from pathlib import Path

from pellucid.common.regions import named_regions
from pellucid.steps.facts import write_facts
from pellucid.steps.files import read_slot, write_part


def run(*, evnet: Path, part: Path, facts: Path, k: int | str, seed: int) -> None:
    """Write each row's region."""
    given = None if isinstance(k, str) else k
    regions = named_regions(read_slot(evnet, "obsm/X_evnet"), given, seed=seed)
    write_part(part, obs=read_slot(evnet, "obs").assign(evnet_region=regions))
    origin = "as regions.k says" if given else "chosen by silhouette; regions.k sets another number"
    write_facts(
        facts,
        notes=[f"Divided the map into {len(regions.categories)} regions by k-means, {origin}."],
    )
