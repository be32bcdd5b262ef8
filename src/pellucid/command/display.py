"""What the command prints for people."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from pellucid.common.findings import counted
from pellucid.errors import one_line
from pellucid.layout import SERIES_FOLDER

SHOWN_MARKERS = 6
SHOWN_PATTERNS = 5
SHOWN_PANEL = 12
SCORES = {"evnet_trustworthiness": "trustworthiness", "score": "panel's score"}
UP_TO_DATE = "Nothing to do: the results are up to date.\n"
SIGNS = {"up": "", "down": " (low)"}


def show_outcome(summary: Mapping[str, Any], out: Path, *, is_new: bool) -> None:
    """Print the top markers and patterns, any warnings, the verdict, and where the report is."""
    print("" if is_new else UP_TO_DATE)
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
    if "verdict" in summary:
        show_verdict(summary)
    print(f"\nReport: {out / 'report.html'}")


def show_series(summary: Mapping[str, Any], out: Path, *, is_new: bool) -> None:
    """Print one line for each run, and where their comparison is."""
    print("" if is_new else UP_TO_DATE)
    width = max(len(row["run"]) for row in summary["runs"])
    for row in summary["runs"]:
        facts = [f"{row['n_obs']:,} rows", counted(row["n_regions"], "region")]
        facts += [f"{title} {row[name]:.3f}" for name, title in SCORES.items() if row.get(name)]
        facts += filter(
            None, [row.get("verdict"), row["n_warnings"] and counted(row["n_warnings"], "warning")]
        )
        print(f"{row['run']:<{width}}  {', '.join(facts)}")
    print(f"\nEach run's report is under {out / SERIES_FOLDER}")
    print(f"Comparison: {out / 'tables/comparison.tsv'}")


def show_verdict(summary: Mapping[str, Any]) -> None:
    """Print the verdict with its reason, and the start of any panel."""
    print(f"\nVerdict: {summary['verdict']}. {one_line(summary['explanation'])}")
    if markers := summary.get("panel_markers"):
        names = [m["title"][:40] + SIGNS[m["direction"]] for m in markers[:SHOWN_PANEL]]
        rest = f" and {len(markers) - len(names)} more" if len(markers) > len(names) else ""
        print(one_line(f"Panel of {len(markers)}: {', '.join(names)}{rest}"))


def show_applied(summary: Mapping[str, Any], out: Path) -> None:
    """Print what became of new rows, any external score, and where the report is."""
    show_list("What was done", summary["notes"])
    show_list("Warnings", summary["warnings"])
    if summary["validation"]:
        print(f"\n{one_line(summary['explanation'])}")
    print(f"\nReport: {out / 'report.html'}")


def show_list(title: str, sentences: Iterable[str]) -> None:
    """Print sentences under a title, if there are any."""
    if lines := [f"  - {one_line(sentence)}" for sentence in sentences]:
        print(f"\n{title}:", *lines, sep="\n")
