"""Write the report."""

from pathlib import Path

from pellucid.report.page import render
from pellucid.steps.facts import read_facts


def run(*, summary: Path, resolved: Path, shown: Path, figures: list[Path], page: Path) -> None:
    """Write one HTML file that needs no other."""
    images = {path.stem: path.read_bytes() for path in figures if path.stat().st_size}
    text = render(
        read_facts([summary]), images, resolved.read_text(encoding="utf-8"), read_facts([shown])
    )
    page.write_text(text, encoding="utf-8")
