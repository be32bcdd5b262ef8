"""Gather the facts."""

import platform
from pathlib import Path
from typing import Any

from pellucid.steps.facts import read_facts, write_facts, write_settings
from pellucid.storage.ownership import checksum
from pellucid.storage.store import FORMAT_VERSION

TOP_MARKERS = 10


def run(
    *,
    facts: list[Path],
    markers: Path,
    models: list[Path],
    summary: Path,
    resolved: Path,
    manifest: Path,
    config: dict[str, Any],
    version: str,
) -> None:
    """Write `summary.json`, the resolved settings, and the list of what `model/` holds."""
    found = read_facts(facts)
    found["versions"] = {
        "pellucid": version,
        "python": platform.python_version(),
        **found["versions"],
    }
    ranking = read_facts([markers])["by_region"]
    for region in found["regions"]:
        own = [marker for marker in ranking if marker["region"] == region["region"]]
        region["markers"] = [
            {k: v for k, v in m.items() if k != "region"} for m in own[:TOP_MARKERS]
        ]
    write_facts(summary, **found, seed=config["seed"])
    write_settings(resolved, config | {"checksums": found["checksums"]})
    stored = [path for path in models if path.stat().st_size]
    write_facts(
        manifest,
        format_version=FORMAT_VERSION,
        pellucid=version,
        files={path.stem: path.name for path in stored},
        sha256={path.stem: checksum(path) for path in stored},
    )
