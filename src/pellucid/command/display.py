"""What the command prints for people."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from pellucid.errors import one_line
from pellucid.findings import counted

SHOWN_MARKERS = 6
SHOWN_PATTERNS = 5
SIGNS = {"up": "", "down": " (low)"}


def show_outcome(summary: Mapping[str, Any], out: Path, *, is_new: bool) -> None:
    """Print the top markers and patterns, any warnings, and where the report is."""
    print("" if is_new else "Nothing to do: the results are up to date.\n")
    print(
        f"Mapped {summary['n_obs']:,} rows of {counted(summary['n_vars'], 'feature')}. Top markers:"
    )
    for region in summary["regions"]:
        markers = [
            m["name"][:24] + SIGNS[m["direction"]] for m in region["markers"][:SHOWN_MARKERS]
        ]
        label = f"  [{region['label']}]" if "label" in region else ""
        print(
            one_line(
                f"{region['region']:>4} {region['n_obs']:>9,} rows  {', '.join(markers)}{label}"
            )
        )
    if "patterns" in summary:
        findings = [each["finding"] for each in summary["patterns"]["findings"]]
        show_list("Patterns that held on other rows", findings[:SHOWN_PATTERNS] or ["None."])
    show_list("Warnings", summary["warnings"])
    print(f"\nReport: {out / 'report.html'}")


def show_list(title: str, sentences: Iterable[str]) -> None:
    """Print sentences under a title, if there are any."""
    if lines := [f"  - {one_line(sentence)}" for sentence in sentences]:
        print(f"\n{title}:", *lines, sep="\n")
