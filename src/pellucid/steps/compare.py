"""Compare the runs."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from pellucid.layout import MAP_TITLES
from pellucid.readers.provenance import joined
from pellucid.steps.facts import read_facts, write_facts, write_settings
from pellucid.steps.files import write_table

VALIDATION = ("metric", "score", "low", "high", "chance", "p_value")
# How a map was scored stands in each run's own table.
NOT_COMPARED = ("map", "saw_label", "scored_on", "n_scored")


def run(
    *,
    summaries: list[Path],
    receipts: list[Path],
    table: Path,
    summary: Path,
    resolved: Path,
    members: list[dict[str, Any]],
    series: dict[str, Any],
) -> None:
    """Write one row for each run, and the settings that repeat them all.

    `receipts` are not read. They make this step wait until every run is published.
    """
    found = [read_facts([path]) for path in summaries]
    rows = [member | _outcome(facts) for member, facts in zip(members, found, strict=True)]
    write_table(table, pd.DataFrame(rows, dtype=object).convert_dtypes())
    write_facts(summary, runs=rows)
    write_settings(resolved, series | {"checksums": joined(facts["checksums"] for facts in found)})


def _outcome(facts: Mapping[str, Any]) -> dict[str, Any]:
    row = {name: facts[name] for name in ("n_obs", "n_vars")}
    row |= {"n_regions": len(facts["regions"]), "n_warnings": len(facts["warnings"])}
    if "verdict" in facts:
        row |= {"verdict": facts["verdict"], "panel_size": len(facts["panel"])}
        row |= {name: facts["validation"][name] for name in VALIDATION}
    for scores in facts.get("map_quality", []):
        if scores["map"] in MAP_TITLES:
            own = (name for name in scores if name not in NOT_COMPARED)
            row |= {f"{scores['map']}_{name}": scores[name] for name in own}
    return row
